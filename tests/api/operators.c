/* Arithmetic, comparison, concatenation and length. */
#include "support.h"

/* arith(operation, operands...) */
static int arith(lua_State *thread) {
    lua_arith(thread, (int)lua_tointeger(thread, 1));
    return lua_gettop(thread) - 1;
}

static int compare(lua_State *thread) {
    lua_pushboolean(thread, lua_compare(thread, 2, -1, (int)lua_tointeger(thread, 1)));
    return 1;
}

static int concat(lua_State *thread) {
    lua_concat(thread, lua_gettop(thread));
    return lua_gettop(thread);
}

/* Each call of `function` must give what the operator gives, or fail as it does. */
static void expect_same_as_operators(lua_CFunction function, const char *expressions) {
    run("return function(api, expressions)"
        "  local object = {}"
        "  for name in ('add sub mul mod pow div idiv band bor bxor shl shr unm bnot lt le eq')"
        "      :gmatch('%a+') do"
        "    object['__' .. name] = function(a, b) return name .. type(a) .. type(b) end"
        "  end"
        "  local samples = {7, -2, 0, 64, math.mininteger, 2.0, -0.5, 1 / 0, '3', 'x', true,"
        "                   setmetatable({}, object), setmetatable({}, object)}"
        "  local function outcome(ok, value) return ok and tostring(value) or 'error' end"
        "  local operation = 0"
        "  for expression in expressions:gmatch('%S+') do"
        "    local operator = load('local a, b = ... return ' .. expression)"
        "    for _, a in ipairs(samples) do for _, b in ipairs(samples) do"
        "      local operands = expression:find('b') and {a, b} or {a}"
        "      assert(outcome(pcall(api, operation, table.unpack(operands))) =="
        "             outcome(pcall(operator, a, b)), expression)"
        "    end end"
        "    operation = operation + 1"
        "  end "
        "end");
    lua_pushcfunction(state, function);
    lua_pushstring(state, expressions);
    ck_assert_msg(lua_pcall(state, 2, 0, 0) == LUA_OK, "%s", show_stack(state));
}

TEST(arith_follows_the_operators) {
    expect_same_as_operators(arith, "a+b a-b a*b a%b a^b a/b a//b a&b a|b a~b a<<b a>>b -a ~a");
}

TEST(compare_follows_the_operators) {
    expect_same_as_operators(compare, "a==b a<b a<=b");
}

TEST(arith_replaces_its_operands) {
    run("return 'below', 7, 2");
    lua_arith(state, LUA_OPIDIV);
    lua_arith(state, LUA_OPUNM);
    EXPECT_TAKEN("'below' -3");
    lua_register(state, "arith", arith);
    EXPECT_RESULTS("return pcall(arith, 0, 1, {})",
                   "false 'attempt to perform arithmetic on a table value'");
    EXPECT_RESULTS("return pcall(arith, 3, 1, 0)", "false 'attempt to perform 'n%0''");
    EXPECT_RESULTS("return pcall(arith, 7, 1, 0.5)",
                   "false 'number has no integer representation'");
}

TEST(an_empty_slot_equals_nothing) {
    lua_pushnil(state);
    ck_assert(lua_compare(state, 1, 1, LUA_OPEQ) && lua_rawequal(state, 1, 1));
    ck_assert(!lua_compare(state, 1, 2, LUA_OPEQ) && !lua_compare(state, 2, 2, LUA_OPLE));
    ck_assert(!lua_rawequal(state, 1, 2) && !lua_rawequal(state, 2, 2));
}

TEST(rawequal_ignores_metamethods) {
    run("local same = {__eq = function() return true end}"
        "return setmetatable({}, same), setmetatable({}, same), 1, 1.0, 0/0,"
        "  ('x'):rep(99), ('xxx'):rep(33)");
    ck_assert(lua_compare(state, 1, 2, LUA_OPEQ) && !lua_rawequal(state, 1, 2));
    ck_assert(lua_rawequal(state, 3, 4) && !lua_rawequal(state, 5, 5) && lua_rawequal(state, 6, 7));
}

TEST(concat_takes_any_number_of_values) {
    lua_register(state, "concat", concat);
    EXPECT_RESULTS("return concat(), concat(1), concat({}), concat('a', 1, '', 2.5)",
                   "'' 1 table 'a12.5'");
    EXPECT_RESULTS("local odd = setmetatable({}, {__concat = function(a, b) return '<' .. b end})"
                   "return concat('a', 'b', odd, 'c', 'd')",
                   "'ab<cd'");
    EXPECT_RESULTS("return pcall(concat, 'a', nil)", "false 'attempt to concatenate a nil value'");
}

static int length_as_integer(lua_State *thread) {
    lua_pushinteger(thread, luaL_len(thread, -1));
    return lua_gettop(thread);
}

TEST(len_uses_metamethods_and_rawlen_does_not) {
    run("return setmetatable({1, 2}, {__len = function() return 'long' end}), 'a\\0b', 1234");
    lua_len(state, 1);
    lua_len(state, -3);
    EXPECT_STACK("table 'a' 1234 'long' 3");
    ck_assert(lua_rawlen(state, 1) == 2 && lua_rawlen(state, 2) == 3 && lua_rawlen(state, 3) == 0);
    lua_settop(state, 0);
    lua_register(state, "length", length_as_integer);
    EXPECT_RESULTS("return length({1, 2, 3})", "table 3");
    EXPECT_RESULTS("return pcall(length, 1)", "false 'attempt to get length of a number value'");
    EXPECT_RESULTS("return pcall(length, setmetatable({}, {__len = type}))",
                   "false 'object length is not an integer'");
}
