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

/* Whether a `goto` could come back to before the statement. */
static bool follows_label(const Syntax *syntax, int statement) {
    int node = syntax_node(syntax, syntax_node(syntax, statement)->parent)->child;
    for (; node != statement; node = syntax_node(syntax, node)->next) {
        if (syntax_token(syntax, syntax_node(syntax, node)->span.first)->start[0] == ':') {
            return true;
        }
    }
    return false;
}

/* Whether an old function is in a loop that a top level at this line has yet to leave. */
static bool is_in_loop(const Plan *plan, int function, int line) {
    const Syntax *syntax = &plan->old.syntax;
    int node = syntax_function(syntax, function)->node;
    for (int parent; (parent = syntax_node(syntax, node)->parent) != NONE; node = parent) {
        const Node *outer = syntax_node(syntax, parent);
        if (syntax_token(syntax, outer->span.end - 1)->line >= line &&
            (outer->kind == NODE_LOOP ||
             (outer->kind == NODE_BLOCK && follows_label(syntax, node)))) {
            return true;
        }
    }
    return false;
}

/* Names the edited functions that a loop of the running top level makes from its own code. That may
 * be from before the old text, and then its line says nothing. */
static void report_repeated(Plan *plan, const Shape *top_level, int line) {
    line = top_level == old_function(plan, MAIN_FUNCTION)->shape ? line : 0;
    for (size_t child = 0; child < top_level->children.count; child++) {
        int old = origins_find_child(plan, top_level, MAIN_FUNCTION, child);
        int new = old == NONE ? NONE : plan->old.identities.functions[old].match;
        if (new != NONE && is_in_loop(plan, old, line) &&
            top_level->children.items[child]->hash != plan->new.functions.items[new].shape->hash) {
            plan_push_function_name(plan, &plan->new, new);
            plan_leave_out(plan, plan_function(plan, new)->first_line,
                           "a loop of the running top level goes on making it from the old text");
        }
    }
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
    bool is_repeated =
        plan->top_levels.count > 0 &&
        syntax_function(&plan->old.syntax, function->index)->parent == MAIN_FUNCTION &&
        is_in_loop(plan, function->index, plan->top_levels.items[0].line);
    if (is_repeated && !swap_reaches_future_closures) {
        return; /* It is left to report_repeated. */
    }
    int line = plan_function(plan, new)->first_line;
    bool is_ahead =
        is_repeated ||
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
        const char *name = plan_push_function_name(plan, &plan->old, closure->old);
        if (plan_has_reported_value(plan)) {
            lua_pushfstring(plan->thread, "any copy of the earlier %s", name);
            lua_remove(plan->thread, -2);
        }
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
        lua_getinfo(coroutine, "lf", &frame);
        lua_xmove(coroutine, thread, 1);
        const FileClosure *closure = survey_find_closure(plan, -1);
        int old = closure ? closure->old : NONE;
        lua_rawgeti(thread, seen, old);
        if (old != NONE && lua_isnil(thread, -1)) {
            lua_pushboolean(thread, true);
            lua_rawseti(thread, seen, old);
            if (old == MAIN_FUNCTION) {
                report_repeated(plan, closure->shape, frame.currentline);
            } else {
                report_future_closures(plan, old);
            }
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

/* Whether each run of the file starts afresh, and leaves the next nothing that the text defines. */
static bool leaves_nothing(const Plan *plan) {
    const Place *result = places_find_variable(&plan->new.top, RESULT_VARIABLE);
    return (int)plan->closures.count == old_function(plan, MAIN_FUNCTION)->closure_count &&
           !plan->has_globals && !(result && result->definition);
}

/* The next run has all the new text. */
static void report_top_level(Plan *plan) {
    if (leaves_nothing(plan)) {
        reload_report_free(plan->report);
        *plan->report = (ReloadReport){0};
    }
    const FileClosure *kept = &plan->closures.items[old_function(plan, MAIN_FUNCTION)->closure];
    if (kept->shape->hash != plan->new.functions.items[MAIN_FUNCTION].shape->hash) {
        lua_pushliteral(plan->thread, "the top level (for its next run)");
        plan_report(plan, RELOAD_REPLACED);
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
    if (!swap_reaches_future_closures) {
        report_running(plan);
    }
    if (plan->keeps_top_level) {
        report_top_level(plan);
    }
}
