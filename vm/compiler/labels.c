#include "compiler/scope.h"

/* Lua's limit on visible labels, and on gotos that wait for theirs. */
enum {
    MAX_WAYPOINTS = 32767
};

static LabelOrGoto waypoint_here(const ScopeStack *scope, const ImageString *name, int line) {
    return (LabelOrGoto){
        .name = name,
        .line = line,
        .visible_count = scope->visible_count,
        .local_top = scope->block->function->local_top,
    };
}

static const LabelOrGoto *find_label(const ScopeStack *scope, const ImageString *name) {
    for (int index = scope->block->body->first_label; index < scope->labels.count; index++) {
        if (scope->labels.items[index].name == name) {
            return &scope->labels.items[index];
        }
    }
    return NULL;
}

static void emit_close(ScopeStack *scope, int first_register) {
    emit(scope->block->function, encode_abc(OP_CLOSE, first_register, 0, 0),
         scope->lexer->previous);
}

/* Lands this block's gotos to `label`. If any of them leaves something to close, the label starts
 * with a CLOSE, and the result is true. */
static bool land_gotos(ScopeStack *scope, const LabelOrGoto *label) {
    OpenFunction *function = scope->block->function;
    bool needs_closing = false;
    int kept = scope->block->first_goto;
    for (int index = kept; index < scope->gotos.count; index++) {
        const LabelOrGoto *jump = &scope->gotos.items[index];
        if (jump->name != label->name) {
            scope->gotos.items[kept++] = *jump;
            continue;
        }
        if (jump->name && jump->visible_count < label->visible_count) {
            lexer_fail(scope->lexer, "<goto %s> at line %d jumps into the scope of local '%s'",
                       jump->name->bytes, jump->line,
                       scope->variables.items[jump->visible_count].name->bytes);
        }
        needs_closing |= jump->needs_closing;
        jumps_land(function, jump->jumps);
    }
    scope->gotos.count = kept;
    if (needs_closing) {
        emit_close(scope, function->local_top);
    }
    return needs_closing;
}

void scope_label(ScopeStack *scope, const ImageString *name, int line, bool ends_block) {
    OpenFunction *function = scope->block->function;
    const LabelOrGoto *other = find_label(scope, name);
    if (other) {
        lexer_fail(scope->lexer, "label '%s' already defined on line %d", name->bytes, other->line);
    }
    function_check_capacity(function, scope->labels.count + 1, MAX_WAYPOINTS, "labels/gotos");
    LabelOrGoto label = waypoint_here(scope, name, line);
    label.position = code_label(function);
    if (ends_block) {
        label.visible_count = scope->block->first_variable;
    }
    *VECTOR_ADD(function->loader, scope->labels) = label;
    land_gotos(scope, &label);
}

static void await_label(ScopeStack *scope, const ImageString *name, Jumps jumps, int line) {
    OpenFunction *function = scope->block->function;
    function_check_capacity(function, scope->gotos.count + 1, MAX_WAYPOINTS, "labels/gotos");
    LabelOrGoto jump = waypoint_here(scope, name, line);
    jump.jumps = jumps;
    *VECTOR_ADD(function->loader, scope->gotos) = jump;
}

void scope_goto(ScopeStack *scope, const ImageString *name, int line) {
    OpenFunction *function = scope->block->function;
    const LabelOrGoto *label = find_label(scope, name);
    /* A backward jump cannot know yet whether the locals that it leaves will be captured. */
    if (label && function->local_top > label->local_top) {
        emit_close(scope, label->local_top);
    }
    Jumps jump = {0};
    emit_jump(function, &jump, scope->lexer->previous);
    if (label) {
        jumps_aim(function, jump, label->position);
    } else {
        await_label(scope, name, jump, line);
    }
}

void scope_break(ScopeStack *scope, Jumps jumps, int line) {
    await_label(scope, NULL, jumps, line);
}

static _Noreturn void fail_lost_goto(ScopeStack *scope, const LabelOrGoto *jump) {
    if (!jump->name) {
        lexer_fail(scope->lexer, "break outside loop at line %d", jump->line);
    }
    lexer_fail(scope->lexer, "no visible label '%s' for <goto> at line %d", jump->name->bytes,
               jump->line);
}

bool scope_leave_gotos(ScopeStack *scope) {
    const Block *block = scope->block;
    scope->labels.count = block->first_label;
    bool is_closed = false;
    if (block->kind == BLOCK_LOOP) {
        code_label(block->function);
        is_closed = land_gotos(scope, &(LabelOrGoto){0});
    }
    for (int index = block->first_goto; index < scope->gotos.count; index++) {
        LabelOrGoto *jump = &scope->gotos.items[index];
        if (block->kind == BLOCK_FUNCTION) {
            fail_lost_goto(scope, jump);
        }
        jump->needs_closing |= block->needs_closing && jump->local_top > block->first_register;
        jump->visible_count = block->first_variable;
        jump->local_top = block->first_register;
    }
    return is_closed;
}
