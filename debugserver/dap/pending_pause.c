#include "dap/pending_pause.h"

#include "dap/target.h"
#include "stacks/report.h"

enum {
    /* A pause that has not taken effect by now is worth a word in the console. */
    NOTICE_MILLISECONDS = 500,
};

/* The timer of an earlier pause, which has long taken effect, may find a new one. */
static bool is_overdue(uint64_t pause_time) {
    return uv_hrtime() - pause_time >= NOTICE_MILLISECONDS * UINT64_C(1000000);
}

static bool is_late(const Target *target) {
    return target->wanted_stop == STOP_PAUSE && is_overdue(target->pause_time);
}

static bool is_pending(const Server *server) {
    bool is_wanted =
        server->client->pauses_first_target && is_overdue(server->client->first_pause_time);
    for (size_t index = 0; index < server->targets.count; index++) {
        is_wanted |= is_late(server->targets.items[index]);
    }
    return is_wanted;
}

static void explain(const Server *server) {
    if (server->targets.count == 0) {
        client_notify(server->client, (Location){0},
                      "The pause is pending: the program will stop when it next runs Lua.");
    }
    for (size_t index = 0; index < server->targets.count; index++) {
        const Target *target = server->targets.items[index];
        const char *obstacle = engine_interrupt_obstacle(target_engine(target));
        if (is_late(target)) {
            client_notify(server->client, (Location){0},
                          "The pause is pending: thread %d will stop when it next runs Lua.%s%s",
                          target->id, obstacle ? " " : "", obstacle ? obstacle : "");
        }
    }
}

/* Takes over the report. */
static void send_stacks(const Client *client, cJSON *report) {
    Text lines = {0};
    text_append_string(&lines, "Read from memory, with the program running:\n");
    report_format(report, &lines);
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "category", "console");
    json_add_bytes(body, "output", text_string(&lines), lines.length);
    json_add(cJSON_AddObjectToObject(body, "data"), "stacks", report);
    client_send_event(client, "output", body);
    text_free(&lines);
}

/* The lock is given up during the search of the heap, so that no state waits for that. */
static void report_if_pending(Server *server, ClientId id) {
    if (!client_find(server, id) || !is_pending(server)) {
        return;
    }
    explain(server);
    Text ignored = {0};
    server_unlock(server);
    cJSON *report = report_read(PROCESS_SELF, false, &ignored);
    server_lock(server);
    if (report && client_find(server, id) && is_pending(server)) {
        send_stacks(server->client, report);
    } else {
        cJSON_Delete(report);
    }
    text_free(&ignored);
}

void pending_pause_watch(Client *client) {
    server_post(client->server, NOTICE_MILLISECONDS, report_if_pending, client->id);
}
