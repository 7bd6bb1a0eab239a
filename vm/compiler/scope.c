#include "compiler/scope.h"

#include <string.h>

/* Lua's limits, for each function. */
enum {
    MAX_LIVE_VARIABLES = 200,
    MAX_UPVALUES = 255,
    MAX_LOCALS = 32767,
};

static void bind_name(ScopeStack *scope, int index) {
    ScopeEntry *variable = &scope->variables.items[index];
    while (scope->meanings.count <= variable->name->index) {
        *VECTOR_ADD(scope->lexer->loader, scope->meanings) = 0;
    }
    variable->shadowed = scope->meanings.items[variable->name->index];
    scope->meanings.items[variable->name->index] = index;
}

static int add_upvalue(ScopeStack *scope, OpenFunction *function, int variable, bool in_stack,
                       int index) {
    function_check_limit(function, function->upvalues.count + 1, MAX_UPVALUES, "upvalues");
    *VECTOR_ADD(function->loader, function->captured) = variable;
    *VECTOR_ADD(function->loader, function->upvalues) = (ImageUpvalue){
        .name = scope->variables.items[variable].name,
        .in_stack = in_stack,
        .index = (uint8_t)index,
        .kind = (uint8_t)scope->variables.items[variable].kind,
    };
    return function->upvalues.count - 1;
}

void scope_start(ScopeStack *scope, Lexer *lexer, OpenFunction *main_function) {
    const ImageString *name = loader_intern(lexer->loader, "_ENV", strlen("_ENV"));
    *scope = (ScopeStack){.lexer = lexer, .environment = name, .visible_count = 2};
    *VECTOR_ADD(lexer->loader, scope->variables) = (ScopeEntry){0};
    *VECTOR_ADD(lexer->loader, scope->variables) = (ScopeEntry){.name = name};
    bind_name(scope, 1);
    add_upvalue(scope, main_function, 1, true, 0);
}

void scope_enter(ScopeStack *scope, Block *block, BlockKind kind, OpenFunction *function) {
    bool is_body = kind == BLOCK_FUNCTION;
    *block = (Block){
        .kind = kind,
        .function = function,
        .outer = scope->block,
        .body = is_body ? block : scope->block->body,
        /* A function skips variables that its enclosing statement has yet to make visible. */
        .first_variable = is_body ? scope->variables.count : scope->visible_count,
        .first_label = scope->labels.count,
        .first_goto = scope->gotos.count,
        .first_register = function->local_top,
        .outer_visible_count = scope->visible_count,
        .forbids_tail_call = !is_body && scope->block->forbids_tail_call,
    };
    scope->visible_count = block->first_variable;
    scope->block = block;
}

void scope_leave(ScopeStack *scope) {
    Block *block = scope->block;
    OpenFunction *function = block->function;
    while (scope->variables.count > block->first_variable) {
        const ScopeEntry *variable = &scope->variables.items[--scope->variables.count];
        scope->meanings.items[variable->name->index] = variable->shadowed;
        if (variable->slot != NO_REGISTER) {
            function->locals.items[variable->local].end = code_position(function);
        }
    }
    scope->visible_count = block->outer_visible_count;
    function->top = function->local_top = block->first_register;
    bool is_closed = scope_leave_gotos(scope) || block->kind == BLOCK_FUNCTION;
    if (block->needs_closing && !is_closed) {
        emit(function, encode_abc(OP_CLOSE, block->first_register, 0, 0), scope->lexer->previous);
    }
    scope->block = block->outer;
}

ScopeEntry *scope_declare(ScopeStack *scope, const ImageString *name, LocalAttribute kind) {
    int count = scope->variables.count + 1 - scope->block->body->first_variable;
    function_check_limit(scope->block->function, count, MAX_LIVE_VARIABLES, "local variables");
    ScopeEntry *variable = VECTOR_ADD(scope->lexer->loader, scope->variables);
    *variable = (ScopeEntry){.name = name, .kind = kind, .slot = NO_REGISTER};
    return variable;
}

static ScopeEntry *reveal_next(ScopeStack *scope) {
    assert(scope->visible_count < scope->variables.count);
    bind_name(scope, scope->visible_count);
    ScopeEntry *variable = &scope->variables.items[scope->visible_count++];
    variable->block = scope->block;
    return variable;
}

void scope_reveal(ScopeStack *scope, int count) {
    OpenFunction *function = scope->block->function;
    for (; count > 0; count--) {
        ScopeEntry *variable = reveal_next(scope);
        variable->slot = function->local_top++;
        variable->local = function->locals.count;
        function_check_capacity(function, variable->local + 1, MAX_LOCALS, "local variables");
        *VECTOR_ADD(function->loader, function->locals) =
            (ImageLocal){.name = variable->name, .start = code_position(function)};
    }
}

void scope_reveal_constant(ScopeStack *scope, ImageConstant constant) {
    reveal_next(scope)->constant = constant;
}

static void mark_for_closing(Block *block) {
    block->needs_closing = block->function->needs_closing = true;
}

void scope_require_closing(ScopeStack *scope) {
    mark_for_closing(scope->block);
    scope->block->forbids_tail_call = true;
}

/* The upvalue by which `function` reaches a variable. Functions in between get one too. */
static int capture(ScopeStack *scope, OpenFunction *function, int index) {
    for (int upvalue = 0; upvalue < function->captured.count; upvalue++) {
        if (function->captured.items[upvalue] == index) {
            return upvalue;
        }
    }
    const ScopeEntry *variable = &scope->variables.items[index];
    if (!variable->block || variable->block->function != function->parent) {
        return add_upvalue(scope, function, index, false, capture(scope, function->parent, index));
    }
    mark_for_closing(variable->block);
    return add_upvalue(scope, function, index, true, variable->slot);
}

static TreeNode *refer_to(ScopeStack *scope, Tree *tree, int index, TextPoint at) {
    const ScopeEntry *variable = &scope->variables.items[index];
    OpenFunction *function = scope->block->function;
    TreeNode *node;
    if (variable->slot == NO_REGISTER) {
        node = tree_constant(tree, variable->constant, at);
    } else if (variable->block && variable->block->function == function) {
        node = tree_node(tree, NODE_LOCAL, at);
        node->index = variable->slot;
    } else {
        node = tree_node(tree, NODE_UPVALUE, at);
        node->index = capture(scope, function, index);
    }
    node->variable = index;
    return node;
}

TreeNode *scope_resolve(ScopeStack *scope, Tree *tree, const ImageString *name, TextPoint at) {
    if (name->index < scope->meanings.count && scope->meanings.items[name->index]) {
        return refer_to(scope, tree, scope->meanings.items[name->index], at);
    }
    TreeNode *table = refer_to(scope, tree, scope->meanings.items[scope->environment->index], at);
    TreeNode *key =
        tree_constant(tree, (ImageConstant){.kind = CONSTANT_STRING, .string = name}, at);
    return tree_pair(tree, NODE_INDEX, table, key, at);
}

void scope_check_assignable(ScopeStack *scope, const TreeNode *node) {
    const ScopeEntry *variable = &scope->variables.items[node->variable];
    if (variable->kind != VARIABLE_PLAIN) {
        lexer_fail(scope->lexer, "attempt to assign to const variable '%s'", variable->name->bytes);
    }
}
