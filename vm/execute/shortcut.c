#include "execute/shortcut.h"

#include "execute/operator.h"
#include "library/builtins.h"
#include "memory/collector.h"
#include "object/convert.h"
#include "object/metatable.h"

#define SHORTCUT(name) \
    static int shortcut_##name(__attribute__((unused)) lua_State *thread, Value *call, int count)

ALWAYS_INLINE int give(Value *call, const Value *value) {
    value_copy(call, value);
    return 1;
}

ALWAYS_INLINE int give_integer(Value *call, int64_t integer) {
    value_set_integer(call, integer);
    return 1;
}

ALWAYS_INLINE int give_float(Value *call, double number) {
    value_set_float(call, number);
    return 1;
}

ALWAYS_INLINE int give_object(Value *call, void *object) {
    value_set_object(call, object);
    return 1;
}

ALWAYS_INLINE int give_many(Value *call, const Value *values, int count) {
    for (int index = 0; index < count; index++) {
        value_copy(&call[index], &values[index]);
    }
    return count;
}

/* The first argument, if it is a table with no metamethod to consult and no watch on it. */
ALWAYS_INLINE Table *plain_table(const lua_State *thread, const Value *call, int count) {
    Table *table = count >= 1 && call[1].tag == TAG_TABLE ? call[1].as.table : NULL;
    return table && !table->metatable &&
                   !((table->header.marks & MARK_OBSERVED) && thread->global->watches)
               ? table
               : NULL;
}

/* A shortcut that allocates declines when collection is due, so that the real function collects. */
ALWAYS_INLINE bool may_allocate(const lua_State *thread) {
    return !collector_is_due(thread->global);
}

SHORTCUT(assert) {
    return count >= 1 && !value_is_false(&call[1]) ? give_many(call, call + 1, count)
                                                   : SHORTCUT_DECLINED;
}

SHORTCUT(type) {
    return count >= 1 ? give_object(call, thread->global->type_names[value_type(&call[1])])
                      : SHORTCUT_DECLINED;
}

SHORTCUT(tostring) {
    if (count < 1 || !value_is_number(&call[1]) || thread->global->type_metatables[LUA_TNUMBER] ||
        !may_allocate(thread)) {
        return SHORTCUT_DECLINED;
    }
    return give_object(call, value_number_to_string(thread, &call[1]));
}

SHORTCUT(select) {
    if (count >= 1 && call[1].tag == TAG_INTEGER && call[1].as.integer > 0 &&
        call[1].as.integer < count) {
        int skipped = (int)call[1].as.integer;
        return give_many(call, call + 1 + skipped, count - skipped);
    }
    bool counts =
        count >= 1 && call[1].tag == TAG_SHORT_STRING && call[1].as.string->bytes[0] == '#';
    return counts ? give_integer(call, count - 1) : SHORTCUT_DECLINED;
}

SHORTCUT(rawequal) {
    if (count < 2) {
        return SHORTCUT_DECLINED;
    }
    value_set_boolean(call, values_raw_equal(&call[1], &call[2]));
    return 1;
}

SHORTCUT(rawget) {
    return count >= 2 && call[1].tag == TAG_TABLE
               ? give(call, table_read(thread->global, call[1].as.table, &call[2]))
               : SHORTCUT_DECLINED;
}

SHORTCUT(getmetatable) {
    if (count < 1) {
        return SHORTCUT_DECLINED;
    }
    Table *metatable = value_metatable(thread->global, &call[1]);
    if (metatable_find(thread->global, metatable, METAMETHOD_PROTECTED)) {
        return SHORTCUT_DECLINED;
    }
    return metatable ? give_object(call, metatable) : give(call, &table_absent);
}

SHORTCUT(setmetatable) {
    if (count < 2 || !plain_table(thread, call, count) || call[2].tag != TAG_TABLE) {
        return SHORTCUT_DECLINED;
    }
    value_set_metatable(thread, &call[1], call[2].as.table);
    return give(call, &call[1]);
}

