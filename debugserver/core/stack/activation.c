#include "core/stack/activation.h"
#include "core/common/rebuilt.h"
#include "engine/compat/frames.h"

#include <string.h>

bool activation_open(Activation *activation, Frame frame) {
    activation->frame = frame;
    activation->depth = 0;
    activation->suspended = lua_status(frame.thread) == LUA_YIELD;
    return frame.level >= 0 && lua_getstack(frame.thread, frame.level, &activation->record) &&
           lua_getinfo(frame.thread, "Sl", &activation->record);
}

/* Gives the frame's coroutine, with a valid record and room for two values. */
static lua_State *enter(Activation *activation, lua_State *thread) {
    lua_State *owner = activation->frame.thread;
    int growth = activation->depth ? engine_depth(owner) - activation->depth : 0;
    if ((activation->suspended || activation->depth) &&
        !lua_getstack(owner, activation->frame.level + growth, &activation->record)) {
        luaL_error(thread, "the frame has ended");
    }
    if (!lua_checkstack(owner, 2)) {
        luaL_error(thread, "the frame's stack is full");
    }
    return owner;
}

const char *activation_push_local(Activation *activation, lua_State *thread, int index) {
    if (compat_is_lost_frame(&activation->record)) {
        return NULL;
    }
    lua_State *owner = enter(activation, thread);
    const char *name = compat_get_local(owner, &activation->record, index);
    if (name) {
        lua_xmove(owner, thread, 1);
    }
    return name;
}

const char *activation_local_name(Activation *activation, lua_State *thread, int index) {
    const char *name = activation_push_local(activation, thread, index);
    if (name) {
        lua_pop(thread, 1);
    }
    return name;
}

bool activation_is_dropped(Activation *activation, lua_State *thread, int index) {
    return !compat_is_lost_frame(&activation->record) &&
           engine_is_local_dropped(thread, enter(activation, thread), &activation->record, index);
}

void activation_check_kept(Activation *activation, lua_State *thread, int index) {
    if (activation_is_dropped(activation, thread, index)) {
        luaL_error(thread,
                   "local '%s' is optimized away: LuaJIT's compiled code may have dropped it. "
                   "With any breakpoint set, later calls keep their locals",
                   activation_local_name(activation, thread, index));
    }
}

const char *activation_set_local(Activation *activation, lua_State *thread, int index) {
    if (engine_is_past(thread) || rebuilt_of(thread)) {
        luaL_error(thread, "%s cannot be changed", rebuilt_of(thread) ? "a snapshot" : "the past");
    }
    /* Versions differ in whether a failed lua_setlocal pops. */
    if (!activation_local_name(activation, thread, index)) {
        lua_pop(thread, 1);
        return NULL;
    }
    lua_xmove(thread, activation->frame.thread, 1);
    return lua_setlocal(activation->frame.thread, &activation->record, index);
}

int activation_find_local(Activation *activation, lua_State *thread, const char *name) {
    int found = 0;
    for (int index = 1;; index++) {
        const char *candidate = activation_local_name(activation, thread, index);
        if (!candidate || activation_is_temporary(candidate)) {
            return found;
        }
        if (strcmp(candidate, name) == 0) {
            found = index;
        }
    }
}

int activation_vararg_count(Activation *activation, lua_State *thread) {
    int count = 0;
    while (activation_local_name(activation, thread, -(count + 1))) {
        count++;
    }
    return count;
}

void activation_push_function(Activation *activation, lua_State *thread) {
    lua_State *owner = enter(activation, thread);
    lua_getinfo(owner, "f", &activation->record);
    lua_xmove(owner, thread, 1);
}

int activation_find_upvalue(lua_State *thread, int function, const char *name) {
    for (int index = 1; lua_isfunction(thread, function); index++) {
        const char *candidate = lua_getupvalue(thread, function, index);
        if (!candidate) {
            break;
        }
        lua_pop(thread, 1);
        if (strcmp(candidate, name) == 0) {
            return index;
        }
    }
    return 0;
}
