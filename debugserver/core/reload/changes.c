/* The differences between what the two top levels leave in each place. A place takes its new value
 * if the program still holds the old one. Every old value is judged before anything is stored. */
#include "core/reload/plan.h"

Definition *changes_find_counterpart(const Version *other, const Place *place) {
    const Place *found = places_find(&other->top, place->id);
    return found ? found->definition : NULL;
}

uint64_t changes_signature_in_force(const Plan *plan, const Definition *old) {
    uint64_t signature = old && plan->knows_old_text && !old->may_not_have_run ? old->signature : 0;
    if (old) {
        memory_get_word(plan, MEMORY_SIGNATURES, old->place->id, &signature);
    }
    return signature;
}

static bool is_unedited(const Plan *plan, const Definition *old, const Definition *new) {
    return old && old->text == new->text &&changes_signature_in_force(plan, old) == old->signature;
}

/* What the running top level has yet to compute, it will compute from the new values. */
static bool differs(const Plan *plan, const Definition *old, const Definition *new) {
    return changes_signature_in_force(plan, old) != new->signature &&
           !(is_unedited(plan, old, new) && plan_is_ahead(plan, old->last_line));
}

static bool are_tables(const Definition *old, const Definition *new) {
    return old && new && old->kind == VALUE_TABLE &&new->kind == VALUE_TABLE;
}

static void settle_fields(Version *version, const Definition *table) {
    for (int index = table->index + 1; index <= table->last_field; index++) {
        version->top.definitions.items[index]->is_settled = true;
    }
}

/* ---- What the new text defines ---- */

/* The next reload must compare with what is in force, and not with this text. */
static void remember_old(Plan *plan, const Definition *old, const Definition *new) {
    lua_State *thread = plan->thread;
    uint64_t signature = changes_signature_in_force(plan, old);
    int top = lua_gettop(thread);
    memory_set_word(plan, MEMORY_SIGNATURES, new->place->id, signature);
    if (signature != 0 && (signature == old->signature
                               ? old->kind == VALUE_PLAIN && values_push(plan, &plan->old, old)
                               : memory_push(plan, MEMORY_VALUES, new->place->id))) {
        memory_set(plan, MEMORY_VALUES, new->place->id);
    }
    lua_settop(thread, top);
}

/* `held` is the type of what the place holds, or LUA_TNONE if it cannot be found. */
static void leave_out(Plan *plan, const Definition *old, Definition *new, int held,
                      const char *reason) {
    plan_push_place_name(plan, &plan->new, new->place);
    plan_leave_out(plan, new->line, "%s", reason);
    int wanted = new->kind == VALUE_TABLE      ? LUA_TTABLE
                 : new->kind == VALUE_FUNCTION ? LUA_TFUNCTION
                                               : held;
    new->place->is_missing = true;
    needs_miss_definition(plan, new, changes_signature_in_force(plan, old) == 0 && held <= LUA_TNIL,
                          held > LUA_TNIL && held != wanted);
    if (!are_tables(old, new) || held != LUA_TTABLE) {
        settle_fields(&plan->new, new);
    }
}

/* Words the obstacle as a reason. It may be about the place itself. */
static const char *push_obstacle(Plan *plan, const Place *place) {
    lua_State *thread = plan->thread;
    const char *own =
        lua_pushfstring(thread, "'%s', which ", plan_push_place_name(plan, &plan->new, place));
    const char *found = strstr(text_string(&plan->obstacle), own);
    return found ? lua_pushfstring(thread, "it %s", found + strlen(own))
                 : lua_pushfstring(thread, "it needs %s", text_string(&plan->obstacle));
}

/* The held value is on top of the stack. */
static bool has_new_value(Plan *plan, const Definition *new) {
    lua_State *thread = plan->thread;
    int held = lua_gettop(thread);
    const FileClosure *closure = survey_find_closure(plan, held);
    bool has = new->kind == VALUE_FUNCTION
                   ? closure && closure->new == new->function
                   : new->kind == VALUE_PLAIN &&values_push(plan, &plan->new, new) &&
                         values_are_same(thread, held, held + 1);
    lua_settop(thread, held);
    return has;
}

/* Whether what a class holds, on top of the stack, is only what it has from its base or its
 * library. Not every library records a base, so any method is taken to be such. */
