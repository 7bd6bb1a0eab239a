/* A host that links Lua compiled as C++. It runs on that library, which proves the tests right, and
 * again with ours preloaded. It reports in TAP. */
#include <cstdio>
#include <cstring>
#include <exception>
#include <stdexcept>

#include <lua.hpp>

static int guards_alive;
static int exceptions_alive;

struct Guard {
    Guard() {
        guards_alive++;
    }
    ~Guard() {
        guards_alive--;
    }
};

struct Failure : std::runtime_error {
    Failure() : std::runtime_error("failure") {
        exceptions_alive++;
    }
    ~Failure() override {
        exceptions_alive--;
    }
};

static int call_guarded(lua_State *state) {
    Guard guard;
    lua_call(state, lua_gettop(state) - 1, LUA_MULTRET);
    return lua_gettop(state);
}

static int yield_guarded(lua_State *state) {
    Guard guard;
    return lua_yield(state, lua_gettop(state));
}

static int throw_failure(lua_State *state) {
    lua_pushliteral(state, "thrown");
    throw Failure();
}

static int translate_failure(lua_State *state) {
    try {
        throw Failure();
    } catch (const std::exception &failure) {
        return luaL_error(state, "%s", failure.what());
    }
}

/* Calls its argument while it is handling a Lua error, and then passes that error on. */
static int call_while_handling(lua_State *state) {
    try {
        return luaL_error(state, "first");
    } catch (...) {
        lua_pushvalue(state, 1);
        lua_call(state, 0, 0);
        throw;
    }
}

static int fail_in_another_state(lua_State *state) {
    lua_State *other = luaL_newstate();
    luaL_openlibs(other);
    lua_pushboolean(state, luaL_dostring(other, "error('other')"));
    lua_close(other);
    return 1;
}

static const char *const scripts[] = {
    "assert(select(2, pcall(guarded, error, 'why')) == 'why')",
    "assert(not pcall(guarded, guarded, function() return nil + 1 end))",
    "assert(select(2, xpcall(guarded, string.upper, error, 'why')) == 'WHY')",
    "assert(not pcall(guarded, string.rep, 'x', 1 << 40))",
    "assert(select(2, coroutine.resume(coroutine.create(guarded), error, 'why')) == 'why')",
    "assert(coroutine.wrap(function() return not pcall(guarded, error) end)())",
    "local step = coroutine.wrap(yield) assert(step(1) == 1 and step(2) == 2)",
    "assert(select(2, pcall(guarded, throw)) == 'thrown')",
    "assert(not coroutine.resume(coroutine.create(throw)))",
    "assert(not pcall(table.sort, { 1, 2, 3 }, throw))",
    "local closed pcall(function() local _ <close> = setmetatable({}, { __close = function() "
    "closed = true end }) throw() end) assert(closed)",
    "assert(select(2, pcall(translate)) == 'failure')",
    "assert(select(2, pcall(handling, function() assert(not pcall(throw)) end)) == 'first')",
    "assert(select(2, pcall(guarded, function() assert(elsewhere()) error(7) end)) == 7)",
};

int main(int argument_count, char **arguments) {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    lua_register(state, "guarded", call_guarded);
    lua_register(state, "yield", yield_guarded);
    lua_register(state, "throw", throw_failure);
    lua_register(state, "translate", translate_failure);
    lua_register(state, "handling", call_while_handling);
    lua_register(state, "elsewhere", fail_in_another_state);

    std::printf("1..%zu\n", sizeof scripts / sizeof scripts[0] + 1);
    bool expects_moonstep = argument_count > 1 && std::strcmp(arguments[1], "moonstep") == 0;
    bool is_moonstep = !luaL_dostring(state, "assert(package.preload.moonstep)");
    std::printf("%s - the intended VM runs\n", is_moonstep == expects_moonstep ? "ok" : "not ok");
    for (const char *script : scripts) {
        lua_settop(state, 0);
        bool passed = !luaL_dostring(state, script) && guards_alive == 0 && exceptions_alive == 0 &&
                      std::uncaught_exceptions() == 0;
        std::printf("%s - %s\n", passed ? "ok" : "not ok", script);
    }
    lua_close(state);
}
