/* What differs between versions of Lua in their hooks and states. See compat.h. */
#ifndef MOONSTEP_ENGINE_COMPAT_HOOKS_H
#define MOONSTEP_ENGINE_COMPAT_HOOKS_H

#include "engine/compat/compat.h"

/* Lua 5.1 reports a tail call as a call, and later gives one return for each frame that was lost.
 * Later versions use the same number for a tail call. */
static inline bool compat_is_return_event(int event) {
#if LUA_VERSION_NUM >= 502
    return event == LUA_HOOKRET;
#else
    return event == LUA_HOOKRET || event == LUA_HOOKTAILRET;
#endif
}

/* The mask under which an event is reported. */
static inline int compat_event_mask(int event) {
    if (event <= LUA_HOOKCOUNT) {
        return 1 << event;
    }
    return compat_is_return_event(event) ? LUA_MASKRET : LUA_MASKCALL;
}

static inline bool compat_is_tail_call_event(int event) {
    return event > LUA_HOOKCOUNT && !compat_is_return_event(event);
}

/* At that event: the level whose depth the callee will have. Lua 5.2 and 5.3 report it while the
 * caller is still on the stack. */
#define COMPAT_TAIL_CALL_LEVEL (LUA_VERSION_NUM == 502 || LUA_VERSION_NUM == 503)

/* In a return hook of `returning`: pushes the results on `thread`, as a table with their count in
 * `n`. False, with nothing pushed, where Lua does not give them. */
static inline bool compat_push_results(lua_State *returning, lua_State *thread) {
#if LUA_VERSION_NUM >= 504
    lua_Debug frame;
    if (!lua_getstack(returning, 0, &frame) || !lua_getinfo(returning, "r", &frame)) {
        return false;
    }
    lua_createtable(thread, frame.ntransfer, 1);
    int count = 0;
    while (count < frame.ntransfer && lua_getlocal(returning, &frame, frame.ftransfer + count)) {
        lua_xmove(returning, thread, 1);
        lua_rawseti(thread, -2, ++count);
    }
    lua_pushinteger(thread, count);
    lua_setfield(thread, -2, "n");
    return true;
#else
    (void)returning;
    (void)thread;
    return false;
#endif
}

/* In a hook, before the collector can run. Lua 5.1 to 5.3 take the frame to end a little above its
 * last value, and in a return hook that is below its locals. The collector would free those, or
 * that part of the stack, while lua_getlocal still reads them. */
static inline void compat_protect_frame(lua_State *thread) {
    enum {
        LARGEST_FRAME = 255
    };
    if (LUA_VERSION_NUM < 504) {
        lua_checkstack(thread, LARGEST_FRAME);
    }
}

/* NULL when memory is short. */
static inline lua_State *compat_new_state(lua_Alloc allocate, void *data) {
#if LUA_VERSION_NUM >= 505
    return lua_newstate(allocate, data, 0);
#else
    return lua_newstate(allocate, data);
#endif
}

#endif
