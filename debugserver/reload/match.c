/* Decides which function of the new text each old function has become.
 *
 * A name decides first: the closure that is now at `M.parse` takes the code that defines `M.parse`.
 * The others are matched among their siblings, by family.h.
 */
#include <string.h>

#include "reload/family.h"

/* ---- By name ---- */

/* Two functions with the same code on the same line have one shape. */
static Shape *split_twin(Plan *plan, int closure) {
    Shape *shape = plan->closures.items[closure];
    Shape *twin = shapes_add_twin(&plan->old_shapes, shape);
    plan_check_memory(plan, twin);
    shape->closure_count--;
    twin->closure_count = 1;
    twin->first_closure = closure;
    return plan->closures.items[closure] = twin;
}

static void match_name(Plan *plan, int closure, int function, const Path *path) {
    Shape *shape = plan->closures.items[closure];
    if (shape->match != NONE && shape->first_closure != closure) {
        shape = split_twin(plan, closure);
    }
    double rating = family_rate(plan, shape, function);
    bool is_doubtful = rating < EQUAL_CODE && top_level_is_reassigned(&plan->top, path);
    if (shape_is_outermost(shape) && !is_doubtful &&
        (shape->match == NONE || rating >= family_rate(plan, shape, shape->match))) {
        shape->match = function;
        shape->first_closure = closure;
    }
}

static void match_names(Plan *plan) {
    for (int function = 0; function < (int)plan->top.syntax.functions.count; function++) {
        int definition = plan->top.functions[function].definition;
        if (definition == NONE) {
            continue;
        }
        const Path *path = &plan->top.definitions.items[definition].path;
        variables_push_path(plan, path, path->length);
        int closure = survey_find_closure(plan, -1);
        if (closure != NONE) {
            match_name(plan, closure, function, path);
        } else if (lua_isnil(plan->thread, -1) && path->length > 0) {
            variables_push_path(plan, path, path->length - 1);
            plan->has_new_name[function] =
                lua_istable(plan->thread, -1) && !top_level_is_reassigned(&plan->top, path);
            lua_pop(plan->thread, 1);
        }
        lua_pop(plan->thread, 1);
    }
}

/* The value on top of the stack goes by `name`. */
static void check_name(Plan *plan, const char *name) {
    int closure = survey_find_closure(plan, -1);
    Shape *shape = closure == NONE ? NULL : plan->closures.items[closure];
    if (shape && shape->match == NONE && !shape->lost_name && shape_is_outermost(shape) &&
        !top_level_mentions(&plan->top, name)) {
        plan_check_memory(plan, (shape->lost_name = strdup(name)));
    }
}

static void find_lost_names(Plan *plan) {
    lua_State *thread = plan->thread;
    int top = lua_gettop(thread);
    for (int variable = 0; variable < (int)plan->top.syntax.variables.count; variable++) {
        variables_push_path(plan, &(Path){.variable = variable}, 0);
        lua_pushvalue(thread, -1);
        lua_rawget(thread, HOLDERS_SLOT);
        bool is_holder = lua_toboolean(thread, -1);
        for (lua_pushnil(thread); is_holder && lua_next(thread, top + 1); lua_pop(thread, 1)) {
            if (lua_type(thread, -2) == LUA_TSTRING) {
                check_name(plan, lua_tostring(thread, -2));
            }
        }
        lua_settop(thread, top);
    }
    for (size_t index = 0; index < plan->old_shapes.all.count; index++) {
        const Shape *shape = plan->old_shapes.all.items[index];
        if (shape->closure_count == 0 || !shape_is_outermost(shape)) {
            continue;
        }
        survey_push_closure(plan, shape->first_closure);
        const char *name;
        for (int number = 1; (name = lua_getupvalue(thread, top + 1, number)); number++) {
            check_name(plan, name);
            lua_pop(thread, 1);
        }
        lua_settop(thread, top);
    }
}

/* ---- The outermost closures ---- */

/* The function that made a closure may have been collected. Its locals then give the closure away.
 */
static bool has_inner_upvalue(const Plan *plan, const Shape *shape) {
    for (int index = 0; index < (int)plan->top.syntax.variables.count; index++) {
        const SyntaxVariable *variable = plan_variable(plan, index);
        if (variable->owner == MAIN_FUNCTION || !variable->is_captured ||
            !shape_has_word(shape, plan_name_hash(plan, index), WORD_UPVALUE)) {
            continue;
        }
        int outer = plan_span(plan, variable->owner).first;
        outer = syntax_look_up(&plan->top.syntax, variable->name, outer);
        if (outer == NONE || plan_variable(plan, outer)->owner != MAIN_FUNCTION) {
            return true;
        }
    }
    return false;
}

