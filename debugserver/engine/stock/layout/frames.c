/* What the debugger knows of the private records of calls, and of the slots of `load`. */
#include "engine/compat/frames.h"

#include <stdatomic.h>
#include <string.h>

#include "engine/compat/final_locals.h"
#include "engine/stock/layout/luajit_protection.h"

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

enum {
    LEVEL_BITS = 16,
    LEVEL_MASK = (1 << LEVEL_BITS) - 1,
    CALL_LIMIT = 1 << 15, /* Lua 5.1 overflows before that. */
};

/* Lua 5.1 keeps its calls in an array, and the private member of lua_Debug is an index into it. */
typedef struct CallRecord {
    void *unused[4];
    int result_count;
    int lost_count; /* The levels that tail calls have replaced. It is not set for C. */
} CallRecord;

typedef struct CoroutineStart {
    void *unused[5];
    const CallRecord *newest_call;
    void *also_unused[4];
    const CallRecord *calls;
} CoroutineStart;

/* NULL unless the layout agrees with what the API says of the newest call. */
static const CallRecord *find_calls(lua_State *thread) {
    CoroutineStart start;
    memcpy(&start, thread, sizeof start);
    lua_Debug top;
    bool agrees = lua_getstack(thread, 0, &top) && top.i_ci < CALL_LIMIT &&
                  (uintptr_t)start.newest_call - (uintptr_t)start.calls ==
                      (uintptr_t)top.i_ci * sizeof(CallRecord);
    return agrees ? start.calls : NULL;
}

static int count_lost_levels(lua_State *thread, const CallRecord *calls, int index) {
    lua_Debug call;
    call.i_ci = index;
    lua_getinfo(thread, "S", &call);
    return call.what[0] == 'C' ? 0 : calls[index].lost_count;
}

/* A lost level has the index 0. So `event`, which only hooks use, keeps the index of the call above
 * it, and the low bits of the level at which the lost ones end. */
static bool next_puc_frame(lua_State *thread, const CallRecord *calls, int level,
                           lua_Debug *frame) {
    int index = frame->i_ci;
    if (index != 0) {
        int lost_count = count_lost_levels(thread, calls, index);
        if (lost_count > 0) {
            frame->event = index << LEVEL_BITS | (int)(((unsigned)level + lost_count) & LEVEL_MASK);
            frame->i_ci = 0;
            return true;
        }
    } else {
        if ((level & LEVEL_MASK) != (frame->event & LEVEL_MASK)) {
            return true;
        }
        index = frame->event >> LEVEL_BITS;
        if (calls[index].lost_count > LEVEL_MASK) {
            return lua_getstack(thread, level, frame);
        }
    }
    frame->i_ci = index - 1;
    return index > 1;
}

bool compat_next_frame(lua_State *thread, int level, lua_Debug *frame) {
    if (compat_is_luajit(thread)) {
        return luajit_next_frame(thread, level, frame);
    }
    const CallRecord *calls = level > 0 ? find_calls(thread) : NULL;
    return calls ? next_puc_frame(thread, calls, level, frame) : lua_getstack(thread, level, frame);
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
