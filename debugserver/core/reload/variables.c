/* The variables of a file's top level. One is found by the best evidence there is: an earlier
 * reload, a closure's upvalue, a local of the running top level, or holders.c. One that nothing
 * uses any more is made from the new text when it is needed. */
#include "core/reload/cell.h"
#include "core/reload/swap.h"

int variables_index(const Plan *plan, const Version *version, int variable) {
    int old_count = (int)plan->old.syntax.variables.count;
    if (variable == RESULT_VARIABLE) {
        return old_count + (int)plan->new.syntax.variables.count;
    }
    int old = version == &plan->old ? variable : version->identities.variables[variable].match;
    return old != NONE ? old : old_count + variable;
}

/* ---- Finding ---- */

/* Pops a cell. Better evidence replaces worse. */
static void offer(Plan *plan, int index, Finding finding) {
    if (plan->variables[index].finding < finding) {
        plan->variables[index].finding = finding;
        lua_rawseti(plan->thread, CELLS_SLOT, index);
    } else {
        lua_pop(plan->thread, 1);
    }
}

void variables_offer_value(Plan *plan, int index) {
    cell_create(plan->thread);
    offer(plan, index, FOUND_VALUE);
}

/* The old variable of the top level with this name, unless one so named could be another. */
static int find_only(const Plan *plan, const char *name, bool is_upvalue) {
    int found = NONE;
    for (int index = 0; index < (int)plan->old.syntax.variables.count; index++) {
        const SyntaxVariable *variable = syntax_variable(&plan->old.syntax, index);
        bool is_rival = variable->owner == MAIN_FUNCTION || (is_upvalue && variable->is_captured);
        if (is_rival && strcmp(variable->name, name) == 0) {
            if (found != NONE) {
                return NONE;
            }
            found = index;
        }
    }
    return found != NONE && plan->old.identities.variables[found].is_single ? found : NONE;
}

/* The closure is on top of the stack. */
static void find_upvalue(Plan *plan, int variable) {
    if (variable != NONE && plan->old.identities.variables[variable].is_single &&
        plan->variables[variable].finding != FOUND_VARIABLE &&
        swap_push_upvalue(plan, lua_gettop(plan->thread),
                          syntax_variable(&plan->old.syntax, variable)->name)) {
        offer(plan, variable, FOUND_VARIABLE);
    }
}

static void find_upvalues(Plan *plan, int index) {
    lua_State *thread = plan->thread;
    const FileClosure *closure = &plan->closures.items[index];
    int old = closure->is_left_behind
                  ? NONE
                  : identities_find_function(&plan->old.identities, closure->origin.id);
    survey_push_closure(plan, index);
    if (old != NONE) {
        const SyntaxFunction *function = syntax_function(&plan->old.syntax, old);
        for (size_t capture = 0; capture < function->captures.count; capture++) {
            int variable = function->captures.items[capture];
            /* Two functions that look alike may mean different variables by one name. */
            bool is_sure = closure->old != NONE;
            find_upvalue(
                plan, is_sure ? variable
                              : find_only(plan, syntax_variable(&plan->old.syntax, variable)->name,
                                          true));
        }
    }
    if (closure->old == MAIN_FUNCTION) {
        find_upvalue(plan, ENVIRONMENT_VARIABLE);
    }
    const char *name;
    bool goes_by_names =
        !plan->knows_old_text ||
        (old != NONE && closure->origin.hash != plan->old.functions.items[old].shape->hash);
    for (int number = 1; goes_by_names && (name = lua_getupvalue(thread, -1, number)); number++) {
        lua_pop(thread, 1);
        find_upvalue(plan, find_only(plan, name, true));
    }
    lua_pop(thread, 1);
}

static void find_locals(Plan *plan, RunningFrame top_level) {
    lua_Debug frame;
    lua_getstack(top_level.thread, top_level.level, &frame);
    const char *name;
    for (int number = 1; (name = lua_getlocal(top_level.thread, &frame, number)); number++) {
        lua_xmove(top_level.thread, plan->thread, 1);
        int variable = find_only(plan, name, false);
        if (variable == NONE) {
            lua_pop(plan->thread, 1);
        } else {
            plan->variables[variable].local_number = number;
            variables_offer_value(plan, variable);
        }
    }
}

