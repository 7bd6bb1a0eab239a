/* table.sort: a merge sort of 64-bit keys that stand for the elements.
 *
 * Merging needs close to the fewest comparisons possible, which is what counts when each one is a
 * call, and no order function can make it quadratic or lead it out of bounds. The list is written
 * only once the order is known, so a failing order function leaves it as it was.
 */
#include <math.h>
#include <string.h>

#include "execute/call.h"
#include "execute/operator.h"
#include "library/parts.h"
#include "library/support.h"
#include "object/table.h"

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

/* A longer list is merged in four parts, which needs spare room for only one of them. */
enum {
    LONGEST_UNDIVIDED = 64
};

typedef int64_t Key;

typedef enum SortOrder {
    BY_KEY,      /* The keys are the elements, all integers or all floats. */
    BY_OPERATOR, /* In the other two, the keys are positions in the list. */
    BY_FUNCTION,
} SortOrder;

/* It lies in a userdata, which an error cannot leak, and which spares the C stack. */
typedef struct Sort {
    SortOrder comparison;
    size_t count;
    size_t part_length;
    Key keys[]; /* Followed by spare room for one part. */
} Sort;

/* The element, if it can be read with no metamethod, or else NULL. */
ALWAYS_INLINE const Value *plain_element(const lua_State *state, Key position) {
    const Value *list = &state->frame->base[LIST - 1];
    if (LIKELY(list->tag == TAG_TABLE &&
               table_reach_for(state->global, list->as.table, position))) {
        const Value *element = &list->as.table->array[position - 1];
        return LIKELY(!value_is_nil(element)) ? element : NULL;
    }
    return NULL;
}

ALWAYS_INLINE void push_element(lua_State *state, Key position) {
    const Value *element = plain_element(state, position);
    if (LIKELY(element)) {
        value_copy(state->top++, element);
    } else {
        lua_geti(state, LIST, position);
    }
}

ALWAYS_INLINE bool precedes(lua_State *state, SortOrder comparison, Key left, Key right) {
    if (comparison == BY_KEY) {
        return left < right;
    }
    if (comparison == BY_FUNCTION) {
        value_copy(state->top++, &state->frame->base[ORDER - 1]);
    }
    push_element(state, left);
    push_element(state, right);
    if (comparison == BY_FUNCTION) {
        call_without_yield(state, state->top - 3, 1);
        return !value_is_false(--state->top);
    }
    bool result;
    if (!values_order(state->top - 2, state->top - 1, false, &result)) {
        result = lua_compare(state, -2, -1, LUA_OPLT);
    }
    state->top -= 2;
    return result;
}

/* Merges the sorted runs keys[0, half) and keys[half, count). It is inlined once for each kind of
 * comparison, and does not branch on the unpredictable result. */
ALWAYS_INLINE void merge_by(lua_State *state, SortOrder comparison, Key *spare, Key *keys,
                            size_t half, size_t count) {
    if (count >= PRESORTED_TEST_LENGTH &&
        !precedes(state, comparison, keys[half], keys[half - 1])) {
        return;
    }
    const Key *left = memcpy(spare, keys, half * sizeof *keys);
    const Key *left_end = left + half;
    const Key *right = keys + half;
    const Key *right_end = keys + count;
    while (left < left_end && right < right_end) {
        bool takes_right = precedes(state, comparison, *right, *left);
        *keys++ = takes_right ? *right : *left;
        right += takes_right;
        left += !takes_right;
    }
    while (left < left_end) {
        *keys++ = *left++;
    }
}

static NEVER_INLINE void merge(lua_State *state, Sort *sort, size_t start, size_t middle,
                               size_t end) {
    assert(start < middle && middle < end && middle - start <= sort->part_length);
    Key *spare = sort->keys + sort->count;
    Key *keys = sort->keys + start;
    if (sort->comparison == BY_KEY) {
        merge_by(state, BY_KEY, spare, keys, middle - start, end - start);
    } else if (sort->comparison == BY_OPERATOR) {
        merge_by(state, BY_OPERATOR, spare, keys, middle - start, end - start);
    } else {
        merge_by(state, BY_FUNCTION, spare, keys, middle - start, end - start);
    }
}

/* Spreads the keys evenly over a power of two of leaves, and merges each subtree as it is
 * completed. That is the order of a recursive sort, which an order function that sorts would pay
 * for in stack. */
static void sort_part(lua_State *state, Sort *sort, size_t first, size_t count) {
    unsigned depth = 0;
    while ((size_t)1 << depth < count) {
        depth++;
    }
    for (size_t leaf = 2; leaf <= (size_t)1 << depth; leaf += 2) {
        for (size_t width = 1; (leaf & (2 * width - 1)) == 0; width *= 2) {
            size_t start = first + ((leaf - 2 * width) * count >> depth);
            size_t middle = first + ((leaf - width) * count >> depth);
            size_t end = first + (leaf * count >> depth);
            if (start < middle && middle < end) {
                merge(state, sort, start, middle, end);
            }
        }
    }
}

static void sort_keys(lua_State *state, Sort *sort) {
    for (size_t end = sort->count; end > 0;) {
        size_t start = end > sort->part_length ? end - sort->part_length : 0;
        sort_part(state, sort, start, end - start);
        if (end < sort->count) {
            merge(state, sort, start, end, sort->count);
        }
        end = start;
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

void table_sort_elements(lua_State *state, size_t count) {
    size_t part_length = count > LONGEST_UNDIVIDED ? (count + 3) / 4 : count;
    Sort *sort = lua_newuserdatauv(state, sizeof *sort + (count + part_length) * sizeof(Key), 0);
    *sort = (Sort){lua_isnil(state, ORDER) ? BY_OPERATOR : BY_FUNCTION, count, part_length};
    Key *keys = sort->keys;

    bool are_integers = false;
    if (sort->comparison == BY_OPERATOR && lua_istable(state, LIST) &&
        read_numbers(state, keys, count, &are_integers)) {
        sort->comparison = BY_KEY;
    }
    for (size_t index = 0; sort->comparison != BY_KEY && index < count; index++) {
        keys[index] = (Key)index + 1;
    }
    sort_keys(state, sort);
    if (sort->comparison == BY_KEY) {
        write_numbers(state, keys, count, are_integers);
        return;
    }
    if (count > UNCHECKED_LENGTH && precedes(state, sort->comparison, keys[count - 1], keys[0])) {
        luaL_error(state, "invalid order function for sorting");
    }
    permute(state, keys, count);
}
