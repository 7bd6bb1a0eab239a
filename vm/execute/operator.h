/* Lua's operators in full, shared by the interpreter and the C API.
 *
 * None of them calls a metamethod. Each either finishes and gives NULL, or pushes the metamethod
 * and its arguments and gives the slot to call. So the interpreter can run a metamethod as one more
 * frame of its loop, and a yield can cross it.
 */
#ifndef MOONSTEP_EXECUTE_OPERATOR_H
#define MOONSTEP_EXECUTE_OPERATOR_H

#include "number/arithmetic.h"
#include "object/string.h"

/* A longer chain of `__index` or `__newindex` tables is taken to be a loop. */
enum {
    METAMETHOD_CHAIN_LIMIT = 2000
};

Value *operator_get(lua_State *thread, const Value *object, const Value *key, Value *result);
Value *operator_set(lua_State *thread, const Value *object, const Value *key, const Value *value);
Value *operator_length(lua_State *thread, const Value *object, Value *result);

/* A unary operator wants its operand twice. */
Value *operator_arithmetic(lua_State *thread, Arithmetic operation, const Value *left,
                           const Value *right, Value *result);

/* When these give a call, `*result` says whether to negate what it returns. */
Value *operator_equal(lua_State *thread, const Value *left, const Value *right, bool *result);
Value *operator_less(lua_State *thread, const Value *left, const Value *right, bool or_equal,
                     bool *result);

/* Reduces the values from `first` to the top to one. After a call, operator_concatenate_accept puts
 * its result in the place of its operands, and this is tried again. */
Value *operator_concatenate(lua_State *thread, Value *first);
void operator_concatenate_accept(lua_State *thread);

/* Joins `count` strings and numbers into first[0]. */
void values_join(lua_State *thread, Value *first, int count);

/* Orders two numbers or two strings, and says whether they were such. */
bool values_order(const Value *left, const Value *right, bool or_equal, bool *result);

ALWAYS_INLINE bool values_raw_equal(const Value *left, const Value *right) {
    if (left->tag != right->tag) {
        return left->tag == TAG_INTEGER
                   ? right->tag == TAG_FLOAT &&
                         integer_equals_float(left->as.integer, right->as.number)
                   : left->tag == TAG_FLOAT && right->tag == TAG_INTEGER &&
                         integer_equals_float(right->as.integer, left->as.number);
    }
    if (left->tag == TAG_FLOAT) {
        return left->as.number == right->as.number;
    }
    if (UNLIKELY(left->tag == TAG_LONG_STRING)) {
        return string_bytes_equal(left->as.string, right->as.string);
    }
    return left->tag <= TAG_TRUE || left->as.integer == right->as.integer;
}

/* Both must be numbers. */
ALWAYS_INLINE bool numbers_less(const Value *left, const Value *right, bool or_equal) {
    Payload x = left->as;
    Payload y = right->as;
    if (left->tag == TAG_INTEGER) {
        if (right->tag == TAG_INTEGER) {
            return or_equal ? x.integer <= y.integer : x.integer < y.integer;
        }
        return (or_equal ? integer_at_most_float : integer_less_than_float)(x.integer, y.number);
    }
    if (right->tag == TAG_FLOAT) {
        return or_equal ? x.number <= y.number : x.number < y.number;
    }
    return (or_equal ? float_at_most_integer : float_less_than_integer)(x.number, y.integer);
}

#endif
