/* Finds the variables of a file's top level without running it. From the best evidence to the
 * weakest: an earlier reload, a closure's upvalue, a local of the running top level, holders.c. */
#include <string.h>

#include "reload/cell.h"
#include "reload/swap.h"

/* The addresses are keys in the registry: of the memory of each file by its chunk name, and of the
 * memory that each closure has a part in. */
static const char memories_key, heirs_key;

/* Pops a cell. Better evidence replaces worse. */
static void note_found(Plan *plan, int variable, Finding finding) {
    if (variable != NONE && plan->findings[variable] < finding &&
        plan->top.variables[variable].is_single) {
        plan->findings[variable] = finding;
        lua_rawseti(plan->thread, CELLS_SLOT, variable);
    } else {
        lua_pop(plan->thread, 1);
    }
}

void variables_note_value(Plan *plan, int variable) {
    cell_create(plan->thread);
    note_found(plan, variable, FOUND_VALUE);
}

void variables_push_key(Plan *plan, int token) {
    lua_State *thread = plan->thread;
    const Token *key = syntax_token(&plan->top.syntax, token);
    if (key->kind != TOKEN_STRING && key->kind != TOKEN_NUMBER) {
        lua_pushlstring(thread, key->start, key->length);
        return;
    }
    text_truncate(&plan->scratch, 0);
    text_append_string(&plan->scratch, "return ");
    text_append(&plan->scratch, key->start, key->length);
    if (compat_load_text(thread, plan->scratch.bytes, plan->scratch.length, "=moonstep")) {
        lua_error(thread);
    }
    lua_call(thread, 0, 1);
}

void variables_push_path(Plan *plan, const Path *path, int length) {
    lua_State *thread = plan->thread;
    lua_rawgeti(thread, CELLS_SLOT, path->variable);
    if (!lua_isnil(thread, -1)) {
        cell_read(thread);
    }
    for (int index = 0; index < length; index++) {
        if (lua_istable(thread, -1)) {
            variables_push_key(plan, path->keys[index]);
            lua_rawget(thread, -2);
        } else {
            lua_pushnil(thread);
        }
        lua_remove(thread, -2);
    }
}

/* ---- Earlier reloads ---- */

/* Its name, and how many before it have that name. */
static void push_memory_key(const Plan *plan, int variable) {
    int namesakes = 0;
    for (int index = 0; index < variable; index++) {
        namesakes += plan->top.variables[index].is_single &&
                     plan_name_hash(plan, index) == plan_name_hash(plan, variable);
    }
    lua_pushfstring(plan->thread, "%s %d", plan_variable(plan, variable)->name, namesakes);
}

/* Once the program has loaded the file afresh, and dropped the old closures, the memory is void. */
static void open_memory(Plan *plan) {
    lua_State *thread = plan->thread;
    plan_push_table(plan, &memories_key);
    lua_pushlstring(thread, plan->name.bytes, plan->name.length);
    lua_rawget(thread, -2);
    plan_push_weak_table(plan, &heirs_key, "kv");
    for (size_t closure = 0; closure < plan->closures.count; closure++) {
        survey_push_closure(plan, (int)closure);
        lua_rawget(thread, -2);
        if (lua_istable(thread, -1) && lua_rawequal(thread, -1, -3)) {
            lua_replace(thread, MEMORY_SLOT);
            break;
        }
        lua_pop(thread, 1);
    }
    lua_pop(thread, 3);
}

/* The memory has a variable's cell, or `true` if the old top level never had the variable. */
static int push_memory(const Plan *plan, int variable) {
    push_memory_key(plan, variable);
    lua_rawget(plan->thread, MEMORY_SLOT);
    return lua_type(plan->thread, -1);
}

static void find_remembered(Plan *plan) {
    open_memory(plan);
    for (int variable = 0; variable < (int)plan->top.syntax.variables.count; variable++) {
        if (plan->top.variables[variable].is_single) {
            note_found(plan, variable,
                       push_memory(plan, variable) == LUA_TTABLE ? FOUND_VARIABLE : FOUND_NOTHING);
        }
    }
}

