/* Whether the top level got past each of its early exits. What follows one that it may have taken
 * is no certain part of the program, so no difference there is applied. */
#include "core/reload/plan.h"

/* ---- Evidence ---- */

static bool has_closure_beyond(const Plan *plan, const EarlyExit *exit) {
    const Syntax *syntax = &plan->old.syntax;
    for (int function = MAIN_FUNCTION + 1; function < (int)plan->old.functions.count; function++) {
        if (plan->old.functions.items[function].closure_count > 0 &&
            exit_skips(exit, syntax_function(syntax, function)->parameters)) {
            return true;
        }
    }
    return false;
}

static bool is_running_beyond(const Plan *plan, const EarlyExit *exit) {
    const Syntax *syntax = &plan->old.syntax;
    return plan->top_levels.count > 0 &&
           !plan_is_ahead(plan, syntax_token(syntax, exit->skipped.first - 1)->line) &&
           (exit->kind != EXIT_GOTO ||
            plan->top_levels.items[0].line < syntax_token(syntax, exit->skipped.end)->line);
}

/* `require` keeps no result of a file that has raised. */
static bool has_returned(Plan *plan) {
    holders_push_module(plan);
    int type = lua_type(plan->thread, -1);
    lua_pop(plan->thread, 1);
    return type == LUA_TTABLE || type == LUA_TFUNCTION || type == LUA_TBOOLEAN;
}

static bool has_value_beyond(Plan *plan, const EarlyExit *exit) {
    int top = lua_gettop(plan->thread);
    bool has = false;
    for (size_t index = 0; index < plan->old.top.definitions.count && !has; index++) {
        const Definition *old = plan->old.top.definitions.items[index];
        has = exit_skips(exit, old->token) && old->kind == VALUE_PLAIN && old->is_pure &&
              stores_push(plan, &plan->old, old->place) && !lua_isnil(plan->thread, -1) &&
              values_match(plan, old);
        lua_settop(plan->thread, top);
    }
    return has;
}

static bool was_passed(Plan *plan, const EarlyExit *exit) {
    uint64_t is_passed;
    if (memory_get_word(plan, MEMORY_EXITS, exit->key, &is_passed)) {
        return is_passed;
    }
    return has_closure_beyond(plan, exit) || is_running_beyond(plan, exit) ||
           (exit->kind == EXIT_ERROR &&
            (has_returned(plan) || (plan->variables && has_value_beyond(plan, exit))));
}

/* ---- Verdicts ---- */

static const EarlyExit *find_exit(const Version *version, uint64_t key) {
    return word_map_get(&version->top.exits_by_key, key);
}

static void mark_definitions(TopLevel *top) {
    for (size_t index = 0; index < top->definitions.count; index++) {
        Definition *definition = top->definitions.items[index];
        definition->exit = NULL;
        for (size_t exit = 0; exit < top->exits.count && !definition->exit; exit++) {
            const EarlyExit *before = top->exits.items[exit];
            definition->exit =
                !before->is_passed && exit_skips(before, definition->token) ? before : NULL;
        }
    }
}

void exits_judge(Plan *plan) {
    bool may_have_raised = false;
    for (size_t index = 0; index < plan->old.top.exits.count; index++) {
        EarlyExit *old = plan->old.top.exits.items[index];
        old->is_passed = old->is_passed || was_passed(plan, old);
        may_have_raised |= !old->is_passed && old->kind == EXIT_ERROR;
    }
    for (size_t index = 0; index < plan->new.top.exits.count; index++) {
        EarlyExit *new = plan->new.top.exits.items[index];
        const EarlyExit *old = find_exit(&plan->old, new->key);
        /* Any load of the new text that succeeds gets past a new check. */
        uint64_t is_passed = new->kind == EXIT_ERROR &&new->is_conditional && !may_have_raised;
        memory_get_word(plan, MEMORY_EXITS, new->key, &is_passed);
        new->is_passed = old ? old->is_passed : is_passed;
    }
    mark_definitions(&plan->old.top);
    mark_definitions(&plan->new.top);
}

