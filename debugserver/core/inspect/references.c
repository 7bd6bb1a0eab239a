#include "core/common/rebuilt.h"
#include "core/evaluate/error_text.h"
#include "core/inspect/handle.h"
#include "core/stack/activation.h"

const char *inspector_find_memory(Inspector *inspector, int reference, size_t *length) {
    lua_State *thread = inspector->thread;
    handle_find(inspector, reference);
    int type = lua_type(thread, -1);
    if (type != LUA_TSTRING && type != LUA_TUSERDATA) {
        luaL_error(thread, "only a string or a userdata has bytes to read");
    }
    if (type == LUA_TUSERDATA && rebuilt_of(thread)) {
        luaL_error(thread, "a snapshot does not hold the bytes of a userdata");
    }
    *length = compat_raw_length(thread, -1);
    return type == LUA_TSTRING ? lua_tostring(thread, -1) : lua_touserdata(thread, -1);
}

Location inspector_find_location(Inspector *inspector, int reference) {
    lua_State *thread = inspector->thread;
    const Handle *handle = handle_find(inspector, reference);
    Activation activation;
    lua_Debug *record = &activation.record;
    int line = -1;
    if (handle->kind == HANDLE_FRAME && activation_open(&activation, handle->frame)) {
        line = record->currentline;
    } else if (lua_isfunction(thread, -1) && lua_getinfo(thread, ">S", record)) {
        line = record->linedefined;
    }
    if (line < 0) {
        luaL_error(thread, "this value has no source");
    }
    return debuggee_locate(inspector->debuggee, record, line > 0 ? line : 1);
}

ErrorView inspector_describe_error(Inspector *inspector) {
    lua_State *thread = inspector->thread;
    const Stack *stack = inspector->evaluator->stack;
    if (!stack_push_error(stack)) {
        luaL_error(thread, "the program is not stopped at an error");
    }
    Text *text = inspector_scratch(inspector, SCRATCH_VALUE);
    error_text_append(inspector->evaluator, text);
    const char *type = luaL_typename(thread, -1);
    /* The stop may be further down, in the user's own code. */
    Frame raising = {stack->stop->top.thread, 0};
    frame_find_program(raising, &raising);
    compat_push_traceback(thread, raising.thread, NULL, raising.level);
    return (ErrorView){text_string(text), type, lua_tostring(thread, -1)};
}
