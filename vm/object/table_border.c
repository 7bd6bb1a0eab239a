/* Finds the border that `#` gives. See table.h for why it matters which. */
#include "object/table.h"

/* The keys that a search has yet to look at lie strictly between these. */
typedef struct Gap {
    lua_Unsigned present; /* It has a value, or is 0. */
    lua_Unsigned absent;
} Gap;

ALWAYS_INLINE bool has_element(const Table *table, lua_Unsigned key) {
    return !value_is_nil(&table->array[key - 1]);
}

static bool has_entry(const Table *table, lua_Unsigned key) {
    return !value_is_nil(
        table_get(table, &(Value){.as.integer = (int64_t)key, .tag = TAG_INTEGER}));
}

ALWAYS_INLINE lua_Unsigned close_gap(const Table *table, Gap gap,
                                     bool (*has)(const Table *, lua_Unsigned)) {
    assert(gap.present < gap.absent && !has(table, gap.absent));
    assert(gap.present == 0 || has(table, gap.present));
    while (gap.absent - gap.present > 1) {
        lua_Unsigned middle = (gap.present + gap.absent) / 2;
        if (has(table, middle)) {
            __asm__ volatile(""); /* A list that is measured often takes the same branches. */
            gap.present = middle;
        } else {
            gap.absent = middle;
        }
    }
    return gap.present;
}

/* For a list that fills the array part, and may go on in the nodes. */
static lua_Unsigned search_nodes(const Table *table) {
    lua_Unsigned size = table->array_size;
    if (table->nodes == &table_no_nodes || !has_entry(table, size + 1)) {
        return size;
    }
    for (lua_Unsigned present = size > 0 ? size : 1; present < LUA_MAXINTEGER;) {
        lua_Unsigned twice = present > LUA_MAXINTEGER / 2 ? LUA_MAXINTEGER : 2 * present;
        if (!has_entry(table, twice)) {
            return close_gap(table, (Gap){present, twice}, has_entry);
        }
        present = twice;
    }
    return LUA_MAXINTEGER;
}

lua_Unsigned table_search_border(const Global *global, Table *table) {
    lua_Unsigned size = table->array_size;
    lua_Unsigned reach = table->reach;
    assert(reach <= size);
    Gap gap;
    if (reach > 0 && !has_element(table, reach)) {
        gap = (Gap){reach > 1 && has_element(table, reach - 1) ? reach - 1 : 0, reach};
    } else if (reach < size && !has_element(table, reach + 1)) {
        return reach;
    } else if (reach < size && !has_element(table, size)) {
        gap = (Gap){reach, size};
    } else {
        return search_nodes(table);
    }
    lua_Unsigned border = close_gap(table, gap, has_element);
    bool is_power_of_two = (size & (size - 1)) == 0;
    if (is_power_of_two && border > size / 2 && !global->probe.busy) {
        table->reach = (uint32_t)border;
    }
    return border;
}
