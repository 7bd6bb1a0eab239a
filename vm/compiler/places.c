#include "compiler/generator.h"

/* The constant for a key that GETFIELD and its kin can name, or NO_CONSTANT. */
static int field_name(OpenFunction *function, const TreeNode *key) {
    bool is_short =
        node_is(key, CONSTANT_STRING) && key->constant.string->length <= IMAGE_SHORT_STRING;
    return is_short ? generate_constant_operand(function, key) : NO_CONSTANT;
}

StoreTarget generate_field(OpenFunction *function, int table, TreeNode *key, TextPoint at) {
    int name = field_name(function, key);
    if (name != NO_CONSTANT) {
        return (StoreTarget){OP_SETFIELD, table, name, at};
    }
    if (node_is(key, CONSTANT_INTEGER) && (uint64_t)key->constant.integer <= OPERAND_MAX) {
        return (StoreTarget){OP_SETI, table, (int)key->constant.integer, at};
    }
    return (StoreTarget){OP_SETTABLE, table, generate_register(function, key), at};
}

/* Whether the last instruction of a value can write to any register. */
static bool is_relocatable(const TreeNode *node) {
    return node->kind == NODE_UPVALUE || node->kind == NODE_VARARG || node->kind == NODE_UNARY ||
           node->kind == NODE_NOT || node->kind == NODE_INDEX || node->kind == NODE_ARITHMETIC;
}

/* Lua reads an upvalue after the key that it is indexed with, which shows if the key changes it. */
static StoreTarget generate_upvalue_field(OpenFunction *function, TreeNode *node) {
    TreeNode *key = node->right;
    int name = field_name(function, key);
    if (name != NO_CONSTANT) {
        return (StoreTarget){OP_SETTABUP, node->left->index, name, node->at};
    }
    if (is_relocatable(key)) {
        generate_into(function, key, function->top + 1);
        int table = generate_push(function, node->left);
        return (StoreTarget){OP_SETTABLE, table, function_reserve(function, 1), node->at};
    }
    if (key->kind != NODE_CONSTANT) {
        generate_register(function, key);
    }
    return generate_field(function, generate_push(function, node->left), key, node->at);
}

StoreTarget generate_place(OpenFunction *function, TreeNode *node) {
    if (node->kind != NODE_INDEX) {
        return (StoreTarget){node->kind == NODE_LOCAL ? OP_MOVE : OP_SETUPVAL, node->index, 0,
                             node->at};
    }
    if (node->left->kind == NODE_UPVALUE && !node->left->is_grouped) {
        return generate_upvalue_field(function, node);
    }
    return generate_field(function, generate_register(function, node->left), node->right, node->at);
}

void generate_fetch(OpenFunction *function, TreeNode *node, int target) {
    StoreTarget place = generate_place(function, node);
    Opcode opcode = place.store - OP_SETTABUP + OP_GETTABUP;
    emit(function, encode_abc(opcode, target, place.owner, place.key), place.at);
}

void generate_store(OpenFunction *function, StoreTarget place, TreeNode *value) {
    int base = function->top;
    if (place.store == OP_MOVE) {
        generate_into(function, value, place.owner);
    } else if (place.store == OP_SETUPVAL) {
        emit(function, encode_abc(OP_SETUPVAL, generate_register(function, value), place.owner, 0),
             place.at);
    } else {
        /* Lua loads a <const> variable first, which a count hook can see. */
        bool is_named = value->variable && !value->is_grouped;
        int constant = is_named ? NO_CONSTANT : generate_constant_operand(function, value);
        int source = constant != NO_CONSTANT ? constant : generate_register(function, value);
        emit(function,
             encode_abck(place.store, place.owner, place.key, source, constant != NO_CONSTANT),
             place.at);
    }
    function->top = base;
}
