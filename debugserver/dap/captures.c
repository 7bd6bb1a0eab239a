#include "dap/captures.h"

#include "dap/breakpoints.h"
#include "dap/snapshot_requests.h"

enum {
    /* Between two snapshots of one capture. */
    INTERVAL_NANOSECONDS = 1000 * 1000 * 1000,
};

/* Under the lock. Reserves a slot, unless the hit is to be passed over. */
static SnapshotSlot *admit(Client *client, Breakpoint *breakpoint) {
    uint64_t now = uv_hrtime();
    if (client->has_left || now < breakpoint->next_capture_time) {
        return NULL;
    }
    SnapshotSlot *slot = snapshot_find_capture(client, 0);
    if (!slot && !client->was_told_of_captures) {
        client_notify(client, (Location){0},
                      "Captures are passed over until one of the last %d has been saved.",
                      UNREAD_CAPTURE_LIMIT);
    }
    client->was_told_of_captures = !slot;
    if (!slot || !breakpoint_count_hit(breakpoint)) {
        return NULL;
    }
    breakpoint->next_capture_time = now + INTERVAL_NANOSECONDS;
    slot->capture_id = ++client->last_capture_id;
    return slot;
}

static cJSON *describe(const Target *target, const Breakpoint *breakpoint, int capture_id) {
    cJSON *body = cJSON_CreateObject();
    json_add_integer(body, "threadId", target->id);
    json_add_integer(body, "captureId", capture_id);
    json_add(body, "hitBreakpointIds", cJSON_CreateIntArray(&breakpoint->id, 1));
    cJSON_AddBoolToObject(body, "isLast", breakpoint_is_spent(breakpoint));
    return body;
}

void captures_take(Target *target, Breakpoint *breakpoint, Frame frame) {
    Server *server = target->server;
    Client *client = target->client;
    server_lock(server);
    SnapshotSlot *slot = admit(client, breakpoint);
    int capture_id = slot ? slot->capture_id : 0;
    server_unlock(server);
    if (!slot) {
        return;
    }
    Stop stop = {.top = frame, .reason = STOP_BREAKPOINT};
    const char *failure = NULL;
    ProcessCopy *copy =
        snapshot_begin(target, (SnapshotOrder){&stop, .occasion = "a capture"}, &failure);
    server_lock(server);
    /* The client may have left meanwhile. */
    bool is_wanted = slot->capture_id == capture_id;
    if (is_wanted) {
        *slot = (SnapshotSlot){copy, copy ? NULL : failure, capture_id};
        client_send_event(client, "moonstep/captured", describe(target, breakpoint, capture_id));
    }
    server_unlock(server);
    if (!is_wanted) {
        process_copy_free(copy);
    } else if (breakpoint_is_spent(breakpoint)) {
        breakpoints_report(server, breakpoint,
                           (Placement){.problem = "The capture is done.", .has_ended = true});
    }
}
