#include "engine/callbacks.h"

#include <string.h>
#include <uv.h>

#include "engine/compat/frames.h"
#include "engine/engine.h"
#include "text/array.h"

enum {
    GRACE_SECONDS = 3,
    NANOSECONDS_PER_SECOND = 1000 * 1000 * 1000,
    NESTING_LIMIT = 200,
};

/* A module, and a function or a table of functions in it. */
static const struct {
    const char *module;
    const char *name;
    CallbackKind kind;
} host_functions[] = {
    {"luv", "run", CALLBACK_OF_LUV},          {"vim", "wait", CALLBACK_CERTAIN},
    {"vim", "api", CALLBACK_POSSIBLE},        {"vim", "call", CALLBACK_POSSIBLE},
    {"vim", "rpcrequest", CALLBACK_POSSIBLE},
};

/* Its address is the key in the registry of a table from each such function to its kind. */
static const char kinds_key;

/* Pops the value. */
static void add_function(lua_State *thread, int kinds, CallbackKind kind) {
    if (lua_iscfunction(thread, -1)) {
        lua_pushinteger(thread, kind);
        lua_rawset(thread, kinds);
    } else {
        lua_pop(thread, 1);
    }
}

static int learn(lua_State *thread) {
    if (compat_push_library_field(thread, "luv", "run") != LUA_TFUNCTION) {
        return 0;
    }
    lua_newtable(thread);
    int kinds = lua_gettop(thread);
    for (size_t row = 0; row < COUNT_OF(host_functions); row++) {
        CallbackKind kind = host_functions[row].kind;
        if (compat_push_module(thread, host_functions[row].module) == LUA_TTABLE &&
            compat_raw_get_field(thread, -1, host_functions[row].name) == LUA_TTABLE) {
            for (lua_pushnil(thread); lua_next(thread, kinds + 2);) {
                add_function(thread, kinds, kind);
            }
        }
        add_function(thread, kinds, kind);
        lua_settop(thread, kinds);
    }
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &kinds_key);
    return 0;
}

static bool is_learned(lua_State *thread) {
    bool is_there = compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &kinds_key) == LUA_TTABLE;
    lua_pop(thread, 1);
    return is_there;
}

bool callbacks_prepare(lua_State *thread) {
    if (!lua_checkstack(thread, LUA_MINSTACK)) {
        return false;
    }
    if (!is_learned(thread) && compat_protect(thread, learn, NULL) != LUA_OK) {
        lua_pop(thread, 1);
    }
    return is_learned(thread);
}

void callbacks_learn_luv(lua_State *thread) {
    if (!callbacks_prepare(thread)) {
        lua_newtable(thread);
        compat_raw_get_field(thread, -2, "run");
        add_function(thread, lua_gettop(thread) - 1, CALLBACK_OF_LUV);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &kinds_key);
    }
}

CallbackWatch callbacks_watch(lua_State *thread, lua_State *main_thread) {
    int depth = engine_depth(thread);
    return (CallbackWatch){thread, depth, .main_thread = main_thread,
                           .main_depth = thread == main_thread ? depth : engine_depth(main_thread)};
}

static CallbackKind kind_of(lua_State *thread, lua_Debug *frame) {
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &kinds_key);
    lua_getinfo(thread, "f", frame);
    lua_rawget(thread, -2);
    CallbackKind kind = (CallbackKind)lua_tointeger(thread, -1);
    lua_pop(thread, 2);
    return kind;
}

bool callbacks_may_run_in(lua_State *thread, lua_Debug *frame) {
    return kind_of(thread, frame) != CALLBACK_NONE;
}

/* The coroutine that this frame of coroutine.resume or of a wrapper is running, or NULL. */
static lua_State *find_resumed(lua_State *thread, lua_Debug *frame) {
    int top = lua_gettop(thread);
    lua_getinfo(thread, "f", frame);
    bool has_value = lua_getupvalue(thread, -1, 1) || lua_getlocal(thread, frame, 1);
    lua_State *resumed = has_value ? lua_tothread(thread, -1) : NULL;
    lua_settop(thread, top);
    return resumed && resumed != thread && lua_status(resumed) == LUA_OK ? resumed : NULL;
}

