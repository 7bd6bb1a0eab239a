#include "compiler/tree.h"

enum {
    NODES_PER_BLOCK = 128
};

typedef struct NodeBlock {
    struct NodeBlock *next;
    TreeNode nodes[NODES_PER_BLOCK];
} NodeBlock;

static void enter_next_block(Tree *tree) {
    NodeBlock **link = tree->top.block ? &tree->top.block->next : &tree->first_block;
    if (!*link) {
        *link = loader_allocate(tree->loader, sizeof(NodeBlock));
        (*link)->next = NULL;
    }
    tree->top.block = *link;
}

TreeNode *tree_node(Tree *tree, TreeKind kind, TextPoint at) {
    unsigned slot = (unsigned)tree->top.count++ % NODES_PER_BLOCK;
    if (slot == 0) {
        enter_next_block(tree);
    }
    TreeNode *node = &tree->top.block->nodes[slot];
    *node = (TreeNode){.kind = kind, .at = at, .taken = at};
    return node;
}

TreeNode *tree_constant(Tree *tree, ImageConstant constant, TextPoint at) {
    TreeNode *node = tree_node(tree, NODE_CONSTANT, at);
    node->constant = constant;
    return node;
}

TreeNode *tree_pair(Tree *tree, TreeKind kind, TreeNode *left, TreeNode *right, TextPoint at) {
    TreeNode *node = tree_node(tree, kind, at);
    node->left = left;
    node->right = right;
    return node;
}

/* Replaces `left` by the result, if that is a constant. NaN and the float zeros are left to run
 * time, as Lua leaves them, so that no constant is ever unequal to itself or a negative zero. */
static bool fold(Arithmetic operation, TreeNode *left, const TreeNode *right) {
    if (!node_is_number(left) || !node_is_number(right)) {
        return false;
    }
    bool divides = operation == ARITHMETIC_MODULO || operation == ARITHMETIC_DIVIDE ||
                   operation == ARITHMETIC_FLOOR_DIVIDE;
    Number result;
    if ((divides && number_to_float(node_number(right)) == 0) ||
        !number_apply(operation, node_number(left), node_number(right), &result)) {
        return false;
    }
    if (!result.is_float) {
        left->constant = (ImageConstant){.kind = CONSTANT_INTEGER, .integer = result.integer};
    } else if (!isnan(result.real) && result.real != 0) {
        left->constant = (ImageConstant){.kind = CONSTANT_FLOAT, .real = result.real};
    } else {
        return false;
    }
    left->variable = 0;
    return true;
}

static TreeNode *with_operation(TreeNode *node, int operation) {
    node->operation = (uint8_t)operation;
    return node;
}

TreeNode *tree_unary(Tree *tree, Opcode opcode, TreeNode *operand, TextPoint at) {
    Arithmetic operation = opcode == OP_UNM ? ARITHMETIC_NEGATE : ARITHMETIC_COMPLEMENT;
    if (opcode != OP_LEN && fold(operation, operand, operand)) {
        return operand;
    }
    return with_operation(tree_pair(tree, NODE_UNARY, operand, NULL, at), opcode);
}

TreeNode *tree_arithmetic(Tree *tree, Arithmetic operation, TreeNode *left, TreeNode *right,
                          TextPoint at) {
    if (fold(operation, left, right)) {
        return left;
    }
    return with_operation(tree_pair(tree, NODE_ARITHMETIC, left, right, at), operation);
}

/* not (a and b) is (not a) or (not b). All operands but the last will only be tested. */
static void negate_operands(Tree *tree, TreeNode *list, TextPoint at) {
    TreeNode **link = &list->left;
    for (TreeNode *operand = list->left, *next; operand != list->right; operand = next) {
        next = operand->next;
        *link = tree_pair(tree, NODE_NOT, operand, NULL, operand->taken);
        (*link)->is_implied = true;
        link = &(*link)->next;
    }
    list->right->taken = list->taken;
    list->right = *link = tree_not(tree, list->right, at);
    list->kind = list->kind == NODE_AND ? NODE_OR : NODE_AND;
}

TreeNode *tree_not(Tree *tree, TreeNode *operand, TextPoint at) {
    if (operand->kind == NODE_CONSTANT) {
        operand->constant =
            (ImageConstant){.kind = node_is_always(operand, true) ? CONSTANT_FALSE : CONSTANT_TRUE};
    } else if (operand->kind == NODE_COMPARISON) {
        operand->is_negated = !operand->is_negated;
    } else if (node_is_logical(operand)) {
        negate_operands(tree, operand, at);
    } else {
        return tree_pair(tree, NODE_NOT, operand, NULL, at);
    }
    operand->variable = 0;
    return operand;
}

TreeNode *tree_logical(Tree *tree, TreeKind kind, TreeNode *left, TreeNode *right, TextPoint at) {
    if (node_is_always(left, kind == NODE_AND)) {
        right->is_grouped = right->is_chosen = true;
        return right;
    }
    TreeNode *list = left->kind == kind ? left : tree_pair(tree, kind, left, left, at);
    list->right->taken = location_near(list->right->at, left->taken);
    list->right->next = right;
    list->right = right;
    return list;
}