bool variables_was_declared(Plan *plan, int variable) {
    bool is_new = push_memory(plan, variable) == LUA_TBOOLEAN;
    lua_pop(plan->thread, 1);
    for (size_t index = 0; !is_new && plan->top_levels.count > 0 && index < plan->closures.count;
         index++) {
        const Shape *shape = plan->closures.items[index];
        if (shape_is_main(shape) &&
            shape_has_word(shape, plan_name_hash(plan, variable), WORD_LOCAL)) {
            return true;
        }
    }
    return false;
}

void variables_remember(Plan *plan) {
    lua_State *thread = plan->thread;
    for (int variable = 0; variable < (int)plan->top.syntax.variables.count; variable++) {
        if (plan->findings[variable] == FOUND_VARIABLE) {
            push_memory_key(plan, variable);
            lua_rawgeti(thread, CELLS_SLOT, variable);
            lua_rawset(thread, MEMORY_SLOT);
        } else if (plan->top.variables[variable].is_single &&
                   !variables_was_declared(plan, variable)) {
            push_memory_key(plan, variable);
            lua_pushboolean(thread, true);
            lua_rawset(thread, MEMORY_SLOT);
        }
    }
    plan_push_table(plan, &memories_key);
    lua_pushlstring(thread, plan->name.bytes, plan->name.length);
    lua_pushvalue(thread, MEMORY_SLOT);
    lua_rawset(thread, -3);
    plan_push_weak_table(plan, &heirs_key, "kv");
    for (size_t closure = 0; closure < plan->closures.count; closure++) {
        survey_push_closure(plan, (int)closure);
        swap_push_outcome(plan, -1);
        lua_pushvalue(thread, MEMORY_SLOT);
        lua_rawset(thread, -4);
        lua_pop(thread, 1);
    }
    lua_pop(thread, 2);
}

/* ---- Upvalues and locals ---- */

/* The variable of the top level with this name, unless an upvalue so named could be another. */
static int find_only(const Plan *plan, const char *name) {
    int found = NONE;
    for (int index = 0; index < (int)plan->top.syntax.variables.count; index++) {
        const SyntaxVariable *variable = plan_variable(plan, index);
        if ((plan->top.variables[index].is_single || variable->is_captured) &&
            strcmp(variable->name, name) == 0) {
            if (found != NONE) {
                return NONE;
            }
            found = index;
        }
    }
    return found;
}

static void find_upvalues(Plan *plan, const Shape *shape) {
    lua_State *thread = plan->thread;
    survey_push_closure(plan, shape->first_closure);
    const char *name;
    for (int number = 1; (name = lua_getupvalue(thread, -1, number)); number++) {
        lua_pop(thread, 1);
        int place = shape->match == NONE ? NONE : plan_function(plan, shape->match)->parameters;
        int variable = syntax_look_up(&plan->top.syntax, name, place);
        cell_push_upvalue(thread, -1, number);
        note_found(plan, variable == NONE ? find_only(plan, name) : variable, FOUND_VARIABLE);
    }
    lua_pop(thread, 1);
}

static void find_locals(Plan *plan, RunningFrame top_level) {
    lua_Debug frame;
    lua_getstack(top_level.thread, top_level.level, &frame);
    const char *name;
    for (int number = 1; (name = lua_getlocal(top_level.thread, &frame, number)); number++) {
        lua_xmove(top_level.thread, plan->thread, 1);
        variables_note_value(plan, find_only(plan, name));
    }
}

static void find_globals(Plan *plan) {
    if (plan->findings[ENVIRONMENT_VARIABLE] == FOUND_NOTHING) {
        survey_push_closure(plan, 0);
        swap_push_globals(plan, -1);
        variables_note_value(plan, ENVIRONMENT_VARIABLE);
        lua_pop(plan->thread, 1);
    }
    variables_push_path(plan, &(Path){.variable = ENVIRONMENT_VARIABLE}, 0);
    lua_replace(plan->thread, GLOBALS_SLOT);
}

void variables_find(Plan *plan, bool are_matched) {
    if (!are_matched) {
        find_remembered(plan);
    }
    for (size_t index = 0; index < plan->old_shapes.all.count; index++) {
        const Shape *shape = plan->old_shapes.all.items[index];
        if (shape->closure_count > 0 && (shape_is_outermost(shape) || shape_is_main(shape))) {
            find_upvalues(plan, shape);
        }
    }
    for (size_t index = 0; index < plan->top_levels.count; index++) {
        find_locals(plan, plan->top_levels.items[index]);
    }
    find_globals(plan);
    holders_find(plan);
}