static bool is_inherited(Plan *plan, const Definition *new) {
    lua_State *thread = plan->thread;
    int held = lua_gettop(thread);
    const Place *place = new->place;
    if (new->kind == VALUE_FUNCTION && lua_isfunction(thread, held) && place->parent &&
        (place->parent->is_class || stores_is_redirected(plan, &plan->new, place))) {
        return true;
    }
    bool is_so = place->parent && stores_push(plan, &plan->new, place->parent) &&
                 values_push_key(plan, &plan->new, place) &&
                 copies_push_inherited(plan, held + 1, held + 2) &&
                 values_are_same(thread, held, -1);
    lua_settop(thread, held);
    return is_so || stores_is_inherited(plan, &plan->new, place);
}

static const char changed_by_program[] = "the program has changed it, and it keeps that value";

/* For a place that has had a value from an earlier text. Gives NULL if it may be overwritten. */
static const char *find_reason_to_keep(Plan *plan, Definition *old, const Definition *new) {
    if (are_tables(old, new)) {
        return "its metatable or a computed key has changed, and the top level does not run again";
    }
    if (values_is_held(plan, old)) {
        return NULL;
    }
    if (plan_is_ahead(plan, old->last_line)) {
        return "the running top level will set it from the old text";
    }
    return old->is_pure && !old->is_unknown
               ? changed_by_program
               : "its old value cannot be worked out again, so the program may have changed it";
}

/* For any other. What it holds is on top of the stack. */
static const char *find_reason_not_to_add(Plan *plan, const Definition *new) {
    if (lua_isnil(plan->thread, -1)) {
        bool may_be_cleared =
            !plan->knows_old_text &&
            new->kind != VALUE_FUNCTION &&places_is_reassigned(&plan->new.top, new->place);
        return may_be_cleared ? "it is nil, which the program may have made it" : NULL;
    }
    if (!plan->knows_old_text) {
        return "it holds another value, and the text that was loaded is not known";
    }
    if (is_inherited(plan, new)) {
        return NULL;
    }
    return stores_is_redirected(plan, &plan->new, new->place)
               ? "its table gives another value for it, which is not known to be inherited"
               : "the program already has another value there";
}

static const char *find_hindrance(Plan *plan, Definition *old, const Definition *new, int held) {
    if (plan->has_instances) {
        return "the file has run more than once, and each has its own";
    }
    if (new->exit) {
        return exits_push_reason(plan, new->exit);
    }
    if (!new->is_pure) {
        return "its value comes from a call, and the top level does not run again";
    }
    if (!new->place->parent &&new->place->variable == RESULT_VARIABLE) {
        return "the program has what the file returned when it was loaded";
    }
    if (doubts_cover(plan, new->place->parent)) {
        return "the program may have replaced the table that it belongs in";
    }
    if (held == LUA_TNONE) {
        return new->place->parent ? "the table that it belongs in cannot be found"
                                  : "no function holds it, and it is not in scope";
    }
    return changes_signature_in_force(plan, old) != 0 ? find_reason_to_keep(plan, old, new)
                                                      : find_reason_not_to_add(plan, new);
}

/* Without the old text, only a plain value can be seen to differ from what its place holds. */
static bool is_beyond_comparison(const Plan *plan, const Definition *new, int held) {
    return !plan->knows_old_text &&
           (held == LUA_TNONE || (held != LUA_TNIL && (!new->is_pure || new->kind != VALUE_PLAIN)));
}

/* A store by way of a metamethod has not been made yet, so what inherits it cannot be read. */
static bool awaits_store(const Plan *plan, const Definition *new) {
    return new->value != NONE &&new->kind ==
               VALUE_PLAIN &&compat_raw_length(plan->thread, DEFERRED_SLOT) > 0 &&
           uses_may_inherit(&plan->new.top, syntax_node(&plan->new.syntax, new->value)->span);
}

static void change(Plan *plan, Definition *old, Definition *new) {
    bool is_found = !plan->has_instances && stores_push(plan, &plan->new, new->place);
    int held = is_found ? lua_type(plan->thread, -1) : LUA_TNONE;
    /* An override must be stored even if it equals the base's value, since that may change. */
    bool is_override = is_found && plan->knows_old_text && !old &&
                       stores_is_inherited(plan, &plan->new, new->place);
    if (is_beyond_comparison(plan, new, held) ||
        (is_found && !is_override && !awaits_store(plan, new) && has_new_value(plan, new))) {
        return;
    }
    if ((!new->is_pure &&is_unedited(plan, old, new)) || awaits_store(plan, new)) {
        plan_push_place_name(plan, &plan->new, new->place);
        plan_leave_out(plan, new->line,
                       "it was computed from something that has changed, and the top level does "
                       "not run again");
        return;
    }
    const char *hindrance = find_hindrance(plan, old, new, held);
    if (!hindrance && stores_define(plan, new)) {
        plan_push_place_name(plan, &plan->new, new->place);
        /* An entry that has moved with its key is listed already, for the key that it has left. */
        if (!places_is_computed_key(&plan->new.top, new->place->key) ||
            !plan_has_reported_value(plan)) {
            plan_report(plan,
                        changes_signature_in_force(plan, old) == 0 ? RELOAD_ADDED : RELOAD_CHANGED);
        }
        return;
    }
    leave_out(plan, old, new, held, hindrance ? hindrance : push_obstacle(plan, new->place));
    /* A value that the program has set is all that is wanted there, so it is named only once. */
    if (hindrance != changed_by_program || (new->kind != VALUE_PLAIN &&held != LUA_TTABLE)) {
        remember_old(plan, old, new);
    }
}

