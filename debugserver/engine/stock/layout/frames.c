/* What the debugger knows of the private records of calls, and of the slots of `load`. */
#include "engine/compat/frames.h"

#include <stdatomic.h>

#include "engine/compat/final_locals.h"

/* Lua 5.1 and LuaJIT have short stacks. */
#if LUA_VERSION_NUM >= 502

enum {
    /* Where `load` keeps the function, after its arguments and the reader's last piece. */
    LOADING_SLOT = 6,
};

/* The word of Lua's record of a call that leads to its caller's. 0 until it has been seen. */
static atomic_size_t caller_word;

static bool learn_caller_word(lua_State *thread, int level, lua_Debug *frame) {
    void *const *callee = (void *const *)frame->i_ci;
    if (!lua_getstack(thread, level, frame)) {
        return false;
    }
    size_t word = 0;
    while (callee[word] != frame->i_ci) {
        word++;
    }
    caller_word = word;
    return true;
}

bool compat_next_frame(lua_State *thread, int level, lua_Debug *frame) {
    size_t word = caller_word;
    if (level == 0) {
        return lua_getstack(thread, 0, frame);
    }
    if (word == 0) {
        return learn_caller_word(thread, level, frame);
    }
    frame->i_ci = ((void *const *)frame->i_ci)[word];
    return ((void *const *)frame->i_ci)[word] != NULL; /* The lowest record is no call's. */
}

/* It gets its upvalues last. One that has none can be told only by its place. */
static bool is_being_loaded(lua_State *thread, int number) {
    if (!lua_isfunction(thread, -1) || lua_iscfunction(thread, -1)) {
        return false;
    }
    lua_Debug function;
    lua_pushvalue(thread, -1);
    lua_getinfo(thread, ">u", &function);
    return function.nups > 0 ? !lua_upvalueid(thread, -1, 1) : number == LOADING_SLOT;
}

#else

bool compat_next_frame(lua_State *thread, int level, lua_Debug *frame) {
    return lua_getstack(thread, level, frame);
}

/* Lua 5.1 and LuaJIT keep bare code there, under a type that the API does not have. */
static bool is_being_loaded(lua_State *thread, int number) {
    (void)number;
    return lua_type(thread, -1) > LUA_TTHREAD && lua_type(thread, -1) != COMPAT_TYPE_CDATA;
}

#endif

const char *compat_get_local(lua_State *thread, const lua_Debug *frame, int number) {
    const char *name = compat_get_named_local(thread, frame, number);
    if (name && frame->what[0] == 'C' && is_being_loaded(thread, number)) {
        lua_pop(thread, 1);
        lua_pushnil(thread);
    }
    return name;
}
