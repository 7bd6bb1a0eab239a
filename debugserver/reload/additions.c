/* What a reload adds: the fields and globals that the new text defines and the state lacks, and the
 * variables of the top level that new code needs. Only their own definitions are evaluated. */
#include "reload/cell.h"
#include "reload/swap.h"
#include "reload/undo.h"
#include "text/hash.h"

enum {
    /* How many new variables may wait for one another. Each takes some C stack. */
    DEFINITION_DEPTH_LIMIT = 100,
};

static void provide_variable(Plan *plan, int variable);

/* A function that has a closure already keeps that one. */
static void push_function(Plan *plan, int function) {
    lua_State *thread = plan->thread;
    const Shape *origin = plan->origins[function];
    if (origin && origin->closure_count > 0) {
        survey_push_closure(plan, origin->first_closure);
        return;
    }
    lua_rawgeti(thread, ADDED_SLOT, function);
    if (lua_isnil(thread, -1)) {
        lua_pop(thread, 1);
        plan_check_memory(plan, ARRAY_PUSH(&plan->added, function));
        swap_push_function(plan, function);
        lua_pushvalue(thread, -1);
        lua_rawseti(thread, ADDED_SLOT, function);
    }
}

/* ---- Evaluating ---- */

/* Pushes the expression's locals and functions in a table, by their tokens. */
static void push_operands(Plan *plan, Span value) {
    lua_newtable(plan->thread);
    for (int index = value.first; index < value.end;
         index = syntax_skip(&plan->top.syntax, index)) {
        const Token *token = syntax_token(&plan->top.syntax, index);
        if (token->function != NONE) {
            push_function(plan, token->function);
        } else if (token->variable != NONE) {
            provide_variable(plan, token->variable);
            variables_push_path(plan, &(Path){.variable = token->variable}, 0);
        } else {
            continue;
        }
        lua_rawseti(plan->thread, -2, index);
    }
}

static void write_expression(const Plan *plan, Span value, Text *text) {
    text_truncate(text, 0);
    text_append_string(text, "local _OPERANDS = ... return ");
    for (int index = value.first; index < value.end;
         index = syntax_skip(&plan->top.syntax, index)) {
        const Token *token = syntax_token(&plan->top.syntax, index);
        if (token->function != NONE || token->variable != NONE) {
            text_format(text, " _OPERANDS[%d] ", index);
        } else {
            top_level_write_token(token, text);
        }
    }
}

static void push_value(Plan *plan, const Definition *definition) {
    lua_State *thread = plan->thread;
    luaL_checkstack(thread, LUA_MINSTACK, NULL);
    push_operands(plan, definition->value);
    write_expression(plan, definition->value, &plan->scratch);
    if (!plan_evaluate(plan)) {
        const char *error = lua_type(thread, -1) == LUA_TSTRING ? lua_tostring(thread, -1) : "?";
        plan_refuse(plan, "the definition of '%s' at line %d failed: %s",
                    plan_push_path_name(plan, &definition->path),
                    syntax_token(&plan->top.syntax, definition->value.first)->line, error);
    }
}

static bool is_harmless(const Plan *plan, const Definition *definition) {
    Span value = definition->value;
    return value.first < value.end && top_level_find_effect(&plan->top, value) == NONE;
}

/* ---- Fields ---- */

/* Pops a value into the field, which has been nil. */
static void add_field(Plan *plan, const Path *path) {
    variables_push_path(plan, path, path->length - 1);
    variables_push_key(plan, path->keys[path->length - 1]);
    lua_pushvalue(plan->thread, -3);
    undo_add_field(plan->thread, UNDO_SLOT);
    lua_pop(plan->thread, 1);
}

static int type_at(Plan *plan, const Path *path, int length) {
    variables_push_path(plan, path, length);
    int type = lua_type(plan->thread, -1);
    lua_pop(plan->thread, 1);
    return type;
}

/* ---- Variables ---- */

static void refuse_variable(Plan *plan, int variable, const char *reason) {
    plan_refuse(plan, "the new code needs the local '%s', %s", plan_variable(plan, variable)->name,
                reason);
}

