#include "output/output.h"

#include <string.h>

#include "evaluate/evaluate.h"
#include "inspect/activation.h"
#include "inspect/present.h"
#include "session/client.h"
#include "text/encoding.h"

enum {
    /* A longer write is sent as several events. */
    PENDING_CAPACITY = 8 << 10,
    /* Room to finish a character that would be cut at the end of an event. */
    CHARACTER_LIMIT = 4,
    /* How many C functions, such as pcall, may stand between a write and its line. */
    CALLER_LEVEL_LIMIT = 8,
};

typedef struct Pending {
    FILE *stream;
    size_t length;
    char bytes[PENDING_CAPACITY + CHARACTER_LIMIT];
} Pending;

static _Thread_local Pending pending;

bool output_is_wanted(void) {
    return client_is_attached() && client_flag("mirrorOutput", true);
}

static void add_caller(cJSON *body, lua_State *thread) {
    Activation caller;
    for (Frame frame = {thread, 1};
         frame.level <= CALLER_LEVEL_LIMIT && activation_open(&caller, frame); frame.level++) {
        if (caller.record.currentline <= 0)
            continue;
        if (strcmp(caller.record.source, "=" EVALUATE_CHUNK_NAME) != 0)
            present_location(body, &caller.record, caller.record.currentline);
        return;
    }
}

static void send_pending(lua_State *thread, size_t length) {
    if (length > 0 && client_admits_output(length)) {
        cJSON *body = cJSON_CreateObject();
        cJSON_AddStringToObject(body, "category", pending.stream == stderr ? "stderr" : "stdout");
        json_add_bytes(body, "output", pending.bytes, length);
        add_caller(body, thread);
        client_send_event("output", body);
    }
    pending.length -= length;
    memmove(pending.bytes, pending.bytes + length, pending.length);
}

void output_mirror(lua_State *thread, FILE *stream, const char *bytes, size_t length) {
    if ((stream != stdout && stream != stderr) || !output_is_wanted())
        return;
    if (!bytes || stream != pending.stream)
        send_pending(thread, pending.length);
    pending.stream = stream;
    while (bytes && length > 0) {
        size_t room = sizeof pending.bytes - pending.length;
        size_t taken = length < room ? length : room;
        memcpy(pending.bytes + pending.length, bytes, taken);
        pending.length += taken;
        bytes += taken;
        length -= taken;
        if (pending.length == sizeof pending.bytes)
            send_pending(thread,
                         utf8_prefix_length(pending.bytes, pending.length, PENDING_CAPACITY));
    }
}
