/* Which function of a file's new text each old one is, and the same for the top level's locals.
 *
 * A function's identity is where the text says that it goes: its name, its key, or the call and the
 * arguments that register it, under the conditions that lead there. What it contains plays no part,
 * except to tell apart functions for which all that is equal. Any thread may call this.
 */
#ifndef MOONSTEP_CORE_RELOAD_IDENTITY_H
#define MOONSTEP_CORE_RELOAD_IDENTITY_H

#include "core/reload/digest.h"

/* Of a function or a variable. */
typedef struct Identity {
    int index;
    int owner;      /* The function that it is in. */
    uint64_t name;  /* Where it goes, */
    uint64_t label; /* and that with the conditions around it. */
    uint64_t block; /* What sets it apart from others with its label, or 0. */
    uint64_t text;
    uint64_t registration; /* The strings beside a local function in the call that is given it. */

    uint64_t own_id; /* Unique in its text, and the same in any text that has it unmoved. */
    uint64_t id;     /* The same as its match's. */
    int match;       /* In the other text, or NONE. */

    bool is_single;     /* It is at the top level, and in no loop or branch. */
    bool is_dropped;    /* The old text has the function, and the program has no closure of it. */
    bool has_namesakes; /* The other text has some with its label, */
    bool is_ambiguous;  /* and any of several could be its match. */
} Identity;

typedef struct Identities {
    const Syntax *syntax;
    Identity *functions;
    Identity *variables;
    WordMap functions_by_id;
} Identities;

/* Both give false when memory is short. */
bool identities_read(Identities *identities, const Syntax *syntax);
bool identities_match(Identities *old, Identities *new);

void identities_free(Identities *identities);

/* The function with this `own_id`, or NONE. */
int identities_find_function(const Identities *identities, uint64_t own_id);

/* Whether two variables of the same name are the same one. */
bool identities_share_variable(const Identities *old, int old_variable, const Identities *new,
                               int new_variable);

/* ---- meanings.c ---- */

/* The expression that a name or a path was last given before this use of it, or NONE. */
int meanings_find_value(const Syntax *syntax, int path);

/* Of the literals and aliases that the names in a node stand for, or 0 if there are none. */
uint64_t meanings_digest(const Syntax *syntax, int node, bool has_only_strings);

/* ---- guards.c ---- */

/* Of the conditions that must fail for a function's node to be reached, or 0 if there are none. */
uint64_t guards_digest(const Syntax *syntax, int function);

/* ---- labels.c ---- */

void labels_fill(const Syntax *syntax, int node, Identity *identity);

#endif