/* The globals are on top of the stack. */
static bool has_some_old_global(Plan *plan) {
    lua_State *thread = plan->thread;
    bool defines_any = false;
    for (const Place *place =
             places_find_variable(&plan->old.top, ENVIRONMENT_VARIABLE)->first_child;
         place && lua_istable(thread, -1); place = place->next) {
        if (place->definition && values_push_key(plan, &plan->old, place)) {
            lua_rawget(thread, -2);
            bool is_there = !lua_isnil(thread, -1);
            lua_pop(thread, 1);
            if (is_there) {
                return plan->has_globals = true;
            }
            defines_any = true;
        }
    }
    return !defines_any;
}

/* A file of settings is often run in an environment of its own, which no closure leads to. */
static void find_globals(Plan *plan) {
    lua_State *thread = plan->thread;
    if (plan->variables[ENVIRONMENT_VARIABLE].finding == FOUND_NOTHING) {
        if (plan->closures.count > 0) {
            survey_push_closure(plan, 0);
            swap_push_globals(plan, -1);
            lua_remove(thread, -2);
        } else {
            compat_push_globals(thread);
        }
        lua_pushvalue(thread, -1);
        lua_replace(thread, GLOBALS_SLOT);
        if (!has_some_old_global(plan) && (COMPAT_HAS_ENV_VARIABLE || plan->closures.count == 0)) {
            holders_search(plan, places_find_variable(&plan->old.top, ENVIRONMENT_VARIABLE));
            plan->has_globals = !lua_isnil(thread, -1);
            lua_remove(thread, plan->has_globals ? -2 : -1);
        }
        cell_create(thread);
        offer(plan, ENVIRONMENT_VARIABLE, FOUND_VARIABLE);
    }
    lua_rawgeti(thread, CELLS_SLOT, ENVIRONMENT_VARIABLE);
    cell_read(thread);
    lua_replace(thread, GLOBALS_SLOT);
}

void variables_find(Plan *plan) {
    int result = variables_index(plan, &plan->old, RESULT_VARIABLE);
    plan->variables = calloc((size_t)result + 1, sizeof *plan->variables);
    plan_check_memory(plan, plan->variables);
    for (int variable = 0; variable < (int)plan->old.syntax.variables.count; variable++) {
        offer(plan, variable,
              memory_push(plan, MEMORY_CELLS, (uint64_t)variable) ? FOUND_VARIABLE : FOUND_NOTHING);
    }
    for (int index = 0; index < (int)plan->closures.count; index++) {
        int old = plan->closures.items[index].old;
        if (old == NONE || plan->old.functions.items[old].closure == index) {
            find_upvalues(plan, index);
        }
    }
    if (plan->top_levels.count > 0) {
        find_locals(plan, plan->top_levels.items[0]);
    }
    find_globals(plan);
    holders_push_module(plan);
    if (lua_isnil(plan->thread, -1)) {
        lua_pop(plan->thread, 1);
    } else {
        variables_offer_value(plan, result);
    }
    holders_follow_exports(plan);
}

static void search(Plan *plan, int old) {
    int index = variables_index(plan, &plan->old, old);
    const Place *place = places_find_variable(&plan->old.top, old);
    if (plan->variables[index].finding != FOUND_NOTHING || plan->variables[index].was_sought ||
        !place || !doubts_allow_search(plan, place)) {
        return;
    }
    plan->variables[index].was_sought = true;
    holders_search(plan, place);
    if (lua_isnil(plan->thread, -1) || doubts_is_other_table(plan, place)) {
        lua_pop(plan->thread, 1);
    } else {
        variables_offer_value(plan, index);
        holders_follow_exports(plan);
    }
}

