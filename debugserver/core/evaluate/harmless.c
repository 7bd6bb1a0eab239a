#include "core/evaluate/harmless.h"

#include <string.h>

#include "core/evaluate/cdata.h"
#include "engine/match_cost.h"
#include "text/array.h"

enum {
    REPETITION_LIMIT = 16 << 20,
};

typedef enum Rule {
    RULE_NONE,
    RULE_READS,
    RULE_ITERATES, /* It reads, and so does the iterator that it gives. */
    RULE_ITERATES_TEXT,
    RULE_CHANGES_FIRST,
    RULE_SETS_METATABLE,
    RULE_REPEATS,
    RULE_MATCHES,
    RULE_REQUIRES,
} Rule;

/* xpcall is absent, since Lua runs no hook in a handler for a hook's error. */
static const struct {
    Rule rule;
    const char *library;
    const char *names;
} functions[] = {
    {RULE_READS, "_G",
     "assert error getmetatable next pcall rawequal rawget rawlen select tonumber tostring type "
     "unpack"},
    {RULE_READS, "string", "byte char format len lower pack packsize reverse sub unpack upper"},
    {RULE_READS, "math",
     "abs acos asin atan atan2 ceil cos deg exp floor fmod frexp ldexp log log10 max min modf pow "
     "rad sin sqrt tan tointeger type ult"},
    {RULE_READS, "table", "concat getn maxn pack unpack"},
    {RULE_READS, "utf8", "char codepoint len offset"},
    {RULE_READS, "bit", "arshift band bnot bor bswap bxor lshift rol ror rshift tobit tohex"},
    {RULE_READS, "bit32", "arshift band bnot bor btest bxor extract lshift replace rshift"},
    {RULE_READS, "os", "date difftime"},
    {RULE_READS, "ffi", "abi istype sizeof"},
    {RULE_ITERATES, "_G", "ipairs pairs"},
    {RULE_ITERATES_TEXT, "utf8", "codes"},
    {RULE_CHANGES_FIRST, "_G", "rawset"},
    {RULE_CHANGES_FIRST, "table", "insert remove sort"},
    {RULE_SETS_METATABLE, "_G", "setmetatable"},
    {RULE_REPEATS, "string", "rep"},
    {RULE_MATCHES, "string", "find gmatch gsub match"},
    {RULE_REQUIRES, "_G", "require"},
};

/* Its address is the key in the registry of a table from each function to its Rule. */
static const char rules_key;

/* Pops the function. */
static void add_rule(lua_State *thread, Rule rule) {
    if (!lua_isfunction(thread, -1)) {
        lua_pop(thread, 1);
        return;
    }
    if ((rule == RULE_ITERATES || rule == RULE_ITERATES_TEXT) && lua_iscfunction(thread, -1)) {
        lua_pushvalue(thread, -1);
        if (rule == RULE_ITERATES) {
            lua_newtable(thread);
        } else {
            lua_pushliteral(thread, "");
        }
        lua_call(thread, 1, 1);
        lua_pushinteger(thread, RULE_READS);
        lua_rawset(thread, -4);
    }
    lua_pushinteger(thread, rule);
    lua_rawset(thread, -3);
}

void harmless_prepare(lua_State *thread) {
    int top = lua_gettop(thread);
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &rules_key) == LUA_TNIL) {
        lua_newtable(thread);
        for (size_t row = 0; row < COUNT_OF(functions); row++) {
            for (const char *name = functions[row].names; *name; name += strspn(name, " ")) {
                size_t length = strcspn(name, " ");
                lua_pushlstring(thread, name, length);
                compat_push_library_field(thread, functions[row].library, lua_tostring(thread, -1));
                lua_remove(thread, -2);
                add_rule(thread, functions[row].rule);
                name += length;
            }
        }
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &rules_key);
    }
    lua_settop(thread, top);
}

/* A __newindex that is a function is judged when it is called. */
bool harmless_is_writable(Engine *engine, lua_State *thread, int index) {
    if (lua_istable(thread, index) && !engine_is_new(engine, lua_topointer(thread, index))) {
        return false;
    }
    if (!luaL_getmetafield(thread, index, "__newindex")) {
        return true;
    }
    bool is_function = lua_isfunction(thread, -1);
    lua_pop(thread, 1);
    return is_function;
}

/* A finalizer would run later, inside the program. */
static bool has_finalizer(lua_State *thread, int metatable) {
    return lua_istable(thread, metatable) &&
           compat_raw_get_field(thread, metatable, "__gc") != LUA_TNIL;
}

static bool is_short_repetition(lua_State *thread, int first) {
    size_t length = compat_raw_length(thread, first) + compat_raw_length(thread, first + 2);
    return lua_tonumber(thread, first + 1) * (double)(length + 1) <= REPETITION_LIMIT;
}

/* Nothing interrupts a match here, so one that could be long is not begun. */
static bool is_short_match(lua_State *thread, int first) {
    size_t length = 0;
    const char *pattern = lua_tolstring(thread, first + 1, &length);
    return !pattern || match_is_surely_short(pattern, length, compat_raw_length(thread, first));
}

static bool is_loaded_module(lua_State *thread, int name) {
    return lua_type(thread, name) == LUA_TSTRING &&
           compat_raw_get_field(thread, LUA_REGISTRYINDEX, "_LOADED") == LUA_TTABLE &&
           compat_raw_get_field(thread, -1, lua_tostring(thread, name)) == LUA_TTABLE;
}

/* Only a harmless function can have made a C closure during the run, as string.gmatch does. */
static bool is_new_closure(Engine *engine, lua_State *thread, int function) {
    return lua_getupvalue(thread, function, 1) &&
           engine_is_new(engine, lua_topointer(thread, function));
}

bool harmless_is_call(Engine *engine, lua_State *thread, lua_Debug *event) {
    int function = lua_gettop(thread);
    int first = function + 1;
    for (int number = 1; number <= 3; number++) {
        if (!lua_getlocal(thread, event, number)) {
            lua_pushnil(thread);
        }
    }
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &rules_key);
    lua_pushvalue(thread, function);
    lua_rawget(thread, -2);
    switch ((Rule)lua_tointeger(thread, -1)) {
    case RULE_NONE:
        return is_new_closure(engine, thread, function) ||
               cdata_is_harmless_call(thread, function, first);
    case RULE_READS:
    case RULE_ITERATES:
    case RULE_ITERATES_TEXT:
        return true;
    case RULE_CHANGES_FIRST:
        return harmless_is_writable(engine, thread, first);
    case RULE_SETS_METATABLE:
        return harmless_is_writable(engine, thread, first) && !has_finalizer(thread, first + 1);
    case RULE_REPEATS:
        return is_short_repetition(thread, first);
    case RULE_MATCHES:
        return is_short_match(thread, first);
    case RULE_REQUIRES:
        return is_loaded_module(thread, first);
    }
    return false;
}