/* Writing one slot past the arguments is safe: the stack has a reserve. */
ALWAYS_INLINE int give_iterator(Value *call, lua_CFunction step, Value control) {
    value_copy(&call[0], &(Value){.as.function = step, .tag = TAG_LIGHT_FUNCTION});
    value_copy(&call[2], &control);
    return 3;
}

SHORTCUT(pairs) {
    if (count < 1 || value_metamethod(thread->global, &call[1], METAMETHOD_PAIRS)) {
        return SHORTCUT_DECLINED;
    }
    return give_iterator(call, builtin_next, table_absent);
}

SHORTCUT(ipairs) {
    return count >= 1 ? give_iterator(call, builtin_ipairs_step, value_of_integer(0))
                      : SHORTCUT_DECLINED;
}

SHORTCUT(next) {
    size_t *position = &thread->global->traversal;
    if (count < 1 || call[1].tag != TAG_TABLE ||
        !table_resume_after(call[1].as.table, count >= 2 ? &call[2] : &table_absent, position)) {
        return SHORTCUT_DECLINED;
    }
    *position = table_next(call[1].as.table, *position, call);
    return *position ? 2 : give(call, &table_absent);
}

ALWAYS_INLINE int round_with(bool (*convert)(double, int64_t *), Value *call, int count) {
    int64_t integer;
    if (count >= 1 && call[1].tag == TAG_FLOAT && convert(call[1].as.number, &integer)) {
        return give_integer(call, integer);
    }
    return count >= 1 && call[1].tag == TAG_INTEGER ? give(call, &call[1]) : SHORTCUT_DECLINED;
}

SHORTCUT(math_floor) {
    return round_with(float_floor_to_integer, call, count);
}

SHORTCUT(math_ceil) {
    return round_with(float_ceil_to_integer, call, count);
}

ALWAYS_INLINE int map_float(double (*function)(double), Value *call, int count) {
    double number;
    return count >= 1 && value_as_float(&call[1], &number) ? give_float(call, function(number))
                                                           : SHORTCUT_DECLINED;
}

SHORTCUT(math_abs) {
    if (count >= 1 && call[1].tag == TAG_INTEGER) {
        int64_t integer = call[1].as.integer;
        return give_integer(call, integer < 0 ? integer_negate(integer) : integer);
    }
    return map_float(fabs, call, count);
}

SHORTCUT(math_sqrt) {
    return map_float(sqrt, call, count);
}

SHORTCUT(math_sin) {
    return map_float(sin, call, count);
}

SHORTCUT(math_cos) {
    return map_float(cos, call, count);
}

ALWAYS_INLINE int choose(Value *call, int count, bool larger) {
    if (count < 2 || !value_is_number(&call[1])) {
        return SHORTCUT_DECLINED;
    }
    const Value *best = &call[1];
    for (const Value *other = &call[2]; other <= &call[count]; other++) {
        if (!value_is_number(other)) {
            return SHORTCUT_DECLINED;
        }
        best = numbers_less(larger ? best : other, larger ? other : best, false) ? other : best;
    }
    return give(call, best);
}

SHORTCUT(math_max) {
    return choose(call, count, true);
}

SHORTCUT(math_min) {
    return choose(call, count, false);
}

/* A position in the string at call[1], counted from 1 even if it was given from the end. */
ALWAYS_INLINE int64_t string_position(const Value *call, int64_t position) {
    return position < 0 ? position + (int64_t)call[1].as.string->length + 1 : position;
}

SHORTCUT(string_byte) {
    if (count < 1 || count > 2 || !value_is_string(&call[1]) ||
        (count == 2 && call[2].tag != TAG_INTEGER)) {
        return SHORTCUT_DECLINED;
    }
    const String *string = call[1].as.string;
    size_t offset = count == 2 ? (size_t)string_position(call, call[2].as.integer) - 1 : 0;
    return offset < string->length ? give_integer(call, (unsigned char)string->bytes[offset])
                                   : SHORTCUT_DECLINED;
}

