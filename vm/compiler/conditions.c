#include "compiler/generator.h"

/* Where a branch leads. An operand of `and` or `or` takes its own value along into `target`; a
 * comparison or a `not` has none, and must go where a boolean is loaded. */
typedef struct Exit {
    int target; /* NO_REGISTER if no value is wanted. */
    Jumps *with_value;
    Jumps *without_value;
} Exit;

static Exit plain_exit(Jumps *jumps) {
    return (Exit){NO_REGISTER, jumps, jumps};
}

static void branch_on_value(OpenFunction *function, TreeNode *node, bool when, Exit exit,
                            TextPoint at) {
    int source = generate_register(function, node);
    if (exit.target == NO_REGISTER || exit.target == source) {
        emit(function, encode_abck(OP_TEST, source, 0, 0, when), at);
    } else {
        emit(function, encode_abck(OP_TESTSET, exit.target, source, 0, when), at);
    }
    emit_jump(function, exit.with_value, at);
}

/* The last operand of a list is used when the list is. */
static TreeNode *last_operand(TreeNode *list) {
    list->right->taken = location_near(list->right->at, list->taken);
    return list->right;
}

static void branch(OpenFunction *function, TreeNode *node, bool when, Exit exit);

static void branch_on_list(OpenFunction *function, TreeNode *list, bool when, Exit exit) {
    bool decisive = list->kind == NODE_OR;
    Jumps past = {0};
    for (TreeNode *operand = list->left; operand != list->right; operand = operand->next) {
        branch(function, operand, decisive, decisive == when ? exit : plain_exit(&past));
    }
    branch(function, last_operand(list), when, exit);
    jumps_land(function, past);
}

static void branch(OpenFunction *function, TreeNode *node, bool when, Exit exit) {
    int base = function->top;
    if (node_is_logical(node)) {
        branch_on_list(function, node, when, exit);
    } else if (node->kind == NODE_COMPARISON) {
        generate_comparison(function, node, when);
        emit_jump(function, exit.without_value, node->at);
    } else if (node->kind == NODE_NOT && node->is_implied) {
        branch(function, node->left, !when, plain_exit(exit.without_value));
    } else if (node->kind == NODE_NOT) {
        branch_on_value(function, node->left, !when, plain_exit(exit.without_value), node->taken);
    } else if (!node_is_always(node, !when)) {
        branch_on_value(function, node, when, exit, node->taken);
    }
    function->top = base;
}

Jumps generate_branch(OpenFunction *function, TreeNode *node, bool when) {
    Jumps jumps = {0};
    branch(function, node, when, plain_exit(&jumps));
    code_label(function);
    return jumps;
}

void generate_logical(OpenFunction *function, TreeNode *node, int target) {
    Jumps done = {0};
    Jumps to_boolean[2] = {{0}, {0}};
    TextPoint at = node->taken;
    for (; node_is_logical(node); node = last_operand(node)) {
        bool decisive = node->kind == NODE_OR;
        for (TreeNode *operand = node->left; operand != node->right; operand = operand->next) {
            branch(function, operand, decisive, (Exit){target, &done, &to_boolean[decisive]});
        }
    }

    bool falls_to_false = node->kind == NODE_COMPARISON;
    if (falls_to_false) {
        branch(function, node, true, plain_exit(&to_boolean[true]));
    } else {
        generate_into(function, node, target);
    }

    if (to_boolean[false].newest || to_boolean[true].newest) {
        if (!falls_to_false) {
            emit_jump(function, &done, at);
        }
        jumps_land(function, to_boolean[false]);
        emit(function, encode_abc(OP_LFALSESKIP, target, 0, 0), at);
        jumps_land(function, to_boolean[true]);
        emit(function, encode_abc(OP_LOADTRUE, target, 0, 0), at);
    }
    jumps_land(function, done);
}
