/* Pairs old functions with new ones where no name decides: by equal code, by likeness, and by their
 * place between those that are settled. What then remains in doubt is refused. */
#ifndef MOONSTEP_RELOAD_FAMILY_H
#define MOONSTEP_RELOAD_FAMILY_H

#include "reload/plan.h"

/* The rating of two functions with the same code. Any other is from 0 to 1. */
enum {
    EQUAL_CODE = 2
};

/* Old functions and the new ones that they may have become, each in the order of their text. */
typedef struct Family {
    Plan *plan;
    Shape **old;
    int old_count;
    int *new;
    int new_count;
    bool *is_taken;
} Family;

double family_rate(const Plan *plan, const Shape *old, int function);

/* An empty family. Its arrays are in a userdata that it pushes, so that a refusal frees them. */
Family family_push(Plan *plan, size_t old_limit);

/* Makes the functions that are directly inside `parent` the new members. */
void family_offer_children(Family *family, int parent);

/* Sets `match` in the old members that have none, where it can. */
void family_match(const Family *family, bool trusts_order);

/* The same for all that is inside a matched function. It overwrites the family. */
void family_match_descendants(Family *family, Shape *shape);

#endif
