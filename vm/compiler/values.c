#include "compiler/generator.h"

static void emit_move(OpenFunction *function, int target, int source, TextPoint at) {
    if (target != source) {
        emit(function, encode_abc(OP_MOVE, target, source, 0), at);
    }
}

/* A call takes the place of its callee, and gives the register of its first result. */
static int generate_call(OpenFunction *function, TreeNode *node, int result_count) {
    int base = generate_push(function, node->left);
    bool is_open = generate_list(function, node->right) == ALL_VALUES;
    emit(function, encode_abc(OP_CALL, base, is_open ? 0 : function->top - base, result_count + 1),
         node->at);
    function->top = base;
    return base;
}

/* Leaves the method in `target`, which is the top, and the object above it. */
static void generate_method(OpenFunction *function, TreeNode *node, int target) {
    int object = generate_register(function, node->left);
    function->top = target;
    function_reserve(function, 2);
    int constant = generate_constant_operand(function, node->right);
    int key = constant != NO_CONSTANT ? constant : generate_push(function, node->right);
    emit(function, encode_abck(OP_SELF, target, object, key, constant != NO_CONSTANT), node->at);
}

/* One instruction joins a whole chain, and belongs to its last operator. */
static int generate_concat(OpenFunction *function, TreeNode *node) {
    int base = generate_push(function, node->left);
    while (node->right->kind == NODE_CONCAT) {
        node = node->right;
        generate_push(function, node->left);
    }
    generate_push(function, node->right);
    emit(function, encode_abc(OP_CONCAT, base, function->top - base, 0), node->at);
    return base;
}

/* These must be built on top of the frame: the collector takes what lies above them as dead. */
static int generate_on_top(OpenFunction *function, TreeNode *node) {
    int base = function->top;
    switch (node->kind) {
    case NODE_CALL:
        return generate_call(function, node, 1);
    case NODE_CONCAT:
        return generate_concat(function, node);
    case NODE_TABLE:
        generate_table(function, node);
        return base;
    default:
        emit(function, encode_abx(OP_CLOSURE, function_reserve(function, 1), node->index),
             node->at);
        return base;
    }
}

static void generate_unary(OpenFunction *function, Opcode opcode, TreeNode *node, int target) {
    emit(function, encode_abc(opcode, target, generate_register(function, node->left), 0),
         node->at);
}

/* It may leave temporaries behind. */
static void generate_step(OpenFunction *function, TreeNode *node, int target) {
    switch (node->kind) {
    case NODE_CONSTANT:
        if (node->is_chosen) {
            code_label(function); /* Lua does not merge this nil with one before it. */
        }
        emit_constant(function, target, node->constant, node->taken);
        break;
    case NODE_LOCAL:
    case NODE_TEMPORARY:
        emit_move(function, target, node->index, node->taken);
        break;
    case NODE_UPVALUE:
        emit(function, encode_abc(OP_GETUPVAL, target, node->index, 0), node->at);
        break;
    case NODE_VARARG:
        emit(function, encode_abc(OP_VARARG, target, 0, 2), node->at);
        break;
    case NODE_UNARY:
        generate_unary(function, node->operation, node, target);
        break;
    case NODE_NOT:
        generate_unary(function, OP_NOT, node, target);
        break;
    case NODE_AND:
    case NODE_OR:
    case NODE_COMPARISON:
        generate_logical(function, node, target);
        break;
    case NODE_INDEX:
        generate_fetch(function, node, target);
        break;
    case NODE_METHOD:
        generate_method(function, node, target);
        break;
    case NODE_ARITHMETIC:
        generate_arithmetic(function, node, target);
        break;
    default:
        emit_move(function, target, generate_on_top(function, node), node->taken);
    }
}

static bool is_chained(const TreeNode *node) {
    return node->kind >= NODE_INDEX;
}

/* Generates a node on top of the frame, and makes it stand for that register from then on. */
static void settle(OpenFunction *function, TreeNode *node, int base) {
    generate_step(function, node, base);
    function->top = base;
    function_reserve(function, node->kind == NODE_METHOD ? 2 : 1);
    node->kind = NODE_TEMPORARY;
    node->index = base;
}

/* In a + b + c + ... or a.b().c()..., the tree is as deep as the chain is long. Its links are
 * settled in a loop, innermost first, so that recursion only follows real nesting. */
static void settle_chain(OpenFunction *function, TreeNode *node) {
    int base = function->top;
    TreeNode *link = node;
    for (; is_chained(link) && is_chained(link->left); link = link->left) {
        link->left->next = link;
    }
    for (; link != node; link = link->next) {
        settle(function, link, base);
    }
}

void generate_into(OpenFunction *function, TreeNode *node, int target) {
    int base = function->top;
    settle_chain(function, node);
    generate_step(function, node, target);
    function->top = base;
}

int generate_push(OpenFunction *function, TreeNode *node) {
    if (node->kind != NODE_TEMPORARY) {
        int base = function->top;
        settle_chain(function, node);
        settle(function, node, base);
    }
    return node->index;
}

int generate_register(OpenFunction *function, TreeNode *node) {
    return node->kind == NODE_LOCAL ? node->index : generate_push(function, node);
}

int generate_constant_operand(OpenFunction *function, const TreeNode *node) {
    return node->kind == NODE_CONSTANT ? function_constant(function, node->constant, OPERAND_MAX)
                                       : NO_CONSTANT;
}

void generate_multiple(OpenFunction *function, TreeNode *node, int count) {
    if (node->kind == NODE_CALL) {
        generate_call(function, node, count);
    } else {
        emit(function, encode_abc(OP_VARARG, function->top, 0, count + 1), node->at);
    }
    function_make_room(function, 1);
    function_reserve(function, count == ALL_VALUES ? 0 : count);
}

int generate_list(OpenFunction *function, TreeNode *list) {
    int count = 0;
    for (TreeNode *node = list; node; node = node->next, count++) {
        if (!node->next && node_is_multiple(node)) {
            generate_multiple(function, node, ALL_VALUES);
            return ALL_VALUES;
        }
        generate_push(function, node);
    }
    return count;
}

void generate_adjusted(OpenFunction *function, TreeNode *list, int count, TextPoint at) {
    int end = function->top + count;
    for (TreeNode *node = list; node; node = node->next) {
        if (!node->next && node_is_multiple(node)) {
            generate_multiple(function, node, end > function->top ? end - function->top : 0);
        } else {
            generate_push(function, node);
        }
    }
    int missing = end - function->top;
    if (missing > 0) {
        emit_nil(function, function_reserve(function, missing), missing, at);
    }
    function->top = end;
}
