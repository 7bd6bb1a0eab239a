/* The sequences of handlers that run with one dispatch.
 *
 * After each handler but the first comes the Source of its operands that are the result of the one
 * before. Only the last may enter or leave a frame, loop, or skip an instruction.
 *
 * The lists hold every chain of two common arithmetic operations, and the sequences that save the
 * most dispatches in a range of programs, none of them from the benchmark's untuned set.
 */
#ifndef MOONSTEP_EXECUTE_FUSIONS_H
#define MOONSTEP_EXECUTE_FUSIONS_H

/* clang-format off */

#define FUSED_PAIRS(X) \
    X(add, add, B) X(add, add, C) X(add, add_integer, B) X(add, divide_integer, B) \
    X(add, for_loop, NONE) X(add, if_truthy, A) X(add, jump_back, NONE) X(add, load, NONE) \
    X(add, modulo_integer, B) X(add, multiply, NONE) X(add, multiply, B) X(add, multiply, C) \
    X(add, multiply_float, B) X(add, return_one, A) X(add, set_field, B) X(add, set_table, C) \
    X(add, set_table_constant, B) X(add, shift_right_integer, B) X(add, subtract, B) \
    X(add, subtract, C) X(add, unless_truthy, A) X(add_float, load, NONE) \
    X(add_float, multiply, B) X(add_integer, add_integer, NONE) X(add_integer, call, NONE) \
    X(add_integer, floor_divide, B) X(add_integer, get_table, C) X(add_integer, get_upvalue, NONE) \
    X(add_integer, if_less, B) X(add_integer, jump, NONE) X(add_integer, jump_back, NONE) \
    X(add_integer, move, NONE) X(add_integer, move, B) X(add_integer, multiply, C) \
    X(add_integer, return_one, A) X(add_integer, set_field, B) X(add_integer, set_table, NONE) \
    X(add_integer, set_table, B) X(add_integer, set_table, C) \
    X(add_integer, set_table_constant, B) X(add_integer, unless_less, A) \
    X(bit_and_integer, add_integer, B) X(bit_and_integer, bit_xor, C) X(bit_or, bit_or, B) \
    X(bit_xor, bit_and_integer, B) X(divide, add, B) X(divide, add, C) X(divide, multiply, B) \
    X(divide, multiply, C) X(divide, multiply, BC) X(divide, multiply_float, B) \
    X(divide, return_one, A) X(divide, subtract, B) X(divide, subtract, C) \
    X(divide_integer, add, C) X(divide_integer, call, NONE) X(divide_integer, set_field, B) \
    X(divide_integer, unless_equal, NONE) X(floor_divide_integer, add_integer, B) \
    X(floor_divide_integer, get_table, C) X(floor_divide_integer, jump, NONE) X(get_field, add, B) \
    X(get_field, add, C) X(get_field, add_integer, B) X(get_field, call, NONE) \
    X(get_field, call, A) X(get_field, get_field, NONE) X(get_field, get_field, B) \
    X(get_field, get_index, B) X(get_field, get_method, B) X(get_field, get_table, B) \
    X(get_field, get_table, C) X(get_field, get_upvalue, NONE) X(get_field, if_at_most, B) \
    X(get_field, if_equal, B) X(get_field, if_equal_integer, A) X(get_field, if_equal_name, A) \
    X(get_field, if_less, A) X(get_field, if_less, B) X(get_field, if_truthy, NONE) \
    X(get_field, if_truthy, A) X(get_field, jump_back, NONE) X(get_field, length, B) \
    X(get_field, move, NONE) X(get_field, multiply, B) X(get_field, multiply, C) \
    X(get_field, multiply_float, B) X(get_field, return_one, A) X(get_field, set_field, B) \
    X(get_field, set_field_constant, NONE) X(get_field, set_table_constant, A) \
    X(get_field, set_table_constant, B) X(get_field, subtract, B) X(get_field, subtract, C) \
    X(get_field, unless_at_most, A) X(get_field, unless_equal, A) \
    X(get_field, unless_equal_name, A) X(get_field, unless_greater_integer, A) \
    X(get_field, unless_less, A) X(get_field, unless_less, B) X(get_field, unless_truthy, A) \
    X(get_global, add_integer, NONE) X(get_global, call, A) X(get_global, get_field, NONE) \
    X(get_global, get_field, B) X(get_global, get_upvalue, NONE) X(get_global, length, B) \
    X(get_global, load, NONE) X(get_global, move, NONE) X(get_global, new_record, NONE) \
    X(get_index, get_field, B) X(get_index, if_equal_integer, A) X(get_index, set_index, C) \
    X(get_index, unless_truthy, A) X(get_method, call, A) X(get_method, load, NONE) \
    X(get_method, move, NONE) X(get_table, add, B) X(get_table, add, C) X(get_table, divide, C) \
    X(get_table, get_field, NONE) X(get_table, get_field, B) X(get_table, get_table, NONE) \
    X(get_table, get_table, B) X(get_table, if_equal_integer, NONE) \
    X(get_table, if_equal_integer, A) X(get_table, if_truthy, A) X(get_table, multiply, B) \
    X(get_table, multiply, C) X(get_table, multiply_float, B) X(get_table, return_one, A) \
    X(get_table, set_table, C) X(get_table, subtract, B) X(get_table, subtract, C) \
    X(get_table, unless_equal_integer, A) X(get_table, unless_less, A) \
    X(get_table, unless_less, B) X(get_table, unless_truthy, A) X(get_upvalue, add_integer, B) \
    X(get_upvalue, call, NONE) X(get_upvalue, call, A) X(get_upvalue, get_field, NONE) \
    X(get_upvalue, get_method, B) X(get_upvalue, get_table, B) X(get_upvalue, get_table, C) \
    X(get_upvalue, get_upvalue, NONE) X(get_upvalue, if_at_most, B) X(get_upvalue, if_equal, B) \
    X(get_upvalue, if_less, B) X(get_upvalue, length, B) X(get_upvalue, load, NONE) \
    X(get_upvalue, modulo, C) X(get_upvalue, move, NONE) X(get_upvalue, multiply_integer, B) \
    X(get_upvalue, return_one, A) X(get_upvalue, set_field, B) X(get_upvalue, set_table, A) \
    X(get_upvalue, set_upvalue, A) X(get_upvalue, unless_at_most, A) \
    X(get_upvalue, unless_less, A) X(get_upvalue, unless_truthy, A) X(if_equal, get_upvalue, NONE) \
    X(if_equal_name, get_field, NONE) X(if_equal_name, get_upvalue, NONE) \
    X(if_equal_name, unless_equal_name, NONE) X(if_truthy, get_global, NONE) \
    X(if_truthy, get_method, NONE) X(if_truthy, get_upvalue, NONE) X(if_truthy, load, NONE) \
    X(if_truthy, unless_truthy, NONE) X(if_truthy_keep, get_field, NONE) X(length, add, C) \
    X(length, add_integer, B) X(length, call, NONE) X(length, get_table, C) X(length, load, NONE) \
    X(length, modulo, C) X(length, unless_at_most, B) X(load, add, C) X(load, call, NONE) \
    X(load, for_prepare, NONE) X(load, get_field, NONE) X(load, get_global, NONE) \
    X(load, get_upvalue, NONE) X(load, if_truthy, A) X(load, jump, NONE) X(load, length, NONE) \
    X(load, load, NONE) X(load, move, NONE) X(load, new_record, NONE) X(load, return_one, A) \
    X(load, set_field, B) X(load, set_table, C) X(load, set_upvalue, A) X(load, subtract, B) \
    X(load, unless_less, A) X(load, unless_less, B) X(load, unless_truthy, NONE) \
    X(load, unless_truthy, A) X(load, unless_truthy_keep, NONE) X(modulo, add_integer, B) \
    X(modulo_integer, if_equal_integer, A) X(modulo_integer, if_truthy, A) \
    X(modulo_integer, set_upvalue, A) X(modulo_integer, unless_equal_integer, A) \
    X(move, add_integer, NONE) X(move, add_integer, B) X(move, call, NONE) X(move, call, A) \
    X(move, for_loop, NONE) X(move, get_field, NONE) X(move, get_global, NONE) \
    X(move, get_table, NONE) X(move, get_upvalue, NONE) X(move, if_truthy, A) X(move, jump, NONE) \
    X(move, jump_back, NONE) X(move, load, NONE) X(move, modulo_integer, NONE) X(move, move, NONE) \
    X(move, set_field, B) X(move, set_table, NONE) X(move, unless_equal_name, A) \
    X(move, unless_less, NONE) X(move, unless_truthy, NONE) X(move, unless_truthy, A) \
    X(move, unless_truthy_keep, NONE) X(multiply, add, B) X(multiply, add, C) \
    X(multiply, divide, C) X(multiply, divide_integer, B) X(multiply, modulo_integer, B) \
    X(multiply, multiply, B) X(multiply, multiply, C) X(multiply, multiply_float, B) \
    X(multiply, subtract, B) X(multiply, subtract, C) X(multiply_float, add, B) \
    X(multiply_float, add, C) X(multiply_float, jump_back, NONE) X(multiply_float, multiply, B) \
    X(multiply_float, multiply, C) X(multiply_float, multiply_float, B) \
    X(multiply_float, set_table, C) X(multiply_float, subtract, B) X(multiply_float, subtract, C) \
    X(multiply_integer, add_integer, B) X(multiply_integer, call, NONE) \
    X(multiply_integer, for_loop, NONE) X(multiply_integer, unless_at_most, A) \
    X(multiply_integer, unless_less, A) X(negate, multiply_float, NONE) X(new_record, load, NONE) \
    X(new_record, move, B) X(new_record, set_field, A) X(new_record, set_field, B) \
    X(set_field, call, NONE) X(set_field, for_loop, NONE) X(set_field, get_field, NONE) \
    X(set_field, get_upvalue, NONE) X(set_field, modulo_integer, NONE) \
    X(set_field, new_record, NONE) X(set_field, return_one, NONE) X(set_field, set_field, NONE) \
    X(set_field_constant, jump_back, NONE) X(set_field_constant, new_record, NONE) \
    X(set_field_constant, return_none, NONE) X(set_index, load, NONE) \
    X(set_table, floor_divide_integer, NONE) X(set_table, for_loop, NONE) \
    X(set_table, length, NONE) X(set_table, return_none, NONE) X(set_table, return_one, NONE) \
    X(set_table, set_table, NONE) X(set_table, unless_at_least_integer, NONE) \
    X(set_table_constant, for_loop, NONE) X(set_upvalue, get_upvalue, NONE) \
    X(shift_right_integer, add_integer, B) X(shift_right_integer, bit_xor, C) \
    X(shift_right_integer, shift_right_integer, NONE) X(subtract, add, B) X(subtract, add, C) \
    X(subtract, multiply, B) X(subtract, multiply, C) X(subtract, multiply_float, B) \
    X(subtract, return_one, A) X(subtract, subtract, B) X(subtract, subtract, C) \
    X(subtract, unless_greater_integer, A) X(subtract_float, get_table, NONE) \
    X(subtract_float, multiply, C) X(unless_at_most, get_table, NONE) \
    X(unless_at_most, move, NONE) X(unless_at_most, unless_truthy, NONE) \
    X(unless_equal_integer, get_index, NONE) X(unless_equal_name, get_field, NONE) \
    X(unless_equal_name, get_upvalue, NONE) X(unless_equal_name, load, NONE) \
    X(unless_equal_name, unless_equal_name, NONE) \
    X(unless_equal_name, unless_greater_integer, NONE) X(unless_greater_integer, get_global, NONE) \
    X(unless_greater_integer, unless_greater_integer, NONE) X(unless_less, add, NONE) \
    X(unless_less, add_integer, NONE) X(unless_less_integer, return_one, NONE) \
    X(unless_truthy, get_field, NONE) X(unless_truthy, get_global, NONE) \
    X(unless_truthy, get_upvalue, NONE) X(unless_truthy, move, NONE) \
    X(unless_truthy, return_one, NONE) X(unless_truthy, unless_equal_name, NONE)

