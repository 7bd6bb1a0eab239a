/* The math library: section 6.7 of the manual, and the functions that Lua 5.3 deprecated. */
#include <math.h>

#include "library/builtins.h"
#include "library/parts.h"
#include "library/support.h"
#include "lualib.h"

/* Returns a whole number as an integer if one can hold it. */
static int return_whole(lua_State *state, lua_Number whole) {
    lua_Integer integer;
    return lua_numbertointeger(whole, &integer) ? return_integer(state, integer)
                                                : return_number(state, whole);
}

static inline int return_rounded(lua_State *state, double (*rounding)(double)) {
    if (lua_isinteger(state, 1)) {
        return return_integer(state, lua_tointeger(state, 1));
    }
    return return_whole(state, rounding(luaL_checknumber(state, 1)));
}

int builtin_math_floor(lua_State *state) {
    return return_rounded(state, floor);
}

int builtin_math_ceil(lua_State *state) {
    return return_rounded(state, ceil);
}

static int math_modf(lua_State *state) {
    lua_Number number = luaL_checknumber(state, 1);
    return_rounded(state, trunc);
    lua_pushnumber(state, isinf(number) ? 0.0 : number - trunc(number));
    return 2;
}

int builtin_math_abs(lua_State *state) {
    if (!lua_isinteger(state, 1)) {
        return return_number(state, fabs(luaL_checknumber(state, 1)));
    }
    lua_Integer integer = lua_tointeger(state, 1);
    return return_integer(state, integer < 0 ? luaL_intop(-, 0, integer) : integer);
}

static int math_fmod(lua_State *state) {
    if (!lua_isinteger(state, 1) || !lua_isinteger(state, 2)) {
        lua_Number divisor = luaL_checknumber(state, 2);
        return return_number(state, fmod(luaL_checknumber(state, 1), divisor));
    }
    lua_Integer divisor = lua_tointeger(state, 2);
    luaL_argcheck(state, divisor != 0, 2, "zero");
    /* In C, the smallest integer modulo -1 overflows. */
    return return_integer(state, divisor == -1 ? 0 : lua_tointeger(state, 1) % divisor);
}

static inline int return_extreme(lua_State *state, bool wants_largest) {
    luaL_checkany(state, 1);
    int count = lua_gettop(state);
    int best = 1;
    for (int rival = 2; rival <= count; rival++) {
        if (wants_largest ? lua_compare(state, best, rival, LUA_OPLT)
                          : lua_compare(state, rival, best, LUA_OPLT)) {
            best = rival;
        }
    }
    lua_pushvalue(state, best);
    return 1;
}

int builtin_math_max(lua_State *state) {
    return return_extreme(state, true);
}

int builtin_math_min(lua_State *state) {
    return return_extreme(state, false);
}

static int math_tointeger(lua_State *state) {
    luaL_checkany(state, 1);
    int converted;
    lua_Integer integer = lua_tointegerx(state, 1, &converted);
    return converted ? return_integer(state, integer) : return_fail(state);
}

static int math_type(lua_State *state) {
    luaL_checkany(state, 1);
    if (lua_type(state, 1) != LUA_TNUMBER) {
        return return_fail(state);
    }
    return return_string(state, lua_isinteger(state, 1) ? "integer" : "float");
}

static int math_ult(lua_State *state) {
    lua_Unsigned left = (lua_Unsigned)luaL_checkinteger(state, 1);
    return return_boolean(state, left < (lua_Unsigned)luaL_checkinteger(state, 2));
}

static int math_log(lua_State *state) {
    lua_Number number = luaL_checknumber(state, 1);
    if (lua_isnoneornil(state, 2)) {
        return return_number(state, log(number));
    }
    /* The dedicated functions are exact on powers of their base, where a quotient is not. */
    lua_Number base = luaL_checknumber(state, 2);
    if (base == 2) {
        return return_number(state, log2(number));
    }
    return return_number(state, base == 10 ? log10(number) : log(number) / log(base));
}

static int math_atan(lua_State *state) {
    lua_Number rise = luaL_checknumber(state, 1);
    return return_number(state, atan2(rise, luaL_optnumber(state, 2, 1)));
}

static int math_pow(lua_State *state) {
    lua_Number base = luaL_checknumber(state, 1);
    return return_number(state, pow(base, luaL_checknumber(state, 2)));
}

static int math_frexp(lua_State *state) {
    int exponent;
    lua_pushnumber(state, frexp(luaL_checknumber(state, 1), &exponent));
    lua_pushinteger(state, exponent);
    return 2;
}

static int math_ldexp(lua_State *state) {
    lua_Number mantissa = luaL_checknumber(state, 1);
    return return_number(state, ldexp(mantissa, clamp_to_int(luaL_checkinteger(state, 2))));
}

static double to_degrees(double radians) {
    return radians * (180 / M_PI);
}

static double to_radians(double degrees) {
    return degrees * (M_PI / 180);
}

#define FLOAT_FUNCTION(name, function)                                     \
    int name(lua_State *state) {                                           \
        return return_number(state, function(luaL_checknumber(state, 1))); \
    }

/* clang-format off */
FLOAT_FUNCTION(builtin_math_cos, cos)
FLOAT_FUNCTION(builtin_math_sin, sin)
FLOAT_FUNCTION(builtin_math_sqrt, sqrt)
static FLOAT_FUNCTION(math_acos, acos)
static FLOAT_FUNCTION(math_asin, asin)
static FLOAT_FUNCTION(math_cosh, cosh)
static FLOAT_FUNCTION(math_deg, to_degrees)
static FLOAT_FUNCTION(math_exp, exp)
static FLOAT_FUNCTION(math_log10, log10)
static FLOAT_FUNCTION(math_rad, to_radians)
static FLOAT_FUNCTION(math_sinh, sinh)
static FLOAT_FUNCTION(math_tan, tan)
static FLOAT_FUNCTION(math_tanh, tanh)

static const luaL_Reg math_functions[] = {
        /* clang-format on */
        {"abs", builtin_math_abs},
        {"acos", math_acos},
        {"asin", math_asin},
        {"atan", math_atan},
        {"ceil", builtin_math_ceil},
        {"cos", builtin_math_cos},
        {"deg", math_deg},
        {"exp", math_exp},
        {"floor", builtin_math_floor},
        {"fmod", math_fmod},
        {"log", math_log},
        {"max", builtin_math_max},
        {"min", builtin_math_min},
        {"modf", math_modf},
        {"rad", math_rad},
        {"sin", builtin_math_sin},
        {"sqrt", builtin_math_sqrt},
        {"tan", math_tan},
        {"tointeger", math_tointeger},
        {"type", math_type},
        {"ult", math_ult},
        /* Deprecated, but Debian's Lua has them. */
        {"atan2", math_atan},
        {"cosh", math_cosh},
        {"frexp", math_frexp},
        {"ldexp", math_ldexp},
        {"log10", math_log10},
        {"pow", math_pow},
        {"sinh", math_sinh},
        {"tanh", math_tanh},
        {NULL, NULL},
};

int luaopen_math(lua_State *state) {
    luaL_newlib(state, math_functions);
    math_add_random(state);
    set_integer_field(state, "maxinteger", LUA_MAXINTEGER);
    set_integer_field(state, "mininteger", LUA_MININTEGER);
    lua_pushnumber(state, HUGE_VAL);
    lua_setfield(state, -2, "huge");
    lua_pushnumber(state, M_PI);
    lua_setfield(state, -2, "pi");
    return 1;
}
