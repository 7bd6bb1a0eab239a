/* A client asks for a snapshot, and then reads it in parts while the program runs on. */
#include "dap/snapshot_requests.h"

#include "core/snapshot/save.h"
#include "core/snapshot/subject.h"
#include "dap/handlers.h"
#include "text/encoding.h"

enum {
    PART_SIZE = 768 << 10,
};

static void free_copy(void *copy) {
    process_copy_free(copy);
}

/* The network thread may be reading the old one, and freeing it waits for a process to end. */
void snapshot_requests_replace(Client *client, ProcessCopy *copy) {
    ProcessCopy *old = client->snapshot;
    client->snapshot = copy;
    if (old && !network_post(client->server->network, 0, free_copy, old)) {
        process_copy_free(old);
    }
}

static void replace_under_lock(Client *client, ProcessCopy *copy) {
    server_lock(client->server);
    snapshot_requests_replace(client, copy);
    if (client->has_left) {
        snapshot_requests_replace(client, NULL);
    }
    server_unlock(client->server);
}

bool handle_snapshot(Request *request) {
    Text token = {0};
    network_copy_token(request->server->network, &token);
    const char *failure = "there is not enough memory";
    SnapshotOrder order = {.token = token.bytes};
    ProcessCopy *copy = NULL;
    if (request->server->shows_snapshot) {
        copy = subject_resend_heap(state_inspector(request->state), &failure);
    } else if (!token.failed) {
        copy = state_snapshot(request->state, order, &failure);
    }
    text_free(&token);
    replace_under_lock(request->client, copy);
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
    server_lock(request->server);
    ProcessCopy *copy = request->client->snapshot;
    server_unlock(request->server);
    if (request_has_failed(request)) {
        return false;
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
    if ((cancels || status.has_ended || !has_part) && request->client->snapshot == copy) {
        snapshot_requests_replace(request->client, NULL);
    }
    server_unlock(request->server);
    return !request_has_failed(request);
}
