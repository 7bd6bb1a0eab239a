#include "execute/loop.h"

#include "debug/message.h"
#include "object/convert.h"
#include "object/metatable.h"

static Number check_number(lua_State *thread, const Value *value, const char *role) {
    Number number;
    if (!value_coerce_to_number(value, &number)) {
        message_raise(thread, "bad 'for' %s (number expected, got %s)", role,
                      value_type_name(thread->global, value));
    }
    return number;
}

static bool prepare_integer_loop(lua_State *thread, Value *loop) {
    int64_t step = loop[LOOP_STEP].as.integer;
    if (step == 0) {
        message_raise(thread, "'for' step is zero");
    }
    Number limit = check_number(thread, &loop[LOOP_LIMIT], "limit");
    int64_t last = limit.integer;
    if (limit.is_float &&
        !(step > 0 ? float_floor_to_integer : float_ceil_to_integer)(limit.real, &last)) {
        /* It lies beyond all integers, either behind the loop or ahead of it. */
        if ((limit.real > 0) != (step > 0)) {
            return false;
        }
        last = step > 0 ? LUA_MAXINTEGER : LUA_MININTEGER;
    }
    return loop_prepare_integers(loop, last);
}

bool loop_prepare(lua_State *thread, Value *loop) {
    if (loop[LOOP_INDEX].tag == TAG_INTEGER && loop[LOOP_STEP].tag == TAG_INTEGER) {
        return prepare_integer_loop(thread, loop);
    }
    double limit = number_to_float(check_number(thread, &loop[LOOP_LIMIT], "limit"));
    double step = number_to_float(check_number(thread, &loop[LOOP_STEP], "step"));
    double first = number_to_float(check_number(thread, &loop[LOOP_INDEX], "initial value"));
    if (step == 0) {
        message_raise(thread, "'for' step is zero");
    }
    value_set_float(&loop[LOOP_INDEX], first);
    value_set_float(&loop[LOOP_LIMIT], limit);
    value_set_float(&loop[LOOP_STEP], step);
    value_set_float(&loop[LOOP_VARIABLE], first);
    return !(step > 0 ? limit < first : first < limit);
}
