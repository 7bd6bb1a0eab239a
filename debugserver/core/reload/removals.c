/* Places that only the old text defines. One is cleared if the program still holds its old value.
 */
#include "core/reload/plan.h"

/* It goes with a table around it that is itself removed or replaced. */
static bool is_in_lost_table(const Plan *plan, const Definition *old) {
    for (const Place *outer = old->place->parent; outer; outer = outer->parent) {
        const Definition *before = outer->definition;
        const Definition *after = changes_find_counterpart(&plan->new, outer);
        if (before && (!after || (before->kind == VALUE_TABLE) != (after->kind == VALUE_TABLE))) {
            return before->kind != VALUE_PLAIN || !before->is_pure;
        }
    }
    return false;
}

/* A function stays under its name, for the code that calls it. A constant's value is no name. */
static bool has_constant_key(const Plan *plan, const Place *place) {
    const Syntax *syntax = &plan->old.syntax;
    int key = place->key == NONE ? NONE : syntax_child(syntax, place->key);
    return syntax_is(syntax, key, NODE_NAME) || syntax_is(syntax, key, NODE_CHAIN);
}

bool removals_is_removed(const Plan *plan, const Definition *old) {
    const Place *place = places_find(&plan->new.top, old->place->id);
    return definition_is_final(old) && !old->is_settled &&
           (!place || (!place->definition && place->stored_at == 0)) &&
           changes_signature_in_force(plan, old) != 0 &&
           (old->kind != VALUE_FUNCTION || has_constant_key(plan, old->place)) &&
           !is_in_lost_table(plan, old);
}

static const char *find_removal_hindrance(Plan *plan, Definition *old) {
    lua_State *thread = plan->thread;
    int held = lua_gettop(thread);
    const Place *place = old->place;
    if (lua_isfunction(thread, held) && !has_constant_key(plan, place)) {
        return "code outside the file may still call it";
    }
    if (old->exit) {
        return "it may not have run";
    }
    if (!values_is_held(plan, old)) {
        return old->is_pure ? "the program has changed it" : "its value came from a call";
    }
    bool is_override = stores_push(plan, &plan->old, place->parent) &&
                       values_push_key(plan, &plan->old, place) &&
                       copies_push_inherited(plan, held + 1, held + 2);
    return is_override ? "it hides a value of the base class" : NULL;
}

static const char *find_lost_state(Plan *plan, Definition *old) {
    bool is_changed = plan->variables[old->place->variable].finding != FOUND_NOTHING &&
                      !plan_is_ahead(plan, old->last_line) && !values_is_held(plan, old) &&
                      !old->is_unknown;
    return is_changed ? "the program has changed it, and no other variable takes that value" : NULL;
}

void removals_apply(Plan *plan, Definition *old) {
    lua_State *thread = plan->thread;
    const Place *place = old->place;
    const char *hindrance = NULL;
    if (!place->parent) {
        hindrance = place->variable == RESULT_VARIABLE ? "the program has what the file returned"
                    : old->is_pure                     ? find_lost_state(plan, old)
                                                       : "its call has been made";
    } else if (plan_is_ahead(plan, old->last_line)) {
        hindrance = "the running top level will still set it";
    } else if (plan->has_instances) {
        hindrance = "the file has run more than once";
    } else if (doubts_cover(plan, place->parent)) {
        hindrance = "the program may have replaced its table";
    } else if (!stores_push(plan, &plan->old, place)) {
        int root =
            place->variable < 0 ? NONE : plan->old.identities.variables[place->variable].match;
        bool is_unused = root != NONE && !variables_locate(plan, &plan->new, root) &&
                         variables_can_make(plan, root);
        hindrance = is_unused ? NULL : "its table cannot be found";
    } else if (!lua_isnil(thread, -1) && !(hindrance = find_removal_hindrance(plan, old))) {
        lua_pushnil(thread);
        stores_set(plan, &plan->old, place);
        plan_push_place_name(plan, &plan->old, place);
        plan_report(plan, RELOAD_CHANGED);
    }
    if (hindrance) {
        plan_push_place_name(plan, &plan->old, place);
        plan_leave_out(plan, old->line, "it is no longer in the file, but %s", hindrance);
    }
}
