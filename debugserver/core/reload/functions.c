/* Reports what becomes of each function that was edited or removed. */
#include "core/reload/swap.h"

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
}
