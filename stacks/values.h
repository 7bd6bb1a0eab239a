/* The values, strings and tables of a Lua state, as a reader of its memory finds them. An object is
 * used only if it has the tag that its value promises. For the thread that has the reader. */
#ifndef MOONSTEP_STACKS_VALUES_H
#define MOONSTEP_STACKS_VALUES_H

#include "platform/thread_sampling.h"
#include "stacks/luas.h"
#include "stacks/reader.h"
#include "text/text.h"

/* Addresses in the other process are numbers here, so that none is ever followed by mistake. */
typedef struct RemoteState {
    MemoryReader *reader;
    const KnownLua *lua;
    uint64_t global;
    uint64_t main_thread;
    uint64_t registry; /* These are the addresses of members, or 0 where the Lua has none. */
    uint64_t running;
    uint64_t activity;          /* LuaJIT: which part of it is at work, or the number of a trace. */
    uint64_t compiled_base;     /* LuaJIT: the frame in which compiled code is running. */
    ARRAY(uint64_t) coroutines; /* Those that were running as the heap was searched. */

    /* Only for a reader that has interrupted the thread which runs it. */
    const InterruptedThread *interrupted;
    uint64_t unsaved_frame; /* The innermost one of the first of `coroutines`, or 0. */
} RemoteState;

/* Its kind is never KIND_BOOLEAN or KIND_CLOSURE, and is KIND_UNKNOWN if a check has failed. */
typedef struct RemoteValue {
    LayoutKind kind;
    uint64_t payload;
} RemoteValue;

static inline const LuaLayout *remote_layout(const RemoteState *state) {
    return &state->lua->layout;
}

static inline uint64_t remote_word(const RemoteState *state, uint64_t object, int offset) {
    return reader_word(state->reader, object + (uint64_t)offset);
}

static inline int32_t remote_int(const RemoteState *state, uint64_t object, int offset) {
    return reader_int(state->reader, object + (uint64_t)offset);
}

static inline uint8_t remote_byte(const RemoteState *state, uint64_t object, int offset) {
    return reader_byte(state->reader, object + (uint64_t)offset);
}

static inline bool remote_is_function(RemoteValue value) {
    return value.kind == KIND_LUA_CLOSURE || value.kind == KIND_C_CLOSURE ||
           value.kind == KIND_LIGHT_FUNCTION;
}

RemoteValue remote_value(const RemoteState *state, uint64_t slot);

/* The kind of the object at this address, by its tag. */
LayoutKind remote_kind(const RemoteState *state, uint64_t object);

/* Appends at most `limit` of a string's bytes, and gives its whole length, or -1 if it is none. */
int64_t remote_append_string(const RemoteState *state, uint64_t string, size_t limit, Text *text);

/* Calls `visit` for each entry of a table whose key is a string, unless it has thousands. */
typedef void FieldVisitor(void *context, uint64_t key, RemoteValue value);
void remote_visit_fields(const RemoteState *state, RemoteValue table, FieldVisitor *visit,
                         void *context);

/* Both give nil if there is none. */
RemoteValue remote_field(const RemoteState *state, RemoteValue table, const char *name);
RemoteValue remote_metatable(const RemoteState *state, RemoteValue value);

/* The table that is `package.loaded`, or nil. */
RemoteValue remote_modules(const RemoteState *state);

/* Appends the value as `print` would show it without metamethods, but a string in quotes, and gives
 * the name of its type. */
const char *remote_describe(const RemoteState *state, RemoteValue value, Text *text);

#endif
