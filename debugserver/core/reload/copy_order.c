/* A subclass that is a copy has what its base had at the line that made it. So it does not get a
 * field that is set further down, and it gains or loses one that moves across that line.
 */
#include "core/reload/plan.h"

/* The definition of the place that is in force at `maker`, which is of the same text. */
static const Definition *find_copied(const Place *place, const Definition *maker) {
    const Definition *copied = place ? place->definition : NULL;
    while (copied && copied->index > maker->index) {
        copied = copied->earlier;
    }
    return copied;
}

static bool is_set_after(const Version *version, const Place *place, const Definition *maker) {
    const Definition *last = changes_find_counterpart(version, place);
    return maker && last && last->index > maker->index;
}

bool copy_order_is_late(const Plan *plan, const Definition *maker, const Place *place) {
    return is_set_after(&plan->old, place, maker) ||
           is_set_after(&plan->new, place, changes_find_counterpart(&plan->new, maker->place));
}

int copy_order_find_statement(const Plan *plan, const Place *place, bool has_all_methods) {
    const Definition *new = changes_find_counterpart(&plan->new, place);
    int after = 0;
    for (const Place *field = new &&has_all_methods ? new->place->parent->first_child : NULL; field;
         field = field->next) {
        const Definition *method = field->definition;
        if (method && method->kind == VALUE_FUNCTION && method->token > after &&
            changes_find_counterpart(&plan->old, field)) {
            after = method->token;
        }
    }
    for (size_t index = 0; new &&index < plan->new.top.statements.count; index++) {
        Span span =
            syntax_node(&plan->new.syntax, plan->new.top.statements.items[index].node)->span;
        if (after < span.first &&
            span.first < new->token &&uses_name(&plan->new.top, span, place->parent)) {
            return syntax_token(&plan->new.syntax, span.first)->line;
        }
    }
    return 0;
}

/* One field of a class, as the two texts give it to a copy. */
typedef struct CopiedField {
    const Definition *old_maker;
    const Definition *new_maker;
    Version *version; /* Whose place it is. */
    const Place *place;
    const Definition *old; /* NULL where the copy has only what the class has from its base. */
    const Definition *new;
} CopiedField;

static void push_inherited(Plan *plan, int class, int key) {
    if (!copies_push_inherited(plan, class, key)) {
        lua_pushnil(plan->thread);
    }
}

static bool push_new_value(Plan *plan, const CopiedField *field, int class, int key) {
    const Definition *new = field->new;
    if (!new) {
        push_inherited(plan, class, key);
        return true;
    }
    if (new->place->is_missing || new->exit) {
        return false;
    }
    return new->kind == VALUE_PLAIN || new->kind == VALUE_FUNCTION
               ? values_push(plan, &plan->new, new)
               : definition_is_final(new) && stores_push(plan, &plan->new, new->place);
}

/* The copy's value is on top of the stack. */
static bool has_old_value(Plan *plan, const CopiedField *field, int class, int key) {
    if (field->old) {
        return values_match(plan, field->old);
    }
    push_inherited(plan, class, key);
    bool has = values_are_same(plan->thread, -1, -2);
    lua_pop(plan->thread, 1);
    return has;
}

static void report(Plan *plan, const CopiedField *field, bool is_applied) {
    lua_State *thread = plan->thread;
    const char *name = plan_push_place_name(plan, field->version, field->place);
    lua_pushfstring(thread, "%s in its copy %s", name,
                    plan_push_place_name(plan, &plan->new, field->new_maker->place));
    if (is_applied) {
        plan_report(plan, RELOAD_CHANGED);
    } else {
        plan_leave_out(plan, field->new_maker->line,
                       "this line would copy another value now, and the top level does not run "
                       "again");
    }
}

/* The stack ends with the class and the key. */
static void update_copies(Plan *plan, const CopiedField *field) {
    lua_State *thread = plan->thread;
    int key = lua_gettop(thread);
    int class = key - 1;
    int copies = key + 1;
    int value = key + 2;
    copies_push_list(plan, class, key, field->place->parent);
    bool has_value = false;
    bool has_changed = false;
    bool has_kept = false;
    lua_pushnil(thread);
    for (int index = (int)compat_raw_length(thread, copies); index > 0; index--) {
        lua_settop(thread, value);
        lua_rawgeti(thread, copies, index);
        lua_pushvalue(thread, -1);
        lua_rawget(thread, copies);
        if (lua_touserdata(thread, -1) != field->old_maker ||
            copies_have_own_value(plan, value + 1, class, field->version, field->place)) {
            continue;
        }
        if (!has_value && (has_value = push_new_value(plan, field, class, key))) {
            lua_replace(thread, value);
        }
        lua_settop(thread, value + 1);
        lua_pushvalue(thread, key);
        lua_pushvalue(thread, key);
        lua_rawget(thread, value + 1);
        if (has_value && values_are_same(thread, -1, value)) {
            continue;
        }
        bool follows = has_value && has_old_value(plan, field, class, key);
        if (follows) {
            lua_pushvalue(thread, value);
            lua_replace(thread, -2);
            stores_set_field(plan);
        }
        has_changed |= follows;
        has_kept |= !follows;
    }
    if (has_changed || has_kept) {
        report(plan, field, !has_kept);
    }
}

static void compare_field(Plan *plan, CopiedField field) {
    if (!copy_order_is_late(plan, field.old_maker, field.place)) {
        return;
    }
    field.old = find_copied(places_find(&plan->old.top, field.place->id), field.old_maker);
    field.new = find_copied(places_find(&plan->new.top, field.place->id), field.new_maker);
    int top = lua_gettop(plan->thread);
    if ((field.old ? field.old->signature : 0) != (field.new ? field.new->signature : 0) &&
        stores_push(plan, field.version, field.place->parent) && lua_istable(plan->thread, -1) &&
        values_push_key(plan, field.version, field.place)) {
        update_copies(plan, &field);
    }
    lua_settop(plan->thread, top);
}

static void compare_class(Plan *plan, CopiedField field, const Place *class) {
    const Place *old_class = places_find(&plan->old.top, class->id);
    if (!old_class) {
        return;
    }
    field.version = &plan->new;
    for (field.place = class->first_child; field.place; field.place = field.place->next) {
        compare_field(plan, field);
    }
    field.version = &plan->old;
    for (field.place = old_class->first_child; field.place; field.place = field.place->next) {
        if (!places_find(&plan->new.top, field.place->id)) {
            compare_field(plan, field);
        }
    }
}

void copy_order_apply(Plan *plan) {
    const TopLevel *top = &plan->new.top;
    for (size_t index = 0; index < top->definitions.count; index++) {
        const Definition *new = top->definitions.items[index];
        const Definition *old = changes_find_counterpart(&plan->old, new->place);
        if (!old || new->is_pure || new->value == NONE || !definition_is_final(new)) {
            continue;
        }
        Span span = syntax_node(top->syntax, new->value)->span;
        for (int token = span.first; token < span.end; token = syntax_skip(top->syntax, token)) {
            if (top->uses[token].place) {
                compare_class(plan, (CopiedField){.old_maker = old, .new_maker = new},
                              places_follow(top->uses[token].place));
            }
        }
    }
}
