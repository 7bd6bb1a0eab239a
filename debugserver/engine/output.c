#include "engine/output.h"

#include <string.h>

#include "text/encoding.h"

enum {
    /* A longer write is sent as several events. */
    PENDING_CAPACITY = 8 << 10,
    /* Room to finish a character that would be cut at the end of an event. */
    CHARACTER_LIMIT = 4,
};

typedef struct PendingWrite {
    FILE *stream;
    size_t length;
    char bytes[PENDING_CAPACITY + CHARACTER_LIMIT];
} PendingWrite;

static _Thread_local PendingWrite pending;

static void send_pending(const EngineBase *base, lua_State *thread, size_t length) {
    if (length > 0) {
        base->callbacks->output(base->context, thread, pending.stream, pending.bytes, length);
    }
    pending.length -= length;
    memmove(pending.bytes, pending.bytes + length, pending.length);
}

void output_mirror(const EngineBase *base, lua_State *thread, FILE *stream, const char *bytes,
                   size_t length) {
    if ((stream != stdout && stream != stderr) || !base->callbacks->wants_output(base->context)) {
        return;
    }
    if (!bytes || stream != pending.stream) {
        send_pending(base, thread, pending.length);
    }
    pending.stream = stream;
    while (bytes && length > 0) {
        size_t room = sizeof pending.bytes - pending.length;
        size_t taken = length < room ? length : room;
        memcpy(pending.bytes + pending.length, bytes, taken);
        pending.length += taken;
        bytes += taken;
        length -= taken;
        if (pending.length == sizeof pending.bytes) {
            send_pending(base, thread,
                         utf8_prefix_length(pending.bytes, pending.length, PENDING_CAPACITY));
        }
    }
}