bool exits_allow_export(const Plan *plan, const Definition *export) {
    for (size_t index = 0; export->exit && index < plan->old.top.exits.count; index++) {
        const EarlyExit *exit = plan->old.top.exits.items[index];
        if (!exit->is_passed && exit_skips(exit, export->token) &&
            (export->place->variable != RESULT_VARIABLE || exit->result != export->alias)) {
            return false;
        }
    }
    return true;
}

const char *exits_push_reason(Plan *plan, const EarlyExit *exit) {
    return lua_pushfstring(plan->thread, "it follows the '%s' of line %d, and may not have run",
                           exit->word, exit->line);
}

/* ---- Differences that the last definitions do not show ---- */

static uint64_t key_of(const Definition *definition) {
    return digest_add(definition->place->id, definition->signature);
}

/* The exit under which an overwritten definition stays in force, or NULL. */
static const EarlyExit *find_saving_exit(const Definition *definition) {
    const Place *place = definition->place;
    while (place && !place->definition) {
        place = place->parent;
    }
    const EarlyExit *exit =
        place && !definition_is_final(definition) ? place->definition->exit : NULL;
    return exit != definition->exit ? exit : NULL;
}

static void name_overwritten(Plan *plan, const Version *version, const Version *other) {
    lua_State *thread = plan->thread;
    lua_newtable(thread);
    for (size_t index = 0; index < other->top.definitions.count; index++) {
        uint64_t key = key_of(other->top.definitions.items[index]);
        lua_pushlstring(thread, (const char *)&key, sizeof key);
        lua_pushboolean(thread, true);
        lua_rawset(thread, -3);
    }
    for (size_t index = 0; index < version->top.definitions.count; index++) {
        const Definition *definition = version->top.definitions.items[index];
        const EarlyExit *exit = find_saving_exit(definition);
        uint64_t key = key_of(definition);
        lua_pushlstring(thread, (const char *)&key, sizeof key);
        lua_rawget(thread, -2);
        if (exit && lua_isnil(thread, -1)) {
            plan_push_place_name(plan, version, definition->place);
            plan_leave_out(plan, definition->line,
                           "%s, but whether it counts depends on the '%s' of line %d",
                           version == &plan->old ? "this value is no longer in the file"
                                                 : "it is new or edited",
                           exit->word, exit->line);
        }
        lua_pop(thread, 1);
    }
    lua_pop(thread, 1);
}

static void compare_sides(Plan *plan, const Definition *new) {
    Definition *old = changes_find_counterpart(&plan->old, new->place);
    if (old && old->exit && !new->exit) {
        old->may_not_have_run = true;
    } else if (old && !old->exit && new->exit && !new->outer &&new->place->parent &&
               old->signature == new->signature &&find_exit(&plan->old, new->exit->key) &&
               !find_exit(&plan->old, new->exit->key)->is_passed) {
        plan_push_place_name(plan, &plan->new, new->place);
        plan_leave_out(plan, new->line, "it has run, but now follows the '%s' of line %d",
                       new->exit->word, new->exit->line);
    }
}

/* One that the running top level has yet to reach is judged again by the next reload. */
static void remember(Plan *plan, const Version *version) {
    for (size_t index = 0; index < version->top.exits.count; index++) {
        const EarlyExit *exit = version->top.exits.items[index];
        const EarlyExit *old = find_exit(&plan->old, exit->key);
        if (exit->is_passed || !old || plan->top_levels.count == 0) {
            memory_set_word(plan, MEMORY_EXITS, exit->key, exit->is_passed);
        }
    }
}

void exits_compare(Plan *plan) {
    if (!plan->knows_old_text || plan->old.top.exits.count + plan->new.top.exits.count == 0) {
        return;
    }
    name_overwritten(plan, &plan->new, &plan->old);
    name_overwritten(plan, &plan->old, &plan->new);
    for (size_t index = 0; index < plan->new.top.definitions.count; index++) {
        if (definition_is_final(plan->new.top.definitions.items[index])) {
            compare_sides(plan, plan->new.top.definitions.items[index]);
        }
    }
    remember(plan, &plan->old);
    remember(plan, &plan->new);
}
