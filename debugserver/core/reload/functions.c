/* Reports what becomes of each function that was edited or removed. */
#include "core/reload/swap.h"
#include "engine/compat/frames.h"

static const TextFunction *old_function(const Plan *plan, int function) {
    return &plan->old.functions.items[function];
}

/* Of two definitions in different branches, only one has run. */
static bool is_in_other_branch(const Plan *plan, const Identity *function) {
    for (int index = 0; !function->is_single && index < (int)plan->old.functions.count; index++) {
        const Identity *other = &plan->old.identities.functions[index];
        if (other->owner == function->owner && other->name == function->name &&
            other->label != function->label && old_function(plan, index)->closure_count > 0) {
            return true;
        }
    }
    return false;
}

/* Whether some closure can still make closures of the function, or leads to them. */
static bool has_live_owner(const Plan *plan, const Identity *function) {
    for (int owner = function->owner; owner > MAIN_FUNCTION;
         owner = plan->old.identities.functions[owner].owner) {
        if (old_function(plan, owner)->closure_count > 0) {
            return true;
        }
    }
    return false;
}

/* For a function that has no closure. */
static void report_unused(Plan *plan, const Identity *function) {
    int new = function->match;
    if (new == NONE || plan->new.functions.items[new].is_new_code ||
        has_live_owner(plan, function) ||
        old_function(plan, function->index)->shape->own_hash ==
            plan->new.functions.items[new].shape->own_hash ||
        is_in_other_branch(plan, function)) {
        return;
    }
    int line = plan_function(plan, new)->first_line;
    bool is_ahead =
        plan_is_ahead(plan, syntax_function(&plan->old.syntax, function->index)->last_line);
    plan_push_function_name(plan, &plan->new, new);
    if (is_ahead && swap_reaches_future_closures && needs_are_met(plan, function->index)) {
        plan_report(plan, RELOAD_REPLACED);
    } else if (is_ahead) {
        plan_leave_out(
            plan, line,
            "the running top level will define it from the old text: reload again once it has");
    } else {
        plan_leave_out(plan, line,
                       "nothing holds it any more, and the top level does not run again");
    }
}

static void report_closure(Plan *plan, const FileClosure *closure) {
    if (closure->new != NONE || closure->is_left_behind) {
        return;
    }
    if (closure->old == NONE && !closure->shape->is_reported) {
        closure->shape->is_reported = true;
        lua_pushfstring(plan->thread, "the function that was at line %d",
                        closure->shape->first_line);
        plan_leave_out(plan, closure->shape->first_line,
                       "the text that it was loaded from is not known, so it keeps its old code");
    } else if (closure->old != NONE &&
               &plan->closures.items[old_function(plan, closure->old)->closure] == closure) {
        plan_push_function_name(plan, &plan->old, closure->old);
        plan_leave_out(plan, syntax_function(&plan->old.syntax, closure->old)->first_line,
                       "the file no longer defines it in that place, so it keeps its old code");
    }
}

/* Names the edited functions that a running call of `outer` may yet make from its old code. */
static void report_future_closures(Plan *plan, int outer) {
    const SyntaxFunction *running = syntax_function(&plan->old.syntax, outer);
    for (int inner = outer + 1; inner < (int)plan->old.functions.count; inner++) {
        int new = plan->old.identities.functions[inner].match;
        if (syntax_function(&plan->old.syntax, inner)->parent == outer && new != NONE &&
            old_function(plan, inner)->shape->hash != plan->new.functions.items[new].shape->hash) {
            plan_push_function_name(plan, &plan->new, new);
            plan_leave_out(plan, plan_function(plan, new)->first_line,
                           "the running call of the function at line %d makes it from the old "
                           "text: reload again once it has",
                           running->first_line);
        }
    }
}

/* The stack ends with the set of the old functions that have been seen, and a coroutine. */
static void report_running_calls(Plan *plan) {
    lua_State *thread = plan->thread;
    int seen = lua_gettop(thread) - 1;
    lua_State *coroutine = lua_tothread(thread, -1);
    lua_Debug frame;
    for (int level = 0; coroutine != thread && compat_next_frame(coroutine, level, &frame) &&
                        lua_checkstack(coroutine, 1);
         level++) {
        lua_getinfo(coroutine, "f", &frame);
        lua_xmove(coroutine, thread, 1);
        const FileClosure *closure = survey_find_closure(plan, -1);
        int old = closure ? closure->old : NONE;
        lua_rawgeti(thread, seen, old);
        if (old > MAIN_FUNCTION && lua_isnil(thread, -1)) {
            lua_pushboolean(thread, true);
            lua_rawseti(thread, seen, old);
            report_future_closures(plan, old);
        }
        lua_settop(thread, seen + 1);
    }
}

static void report_running(Plan *plan) {
    lua_State *thread = plan->thread;
    lua_newtable(thread);
    for (int index = (int)compat_raw_length(thread, OBJECTS_SLOT); index > 0; index--) {
        lua_rawgeti(thread, OBJECTS_SLOT, index);
        if (lua_isthread(thread, -1)) {
            report_running_calls(plan);
        }
        lua_pop(thread, 1);
    }
    lua_pop(thread, 1);
}

void functions_report(Plan *plan) {
    for (int function = MAIN_FUNCTION + 1; function < (int)plan->new.functions.count; function++) {
        const TextFunction *new = &plan->new.functions.items[function];
        if (new->is_new_code &&new->closure_count > 0) {
            plan_push_function_name(plan, &plan->new, function);
            plan_report(plan, RELOAD_REPLACED);
        }
    }
    for (int function = MAIN_FUNCTION + 1; function < (int)plan->old.functions.count; function++) {
        if (old_function(plan, function)->closure_count == 0) {
            report_unused(plan, &plan->old.identities.functions[function]);
        }
    }
    for (size_t index = 0; index < plan->closures.count; index++) {
        report_closure(plan, &plan->closures.items[index]);
    }
    if (!swap_reaches_future_closures) {
        report_running(plan);
    }
}
