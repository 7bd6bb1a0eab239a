#include "compiler/scope.h"

#include <string.h>

/* Lua's limits, for each function. */
enum {
    MAX_LIVE_VARIABLES = 200,
    MAX_UPVALUES = 255,
    MAX_LOCALS = 32767,
};

static void bind_name(Scope *scope, int index) {
    Variable *variable = &scope->variables.items[index];
    while (scope->meanings.count <= variable->name->index)
        *VECTOR_ADD(scope->lexer->loader, scope->meanings) = 0;
    variable->shadowed = scope->meanings.items[variable->name->index];
    scope->meanings.items[variable->name->index] = index;
}

static int add_upvalue(Scope *scope, Function *function, int variable, bool in_stack, int index) {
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

void scope_start(Scope *scope, Lexer *lexer, Function *main_function) {
    const ImageString *name = loader_intern(lexer->loader, "_ENV", strlen("_ENV"));
    *scope = (Scope){.lexer = lexer, .environment = name, .visible_count = 2};
    *VECTOR_ADD(lexer->loader, scope->variables) = (Variable){0};
    *VECTOR_ADD(lexer->loader, scope->variables) = (Variable){.name = name};
    bind_name(scope, 1);
    add_upvalue(scope, main_function, 1, true, 0);
}

void scope_enter(Scope *scope, Block *block, BlockKind kind, Function *function) {
    bool is_body = kind == BLOCK_FUNCTION;
    *block = (Block){
        .kind = kind,
        .function = function,
        .outer = scope->block,
        .body = is_body ? block : scope->block->body,
        /* A function skips those that the statement around it has declared and not yet revealed. */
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

void scope_leave(Scope *scope) {
    Block *block = scope->block;
    Function *function = block->function;
    while (scope->variables.count > block->first_variable) {
        const Variable *variable = &scope->variables.items[--scope->variables.count];
        scope->meanings.items[variable->name->index] = variable->shadowed;
        if (variable->slot != NO_REGISTER)
            function->locals.items[variable->local].end = code_position(function);
    }
    scope->visible_count = block->outer_visible_count;
    function->top = function->local_top = block->first_register;
    bool is_closed = scope_leave_gotos(scope) || block->kind == BLOCK_FUNCTION;
    if (block->needs_closing && !is_closed)
        emit(function, encode_abc(OP_CLOSE, block->first_register, 0, 0), scope->lexer->previous);
    scope->block = block->outer;
}

Variable *scope_declare(Scope *scope, const ImageString *name, VariableKind kind) {
    int count = scope->variables.count + 1 - scope->block->body->first_variable;
    function_check_limit(scope->block->function, count, MAX_LIVE_VARIABLES, "local variables");
    Variable *variable = VECTOR_ADD(scope->lexer->loader, scope->variables);
    *variable = (Variable){.name = name, .kind = kind, .slot = NO_REGISTER};
    return variable;
}

static Variable *reveal_next(Scope *scope) {
    bind_name(scope, scope->visible_count);
    Variable *variable = &scope->variables.items[scope->visible_count++];
    variable->block = scope->block;
    return variable;
}

void scope_reveal(Scope *scope, int count) {
    Function *function = scope->block->function;
    for (; count > 0; count--) {
        Variable *variable = reveal_next(scope);
        variable->slot = function->local_top++;
        variable->local = function->locals.count;
        function_check_capacity(function, variable->local + 1, MAX_LOCALS, "local variables");
        *VECTOR_ADD(function->loader, function->locals) =
            (ImageLocal){.name = variable->name, .start = code_position(function)};
    }
}

void scope_reveal_constant(Scope *scope, ImageConstant constant) {
    reveal_next(scope)->constant = constant;
}

static void mark_for_closing(Block *block) {
    block->needs_closing = block->function->needs_closing = true;
}

void scope_require_closing(Scope *scope) {
    mark_for_closing(scope->block);
    scope->block->forbids_tail_call = true;
}

/* The upvalue by which `function` reaches a variable. Functions in between get one too. */
static int capture(Scope *scope, Function *function, int index) {
    for (int upvalue = 0; upvalue < function->captured.count; upvalue++) {
        if (function->captured.items[upvalue] == index)
            return upvalue;
    }
    const Variable *variable = &scope->variables.items[index];
    if (!variable->block || variable->block->function != function->parent)
        return add_upvalue(scope, function, index, false, capture(scope, function->parent, index));
    mark_for_closing(variable->block);
    return add_upvalue(scope, function, index, true, variable->slot);
}

static Node *refer_to(Scope *scope, Tree *tree, int index, Location at) {
    const Variable *variable = &scope->variables.items[index];
    Function *function = scope->block->function;
    Node *node;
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

Node *scope_resolve(Scope *scope, Tree *tree, const ImageString *name, Location at) {
    if (name->index < scope->meanings.count && scope->meanings.items[name->index])
        return refer_to(scope, tree, scope->meanings.items[name->index], at);
    Node *table = refer_to(scope, tree, scope->meanings.items[scope->environment->index], at);
    Node *key = tree_constant(tree, (ImageConstant){.kind = CONSTANT_STRING, .string = name}, at);
    return tree_pair(tree, NODE_INDEX, table, key, at);
}

void scope_check_assignable(Scope *scope, const Node *node) {
    const Variable *variable = &scope->variables.items[node->variable];
    if (variable->kind != VARIABLE_PLAIN)
        lexer_fail(scope->lexer, "attempt to assign to const variable '%s'", variable->name->bytes);
}
