#include "dap/error_log.h"

#include <inttypes.h>

enum {
    PERIOD_MILLISECONDS = 1000,
    LINES_PER_PERIOD = 5,
};

void error_log_flush(Client *client) {
    if (client->errors_in_period > LINES_PER_PERIOD) {
        uint64_t count = client->errors_in_period - LINES_PER_PERIOD;
        client_notify(client, (Location){0}, "%" PRIu64 " more %s not shown.", count,
                      count == 1 ? "error was" : "errors were");
    }
    client->errors_in_period = 0;
}

static void end_period(Server *server, ClientId id) {
    if (client_find(server, id)) {
        error_log_flush(server->client);
    }
}

bool error_log_admits(Client *client) {
    Server *server = client->server;
    server_lock(server);
    bool has_period = client->errors_in_period > 0 ||
                      server_post(server, PERIOD_MILLISECONDS, end_period, client->id);
    bool has_room = has_period && ++client->errors_in_period <= LINES_PER_PERIOD;
    server_unlock(server);
    return has_room;
}
