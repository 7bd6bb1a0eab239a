#include "engine/stock/layout/raising.h"

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "platform/call_sites.h"

enum {
    TRACE_LIMIT = 16,
    SITE_LIMIT = 32,
    NESTING_DISTANCE = 1024,
};

/* The first two reach Lua's function by different ways in every version. The compiler may have
 * copied lua_error into each library function that uses it. */
static const char ordinary_errors[] = "local try, raise_from_c = ...\n"
                                      "try(error, {})\n"
                                      "try(function(a) return a + 1 end)\n"
                                      "try(function(a) return a < 1 end)\n"
                                      "try(function(a) return a .. 1 end)\n"
                                      "try(function(a) return a.field end)\n"
                                      "try(function(a) a() end)\n"
                                      "try(function(a) for _ = a, 1 do end end)\n"
                                      "try(function(a) return { [a] = 1 } end)\n"
                                      "try(error, 'text')\n"
                                      "try(assert, false)\n"
                                      "try(assert, false, 'text')\n"
                                      "try(assert, false, {})\n"
                                      "try(setmetatable, 1)\n"
                                      "try(dofile, '')\n"
                                      "try(coroutine.wrap(function() error('text') end))\n"
                                      "try(coroutine.wrap(function() error({}) end))\n"
                                      "try(raise_from_c, {})\n"
                                      "try(raise_from_c, 'text')\n"
                                      "try(raise_from_c)\n";

/* LuaJIT has ways of its own for a stack overflow, and for an error that has left compiled code.
 * The first recursion is compiled, so it takes both. */
static const char luajit_errors[] =
    "local try = ...\n"
    "local function descend() return 1 + descend() end\n"
    "try(descend)\n"
    "local function descend_widely(...) return 1 + descend_widely(1, ...) end\n"
    "try(descend_widely)\n";

/* If the compiler has merged Lua's function with its callers, the one that is found has more
 * parameters, and may return. Other threads can call it until the proof has failed. */
typedef void *(*Raise)(lua_State *thread, void *second, void *third, void *fourth);

static Raise original;
static _Atomic RaiseListener current_listener;

static struct {
    lua_State *scratch;
    const void *first[TRACE_LIMIT]; /* The C stack in the handler of the first error. */
    size_t first_count;
    size_t depth; /* Where stacks part, which is at the call of Lua's function. */
    const void *sites[SITE_LIMIT];
    size_t site_count;
    int heard_count;
    bool has_failed;
} study;

/* Where this thread's last two raises keep their return addresses, and what those are. */
static _Thread_local struct {
    const void *const *slot;
    const void *address;
} current_raise, previous_raise;

/* To unwind the C stack would crash at a frame of compiled code. */
__attribute__((no_sanitize("address"))) bool raising_is_nested(void) {
    uintptr_t distance = (uintptr_t)previous_raise.slot - (uintptr_t)current_raise.slot;
    return distance > 0 && distance < NESTING_DISTANCE &&
           *previous_raise.slot == previous_raise.address;
}

static void *intercept(lua_State *thread, void *second, void *third, void *fourth) {
    previous_raise = current_raise;
    current_raise.slot = (const void *const *)__builtin_frame_address(0) + 1;
    current_raise.address = __builtin_return_address(0);
    RaiseListener listener = current_listener;
    listener(thread);
    return original(thread, second, third, fourth);
}

/* ---- Finding the calls ---- */

static bool is_known_site(const void *site) {
    size_t index = 0;
    while (index < study.site_count && study.sites[index] != site) {
        index++;
    }
    return index < study.site_count;
}

static void add_site(const void *site) {
    if (!is_known_site(site) && study.site_count < SITE_LIMIT) {
        study.sites[study.site_count++] = site;
    }
    study.has_failed |= !original || call_site_target(site) != (AnyFunction)original;
}

static int find_site(lua_State *thread) {
    (void)thread;
    const void *trace[TRACE_LIMIT] = {0};
    size_t count = call_sites_trace(trace, TRACE_LIMIT);
    if (study.first_count == 0) {
        memcpy((void *)study.first, (const void *)trace, sizeof trace);
        study.first_count = count;
        return 1;
    }
    size_t shared = 0;
    while (shared < count && trace[shared] == study.first[shared]) {
        shared++;
    }
    if (study.site_count == 0 && shared < count && shared < study.first_count) {
        study.depth = shared;
        original = (Raise)call_site_target(study.first[shared]);
        add_site(study.first[shared]);
    }
    if (study.site_count > 0 && shared >= study.depth && count > study.depth) {
        add_site(trace[study.depth]);
    } else {
        study.has_failed = true;
    }
    /* Where this handler has found no room, it runs for a second overflow inside the first. */
    for (size_t index = study.depth + 1; original && index < count; index++) {
        if (call_site_target(trace[index]) == (AnyFunction)original) {
            add_site(trace[index]);
        }
    }
    return 1;
}

static int try_with_handler(lua_State *thread) {
    lua_pushcfunction(thread, find_site);
    lua_insert(thread, 1);
    lua_pcall(thread, lua_gettop(thread) - 2, 0, 1);
    return 0;
}

/* ---- The proof ---- */

static void keep_error(lua_State *thread) {
    if (thread == study.scratch && lua_checkstack(thread, 2)) {
        study.heard_count++;
        lua_pushvalue(thread, -1);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &study);
    }
}

static int try_and_compare(lua_State *thread) {
    study.heard_count = 0;
    lua_pcall(thread, lua_gettop(thread) - 1, 0, 0);
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &study);
    study.has_failed |= study.heard_count != 1 || !lua_rawequal(thread, -1, -2);
    return 0;
}

static void ignore_error(lua_State *thread) {
    (void)thread;
}

static int raise_from_c(lua_State *thread) {
    luaL_checkany(thread, 1);
    return lua_isstring(thread, 1) ? luaL_error(thread, "text") : lua_error(thread);
}

static bool provoke(const char *errors, lua_CFunction attempt) {
    if (compat_load_text(study.scratch, errors, strlen(errors), "=errors") != LUA_OK) {
        return false;
    }
    lua_pushcfunction(study.scratch, attempt);
    lua_pushcfunction(study.scratch, raise_from_c);
    return lua_pcall(study.scratch, 2, 0, 0) == LUA_OK && !study.has_failed;
}

bool raising_intercept(lua_State *scratch, RaiseListener listener) {
    study.scratch = scratch;
    if (!provoke(ordinary_errors, try_with_handler) || study.site_count == 0 ||
        (compat_is_luajit(scratch) && !provoke(luajit_errors, try_with_handler))) {
        return false;
    }
    current_listener = keep_error;
    bool is_proved = call_sites_redirect(study.sites, study.site_count, (AnyFunction)intercept) &&
                     provoke(ordinary_errors, try_and_compare);
    current_listener = is_proved ? listener : ignore_error;
    if (!is_proved) {
        call_sites_redirect(study.sites, study.site_count, (AnyFunction)original);
    }
    return is_proved;
}
