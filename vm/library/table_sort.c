/* table.sort: a merge sort of 64-bit keys that stand for the elements.
 *
 * Merging needs close to the fewest comparisons possible, which is what counts when each one is a
 * call, and no order function can make it quadratic or lead it out of bounds. The list is written
 * only once the order is known, so a failing order function leaves it as it was.
 */
#include <math.h>
#include <string.h>

#include "library/parts.h"
#include "library/support.h"

enum {
    LIST = 1,
    ORDER = 2,
};

/* Runs at least this long are first tested for being in order already. */
enum {
    PRESORTED_TEST_LENGTH = 16
};

/* Lua 5.4 accepts any order function for lists up to this long, so programs may rely on that. */
enum {
    UNCHECKED_LENGTH = 3
};

typedef int64_t Key;

typedef enum SortOrder {
    BY_KEY,      /* The keys are the elements, all integers or all floats. */
    BY_OPERATOR, /* In the other two, the keys are positions in the list. */
    BY_FUNCTION,
} SortOrder;

typedef struct Sort {
    lua_State *state;
    SortOrder comparison;
    Key *spare; /* Room for half of the keys. */
} Sort;

static inline __attribute__((always_inline)) bool precedes(lua_State *state, SortOrder comparison,
                                                           Key left, Key right) {
    if (comparison == BY_KEY) {
        return left < right;
    }
    if (comparison == BY_FUNCTION) {
        lua_pushvalue(state, ORDER);
    }
    lua_geti(state, LIST, left);
    lua_geti(state, LIST, right);
    bool result;
    if (comparison == BY_FUNCTION) {
        lua_call(state, 2, 1);
        result = lua_toboolean(state, -1);
    } else {
        result = lua_compare(state, -2, -1, LUA_OPLT);
    }
    lua_pop(state, comparison == BY_FUNCTION ? 1 : 2);
    return result;
}

/* Merges the sorted runs keys[0, half) and keys[half, count). It is inlined once for each kind of
 * comparison, and does not branch on the unpredictable result. */
static inline __attribute__((always_inline)) void merge(const Sort *sort, SortOrder comparison,
                                                        Key *keys, size_t half, size_t count) {
    if (count >= PRESORTED_TEST_LENGTH &&
        !precedes(sort->state, comparison, keys[half], keys[half - 1])) {
        return;
    }
    const Key *left = memcpy(sort->spare, keys, half * sizeof *keys);
    const Key *left_end = left + half;
    const Key *right = keys + half;
    const Key *right_end = keys + count;
    while (left < left_end && right < right_end) {
        bool takes_right = precedes(sort->state, comparison, *right, *left);
        *keys++ = takes_right ? *right : *left;
        right += takes_right;
        left += !takes_right;
    }
    while (left < left_end) {
        *keys++ = *left++;
    }
}

static void sort_keys(const Sort *sort, Key *keys, size_t count) {
    size_t half = count / 2;
    if (half > 1) {
        sort_keys(sort, keys, half);
    }
    if (count - half > 1) {
        sort_keys(sort, keys + half, count - half);
    }
    if (sort->comparison == BY_KEY) {
        merge(sort, BY_KEY, keys, half, count);
    } else if (sort->comparison == BY_OPERATOR) {
        merge(sort, BY_OPERATOR, keys, half, count);
    } else {
        merge(sort, BY_FUNCTION, keys, half, count);
    }
}

typedef union FloatKey {
    lua_Number number;
    Key bits;
} FloatKey;

/* Makes a float's bits order as the float does, and is its own inverse. */
static Key flip_if_negative(Key bits) {
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

/* Reads the elements as keys, if they are all integers or all floats other than NaN. */
static bool read_numbers(lua_State *state, Key *keys, size_t count, bool *are_integers) {
    for (size_t index = 0; index < count; index++) {
        bool fits = lua_rawgeti(state, LIST, (lua_Integer)index + 1) == LUA_TNUMBER;
        bool is_integer = lua_isinteger(state, -1);
        *are_integers = index == 0 ? is_integer : *are_integers;
        if (is_integer) {
            keys[index] = lua_tointeger(state, -1);
        } else if (fits) {
            FloatKey element = {.number = lua_tonumber(state, -1)};
            keys[index] = flip_if_negative(element.bits);
            fits = !isnan(element.number);
        }
        lua_pop(state, 1);
        if (!fits || is_integer != *are_integers) {
            return false;
        }
    }
    return true;
}

static void write_numbers(lua_State *state, const Key *keys, size_t count, bool are_integers) {
    for (size_t index = 0; index < count; index++) {
        if (are_integers) {
            lua_pushinteger(state, keys[index]);
        } else {
            lua_pushnumber(state, (FloatKey){.bits = flip_if_negative(keys[index])}.number);
        }
        lua_rawseti(state, LIST, (lua_Integer)index + 1);
    }
}

/* Moves the element at sources[n - 1] to position n, following each cycle of the permutation. */
static void permute(lua_State *state, Key *sources, size_t count) {
    for (Key start = 1; start <= (Key)count; start++) {
        if (sources[start - 1] == start) {
            continue;
        }
        lua_geti(state, LIST, start);
        Key hole = start;
        do {
            Key source = sources[hole - 1];
            if (source != start) {
                lua_geti(state, LIST, source);
            }
            lua_seti(state, LIST, hole);
            sources[hole - 1] = hole;
            hole = source;
        } while (hole != start);
    }
}

static void sort_positions(const Sort *sort, Key *keys, size_t count) {
    for (size_t index = 0; index < count; index++) {
        keys[index] = (Key)index + 1;
    }
    sort_keys(sort, keys, count);
    if (count > UNCHECKED_LENGTH &&
        precedes(sort->state, sort->comparison, keys[count - 1], keys[0])) {
        luaL_error(sort->state, "invalid order function for sorting");
    }
    permute(sort->state, keys, count);
}

void table_sort_elements(lua_State *state, size_t count) {
    /* A buffer is scratch memory that an error cannot leak. */
    luaL_Buffer scratch;
    Key *keys = (Key *)luaL_buffinitsize(state, &scratch, (count + count / 2) * sizeof *keys);
    Sort sort = {state, lua_isnil(state, ORDER) ? BY_OPERATOR : BY_FUNCTION, keys + count};

    bool are_integers = false;
    if (sort.comparison == BY_OPERATOR && lua_istable(state, LIST) &&
        read_numbers(state, keys, count, &are_integers)) {
        sort.comparison = BY_KEY;
        sort_keys(&sort, keys, count);
        write_numbers(state, keys, count, are_integers);
    } else {
        sort_positions(&sort, keys, count);
    }
}
