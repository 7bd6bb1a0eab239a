#include "core/common/stop.h"

#include <assert.h>

#include "engine/compat/compat.h"
#include "text/encoding.h"

enum {
    /* Editors show an error in a small panel. The variables view has all of it. */
    ERROR_TEXT_LIMIT = 4096,
};

void stop_add_breakpoint(Stop *stop, const Breakpoint *breakpoint) {
    static const StopReason reasons[] = {
        [BREAKPOINT_SOURCE] = STOP_BREAKPOINT,
        [BREAKPOINT_FUNCTION] = STOP_FUNCTION_BREAKPOINT,
        [BREAKPOINT_INSTRUCTION] = STOP_INSTRUCTION_BREAKPOINT,
        [BREAKPOINT_DATA] = STOP_DATA_BREAKPOINT,
    };
    assert(breakpoint->setting.kind != BREAKPOINT_ERROR);
    if (stop->reason == STOP_NONE) {
        stop->reason = reasons[breakpoint->setting.kind];
    }
    (void)ARRAY_PUSH(&stop->breakpoint_ids, breakpoint->id);
}

void stop_describe_error(const Stop *stop, Text *text) {
    assert(stop->error_index != 0);
    lua_State *thread = stop->top.thread;
    if (lua_type(thread, stop->error_index) != LUA_TSTRING) {
        text_format(text, "(error object is a %s value)", luaL_typename(thread, stop->error_index));
        return;
    }
    size_t length;
    const char *message = lua_tolstring(thread, stop->error_index, &length);
    text_append_utf8(text, message, utf8_prefix_length(message, length, ERROR_TEXT_LIMIT));
}

void stop_free(Stop *stop) {
    ARRAY_FREE(&stop->breakpoint_ids);
    text_free(&stop->text);
}