bool variables_locate(Plan *plan, const Version *version, int variable) {
    const LiveVariable *live = &plan->variables[variables_index(plan, version, variable)];
    int old = variable == RESULT_VARIABLE || version == &plan->old
                  ? variable
                  : version->identities.variables[variable].match;
    const Place *place = old == NONE ? NULL : places_find_variable(&plan->old.top, old);
    if (live->finding == FOUND_NOTHING && place && place->first_child &&
        (old == RESULT_VARIABLE || place->is_shared || place->used_at)) {
        search(plan, RESULT_VARIABLE);
        search(plan, old);
    }
    return live->finding != FOUND_NOTHING;
}

/* ---- Making ---- */

/* Whether no top level that has run declares it, as far as is known. */
static bool is_new(const Plan *plan, int variable) {
    int old = plan->new.identities.variables[variable].match;
    uint64_t signature = old != NONE && plan->knows_old_text;
    memory_get_word(plan, MEMORY_SIGNATURES, plan->new.identities.variables[variable].id,
                    &signature);
    return signature == 0;
}

bool variables_can_make(Plan *plan, int variable) {
    int old = variable == RESULT_VARIABLE ? NONE : plan->new.identities.variables[variable].match;
    const Place *place = old == NONE ? NULL : places_find_variable(&plan->old.top, old);
    if (!place || !place->definition || (plan->knows_old_text && is_new(plan, variable))) {
        return variable != RESULT_VARIABLE;
    }
    ValueKind kind = place->definition->kind;
    bool was_captured =
        plan->knows_old_text && syntax_variable(&plan->old.syntax, old)->is_captured;
    if (kind == VALUE_PLAIN || kind == VALUE_FUNCTION) {
        return !(was_captured && places_is_reassigned(&plan->old.top, place));
    }
    return !was_captured && !place->is_shared && place->used_at == 0 &&
           !plan_is_ahead(plan, place->definition->last_line);
}

static bool make(Plan *plan, int variable, Place *place) {
    int index = variables_index(plan, &plan->new, variable);
    if (!variables_can_make(plan, variable)) {
        return plan_obstruct(plan, &plan->new, place,
                             "which no function holds and which is not in scope");
    }
    lua_pushnil(plan->thread);
    cell_create(plan->thread);
    offer(plan, index, FOUND_VARIABLE);
    if (!stores_define(plan, place->definition)) {
        plan->variables[index].finding = FOUND_NOTHING;
        return false;
    }
    lua_pushnil(plan->thread);
    memory_set(plan, MEMORY_SIGNATURES, place->id);
    const Definition *definition = place->definition;
    bool has_closure = definition->kind == VALUE_FUNCTION &&
                       plan->new.functions.items[definition->function].closure_count > 0;
    if (!has_closure && is_new(plan, variable)) {
        plan_push_place_name(plan, &plan->new, place);
        plan_report(plan, RELOAD_ADDED);
    }
    return true;
}

bool variables_provide(Plan *plan, int variable) {
    Place *place = places_find_variable(&plan->new.top, variable);
    if (plan->has_instances && variable != ENVIRONMENT_VARIABLE) {
        return plan_obstruct(plan, &plan->new, place,
                             "but the file has run more than once, and each has its own");
    }
    if (!variables_locate(plan, &plan->new, variable)) {
        return make(plan, variable, place);
    }
    const LiveVariable *live = &plan->variables[variables_index(plan, &plan->new, variable)];
    if (live->finding != FOUND_VALUE || !live->field ||
        doubts_is_recognized(plan, places_find(&plan->old.top, place->id))) {
        return true;
    }
    return plan_obstruct(plan, &plan->new, place,
                         "which no function holds, and '%s' may be another table by now",
                         plan_push_place_name(plan, &plan->old, live->field));
}

void variables_commit(Plan *plan) {
    for (int index = 0; index < (int)plan->old.syntax.variables.count; index++) {
        const LiveVariable *live = &plan->variables[index];
        lua_Debug frame;
        if (live->is_written && live->local_number > 0) {
            RunningFrame top_level = plan->top_levels.items[0];
            lua_getstack(top_level.thread, top_level.level, &frame);
            lua_rawgeti(plan->thread, CELLS_SLOT, index);
            cell_read(plan->thread);
            lua_xmove(plan->thread, top_level.thread, 1);
            lua_setlocal(top_level.thread, &frame, live->local_number);
        }
    }
}