#define FUSED_TRIPLES(X) \
    X(add, add_integer, B, add_integer, B) X(add, get_table, NONE, multiply_float, B) \
    X(add_float, multiply, B, subtract_float, B) \
    X(add_integer, add_integer, NONE, floor_divide, B) \
    X(add_integer, add_integer, NONE, unless_at_most, A) \
    X(add_integer, add_integer, NONE, unless_less, A) X(add_integer, divide, C, add, C) \
    X(add_integer, get_table, C, add, C) X(add_integer, get_table, C, call, NONE) \
    X(add_integer, get_table, C, get_field, B) X(divide, add, C, multiply_float, NONE) \
    X(divide_integer, add, C, unless_greater_integer, A) \
    X(get_field, add_integer, B, set_field, B) X(get_field, get_field, NONE, get_table, B) \
    X(get_field, get_field, NONE, get_table, C) X(get_field, get_field, NONE, if_equal, B) \
    X(get_field, get_field, NONE, if_less, A) X(get_field, get_field, NONE, multiply, C) \
    X(get_field, get_field, NONE, set_table, B) \
    X(get_field, get_field, NONE, set_table_constant, B) \
    X(get_field, get_field, NONE, subtract, C) X(get_field, get_field, B, unless_equal_name, A) \
    X(get_field, get_method, B, move, NONE) X(get_field, get_table, NONE, get_field, B) \
    X(get_field, load, NONE, call, NONE) X(get_field, multiply, NONE, subtract, C) \
    X(get_field, multiply, C, get_field, NONE) X(get_field, unless_truthy, A, get_field, NONE) \
    X(get_global, get_field, NONE, call, NONE) X(get_global, get_field, B, call, A) \
    X(get_global, get_field, B, load, NONE) X(get_global, get_field, B, move, NONE) \
    X(get_global, get_field, B, subtract, NONE) X(get_global, move, NONE, call, NONE) \
    X(get_method, move, NONE, add_integer, NONE) X(get_method, move, NONE, call, NONE) \
    X(get_method, move, NONE, move, NONE) X(get_method, multiply, NONE, add, C) \
    X(get_table, add_integer, NONE, get_table, C) X(get_table, add_integer, NONE, set_table, NONE) \
    X(get_table, get_table, NONE, add, C) X(get_table, get_table, NONE, get_table, B) \
    X(get_table, get_upvalue, NONE, move, NONE) \
    X(get_table, if_equal_integer, NONE, unless_equal_integer, NONE) \
    X(get_table, multiply, C, add, B) X(get_table, multiply, C, add, C) \
    X(get_table, set_table, C, for_loop, NONE) X(get_table, set_table, C, set_table, NONE) \
    X(get_upvalue, add_integer, NONE, call, NONE) X(get_upvalue, add_integer, B, set_upvalue, A) \
    X(get_upvalue, get_field, NONE, call, NONE) X(get_upvalue, get_field, NONE, move, NONE) \
    X(get_upvalue, length, B, call, NONE) X(get_upvalue, move, NONE, call, NONE) \
    X(get_upvalue, move, NONE, load, NONE) X(get_upvalue, move, NONE, modulo, NONE) \
    X(get_upvalue, move, NONE, move, NONE) X(get_upvalue, multiply_integer, B, modulo_integer, B) \
    X(get_upvalue, unless_truthy, A, get_upvalue, NONE) X(if_at_most, move, NONE, get_table, NONE) \
    X(if_equal_integer, add_integer, NONE, jump_back, NONE) \
    X(if_equal_integer, modulo_integer, NONE, unless_equal_integer, A) \
    X(if_truthy, add, NONE, set_table_constant, B) X(if_truthy, load, NONE, add_integer, B) \
    X(if_truthy, new_record, NONE, move, B) X(length, add_integer, B, set_table, B) \
    X(length, load, NONE, for_prepare, NONE) X(length, set_table_constant, B, for_loop, NONE) \
    X(length, unless_at_most, B, get_table, NONE) X(load, add_integer, NONE, get_table, C) \
    X(load, divide, B, return_one, A) X(load, set_table, C, for_loop, NONE) \
    X(modulo, add_integer, B, return_one, A) X(modulo, add_integer, B, unless_less, A) \
    X(move, load, NONE, add_integer, NONE) X(move, load, NONE, call, NONE) \
    X(move, load, NONE, for_prepare, NONE) X(move, move, NONE, call, NONE) \
    X(move, move, NONE, if_truthy, NONE) X(move, move, NONE, move, NONE) \
    X(move, set_table, NONE, jump_back, NONE) X(multiply, add, C, for_loop, NONE) \
    X(multiply, add, C, get_field, NONE) X(multiply, add, C, set_field, B) \
    X(multiply, modulo_integer, B, return_one, A) X(multiply, multiply, NONE, add, C) \
    X(multiply, multiply_float, B, add, C) X(multiply, subtract, C, negate, NONE) \
    X(multiply_float, add, C, get_table, NONE) X(multiply_float, add, C, unless_less_integer, A) \
    X(multiply_float, multiply, BC, divide_integer, B) \
    X(multiply_float, set_table, C, for_loop, NONE) X(new_record, set_field, A, set_field, NONE) \
    X(set_table, floor_divide_integer, NONE, for_loop, NONE) \
    X(shift_right, bit_and_integer, B, bit_xor, C) \
    X(shift_right_integer, bit_and_integer, B, add_integer, B) \
    X(shift_right_integer, bit_xor, C, for_loop, NONE) \
    X(shift_right_integer, get_table, C, unless_less, A) X(subtract, get_table, C, add, B) \
    X(subtract, multiply, NONE, add, C) X(subtract, multiply, B, add, C) \
    X(subtract, multiply, C, add, C) X(subtract, set_table, C, for_loop, NONE) \
    X(subtract_float, divide, B, multiply, BC) X(subtract_float, multiply, C, subtract, NONE) \
    X(unless_at_most, get_method, NONE, move, NONE) \
    X(unless_at_most, unless_at_most, NONE, get_table, NONE) \
    X(unless_less, add, NONE, get_table, C) X(unless_truthy, get_field, NONE, if_truthy, A)

/* clang-format on */

#endif
