/* Chooses among the forms of each binary operator: an immediate operand, a constant, or registers.
 * A number on the left is held back until the right side is known, since it may need no register.
 */
#include "compiler/generator.h"

static bool fits_immediate(int64_t value) {
    return value >= -OPERAND_BIAS && value <= OPERAND_MAX - OPERAND_BIAS;
}

/* Operands in the order that an instruction takes them. */
typedef struct Operands {
    TreeNode *first;
    TreeNode *second;
    bool is_swapped;
} Operands;

static Operands order_operands(TreeNode *node, bool swap) {
    return swap ? (Operands){node->right, node->left, true}
                : (Operands){node->left, node->right, false};
}

/* Evaluates the left operand now, or else records that it will be loaded after the right one. */
static void begin_operands(OpenFunction *function, TreeNode *node, bool hold_back) {
    if (hold_back) {
        node->left->taken = location_near(node->left->at, node->right->taken);
    } else {
        generate_register(function, node->left);
    }
}

/* Each arithmetic instruction is followed by the one that calls its metamethod. */
static void emit_pair(OpenFunction *function, const TreeNode *node, Instruction operation,
                      Opcode fallback, int second, bool is_swapped) {
    int event = FALLBACK_FIRST_EVENT + node->operation;
    emit(function, operation, node->at);
    emit(function, encode_abck(fallback, instruction_b(operation), second, event, is_swapped),
         node->at);
}

static bool is_small_integer(const TreeNode *node) {
    return node_is(node, CONSTANT_INTEGER) && fits_immediate(node->constant.integer);
}

/* x - 1 is an addition of -1, and x << 1 a right shift by -1. */
static bool try_immediate(OpenFunction *function, const TreeNode *node, Operands operands,
                          int target) {
    Arithmetic operation = node->operation;
    bool adds = operation == ARITHMETIC_ADD || operation == ARITHMETIC_SUBTRACT;
    bool shifts = operation == ARITHMETIC_SHIFT_LEFT || operation == ARITHMETIC_SHIFT_RIGHT;
    if (!(adds || shifts) || !is_small_integer(operands.second)) {
        return false;
    }
    int written = (int)operands.second->constant.integer;
    bool negates = operation == ARITHMETIC_SUBTRACT ||
                   (operation == ARITHMETIC_SHIFT_LEFT && !operands.is_swapped);
    int immediate = negates ? -written : written;
    if (!fits_immediate(immediate)) {
        return false;
    }
    Opcode shift = operands.is_swapped ? OP_SHLI : OP_SHRI;
    int first = generate_register(function, operands.first);
    emit_pair(function, node,
              encode_abc(adds ? OP_ADDI : shift, target, first, immediate + OPERAND_BIAS),
              OP_MMBINI, written + OPERAND_BIAS, operands.is_swapped);
    return true;
}

static bool suits_constant_form(Arithmetic operation, const TreeNode *operand) {
    if (operation > ARITHMETIC_XOR) {
        return false;
    }
    return arithmetic_is_bitwise(operation) ? node_is(operand, CONSTANT_INTEGER)
                                            : node_is_number(operand);
}

static bool try_constant(OpenFunction *function, const TreeNode *node, Operands operands,
                         int target) {
    if (!suits_constant_form(node->operation, operands.second)) {
        return false;
    }
    int constant = generate_constant_operand(function, operands.second);
    if (constant == NO_CONSTANT) {
        return false;
    }
    int first = generate_register(function, operands.first);
    emit_pair(function, node, encode_abc(OP_ADDK + node->operation, target, first, constant),
              OP_MMBINK, constant, operands.is_swapped);
    return true;
}

static bool gains_by_swapping(const TreeNode *node) {
    switch (node->operation) {
    case ARITHMETIC_ADD:
    case ARITHMETIC_MULTIPLY:
    case ARITHMETIC_AND:
    case ARITHMETIC_OR:
    case ARITHMETIC_XOR:
        return suits_constant_form(node->operation, node->left);
    case ARITHMETIC_SHIFT_LEFT:
        return is_small_integer(node->left);
    default:
        return false;
    }
}

void generate_arithmetic(OpenFunction *function, TreeNode *node, int target) {
    begin_operands(function, node, node_is_number(node->left));
    Operands operands = order_operands(node, gains_by_swapping(node));
    if (try_immediate(function, node, operands, target) ||
        try_constant(function, node, operands, target)) {
        return;
    }
    int right = generate_register(function, node->right);
    int left = generate_register(function, node->left);
    emit_pair(function, node, encode_abc(OP_ADD + node->operation, target, left, right), OP_MMBIN,
              right, false);
}

/* Comparisons take floats as immediates too, and remember in C that it was one. */
static bool is_small_number(const TreeNode *node) {
    int64_t value;
    return node_is_number(node) && number_to_integer(node_number(node), &value) &&
           fits_immediate(value);
}

static Instruction compare_immediate(OpenFunction *function, Opcode opcode, Operands operands,
                                     bool when) {
    int immediate = (int)number_to_float(node_number(operands.second));
    return encode_abck(opcode, generate_register(function, operands.first),
                       immediate + OPERAND_BIAS, node_is(operands.second, CONSTANT_FLOAT), when);
}

static Instruction compare_registers(OpenFunction *function, Opcode opcode, Operands operands,
                                     bool when) {
    int first = generate_register(function, operands.first);
    return encode_abck(opcode, first, generate_register(function, operands.second), 0, when);
}

static Instruction compare_equality(OpenFunction *function, TreeNode *node, bool when) {
    bool swap = node_is_number(node->left) ||
                generate_constant_operand(function, node->left) != NO_CONSTANT;
    begin_operands(function, node, swap);
    Operands operands = order_operands(node, swap);
    if (is_small_number(operands.second)) {
        return compare_immediate(function, OP_EQI, operands, when);
    }
    int first = generate_register(function, operands.first);
    int constant = generate_constant_operand(function, operands.second);
    if (constant != NO_CONSTANT) {
        return encode_abck(OP_EQK, first, constant, 0, when);
    }
    return compare_registers(function, OP_EQ, operands, when);
}

/* a > b is b < a. */
static Instruction compare_order(OpenFunction *function, TreeNode *node, bool when) {
    bool swap = node->operation == COMPARISON_GREATER || node->operation == COMPARISON_AT_LEAST;
    bool is_strict = node->operation == COMPARISON_LESS || node->operation == COMPARISON_GREATER;
    begin_operands(function, node, is_small_number(node->left));
    Operands operands = order_operands(node, swap);
    if (is_small_number(operands.second)) {
        return compare_immediate(function, is_strict ? OP_LTI : OP_LEI, operands, when);
    }
    if (is_small_number(operands.first)) {
        return compare_immediate(function, is_strict ? OP_GTI : OP_GEI, order_operands(node, !swap),
                                 when);
    }
    return compare_registers(function, is_strict ? OP_LT : OP_LE, operands, when);
}

void generate_comparison(OpenFunction *function, TreeNode *node, bool when) {
    when = when != node->is_negated;
    bool is_equality = node->operation == COMPARISON_EQUAL;
    emit(function,
         is_equality ? compare_equality(function, node, when) : compare_order(function, node, when),
         node->at);
}
