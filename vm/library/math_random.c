/* Blackman and Vigna's xoshiro256** generator. A seed gives the same numbers as in Lua 5.4. */
#include <stdint.h>
#include <time.h>

#include "library/parts.h"
#include "library/support.h"

typedef struct Generator {
    uint64_t word[4];
} Generator;

/* Outputs thrown away after seeding, while the seed's bits spread through the state. */
enum {
    WARM_UP_ROUNDS = 16
};

static inline uint64_t rotate_left(uint64_t bits, int count) {
    return bits << count | bits >> (64 - count);
}

static inline uint64_t next_bits(Generator *generator) {
    uint64_t *word = generator->word;
    uint64_t output = rotate_left(word[1] * 5, 7) * 9;
    uint64_t shifted = word[1] << 17;
    word[2] ^= word[0];
    word[3] ^= word[1];
    word[1] ^= word[2];
    word[0] ^= word[3];
    word[2] ^= shifted;
    word[3] = rotate_left(word[3], 45);
    return output;
}

/* A number in [0, limit]. Drawing again when one is too large keeps them all equally likely. */
static inline uint64_t reduce(Generator *generator, uint64_t bits, uint64_t limit) {
    uint64_t mask = limit == 0 ? 0 : UINT64_MAX >> __builtin_clzll(limit);
    while ((bits & mask) > limit) {
        bits = next_bits(generator);
    }
    return bits & mask;
}

static int math_random(lua_State *state) {
    Generator *generator = lua_touserdata(state, lua_upvalueindex(1));
    uint64_t bits = next_bits(generator);
    int count = lua_gettop(state);
    if (count == 0) {
        return return_number(state, (lua_Number)(bits >> 11) * 0x1p-53);
    }
    if (count > 2) {
        return luaL_error(state, "wrong number of arguments");
    }
    lua_Integer low = count == 2 ? luaL_checkinteger(state, 1) : 1;
    lua_Integer high = luaL_checkinteger(state, count);
    if (count == 1 && high == 0) {
        return return_integer(state, (lua_Integer)bits);
    }
    luaL_argcheck(state, low <= high, 1, "interval is empty");
    uint64_t offset = reduce(generator, bits, (uint64_t)high - (uint64_t)low);
    return return_integer(state, luaL_intop(+, low, offset));
}

typedef struct Seed {
    lua_Integer first;
    lua_Integer second;
} Seed;

static Seed arbitrary_seed(lua_State *state) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (Seed){now.tv_sec, (lua_Integer)((uintptr_t)state ^ (uintptr_t)now.tv_nsec)};
}

static void reseed(Generator *generator, Seed seed) {
    /* The constant keeps the state from being all zeros, which it would never leave. */
    *generator = (Generator){{(uint64_t)seed.first, 0xff, (uint64_t)seed.second, 0}};
    for (int round = 0; round < WARM_UP_ROUNDS; round++) {
        next_bits(generator);
    }
}

static int math_randomseed(lua_State *state) {
    Seed seed;
    if (lua_isnone(state, 1)) {
        seed = arbitrary_seed(state);
    } else {
        seed.first = luaL_checkinteger(state, 1);
        seed.second = luaL_optinteger(state, 2, 0);
    }
    reseed(lua_touserdata(state, lua_upvalueindex(1)), seed);
    lua_pushinteger(state, seed.first);
    lua_pushinteger(state, seed.second);
    return 2;
}

void math_add_random(lua_State *state) {
    static const luaL_Reg functions[] = {
        {"random", math_random}, {"randomseed", math_randomseed}, {NULL, NULL}};
    reseed(lua_newuserdatauv(state, sizeof(Generator), 0), arbitrary_seed(state));
    luaL_setfuncs(state, functions, 1);
}
