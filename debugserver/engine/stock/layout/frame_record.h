/* What the private member of lua_Debug tells. For the OS thread that is running the state. */
#ifndef MOONSTEP_ENGINE_STOCK_LAYOUT_FRAME_RECORD_H
#define MOONSTEP_ENGINE_STOCK_LAYOUT_FRAME_RECORD_H

#include <stdint.h>

#include "engine/compat/compat.h"

/* On LuaJIT: where a frame is in its coroutine's stack. */
static inline unsigned layout_frame_slot(const lua_Debug *frame) {
    return (unsigned)(uintptr_t)frame->i_ci & 0xffff;
}

/* On LuaJIT: how many slots further on the next frame is, or 0 if there is none. */
static inline unsigned layout_frame_size(const lua_Debug *frame) {
    return (unsigned)(uintptr_t)frame->i_ci >> 16;
}

/* On LuaJIT: a number that tells a frame from all others of its state, in constant time. */
static inline uint64_t layout_frame_key(const lua_State *thread, const lua_Debug *frame) {
    return (uint64_t)(uintptr_t)thread << 16 | layout_frame_slot(frame);
}

/* From Lua 5.2 on, frames at one depth have the same record, for as long as the stack does not get
 * shallower than that. Each leads to its caller's in constant time: see compat_next_frame. PUC
 * Lua 5.1 has a number instead, which rises with the depth, and is 0 for a lost frame. */
#define LAYOUT_HAS_FRAME_RECORDS (LUA_VERSION_NUM >= 502)

static inline const void *layout_frame_record(const lua_Debug *frame) {
    return (const void *)(uintptr_t)frame->i_ci;
}

/* Lua 5.2 and 5.3 crash in lua_sethook while a new coroutine has yet to get its first frame.
 * lua_getstack gives that frame's address without following it. */
static inline bool layout_can_set_hook(lua_State *thread) {
#if LUA_VERSION_NUM == 502 || LUA_VERSION_NUM == 503
    lua_Debug frame;
    return !lua_getstack(thread, 0, &frame) || frame.i_ci;
#else
    (void)thread;
    return true;
#endif
}

#endif
