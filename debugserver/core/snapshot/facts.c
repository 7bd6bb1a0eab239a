#include "core/snapshot/facts.h"

#include "engine/compat/compat.h"

static int do_nothing(lua_State *thread) {
    (void)thread;
    return 0;
}

const char *facts_push_sample(lua_State *thread, size_t index) {
    static const char *const names[SHARED_METATABLE_COUNT] = {
        "nil metatable",           "boolean metatable",  "number metatable", "string metatable",
        "lightuserdata metatable", "function metatable", "thread metatable",
    };
    int top = lua_gettop(thread);
    lua_pushnil(thread);
    lua_pushboolean(thread, true);
    lua_pushinteger(thread, 0);
    lua_pushliteral(thread, "");
    lua_pushlightuserdata(thread, NULL);
    lua_pushcfunction(thread, do_nothing);
    lua_pushthread(thread);
    lua_pushvalue(thread, top + 1 + (int)index);
    lua_replace(thread, top + 1);
    lua_settop(thread, top + 1);
    return names[index];
}

const char *facts_name_reason(StopReason reason) {
    switch (reason) {
    case STOP_NONE:
        return "running";
    case STOP_ERROR:
        return "error";
    case STOP_BREAKPOINT:
    case STOP_FUNCTION_BREAKPOINT:
    case STOP_INSTRUCTION_BREAKPOINT:
    case STOP_DATA_BREAKPOINT:
        return "breakpoint";
    case STOP_PAUSE:
        return "pause";
    default:
        return "step";
    }
}