/* A statement that is not run again might have filled a table, or have changed the variable. */
static void check_other_uses(Plan *plan, int variable, bool is_table) {
    const Syntax *syntax = &plan->top.syntax;
    for (int index = 0; index < (int)syntax->tokens.count; index = syntax_skip(syntax, index)) {
        const Token *token = syntax_token(syntax, index);
        TokenRole role = plan->top.tokens[index];
        if (token->variable == variable && !role.in_definition &&
            index != plan_variable(plan, variable)->token && (is_table || role.is_assigned)) {
            plan_refuse(plan,
                        "the new code needs the local '%s', which depends on line %d: the top "
                        "level does not run again",
                        plan_variable(plan, variable)->name, token->line);
        }
    }
}

static void apply_definition(Plan *plan, const Definition *definition) {
    const Path *path = &definition->path;
    if (!is_harmless(plan, definition)) {
        refuse_variable(plan, path->variable,
                        "whose value comes from a call: the top level does not run again");
    }
    if (path->length == 0) {
        push_value(plan, definition);
        lua_rawgeti(plan->thread, CELLS_SLOT, path->variable);
        cell_write(plan->thread);
        if (token_is(syntax_token(&plan->top.syntax, definition->value.end - 1), "}") ||
            token_is(syntax_token(&plan->top.syntax, definition->value.first), "setmetatable")) {
            check_other_uses(plan, path->variable, true);
        }
    } else if (type_at(plan, path, path->length - 1) == LUA_TTABLE &&
               type_at(plan, path, path->length) == LUA_TNIL) {
        push_value(plan, definition);
        add_field(plan, path);
    }
}

/* For one that has not been found. */
static bool has_existed(Plan *plan, int variable) {
    return variable == plan->top.result || plan->has_rivals[variable] ||
           variables_was_declared(plan, variable);
}

static void create_variable(Plan *plan, int variable) {
    if (has_existed(plan, variable)) {
        refuse_variable(plan, variable, "which no function holds and which is not in scope");
    }
    if (++plan->depth > DEFINITION_DEPTH_LIMIT) {
        refuse_variable(plan, variable, "at the end of too long a chain of new locals");
    }
    check_other_uses(plan, variable, false);
    lua_pushnil(plan->thread);
    cell_create(plan->thread);
    lua_rawseti(plan->thread, CELLS_SLOT, variable);
    plan->findings[variable] = FOUND_VARIABLE;
    for (size_t index = 0; index < plan->top.definitions.count; index++) {
        if (plan->top.definitions.items[index].path.variable == variable) {
            apply_definition(plan, &plan->top.definitions.items[index]);
        }
    }
    plan->depth--;
    variables_push_path(plan, &(Path){.variable = variable}, 0);
    if (survey_find_closure(plan, -1) == NONE) {
        lua_pushstring(plan->thread, plan_variable(plan, variable)->name);
        plan_report(plan, RELOAD_ADDED);
    }
    lua_pop(plan->thread, 1);
}

/* One that is only declared ahead of its function changes once, from nil. */
static bool may_yet_change(Plan *plan, int variable) {
    const SyntaxVariable *declared = plan_variable(plan, variable);
    return plan->top_levels.count > 0 &&
           (plan->top.variables[variable].is_changed ||
            (declared->is_assigned && type_at(plan, &(Path){.variable = variable}, 0) == LUA_TNIL));
}

/* Sees to it that the variable has a cell that a closure can share. */
static void provide_variable(Plan *plan, int variable) {
    if (!plan->top.variables[variable].is_single) {
        refuse_variable(plan, variable, "which the closures that exist have not captured");
    }
    if (plan->has_instances && variable != ENVIRONMENT_VARIABLE) {
        refuse_variable(plan, variable,
                        "but the file has run more than once, and each has its own");
    }
    if (plan->findings[variable] == FOUND_NOTHING) {
        create_variable(plan, variable);
    } else if (plan->findings[variable] == FOUND_VALUE && may_yet_change(plan, variable)) {
        refuse_variable(plan, variable,
                        "which changes, and which the running top level shares with no function");
    }
    plan->findings[variable] = FOUND_VARIABLE;
}