SHORTCUT(string_char) {
    if (count != 1 || call[1].tag != TAG_INTEGER || (uint64_t)call[1].as.integer > UINT8_MAX ||
        !may_allocate(thread)) {
        return SHORTCUT_DECLINED;
    }
    return give_object(call, string_new(thread, &(char){(char)call[1].as.integer}, 1));
}

SHORTCUT(string_len) {
    return count >= 1 && value_is_string(&call[1])
               ? give_integer(call, (int64_t)call[1].as.string->length)
               : SHORTCUT_DECLINED;
}

SHORTCUT(string_sub) {
    if (count < 2 || !value_is_string(&call[1]) || call[2].tag != TAG_INTEGER ||
        (count > 2 && call[3].tag != TAG_INTEGER) || !may_allocate(thread)) {
        return SHORTCUT_DECLINED;
    }
    const String *string = call[1].as.string;
    int64_t first = string_position(call, call[2].as.integer);
    int64_t last = string_position(call, count > 2 ? call[3].as.integer : -1);
    if (first < 1 || last < first - 1 || last > (int64_t)string->length) {
        return SHORTCUT_DECLINED;
    }
    return give_object(call,
                       string_new(thread, string->bytes + first - 1, (size_t)(last - first + 1)));
}

SHORTCUT(table_insert) {
    Table *table = plain_table(thread, call, count);
    if (count != 2 || !table) {
        return SHORTCUT_DECLINED;
    }
    Value key = value_of_integer(integer_add((int64_t)table_length(thread->global, table), 1));
    table_set(thread, table, &key, &call[2]);
    return 0;
}

SHORTCUT(table_remove) {
    Table *table = count == 1 ? plain_table(thread, call, count) : NULL;
    lua_Integer length = table ? (lua_Integer)table_length(thread->global, table) : 0;
    if (!table || !table_reach_for(thread->global, table, length)) {
        return SHORTCUT_DECLINED;
    }
    value_copy(call, &table->array[length - 1]);
    store_value(thread, &table->header, &table->array[length - 1], &table_absent);
    return 1;
}

SHORTCUT(table_unpack) {
    Table *table = count == 1 ? plain_table(thread, call, count) : NULL;
    lua_Unsigned length = table ? table_length(thread->global, table) : 0;
    if (!table || length > table->array_size || thread->stack_limit - call < (ptrdiff_t)length) {
        return SHORTCUT_DECLINED;
    }
    table_reach_for(thread->global, table, (lua_Integer)length);
    return give_many(call, table->array, (int)length);
}

#define ROW(name) \
    { builtin_##name, shortcut_##name }

const Shortcut shortcuts[] = {
    {NULL, NULL},
    {builtin_pcall, NULL},
    {builtin_xpcall, NULL},
    {builtin_coroutine_yield, NULL},
    ROW(assert),
    ROW(type),
    ROW(tostring),
    ROW(select),
    ROW(rawequal),
    ROW(rawget),
    ROW(getmetatable),
    ROW(setmetatable),
    ROW(pairs),
    ROW(ipairs),
    ROW(next),
    ROW(math_floor),
    ROW(math_ceil),
    ROW(math_abs),
    ROW(math_sqrt),
    ROW(math_sin),
    ROW(math_cos),
    ROW(math_max),
    ROW(math_min),
    ROW(string_byte),
    ROW(string_char),
    ROW(string_len),
    ROW(string_sub),
    ROW(table_insert),
    ROW(table_remove),
    ROW(table_unpack),
};

void shortcut_learn(Operation *operation, lua_CFunction function) {
    operation->last_callee = (int32_t)(uintptr_t)function;
    operation->shortcut = sizeof shortcuts / sizeof shortcuts[0] - 1;
    while (operation->shortcut > 0 && shortcuts[operation->shortcut].function != function) {
        operation->shortcut--;
    }
}
