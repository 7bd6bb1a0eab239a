/* A blocking DAP client. It runs an event loop of its own, only inside these calls, so it starts no
 * thread and leaves signals alone. One thread at a time may use a client. Times are milliseconds.
 */
#ifndef MOONSTEP_LIBRARY_CLIENT_H
#define MOONSTEP_LIBRARY_CLIENT_H

#include "transport/connection.h"

enum {
    CLIENT_WAIT_FOREVER = -1,
};

typedef struct DapClient DapClient;

/* A `token` selects TLS. */
DapClient *client_connect(const Address *address, const char *token, int64_t timeout, Text *error);

/* Talks to an adapter through two descriptors, which it takes over. */
DapClient *client_open_pipes(int input, int output, Text *error);

void client_close(DapClient *client);

/* Why no more messages will arrive, or NULL while they may. */
const char *client_failure(const DapClient *client);

/* Takes over `message`, and gives its sequence number, or 0 after a failure. */
int64_t client_send(DapClient *client, cJSON *message);

/* The oldest unread message, for the caller to delete. NULL after a time-out, an interruption or a
 * failure. */
cJSON *client_receive(DapClient *client, int64_t timeout);

/* Waits for the response to one request, and leaves other messages unread. Gives its body for the
 * caller to delete, or NULL and the cause. */
cJSON *client_result(DapClient *client, int64_t sequence, int64_t timeout, Text *error);

/* The same wait, which leaves the response to client_result. Gives whether it has come. */
bool client_await_response(DapClient *client, int64_t sequence, int64_t timeout);

/* Appends the path under which a server is told of a file: absolute if the file is here, and else
 * as given, for the server to match with the names of its chunks. */
void client_source_path(Text *text, const char *path);

/* For the caller's own handles, which it must close before the client. Their callbacks can end the
 * current wait with client_interrupt. */
uv_loop_t *client_loop(DapClient *client);
void client_interrupt(DapClient *client);

/* For callers with a loop of their own: after client_receive has given NULL, this becomes readable
 * when there is more to do. */
int client_descriptor(const DapClient *client);

#endif