lua_State *callbacks_resumed_by(lua_State *thread) {
    lua_Debug frame;
    return lua_checkstack(thread, 2) && lua_getstack(thread, 0, &frame)
               ? find_resumed(thread, &frame)
               : NULL;
}

typedef struct CallSearch {
    lua_State *running;
    int first_level;
    int coroutines_left;
    bool has_seen_running;
    bool is_under_luv;
    CallbackKind kind;
    CallbackKind newest;    /* Of the newest call's own function. */
    CallbackKind before_it; /* What that call is in. */
} CallSearch;

typedef ARRAY(lua_Debug) Calls;

/* The newest call, and those down to `depth` that are in C or were typed. Empty without memory. */
static Calls list_calls(lua_State *thread, int newest, int depth) {
    Calls calls = {0};
    int count = engine_depth(thread) - depth;
    lua_Debug frame;
    for (int level = 0; level < count && compat_next_frame(thread, level, &frame); level++) {
        lua_getinfo(thread, "S", &frame);
        bool matters = frame.what[0] == 'C' || strcmp(frame.source, "=" EVALUATE_CHUNK_NAME) == 0;
        if ((level == newest || (level > newest && matters)) && !ARRAY_PUSH(&calls, frame)) {
            ARRAY_FREE(&calls);
            break;
        }
    }
    return calls;
}

/* Goes from the oldest call to the newest. Whatever was typed is the evaluation's again, but
 * under luv it gets the time to return. */
static void follow_calls(CallSearch *search, lua_State *thread, int depth) {
    if (--search->coroutines_left < 0 || !lua_checkstack(thread, 3)) {
        return;
    }
    search->has_seen_running |= thread == search->running;
    Calls calls = list_calls(thread, thread == search->running ? search->first_level : 0, depth);
    while (calls.count > 0) {
        lua_Debug frame = calls.items[--calls.count];
        search->before_it = search->kind;
        search->newest = frame.what[0] == 'C' ? kind_of(thread, &frame) : CALLBACK_NONE;
        search->kind = search->newest > search->kind ? search->newest : search->kind;
        search->is_under_luv |= search->newest == CALLBACK_OF_LUV;
        if (frame.what[0] == 'C') {
            lua_State *resumed = find_resumed(thread, &frame);
            if (resumed) {
                follow_calls(search, resumed, 0);
            }
        } else if (strcmp(frame.source, "=" EVALUATE_CHUNK_NAME) == 0) {
            search->kind = search->is_under_luv ? CALLBACK_POSSIBLE : CALLBACK_NONE;
        }
    }
    ARRAY_FREE(&calls);
}

/* A host calls back on its main coroutine, which need not be the one that is waiting. */
CallbackKind callbacks_find(const CallbackWatch *watch, lua_State *running, int first_level) {
    CallSearch search = {running, first_level, .coroutines_left = NESTING_LIMIT};
    follow_calls(&search, watch->thread, watch->depth);
    if (search.kind != CALLBACK_NONE && !search.has_seen_running) {
        follow_calls(&search, running, 0);
    }
    return search.kind;
}

static bool is_spared(CallbackWatch *watch, CallbackKind kind) {
    if (kind != CALLBACK_POSSIBLE) {
        return kind != CALLBACK_NONE;
    }
    if (watch->deadline == 0) {
        watch->deadline = uv_hrtime() + (uint64_t)GRACE_SECONDS * NANOSECONDS_PER_SECOND;
    }
    return uv_hrtime() < watch->deadline;
}

bool callbacks_must_wait(CallbackWatch *watch, lua_State *running) {
    if (!watch->thread || watch->is_ending_wait) {
        return watch->thread != NULL;
    }
    lua_Debug top;
    bool is_in_c =
        lua_getstack(running, 0, &top) && lua_getinfo(running, "S", &top) && top.what[0] == 'C';
    return is_spared(watch, callbacks_find(watch, running, is_in_c));
}

CallbackKind callbacks_find_wait(CallbackWatch *watch) {
    CallSearch search = {watch->main_thread, .coroutines_left = NESTING_LIMIT};
    follow_calls(&search, watch->thread, watch->depth);
    if (!search.has_seen_running) {
        follow_calls(&search, watch->main_thread, watch->main_depth);
    }
    return is_spared(watch, search.before_it) ? CALLBACK_NONE : search.newest;
}