static int compare_lines(const void *first, const void *second) {
    const Shape *one = *(Shape *const *)first;
    const Shape *other = *(Shape *const *)second;
    return one->first_line != other->first_line ? one->first_line - other->first_line
                                                : one->last_line - other->last_line;
}

/* On Lua 5.1 a reloaded closure differs from the code that its parent holds. */
static const Shape *find_original(const Plan *plan, const Shape *shape) {
    if (compat_can_join_upvalues(plan->thread)) {
        return NULL;
    }
    const Shape *found = NULL;
    for (size_t index = 0; index < plan->old_shapes.all.count; index++) {
        const Shape *other = plan->old_shapes.all.items[index];
        if (other->parent && !shape_is_main(other->parent) && compare_lines(&other, &shape) == 0 &&
            other->children.count == shape->children.count && shape_likeness(other, shape) == 1) {
            found = other;
        }
    }
    return found;
}

static void gather_outermost(Family *family, bool is_for_inner) {
    const Plan *plan = family->plan;
    family->old_count = 0;
    for (size_t index = 0; index < plan->old_shapes.all.count; index++) {
        Shape *shape = plan->old_shapes.all.items[index];
        bool is_open = shape->match == NONE;
        if (shape->closure_count > 0 && shape_is_outermost(shape) &&
            (is_for_inner ? is_open && !shape->parent
                          : !is_open || shape->parent ||
                                !(has_inner_upvalue(plan, shape) || find_original(plan, shape)))) {
            family->old[family->old_count++] = shape;
        }
    }
    qsort(family->old, (size_t)family->old_count, sizeof(Shape *), compare_lines);
}

static void match_inside_all(Family family) {
    for (size_t index = 0; index < family.plan->old_shapes.all.count; index++) {
        Shape *shape = family.plan->old_shapes.all.items[index];
        const Shape *original =
            shape->match == NONE && !shape->parent ? find_original(family.plan, shape) : NULL;
        shape->match = original ? original->match : shape->match;
        if (!shape->parent) {
            family_match_descendants(&family, shape);
        }
    }
}

/* Offers the inner functions of those that no old function has become. A first look takes in the
 * top level's functions too, and passes over the inside of anonymous ones: a callback whose body
 * has been wrapped in a function must not become that. */
static void offer_unaccounted(Family *family, bool is_first_look) {
    const Plan *plan = family->plan;
    bool *is_closed = memset(family->is_taken, 0, plan->top.syntax.functions.count * sizeof(bool));
    for (size_t index = 0; index < plan->old_shapes.all.count; index++) {
        int match = plan->old_shapes.all.items[index]->match;
        is_closed[match == NONE ? MAIN_FUNCTION : match] = true;
    }
    family->new_count = 0;
    for (int index = 1; index < (int)plan->top.syntax.functions.count; index++) {
        const SyntaxFunction *function = plan_function(plan, index);
        bool is_inner = function->parent != MAIN_FUNCTION;
        is_closed[index] |= is_inner
                                ? is_closed[function->parent]
                                : is_first_look && plan->top.functions[index].definition == NONE;
        if (is_inner ? !is_closed[index] : is_first_look) {
            family->new[family->new_count++] = index;
        }
    }
}

static void draw_conclusions(Plan *plan) {
    for (size_t index = 0; index < plan->old_shapes.all.count; index++) {
        Shape *shape = plan->old_shapes.all.items[index];
        if (shape->match != NONE && plan->top.functions[shape->match].is_single) {
            const Shape **origin = &plan->origins[shape->match];
            *origin = *origin && (*origin)->closure_count > 0 ? *origin : shape;
            plan->has_instances |= shape->closure_count > 1;
        }
    }
}

void match_functions(Plan *plan) {
    match_names(plan);
    find_lost_names(plan);
    for (size_t index = 0; index < plan->old_shapes.all.count; index++) {
        Shape *shape = plan->old_shapes.all.items[index];
        shape->match = shape_is_main(shape) ? MAIN_FUNCTION : shape->match;
    }
    Family family = family_push(plan, plan->old_shapes.all.count);
    /* Where the old top level is at hand, it has its functions in their true order. */
    match_inside_all(family);

    gather_outermost(&family, false);
    offer_unaccounted(&family, true);
    family_match(&family, false);
    family_offer_children(&family, MAIN_FUNCTION);
    family_match(&family, true);
    match_inside_all(family);

    gather_outermost(&family, true);
    offer_unaccounted(&family, false);
    family_match(&family, true);
    match_inside_all(family);
    lua_pop(plan->thread, 1);
    draw_conclusions(plan);
}
