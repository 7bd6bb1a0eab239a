/* One reload of one file in one state, from the compiled text to the moment of no return.
 *
 * Its steps, in order: survey.c finds the file's closures, variables.c the variables of its top
 * level, match.c which function of the new text each old one has become, and additions.c makes
 * what is new. Any of them may raise a refusal. Only then does swap.h change any code.
 *
 * All run in one protected call on the state's spare coroutine, and share the slots of its frame.
 */
#ifndef MOONSTEP_RELOAD_PLAN_H
#define MOONSTEP_RELOAD_PLAN_H

#include <string.h>

#include "reload/definitions.h"
#include "reload/reload.h"
#include "reload/shape.h"
#include "text/hash.h"

/* The slots of the frame. Each holds a table, unless it says otherwise. */
enum {
    PLAN_SLOT = 1,  /* The Plan, as a light userdata. */
    UNDO_SLOT,      /* The table and the key of each field that has been added. */
    NAMES_SLOT,     /* The set of the file's chunk names. */
    OBJECTS_SLOT,   /* A list of all that the state can reach. */
    LEFTOVERS_SLOT, /* From swap_push_leftovers. */
    CLOSURES_SLOT,  /* The file's closures in a list, and the place of each in it. */
    HOLDERS_SLOT,   /* How many of them each table has, if it has any, or such a table. */
    CELLS_SLOT,     /* A cell for each variable that has been found, by its index. */
    ADDED_SLOT,     /* The closure of each new function, by its index. */
    MEMORY_SLOT,    /* What earlier reloads of the file have found. */
    SWAP_SLOT,      /* For swap.h. */
    GLOBALS_SLOT,   /* The value that holds the file's globals. */
    NEW_MAIN_SLOT,  /* The compiled text, a function that is never called. */
};

typedef enum Finding {
    FOUND_NOTHING,
    FOUND_VALUE,    /* Its cell holds a copy: no closure has captured the variable. */
    FOUND_VARIABLE, /* Its cell is the variable itself. */
} Finding;

typedef struct RunningFrame {
    lua_State *thread;
    int level;
} RunningFrame;

typedef struct Plan {
    const Reload *reload;
    Engine *engine;
    lua_State *thread;
    ReloadReport *report;
    bool is_done;

    ChunkList chunks; /* Those of the old code. */
    Text name;        /* The chunk name. */
    Text file;        /* The new text as it was saved, */
    const char *text; /* and as Lua reads it. */
    size_t length;
    TopLevel top;
    Shapes new_shapes;
    ARRAY(Shape *) shapes; /* Of each function of the syntax. */

    Shapes old_shapes;
    ARRAY(Shape *) closures;        /* The shape of each, as in CLOSURES_SLOT but from 0. */
    ARRAY(RunningFrame) top_levels; /* Where the file's top level is running. */
    bool has_instances;             /* The file has run more than once. */
    Finding *findings;              /* For each variable. */
    bool *has_rivals;               /* For each variable: several tables could be its value. */
    bool *has_new_name;    /* For each function: its place in a table is known, and empty. */
    const Shape **origins; /* For each of the top level's: what it was, or NULL. */
    ARRAY(int) added;      /* The functions in ADDED_SLOT. */
    int depth;             /* Of the definitions that are waiting for one another. */
    Text scratch;          /* For text that a raised error must not leak. */
} Plan;

/* Raises the reason why the change cannot be applied. The format is printf's. */
__attribute__((noreturn, format(printf, 2, 3))) void plan_refuse(Plan *plan, const char *format,
                                                                 ...);

/* Refuses for want of memory unless `has_succeeded`. */
void plan_check_memory(Plan *plan, bool has_succeeded);

/* Runs the text in `scratch` among the file's globals, and replaces its argument, on top of the
 * stack, with its result. If it fails, the error is on top. */
bool plan_evaluate(Plan *plan);

/* Each pushes a name for the user, and gives it. */
const char *plan_push_function_name(Plan *plan, int function);
const char *plan_push_path_name(Plan *plan, const Path *path);

/* These pop a name into the report. */
void plan_report(Plan *plan, ReloadChangeKind kind);
void plan_leave_out(Plan *plan, const char *reason);

/* Push the state's table under `key`, and make it first if there is none. What a weak one holds is
 * not taken to be in use. */
void plan_push_table(Plan *plan, const void *key);
void plan_push_weak_table(Plan *plan, const void *key, const char *mode);

/* Whether the unit has old code of the file. */
bool plan_has_unit(const Plan *plan, const Unit *unit);

static inline const SyntaxVariable *plan_variable(const Plan *plan, int index) {
    return &plan->top.syntax.variables.items[index];
}

static inline const SyntaxFunction *plan_function(const Plan *plan, int index) {
    return &plan->top.syntax.functions.items[index];
}

static inline uint64_t plan_name_hash(const Plan *plan, int variable) {
    const char *name = plan_variable(plan, variable)->name;
    return hash_bytes(name, strlen(name));
}

static inline Span plan_span(const Plan *plan, int function) {
    return syntax_node(&plan->top.syntax, plan_function(plan, function)->node)->span;
}

/* Whether a function of the new text has the variable as an upvalue. A folded constant is none. */
static inline bool plan_is_upvalue(const Plan *plan, int function, int variable) {
    return shape_has_word(plan->shapes.items[function], plan_name_hash(plan, variable),
                          WORD_UPVALUE);
}

static inline bool shape_is_main(const Shape *shape) {
    return shape->first_line == 0;
}

/* Whether no function but a main chunk is known to contain it. */
static inline bool shape_is_outermost(const Shape *shape) {
    return !shape_is_main(shape) && (!shape->parent || shape_is_main(shape->parent));
}

/* ---- survey.c ---- */

void survey_state(Plan *plan);
void survey_push_closure(const Plan *plan, int closure);

/* The place in the list of the value at `index`, or NONE. */
int survey_find_closure(const Plan *plan, int index);

/* Whether the top level is running on the old function's lines, and so may not have stored it. */
bool survey_is_being_defined(const Plan *plan, const Shape *shape);

/* Whether the top level is running, and has yet to come to the old function. */
bool survey_is_ahead(const Plan *plan, const Shape *shape);

/* The same for a field that is no function: the old top level names it, and it is still to come. */
bool survey_will_define(const Plan *plan, const Definition *definition);

/* ---- variables.c ---- */

/* Before the functions are matched, it finds what a name alone can tell. */
void variables_find(Plan *plan, bool are_matched);

/* Pushes what the first `length` keys of the path lead to now, or nil. It runs no metamethod. */
void variables_push_path(Plan *plan, const Path *path, int length);
void variables_push_key(Plan *plan, int token);

/* Whether the old top level, which is still at hand, has a local of this name. */
bool variables_was_declared(Plan *plan, int variable);

/* Keeps what has been found and made, which the new code may stop using for a while. */
void variables_remember(Plan *plan);

/* Pops the value of a variable, which counts unless more is known. */
void variables_note_value(Plan *plan, int variable);

/* ---- holders.c ---- */

void holders_find(Plan *plan);

/* ---- match.c ---- */

void match_functions(Plan *plan);

/* ---- kept_values.c ---- */

/* Reports a definition as left out if its place holds something else. */
void kept_values_report(Plan *plan, const Definition *definition);

/* ---- additions.c ---- */

/* Adds the new definitions, and the variables that the new code needs. */
void additions_make(Plan *plan);

#endif
