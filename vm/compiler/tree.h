/* Expression trees. Names in them are resolved, and the constructors fold constants and move `not`
 * inwards, so that the generator meets few shapes.
 *
 * Lua attributes most instructions to the line that its parser had reached when it needed them, and
 * line hooks show that. So the parser records in each node when its value was taken.
 */
#ifndef MOONSTEP_COMPILER_TREE_H
#define MOONSTEP_COMPILER_TREE_H

#include "compiler/lexer.h"
#include "number/arithmetic.h"

typedef enum TreeKind {
    NODE_CONSTANT,  /* constant */
    NODE_LOCAL,     /* index: its register */
    NODE_UPVALUE,   /* index */
    NODE_TEMPORARY, /* index: the topmost register, where the generator has left the value */
    NODE_VARARG,
    NODE_FUNCTION, /* index: a child, which is compiled as soon as it is parsed */
    NODE_TABLE,    /* table */
    NODE_FIELD,    /* [left] = right, among a table's fields */
    NODE_UNARY,    /* operation: OP_UNM, OP_BNOT or OP_LEN, on left */
    NODE_NOT,      /* not left */
    NODE_AND,      /* A list of operands, from left to right. */
    NODE_OR,
    NODE_CONCAT, /* left .. right */

    /* These evaluate `left` first, and chains of them may be of any length. */
    NODE_INDEX,      /* left[right] */
    NODE_METHOD,     /* left:right, only as the callee of a call */
    NODE_CALL,       /* left(right, ...) */
    NODE_ARITHMETIC, /* operation: an Arithmetic */
    NODE_COMPARISON, /* operation: a Comparison */
} TreeKind;

typedef enum Comparison {
    COMPARISON_EQUAL,
    COMPARISON_LESS,
    COMPARISON_AT_MOST,
    COMPARISON_GREATER,
    COMPARISON_AT_LEAST,
} Comparison;

typedef struct TreeNode {
    uint8_t kind;
    uint8_t operation;
    bool is_grouped; /* In parentheses: one value, and neither assignable nor a statement. */
    bool is_taken;
    bool is_negated; /* Of a comparison. */
    bool is_implied; /* Of a `not` that was moved here from around an `and` or an `or`. */
    bool is_chosen;  /* It is the result of folding an `and` or an `or`. */
    int variable;    /* The variable that it names, or 0. */
    TextPoint at;    /* For the instruction that computes it. */
    TextPoint taken; /* For the instructions that load, move or test it. */
    struct TreeNode *next;
    union {
        ImageConstant constant;
        int index;
        struct {
            struct TreeNode *left;
            struct TreeNode *right;
        };
        struct {
            struct TreeNode *fields; /* NODE_FIELDs, and the values of list items. */
            struct TableHead *head;  /* Code for earlier fields, if the constructor is large. */
            TextPoint end;
        } table;
    };
} TreeNode;

/* Nodes are handed out like a stack. Copy `top` to mark a place, and copy it back to free all the
 * nodes made since. */
typedef struct TreeTop {
    struct NodeBlock *block;
    int count;
} TreeTop;

typedef struct Tree {
    Loader *loader;
    struct NodeBlock *first_block;
    TreeTop top;
} Tree;

TreeNode *tree_node(Tree *tree, TreeKind kind, TextPoint at);
TreeNode *tree_constant(Tree *tree, ImageConstant constant, TextPoint at);
TreeNode *tree_pair(Tree *tree, TreeKind kind, TreeNode *left, TreeNode *right, TextPoint at);

/* These may change their operands, and may give one of them back. */
TreeNode *tree_unary(Tree *tree, Opcode opcode, TreeNode *operand, TextPoint at);
TreeNode *tree_not(Tree *tree, TreeNode *operand, TextPoint at);
TreeNode *tree_arithmetic(Tree *tree, Arithmetic operation, TreeNode *left, TreeNode *right,
                          TextPoint at);
TreeNode *tree_logical(Tree *tree, TreeKind kind, TreeNode *left, TreeNode *right, TextPoint at);

/* The line of `reached`, with the column of `anchor` if that is on the same line. */
static inline TextPoint location_near(TextPoint anchor, TextPoint reached) {
    return anchor.line == reached.line ? anchor : reached;
}

/* Records where the parser first uses the value. A variable is read when it is first taken. */
static inline void node_take(TreeNode *node, TextPoint reached) {
    node->taken = location_near(node->at, reached);
    if (!node->is_taken && (node->kind == NODE_UPVALUE || node->kind == NODE_INDEX)) {
        node->at = node->taken;
    }
    node->is_taken = true;
}

static inline bool node_is(const TreeNode *node, ConstantKind kind) {
    return node->kind == NODE_CONSTANT && node->constant.kind == kind;
}

static inline bool node_is_number(const TreeNode *node) {
    return node_is(node, CONSTANT_INTEGER) || node_is(node, CONSTANT_FLOAT);
}

/* Whether it is a constant that counts as `truth` in a condition. */
static inline bool node_is_always(const TreeNode *node, bool truth) {
    return node->kind == NODE_CONSTANT && (node->constant.kind >= CONSTANT_TRUE) == truth;
}

static inline bool node_is_logical(const TreeNode *node) {
    return node->kind == NODE_AND || node->kind == NODE_OR;
}

static inline bool node_is_multiple(const TreeNode *node) {
    return (node->kind == NODE_CALL || node->kind == NODE_VARARG) && !node->is_grouped;
}

static inline Number node_number(const TreeNode *node) {
    if (node_is(node, CONSTANT_FLOAT)) {
        return (Number){.is_float = true, .real = node->constant.real};
    }
    return (Number){.integer = node->constant.integer};
}

#endif
