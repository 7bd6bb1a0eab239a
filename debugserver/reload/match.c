/* Decides which function of the new text each old function has become.
 *
 * A name decides first: the closure that is now at `M.parse` takes the code that defines `M.parse`.
 * The others are matched among their siblings: by equal code, by likeness, and by their place
 * between those that are settled. What then remains in doubt is refused.
 */
#include <string.h>

#include "reload/plan.h"

/* Two functions this alike are the same one, wherever it has moved. */
static const double CONVINCING_LIKENESS = 0.5;
static const double ANY_LIKENESS = 1e-9;
static const double EQUAL_CODE = 2;

/* Old functions and the new ones that they may have become, each in the order of their text. */
typedef struct Family {
    Plan *plan;
    Shape **old;
    int old_count;
    int *new;
    int new_count;
    bool *is_taken;
} Family;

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

static double rate(const Plan *plan, const Shape *old, int function) {
    const Shape *new = plan->shapes.items[function];
    return old->hash == new->hash ? EQUAL_CODE : shape_likeness(old, new);
}

static void match_name(Plan *plan, int closure, int function, const Path *path) {
    Shape *shape = plan->closures.items[closure];
    if (shape->match != NONE && shape->first_closure != closure) {
        shape = split_twin(plan, closure);
    }
    double rating = rate(plan, shape, function);
    bool is_doubtful = rating < EQUAL_CODE && syntax_is_reassigned(&plan->syntax, path);
    if (shape_is_outermost(shape) && !is_doubtful &&
        (shape->match == NONE || rating >= rate(plan, shape, shape->match))) {
        shape->match = function;
        shape->first_closure = closure;
    }
}