/* For a closure of `function` that has what the one at `index` has, or nothing if that is 0. */
static void provide_upvalues(Plan *plan, int function, int index, const Shape *old) {
    const SyntaxFunction *new = plan_function(plan, function);
    for (size_t capture = 0; capture < new->captures.count; capture++) {
        int variable = new->captures.items[capture];
        const SyntaxVariable *declared = plan_variable(plan, variable);
        if (!plan_is_upvalue(plan, function, variable) ||
            (old && shape_has_word(old, plan_name_hash(plan, variable), WORD_UPVALUE))) {
            continue;
        }
        if (index && swap_push_upvalue(plan, index, declared->name)) {
            lua_pop(plan->thread, 1);
        } else {
            provide_variable(plan, variable);
        }
    }
}

/* ---- Definitions on what exists ---- */

/* A field that old code knows, and that the file assigns elsewhere, may be nil on purpose. */
static bool may_have_been_cleared(const Plan *plan, const Path *path) {
    const Token *key = syntax_token(&plan->top.syntax, path->keys[path->length - 1]);
    uint64_t hash = hash_bytes(key->start, key->length);
    for (size_t index = 0; index < plan->closures.count; index++) {
        if (shape_has_word(plan->closures.items[index], hash, WORD_OTHER | WORD_INNER)) {
            return top_level_is_reassigned(&plan->top, path);
        }
    }
    return false;
}

static bool is_ahead(const Plan *plan, const Definition *definition) {
    int function = top_level_function_of(&plan->top, definition->value);
    if (function == NONE) {
        return survey_will_define(plan, definition);
    }
    const Shape *origin = plan->origins[function];
    return origin && (survey_is_ahead(plan, origin) || survey_is_being_defined(plan, origin));
}

static void add_if_new(Plan *plan, const Definition *definition) {
    const Path *path = &definition->path;
    if (type_at(plan, path, path->length - 1) != LUA_TTABLE || may_have_been_cleared(plan, path) ||
        is_ahead(plan, definition) || top_level_is_overwritten(&plan->top, definition)) {
        return;
    }
    plan_push_path_name(plan, path);
    if (!is_harmless(plan, definition)) {
        plan_leave_out(plan, "its value comes from a call, and the top level does not run again");
        return;
    }
    if (top_level_function_of(&plan->top, definition->value) == NONE &&
        top_level_may_remove(&plan->top, path)) {
        plan_leave_out(plan,
                       "it may be nil on purpose, since the file removes keys from its table");
        return;
    }
    push_value(plan, definition);
    if (lua_isnil(plan->thread, -1)) {
        lua_pop(plan->thread, 2);
    } else {
        add_field(plan, path);
        plan_report(plan, RELOAD_ADDED);
    }
}

static void consider_definition(Plan *plan, const Definition *definition) {
    const Path *path = &definition->path;
    int function = top_level_function_of(&plan->top, definition->value);
    if (plan->findings[path->variable] == FOUND_NOTHING) {
        if (function != NONE && !plan->origins[function] && path->length > 0 &&
            has_existed(plan, path->variable)) {
            plan_push_path_name(plan, path);
            plan_leave_out(plan, "the table that it belongs in cannot be found");
        }
    } else if (type_at(plan, path, path->length) != LUA_TNIL ||
               (path->length == 0 && function == NONE)) {
        kept_values_report(plan, definition);
    } else if (path->length > 0) {
        add_if_new(plan, definition);
    }
}

void additions_make(Plan *plan) {
    for (size_t index = 0; index < plan->top.definitions.count; index++) {
        consider_definition(plan, &plan->top.definitions.items[index]);
    }
    for (size_t closure = 0; closure < plan->closures.count; closure++) {
        const Shape *shape = plan->closures.items[closure];
        survey_push_closure(plan, (int)closure);
        if (shape->match != NONE) {
            provide_upvalues(plan, shape->match, lua_gettop(plan->thread), shape);
        }
        lua_pop(plan->thread, 1);
    }
    for (size_t index = 0; swap_reaches_future_closures && index < plan->old_shapes.all.count;
         index++) {
        const Shape *shape = plan->old_shapes.all.items[index];
        if (shape->match != NONE && survey_is_ahead(plan, shape)) {
            provide_upvalues(plan, shape->match, 0, shape);
        }
    }
    for (size_t index = 0; index < plan->added.count; index++) {
        provide_upvalues(plan, plan->added.items[index], 0, NULL);
    }
}
