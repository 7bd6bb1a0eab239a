#include "engine/stock/matches.h"

#include <math.h>

#include "engine/match_cost.h"

typedef enum Matcher {
    MATCHER_NONE,
    MATCHER_FIND,
    MATCHER_MATCH,
    MATCHER_GMATCH,
    MATCHER_GSUB,
} Matcher;

/* Its address is the key in the registry of a table from each such function to its Matcher. */
static const char matchers_key;

static void push_matchers(lua_State *thread) {
    static const char *const names[] = {NULL, "find", "match", "gmatch", "gsub"};
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &matchers_key) == LUA_TTABLE) {
        return;
    }
    lua_newtable(thread);
    for (int matcher = MATCHER_FIND; matcher <= MATCHER_GSUB; matcher++) {
        if (compat_push_library_field(thread, "string", names[matcher]) == LUA_TFUNCTION) {
            lua_pushinteger(thread, matcher);
            lua_rawset(thread, -3);
        } else {
            lua_pop(thread, 1);
        }
    }
    lua_pushvalue(thread, -1);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &matchers_key);
}

static bool is_short_call(lua_State *thread, lua_Debug *event, Matcher matcher) {
    int first = lua_gettop(thread) + 1;
    /* The frame is the hook's own too, so the copies follow the last argument. */
    for (int number = 1; number <= 4; number++) {
        if (number >= first || !lua_getlocal(thread, event, number)) {
            lua_pushnil(thread);
        }
    }
    MatchRequest request = {.can_anchor = matcher != MATCHER_GMATCH,
                            .match_limit = matcher < MATCHER_GMATCH ? 1 : HUGE_VAL};
    request.subject = lua_tolstring(thread, first, &request.length);
    request.pattern = lua_tolstring(thread, first + 1, &request.pattern_length);
    if (!request.subject || !request.pattern ||
        (matcher == MATCHER_FIND && lua_toboolean(thread, first + 3))) {
        return true;
    }
    if (matcher == MATCHER_GSUB && lua_isnumber(thread, first + 3)) {
        request.match_limit = lua_tonumber(thread, first + 3);
    }
    double start = matcher < MATCHER_GMATCH ? lua_tonumber(thread, first + 2) : 0;
    start += start < 0 ? (double)request.length : -1;
    if (start > 0) {
        size_t skipped = start < (double)request.length ? (size_t)start : request.length;
        request.subject += skipped;
        request.length -= skipped;
    }
    return match_is_short(&request);
}

const char *matches_refuse_call(lua_State *thread, lua_Debug *event) {
    int top = lua_gettop(thread);
    push_matchers(thread);
    lua_getinfo(thread, "f", event);
    lua_rawget(thread, -2);
    Matcher matcher = (Matcher)lua_tointeger(thread, -1);
    lua_settop(thread, top);
    bool is_short = matcher == MATCHER_NONE || is_short_call(thread, event, matcher);
    lua_settop(thread, top);
    return is_short ? NULL
                    : "not evaluated: this pattern would backtrack for too long, and this Lua "
                      "cannot end a match once it has begun";
}
