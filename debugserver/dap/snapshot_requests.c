/* A client asks for a snapshot, and then reads it in parts while the program runs on. */
#include "dap/snapshot_requests.h"

#include "core/snapshot/save.h"
#include "core/snapshot/subject.h"
#include "dap/handlers.h"
#include "text/encoding.h"
#include "transport/token.h"

enum {
    PART_SIZE = 768 << 10,
    /* For how long an exit waits while no client reads anything. */
    READER_LIMIT_MILLISECONDS = 5000,
};

static void free_copy(void *copy) {
    process_copy_free(copy);
}

/* The network thread may be reading the copy, and freeing it waits for a process to end. */
static void clear_slot(const Client *client, SnapshotSlot *slot) {
    if (slot->copy && !network_post(client->server->network, 0, free_copy, slot->copy)) {
        process_copy_free(slot->copy);
    }
    *slot = (SnapshotSlot){0};
}

void snapshot_cancel_all(Client *client) {
    clear_slot(client, &client->snapshot);
    for (size_t index = 0; index < UNREAD_CAPTURE_LIMIT; index++) {
        clear_slot(client, &client->captures[index]);
    }
}

SnapshotSlot *snapshot_find_capture(Client *client, int64_t capture_id) {
    for (size_t index = 0; index < UNREAD_CAPTURE_LIMIT; index++) {
        if (client->captures[index].capture_id == capture_id) {
            return &client->captures[index];
        }
    }
    return NULL;
}

/* A process that does not listen may still have a token in its environment. */
ProcessCopy *snapshot_begin(Target *target, SnapshotOrder order, const char **failure) {
    Text token = {0};
    Text ignored = {0};
    if (target->server->network) {
        network_copy_token(target->server->network, &token);
    }
    order.token = token.bytes;
    if (token.length == 0 && !token_from_environment(&order.token, &ignored)) {
        order.token = NULL;
    }
    *failure = "there is not enough memory";
    ProcessCopy *copy = token.failed ? NULL : state_snapshot(target->state, order, failure);
    text_free(&token);
    text_free(&ignored);
    return copy;
}

bool handle_snapshot(Request *request) {
    Client *client = request->client;
    const char *failure = "there is not enough memory";
    ProcessCopy *copy = request->server->shows_snapshot
                            ? subject_resend_heap(state_inspector(request->state), &failure)
                            : snapshot_begin(request->target, (SnapshotOrder){0}, &failure);
    server_lock(request->server);
    clear_slot(client, &client->snapshot);
    client->snapshot.copy = copy;
    if (client->has_left) {
        snapshot_cancel_all(client);
    }
    server_unlock(request->server);
    json_add_integer(request->body, "threadId", request->target->id);
    return copy || request_fail(request, "cannot take a snapshot: %s", failure);
}

bool handle_snapshot_heap(Request *request) {
    const char *expression = argument_string(request_arguments(request), "expression", NULL);
    int frame_id = request_frame_id(request, NO_FRAME);
    if (request_has_failed(request)) {
        return false;
    }
    if (expression) {
        const char *subject =
            subject_evaluate(state_inspector(request->state), frame_id, expression);
        cJSON_AddStringToObject(request->body, "subject", subject);
    }
    return handle_snapshot(request);
}

/* Base64 needs no escapes, so cJSON is spared its search for them. */
static bool add_part(cJSON *body, ProcessCopy *copy) {
    Text bytes = {0};
    Text quoted = {0};
    char *room = text_extend(&bytes, PART_SIZE);
    text_append_string(&quoted, "\"");
    text_append_base64(&quoted, room, room ? process_copy_receive(copy, room, PART_SIZE) : 0);
    text_append_string(&quoted, "\"");
    bool is_added = room && !quoted.failed && cJSON_AddRawToObject(body, "data", quoted.bytes);
    text_free(&bytes);
    text_free(&quoted);
    return is_added;
}

bool handle_read_snapshot(Request *request) {
    bool cancels = argument_boolean(request_arguments(request), "cancel", false);
    int64_t capture_id = argument_integer(request_arguments(request), "captureId", 0);
    if (request_has_failed(request)) {
        return false;
    }
    Client *client = request->client;
    server_lock(request->server);
    SnapshotSlot *slot = capture_id ? snapshot_find_capture(client, capture_id) : &client->snapshot;
    ProcessCopy *copy = slot ? slot->copy : NULL;
    const char *failure = slot ? slot->failure : NULL;
    if (failure) {
        clear_slot(client, slot);
    }
    client->snapshot_reads++;
    server_unlock(request->server);
    if (failure) {
        return cancels || request_fail(request, "cannot take a snapshot: %s", failure);
    }
    if (!copy) {
        return cancels || request_fail(request, "no snapshot is being taken");
    }
    bool has_part = cancels || add_part(request->body, copy);
    CopyStatus status = process_copy_status(copy);
    json_add_integer(request->body, "percentage", status.percentage);
    cJSON_AddBoolToObject(request->body, "done", status.has_ended);
    if (!cancels && (status.failure || !has_part)) {
        request_fail(request, "cannot take a snapshot: %s",
                     status.failure ? status.failure : "there is not enough memory");
    }
    server_lock(request->server);
    if ((cancels || status.has_ended || !has_part) && slot->copy == copy) {
        clear_slot(client, slot);
    }
    server_unlock(request->server);
    return !request_has_failed(request);
}

static bool has_unread_snapshot(const Client *client) {
    bool is_found = client && client->snapshot.copy;
    for (size_t index = 0; client && index < UNREAD_CAPTURE_LIMIT; index++) {
        is_found |= client->captures[index].copy != NULL;
    }
    return is_found;
}

/* Under the lock. It changes whenever a client reads, and is 0 once nothing is left to read. */
static uint64_t reading_progress(const Server *server) {
    uint64_t progress = 0;
    for (size_t index = 0; index <= server->observers.count; index++) {
        const Client *client =
            index < server->observers.count ? server->observers.items[index] : server->client;
        progress += has_unread_snapshot(client) ? 1 + client->snapshot_reads : 0;
    }
    return progress;
}

void snapshot_await_readers(Server *server) {
    uint64_t seen = 0;
    for (int waited = 0; waited < READER_LIMIT_MILLISECONDS; waited++) {
        server_lock(server);
        uint64_t progress = reading_progress(server);
        server_unlock(server);
        if (progress == 0) {
            return;
        }
        waited = progress == seen ? waited : 0;
        seen = progress;
        uv_sleep(1);
    }
}