/* Nothing holds its variable, so it takes effect if and when that is made. */
static bool waits_for_variable(Plan *plan, const Definition *old, const Definition *new) {
    const Place *root = places_find_variable(&plan->new.top, new->place->variable);
    const Definition *declaration = root->definition;
    bool is_foreign = new->place != root &&declaration && declaration->kind == VALUE_PLAIN &&
                      declaration->is_pure;
    if (is_foreign || (new->exit && (old || new->place != root)) || !new->is_pure ||
        (declaration && !declaration->is_pure) ||
        (old && plan_is_ahead(plan, old->last_line) &&
         changes_signature_in_force(plan, old) != 0) ||
        variables_locate(plan, &plan->new, root->variable) ||
        !variables_can_make(plan, root->variable)) {
        return false;
    }
    if (changes_signature_in_force(plan, old) != 0) {
        plan_push_place_name(plan, &plan->new, new->place);
        plan_report(plan, RELOAD_CHANGED);
    } else if (new->place == root && plan->knows_old_text) {
        memory_set_word(plan, MEMORY_SIGNATURES, root->id, 0);
    }
    return true;
}

/* After `M.options = defaults`, the program may have put another table there, such as a copy. */
static void check_alias(Plan *plan, const Definition *old, const Definition *new) {
    lua_State *thread = plan->thread;
    if (old && old->alias && new->alias && old->alias->inner_data != new->alias->inner_data &&
        !plan->has_instances && !plan_is_ahead(plan, old->last_line) &&
        stores_push(plan, &plan->new, new->place) && lua_istable(thread, -1) &&
        stores_push(plan, &plan->new, new->alias) && !lua_rawequal(thread, -1, -2)) {
        const char *edited = plan_push_place_name(plan, &plan->new, new->alias);
        plan_push_place_name(plan, &plan->new, new->place);
        plan_leave_out(plan, new->line,
                       "it is no longer the same table as '%s', so edits to that do not reach it",
                       edited);
    }
}

static void consider(Plan *plan, Definition *new) {
    int top = lua_gettop(plan->thread);
    Definition *old = changes_find_counterpart(&plan->old, new->place);
    if (!differs(plan, old, new)) {
        check_alias(plan, old, new);
    } else if (!waits_for_variable(plan, old, new)) {
        change(plan, old, new);
    }
    if (are_tables(old, new) && !new->is_stored && plan->knows_old_text) {
        lists_apply(plan, old, new);
    }
    lua_settop(plan->thread, top);
}

/* ---- The steps ---- */

static void judge_old_values(Plan *plan) {
    for (size_t index = 0; index < plan->old.top.definitions.count; index++) {
        Definition *old = plan->old.top.definitions.items[index];
        const Definition *new =
            definition_is_final(old) ? changes_find_counterpart(&plan->new, old->place) : NULL;
        if (are_tables(old, new)) {
            if (!old->exit && !new->exit) {
                lists_judge(plan, old, new);
            }
        } else if (new ? differs(plan, old, new)
                       : old->place->parent && removals_is_removed(plan, old)) {
            values_is_held(plan, old);
        }
    }
}

void changes_apply(Plan *plan) {
    int top = lua_gettop(plan->thread);
    if (plan->knows_old_text) {
        doubts_find(plan);
        judge_old_values(plan);
    }
    for (size_t index = 0; index < plan->old.top.definitions.count; index++) {
        if (removals_is_removed(plan, plan->old.top.definitions.items[index])) {
            removals_apply(plan, plan->old.top.definitions.items[index]);
            lua_settop(plan->thread, top);
        }
    }
    for (size_t index = 0; index < plan->new.top.definitions.count; index++) {
        Definition *new = plan->new.top.definitions.items[index];
        if (definition_is_final(new) && !new->is_settled) {
            consider(plan, new);
        }
    }
    if (plan->knows_old_text && !plan->has_instances) {
        copy_order_apply(plan);
    }
}
