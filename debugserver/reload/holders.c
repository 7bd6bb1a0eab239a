/* Finds the values of variables that no function has captured, such as a module's own table: in a
 * field that was given the value, or as the table that holds the functions defined on it. */
#include "reload/cell.h"
#include "reload/plan.h"

static bool is_fixed_by_text(const Plan *plan, int variable) {
    const SyntaxVariable *declared = plan_variable(plan, variable);
    return !declared->is_assigned &&
           top_level_is_literal(&plan->top, plan->top.variables[variable].value);
}

/* As from `M.cache = cache`. The field may have had another definition, so a literal is better
 * evidence. */
static void find_exported(Plan *plan) {
    for (size_t index = plan->top.definitions.count; index-- > 0;) {
        const Definition *definition = &plan->top.definitions.items[index];
        Span value = definition->value;
        int variable = syntax_token(&plan->top.syntax, value.first)->variable;
        if (value.end != value.first + 1 || variable == NONE ||
            plan->findings[variable] != FOUND_NOTHING || is_fixed_by_text(plan, variable) ||
            top_level_is_reassigned(&plan->top, &definition->path)) {
            continue;
        }
        variables_push_path(plan, &definition->path, definition->path.length);
        if (lua_isnil(plan->thread, -1)) {
            lua_pop(plan->thread, 1);
        } else {
            variables_note_value(plan, variable);
        }
    }
}

static bool is_value_of(lua_State *thread, int table, int index, bool holds_cells) {
    for (lua_pushnil(thread); lua_next(thread, table); lua_pop(thread, 1)) {
        if (holds_cells) {
            cell_read(thread);
        }
        if (lua_rawequal(thread, -1, index)) {
            lua_pop(thread, 2);
            return true;
        }
    }
    return false;
}

static bool is_module(lua_State *thread, int index) {
    bool is_loaded = compat_raw_get_field(thread, LUA_REGISTRYINDEX, "_LOADED") == LUA_TTABLE &&
                     is_value_of(thread, lua_gettop(thread), index, false);
    lua_pop(thread, 1);
    return is_loaded;
}

/* Pushes the keys that are defined on a variable, each with its function or NONE. Counts them. */
static int push_defined_keys(Plan *plan, int variable) {
    int count = 0;
    lua_newtable(plan->thread);
    for (size_t index = 0; index < plan->top.definitions.count; index++) {
        const Definition *definition = &plan->top.definitions.items[index];
        const Path *path = &definition->path;
        if (path->variable == variable && path->length == 1) {
            variables_push_key(plan, path->keys[0]);
            lua_pushinteger(plan->thread, top_level_function_of(&plan->top, definition->value));
            lua_rawset(plan->thread, -3);
            count++;
        }
    }
    return count;
}

/* Pops a field's value, and says whether it can be what the text defines there. */
static bool fits(const Plan *plan, int function) {
    int closure = survey_find_closure(plan, -1);
    int match = closure == NONE ? NONE : plan->closures.items[closure]->match;
    lua_rawget(plan->thread, HOLDERS_SLOT);
    bool is_holder = !lua_isnil(plan->thread, -1);
    lua_pop(plan->thread, 1);
    return is_holder ||
           (closure != NONE && (match == NONE || function == NONE || match == function));
}

/* How well a table fits those keys. It must hold more of the file's functions under them than
 * under others, unless it is a loaded module and the file returns the variable. */
static int rate_holder(Plan *plan, int holder, int held_count, int keys, bool is_result) {
    lua_State *thread = plan->thread;
    int count = 0;
    for (lua_pushnil(thread); lua_next(thread, keys); lua_pop(thread, 1)) {
        lua_pushvalue(thread, -2);
        lua_rawget(thread, holder);
        count += fits(plan, (int)lua_tointeger(thread, -2));
    }
    if (count == 0 || is_value_of(thread, CELLS_SLOT, holder, true)) {
        return 0;
    }
    return is_result && is_module(thread, holder) ? 2 * count : 2 * count - held_count;
}

static void find_holder(Plan *plan, int variable) {
    lua_State *thread = plan->thread;
    if (plan->findings[variable] != FOUND_NOTHING || !plan->top.variables[variable].is_single) {
        return;
    }
    int keys = lua_gettop(thread) + 1;
    int best = 0;
    bool has_keys = push_defined_keys(plan, variable) > 0;
    lua_pushnil(thread);
    for (lua_pushnil(thread); has_keys && lua_next(thread, HOLDERS_SLOT); lua_pop(thread, 1)) {
        int rating = rate_holder(plan, keys + 2, (int)lua_tointeger(thread, -1), keys,
                                 variable == plan->top.result);
        if (rating > 0 && rating >= best) {
            plan->has_rivals[variable] = rating == best;
            best = rating;
            lua_pushvalue(thread, -2);
            lua_replace(thread, keys + 1);
        }
    }
    if (best > 0 && !plan->has_rivals[variable]) {
        variables_note_value(plan, variable);
        find_exported(plan);
    }
    lua_settop(thread, keys - 1);
}

void holders_find(Plan *plan) {
    find_exported(plan);
    find_holder(plan, plan->top.result);
    for (int variable = ENVIRONMENT_VARIABLE + 1; variable < plan->top.returned; variable++) {
        find_holder(plan, variable);
    }
}
