#include "reload/family.h"

#include <string.h>

/* Two functions this alike are the same one, wherever it has moved. */
static const double CONVINCING_LIKENESS = 0.5;
static const double ANY_LIKENESS = 1e-9;

/* A function and the only one inside it may have all their words in common. */
static const double OTHER_STRUCTURE = 0.9;

double family_rate(const Plan *plan, const Shape *old, int function) {
    const Shape *new = plan->shapes.items[function];
    if (old->hash == new->hash) {
        return EQUAL_CODE;
    }
    return shape_likeness(old, new) *
           (old->children.count == new->children.count ? 1 : OTHER_STRUCTURE);
}

/* A function whose name is lost may have been renamed, or never have had that name in the text. */
static bool may_have_lost_name(const Plan *plan, const Shape *old, int function, double rating) {
    if (plan->top.functions[function].definition != NONE) {
        return rating == EQUAL_CODE;
    }
    return rating >= CONVINCING_LIKENESS || old->words.count == 0;
}

/* Negative if they cannot be the same. */
static double rate_pair(const Family *family, int old, int new) {
    const Shape *shape = family->old[old];
    int function = family->new[new];
    if (shape->match != NONE || family->is_taken[new] ||
        (family->plan->has_new_name[function] && shape->closure_count > 0 &&
         !survey_is_being_defined(family->plan, shape))) {
        return -1;
    }
    double rating = family_rate(family->plan, shape, function);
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

Family family_push(Plan *plan, size_t old_limit) {
    size_t new_limit = plan->top.syntax.functions.count;
    Shape **old = lua_newuserdata(plan->thread, old_limit * sizeof(Shape *) +
                                                    new_limit * (sizeof(int) + sizeof(bool)));
    int *new = (int *)(old + old_limit);
    return (Family){plan, old, 0, new, 0, (bool *)(new + new_limit)};
}

void family_match(const Family *family, bool trusts_order) {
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

void family_offer_children(Family *family, int parent) {
    const Plan *plan = family->plan;
    int end = plan_span(plan, parent).end;
    family->new_count = 0;
    for (int function = parent + 1;
         function < (int)plan->top.syntax.functions.count && plan_span(plan, function).first < end;
         function++) {
        if (plan_function(plan, function)->parent == parent) {
            family->new[family->new_count++] = function;
        }
    }
}

void family_match_descendants(Family *family, Shape *shape) {
    if (shape->match == NONE || shape->children.count == 0) {
        return;
    }
    family->old = shape->children.items;
    family->old_count = (int)shape->children.count;
    family_offer_children(family, shape->match);
    family_match(family, true);
    for (size_t index = 0; index < shape->children.count; index++) {
        family_match_descendants(family, shape->children.items[index]);
    }
}