static void match_names(Plan *plan) {
    for (int function = 0; function < (int)plan->syntax.functions.count; function++) {
        int definition = plan_function(plan, function)->definition;
        if (definition == NONE) {
            continue;
        }
        const Path *path = &plan->syntax.definitions.items[definition].path;
        variables_push_path(plan, path, path->length);
        int closure = survey_find_closure(plan, -1);
        if (closure != NONE) {
            match_name(plan, closure, function, path);
        } else if (lua_isnil(plan->thread, -1) && path->length > 0) {
            variables_push_path(plan, path, path->length - 1);
            plan->has_new_name[function] =
                lua_istable(plan->thread, -1) && !syntax_is_reassigned(&plan->syntax, path);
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
        !syntax_mentions(&plan->syntax, name)) {
        plan_check_memory(plan, (shape->lost_name = strdup(name)));
    }
}

static void find_lost_names(Plan *plan) {
    lua_State *thread = plan->thread;
    int top = lua_gettop(thread);
    for (int variable = 0; variable < (int)plan->syntax.variables.count; variable++) {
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

/* ---- Among siblings ---- */

/* A function whose name is lost may have been renamed, or never have had that name in the text. */
static bool may_have_lost_name(const Plan *plan, const Shape *old, int function, double rating) {
    if (plan_function(plan, function)->definition != NONE) {
        return rating == EQUAL_CODE;
    }
    return rating >= CONVINCING_LIKENESS || old->words.count == 0;
}

/* Negative if they cannot be the same. */
static double rate_pair(const Family *family, int old, int new) {
    const Shape *shape = family->old[old];
    int function = family->new[new];
    if (shape->match != NONE || family->is_taken[new] ||
        (family->plan->has_new_name[function] && shape->closure_count > 0)) {
        return -1;
    }
    double rating = rate(family->plan, shape, function);
    return !shape->lost_name || may_have_lost_name(family->plan, shape, function, rating) ? rating
                                                                                          : -1;
}

static void pair(const Family *family, int old, int new) {
    family->old[old]->match = family->new[new];
    family->is_taken[new] = true;
}

/* The partner of a new function, or of an old one, that is better than all others; or NONE. */
static int find_best(const Family *family, int member, bool is_new, double least) {
    int found = NONE;
    double best = -1;
    for (int other = 0; other < (is_new ? family->old_count : family->new_count); other++) {
        double rating = rate_pair(family, is_new ? other : member, is_new ? member : other);
        if (rating >= least && rating >= best) {
            found = rating > best ? other : NONE;
            best = rating;
        }
    }
    return found;
}

static void pair_mutual_best(const Family *family, double least) {
    for (bool has_paired = true; has_paired;) {
        has_paired = false;
        for (int old = 0; old < family->old_count; old++) {
            int new = family->old[old]->match == NONE ? find_best(family, old, false, least) : NONE;
            if (new != NONE && find_best(family, new, true, least) == old) {
                pair(family, old, new);
                has_paired = true;
            }
        }
    }
}

/* The first from `member` on that could still be paired with something, or NONE. */
static int next_open(const Family *family, int member, bool is_new) {
    for (; member < (is_new ? family->new_count : family->old_count); member++) {
        for (int other = 0; other < (is_new ? family->old_count : family->new_count); other++) {
            if (rate_pair(family, is_new ? other : member, is_new ? member : other) >= 0) {
                return member;
            }
        }
    }
    return NONE;
}

static int count_open(const Family *family, bool is_new) {
    int count = 0;
    for (int member = 0; (member = next_open(family, member, is_new)) != NONE; member++) {
        count++;
    }
    return count;
}

/* For those that lie between the same two settled neighbours. */
static void match_gap(const Family *gap) {
    if (count_open(gap, false) != count_open(gap, true)) {
        pair_mutual_best(gap, ANY_LIKENESS);
    }
    bool is_even = count_open(gap, false) == count_open(gap, true);
    for (int old = 0, new = 0; (old = next_open(gap, old, false)) != NONE; old++) {
        if (is_even && (new = next_open(gap, new, true)) != NONE) {
            pair(gap, old, new);
        } else if (gap->old[old]->closure_count > 0) {
            plan_refuse(gap->plan,
                        "cannot tell what has become of the function that was at line %d: add or "
                        "remove its neighbours in one reload, and edit it in another",
                        gap->old[old]->first_line);
        }
        new = new == NONE ? gap->new_count : new;
    }
}

static int place_of(const Family *family, int function) {
    for (int new = 0; function != NONE &&new < family->new_count; new ++) {
        if (family->new[new] == function) {
            return new;
        }
    }
    return NONE;
}

static void match_gaps(const Family *family) {
    for (int first = 0, new_first = 0, end = 0; end <= family->old_count; end++) {
        int new_end =
            end < family->old_count ? place_of(family, family->old[end]->match) : family->new_count;
        if (new_end == NONE) {
            continue;
        }
        if (new_first < new_end) {
            match_gap(&(Family){family->plan, family->old + first, end - first,
                                family->new + new_first, new_end - new_first,
                                family->is_taken + new_first});
        }
        first = end + 1;
        new_first = new_end + 1;
    }
}

/* The arrays are Lua's, so that a refusal frees them. */
static Family push_family(Plan *plan, size_t old_limit) {
    size_t new_limit = plan->syntax.functions.count;
    Shape **old = lua_newuserdata(plan->thread, old_limit * sizeof(Shape *) +
                                                    new_limit * (sizeof(int) + sizeof(bool)));
    int *new = (int *)(old + old_limit);
    return (Family){plan, old, 0, new, 0, (bool *)(new + new_limit)};
}

static void match_family(const Family *family, bool trusts_order) {
    memset(family->is_taken, 0, (size_t)family->new_count * sizeof(bool));
    for (int old = 0; old < family->old_count; old++) {
        int new = place_of(family, family->old[old]->match);
        if (new != NONE) {
            family->is_taken[new] = true;
        }
    }
    pair_mutual_best(family, CONVINCING_LIKENESS);
    if (trusts_order) {
        match_gaps(family);
    }
}

/* Makes the functions that are directly inside `parent` the family's new members. */
static void offer_children(Family *family, int parent) {
    const Plan *plan = family->plan;
    int end = plan_function(plan, parent)->span.end;
    family->new_count = 0;
    for (int function = parent + 1; function < (int)plan->syntax.functions.count &&
                                    plan_function(plan, function)->span.first < end;
         function++) {
        if (plan_function(plan, function)->parent == parent) {
            family->new[family->new_count++] = function;
        }
    }
}

static void match_descendants(Family *family, Shape *shape) {
    if (shape->match == NONE || shape->children.count == 0) {
        return;
    }
    family->old = shape->children.items;
    family->old_count = (int)shape->children.count;
    offer_children(family, shape->match);
    match_family(family, true);
    for (size_t index = 0; index < shape->children.count; index++) {
        match_descendants(family, shape->children.items[index]);
    }
}

/* ---- The outermost closures ---- */

/* The function that made a closure may have been collected. Its locals then give the closure away.
 */
static bool has_inner_upvalue(const Plan *plan, const Shape *shape) {
    for (int index = 0; index < (int)plan->syntax.variables.count; index++) {
        const Variable *variable = plan_variable(plan, index);
        if (variable->owner == MAIN_FUNCTION || !variable->is_captured ||
            !shape_has_word(shape, variable->name_hash, WORD_UPVALUE)) {
            continue;
        }
        int outer = plan_function(plan, variable->owner)->span.first;
        outer = syntax_look_up(&plan->syntax, variable->name, outer);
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
static const Shape *find_container(const Plan *plan, const Shape *shape) {
    const Shape *found = NULL;
    for (size_t index = 0; index < plan->old_shapes.all.count; index++) {
        const Shape *other = plan->old_shapes.all.items[index];
        if (other->parent && !shape_is_main(other->parent) && compare_lines(&other, &shape) == 0 &&
            shape_likeness(other, shape) == 1) {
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
                                !(has_inner_upvalue(plan, shape) || find_container(plan, shape)))) {
            family->old[family->old_count++] = shape;
        }
    }
    qsort(family->old, (size_t)family->old_count, sizeof(Shape *), compare_lines);
}

static void match_inside_all(Family family) {
    for (size_t index = 0; index < family.plan->old_shapes.all.count; index++) {
        Shape *shape = family.plan->old_shapes.all.items[index];
        const Shape *original =
            shape->match == NONE && !shape->parent ? find_container(family.plan, shape) : NULL;
        shape->match = original ? original->match : shape->match;
        if (!shape->parent) {
            match_descendants(&family, shape);
        }
    }
}

/* Offers the inner functions of those that no old function has become. */
static void offer_inner(Family *family) {
    const Plan *plan = family->plan;
    bool *is_accounted = memset(family->is_taken, 0, plan->syntax.functions.count * sizeof(bool));
    for (size_t index = 0; index < plan->old_shapes.all.count; index++) {
        int match = plan->old_shapes.all.items[index]->match;
        is_accounted[match == NONE ? MAIN_FUNCTION : match] = true;
    }
    family->new_count = 0;
    for (int function = 1; function < (int)plan->syntax.functions.count; function++) {
        int parent = plan_function(plan, function)->parent;
        if (parent != MAIN_FUNCTION && !(is_accounted[function] |= is_accounted[parent])) {
            family->new[family->new_count++] = function;
        }
    }
}

static void draw_conclusions(Plan *plan) {
    for (size_t index = 0; index < plan->old_shapes.all.count; index++) {
        Shape *shape = plan->old_shapes.all.items[index];
        if (shape->match != NONE && plan_function(plan, shape->match)->is_single) {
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
    Family family = push_family(plan, plan->old_shapes.all.count);
    gather_outermost(&family, false);
    offer_children(&family, MAIN_FUNCTION);
    /* Where the old top level is at hand it has them all, in their true order. */
    match_family(&family, plan->top_levels.count == 0);
    match_inside_all(family);
    match_family(&family, true);
    match_inside_all(family);

    gather_outermost(&family, true);
    offer_inner(&family);
    match_family(&family, true);
    match_inside_all(family);
    lua_pop(plan->thread, 1);
    draw_conclusions(plan);
}
