/* One reload of one file in one state. It compares the text that was loaded with the new text, and
 * applies each difference or names it.
 *
 *   survey.c     finds the file's closures,
 *   origins.c    the old text, and the function of it that each closure was made from,
 *   identity.h   which function of the new text each of those is,
 *   top_level.h  what each text's top level does,
 *   variables.c  the live variables of that top level,
 *   exits.c      how far that top level got.
 *   changes.c    applies the differences in values, and statements.c names the others.
 *   needs.c      sees to it that the new code has all that it needs.
 *
 * Any of them may raise a refusal, and then undo.h takes back every store. Only after them does
 * swap.h change any code. All run in one protected call on the state's spare coroutine, and share
 * the slots of its frame.
 */
#ifndef MOONSTEP_CORE_RELOAD_PLAN_H
#define MOONSTEP_CORE_RELOAD_PLAN_H

#include "core/reload/reload.h"
#include "core/reload/shape.h"
#include "core/reload/top_level.h"

/* The slots of the frame. Each holds a table, unless it says otherwise. */
enum {
    PLAN_SLOT = 1,   /* The Plan, as a light userdata. */
    UNDO_SLOT,       /* For undo.h. */
    NAMES_SLOT,      /* The set of the file's chunk names. */
    OBJECTS_SLOT,    /* A list of the coroutines, the file's closures and what may hold one. */
    TABLES_SLOT,     /* From survey_list_tables. */
    LOOPS_SLOT,      /* For each table that a loop is in, whether a new key would upset that. */
    LEFTOVERS_SLOT,  /* From swap_push_leftovers. */
    CLOSURES_SLOT,   /* The file's closures in a list, and the position of each in it. */
    CELLS_SLOT,      /* A cell for each LiveVariable that has been found, by its index. */
    VALUES_SLOT,     /* What each node has been evaluated to, by its address. */
    DEFERRED_SLOT,   /* The stores that a metamethod will make. */
    ADDED_SLOT,      /* The closure of each new function, by its index. */
    MEMORY_SLOT,     /* What the last reload of the file left, */
    NEW_MEMORY_SLOT, /* and what this one leaves. */
    SWAP_SLOT,       /* For swap.h. */
    GLOBALS_SLOT,    /* The value that holds the file's globals. */
    NEW_MAIN_SLOT,   /* The compiled new text, a function that is never called. */
};

typedef struct TextFunction {
    Shape *shape;
    int closure_count;
    int closure;      /* The first of them. */
    bool is_new_code; /* It will replace other code, or is being added. */
} TextFunction;

/* The old or the new text of the file. */
typedef struct Version {
    Text text;
    Syntax syntax;
    ARRAY(TextFunction) functions;
    Identities identities;
    TopLevel top;
} Version;

typedef struct FileClosure {
    Shape *shape;
    CodeOrigin origin;
    int old; /* Its function in each text, or NONE. */
    int new;
    bool is_one_of_several; /* Others on its line have the same code, in both texts. */
    bool is_left_behind;    /* An earlier reload has said that it keeps its code. */
} FileClosure;

typedef enum Finding {
    FOUND_NOTHING,
    FOUND_VALUE,    /* Its cell holds a copy: no closure has captured the variable. */
    FOUND_VARIABLE, /* Its cell is the variable itself. */
} Finding;

/* A variable of the top level, in either text or both. */
typedef struct LiveVariable {
    Finding finding;
    int local_number; /* In the running top level, or 0. */
    bool is_written;
    bool was_sought;    /* In the heap. */
    const Place *field; /* The one that its value was taken from, or NULL. */
} LiveVariable;

typedef struct RunningFrame {
    lua_State *thread;
    int level;
    int line;
} RunningFrame;

typedef struct Plan {
    const Reload *reload;
    Engine *engine;
    lua_State *thread;
    ReloadReport *report;
    bool is_done;

    ChunkList chunks; /* Those of the old code. */
    Chunk *chunk;     /* The one that the state is taken to have. */
    Text name;        /* Its name. */
    Version old;
    Version new;
    bool knows_old_text; /* If not, the new text stands in for it. */
    bool has_memory;
    Shapes shapes;
    size_t live_shape_count; /* The first so many are those of code that the state has. */

    ARRAY(FileClosure) closures;    /* As in CLOSURES_SLOT, but from 0. */
    ARRAY(RunningFrame) top_levels; /* Where the file's top level is running. */
    bool has_globals;               /* Some global that the old text defines has been found. */
    bool has_instances;             /* The file has run more than once. */
    bool keeps_top_level;           /* The program keeps the compiled file to run it again. */
    LiveVariable *variables;        /* See variables_index. */
    ARRAY(int) added;               /* The functions in ADDED_SLOT. */
    WordMap missing;                /* See needs.c. */
    WordMap incomplete;             /* See gaps.c: the place of each such table, by its name. */
    WordMap unmatched_statements;   /* The first old one with each text. */
    WordMap assigned_elsewhere;     /* See replacements.c. */
    bool has_run_short;             /* An evaluation has failed for want of memory. */
    bool has_made_objects;
    bool has_run_code;
    int depth;     /* Of the values that are waiting for one another. */
    Text obstacle; /* What a value needs that cannot be had, as in "the local 'x', which ...". */
    Text scratch;  /* For text that a raised error must not leak. */
} Plan;

/* Raises the reason why the change cannot be applied. The formats here are printf's. */
__attribute__((noreturn, format(printf, 2, 3))) void plan_refuse(Plan *plan, const char *format,
                                                                 ...);

/* Refuses for want of memory unless `has_succeeded`. */
void plan_check_memory(Plan *plan, bool has_succeeded);

/* Sets the obstacle to the name of a place and a clause about it. Gives false. */
__attribute__((format(printf, 4, 5))) bool
plan_obstruct(Plan *plan, const Version *version, const Place *place, const char *format, ...);

/* Runs `text` among the file's globals, and replaces its arguments, on top of the stack, with its
 * result. If it fails, its error replaces them. */
bool plan_evaluate(Plan *plan, const char *text, size_t length, int argument_count);

/* Each pushes a name for the user, and gives it. */
const char *plan_push_place_name(Plan *plan, const Version *version, const Place *place);
const char *plan_push_function_name(Plan *plan, const Version *version, int function);

/* Whether the report lists a value under the name that is on top of the stack. */
bool plan_has_reported_value(const Plan *plan);

/* These pop a name into the report. */
void plan_report(Plan *plan, ReloadChangeKind kind);
__attribute__((format(printf, 3, 4))) void plan_leave_out(Plan *plan, int line, const char *format,
                                                          ...);

/* Push the state's table under `key`, and make it first if there is none. What a weak one holds is
 * not taken to be in use. */
void plan_push_table(Plan *plan, const void *key);
void plan_push_weak_table(Plan *plan, const void *key, const char *mode);

/* Whether the unit has old code of the file. */
bool plan_has_unit(const Plan *plan, const Unit *unit);

/* Whether the top level is running, and has not got beyond this line of the old text. */
bool plan_is_ahead(const Plan *plan, int line);

/* The text as Lua reads it from a file. */
const char *version_code(const Version *version, size_t *length);

static inline const SyntaxVariable *plan_variable(const Plan *plan, int index) {
    return syntax_variable(&plan->new.syntax, index);
}

static inline const SyntaxFunction *plan_function(const Plan *plan, int index) {
    return syntax_function(&plan->new.syntax, index);
}

/* Whether a function of the new text has the variable as an upvalue. */
static inline bool plan_is_upvalue(const Plan *plan, int function, int variable) {
    return shape_has_upvalue(plan->new.functions.items[function].shape,
                             plan_variable(plan, variable)->name);
}

/* ---- survey.c ---- */

void survey_state(Plan *plan);

/* Fills TABLES_SLOT with all the tables that the state can reach, unless that has been done. Few
 * reloads need them, and a large heap has many. */
void survey_list_tables(Plan *plan);

/* Whether a table has the file's main function, as nginx's cache of code does, and it is not
 * running. One on a stack may be only what a call has left there. */
bool survey_keeps_top_level(Plan *plan);

void survey_push_closure(const Plan *plan, int closure);

/* The file's closure at `index`, or NULL if that is any other value. */
FileClosure *survey_find_closure(const Plan *plan, int index);

/* ---- recode.c ---- */

/* Gives a new text that a client has sent the encoding of its file. Returns NULL, or why not. */
const char *recode_new_text(Plan *plan);

/* ---- origins.c ---- */

/* Reads both texts, and gives each closure its functions, except those that look alike. */
void origins_find(Plan *plan);

/* Tells those apart by the places that hold them, once the variables are found. */
void origins_settle(Plan *plan);

/* The function of the old text that a child of a function's code is, or NONE. */
int origins_find_child(const Plan *plan, const Shape *shape, int old, size_t child);

/* ---- memory.c: what one reload of a file tells the next ---- */

typedef enum MemoryPart {
    MEMORY_TEXT = 1,
    MEMORY_CHUNK,      /* The one that the program loaded. */
    MEMORY_CELLS,      /* By the index of the variable. */
    MEMORY_ORIGINS,    /* By the key of the shape. */
    MEMORY_SIGNATURES, /* By the id of a place whose definition was left out: that of the one in
                          force, or 0. */
    MEMORY_VALUES,     /* By the same: the value of that one, if it is plain. */
    MEMORY_NEVER_RAN,  /* The set of such statements, by their index. */
    MEMORY_REMOVED, /* How many statements with each text have run, and are gone from the text. */
    MEMORY_EXITS,   /* Whether the top level got past each exit, by its key. */
    MEMORY_PART_END,
} MemoryPart;

void memory_open(Plan *plan);

/* Pushes an entry of the old memory, and says whether there is one. */
bool memory_push(const Plan *plan, MemoryPart part, uint64_t key);
bool memory_get_word(const Plan *plan, MemoryPart part, uint64_t key, uint64_t *word);

/* Sets an entry of the new memory, the first from the top of the stack. */
void memory_set(const Plan *plan, MemoryPart part, uint64_t key);
void memory_set_word(const Plan *plan, MemoryPart part, uint64_t key, uint64_t word);

/* Gives the closures and shapes the origins that it knows. */
void memory_recall_origins(Plan *plan);

void memory_save(Plan *plan);

/* ---- variables.c ---- */

/* Old variables come first, then those that only the new text has, and last the file's result. */
int variables_index(const Plan *plan, const Version *version, int variable);

void variables_find(Plan *plan);

/* Pops the value of a variable, which counts unless more is known. */
void variables_offer_value(Plan *plan, int index);

/* Whether the variable has a cell. It searches the heap if it must. */
bool variables_locate(Plan *plan, const Version *version, int variable);

/* Whether a variable of the new text that has no cell is in use nowhere, so that it can be made
 * from that text when it is needed. */
bool variables_can_make(Plan *plan, int variable);

/* Sees to it that a variable of the new text has a cell, or sets the obstacle. */
bool variables_provide(Plan *plan, int variable);

/* Gives the running top level the values that were written. It does not raise. */
void variables_commit(Plan *plan);

/* ---- exits.c ---- */

/* Gives each definition its `exit`. Once the variables are found, a second call may know more. */
void exits_judge(Plan *plan);

/* Names the differences that depend on an exit and that changes.c does not see. */
void exits_compare(Plan *plan);

/* Whether an old definition has put its alias in its place, whichever exit was taken. */
bool exits_allow_export(const Plan *plan, const Definition *export);

const char *exits_push_reason(Plan *plan, const EarlyExit *exit);

/* ---- gaps.c ---- */

/* For what has been left out. A statement that is not new has run with other values. */
void gaps_add_definition(Plan *plan, const Definition *definition);
void gaps_add_statement(Plan *plan, const Statement *statement, bool is_new);
void gaps_list_aliases(Plan *plan);

/* These refuse. `old_span` is the old text of the same function, and may be empty. */
void gaps_check_code(Plan *plan, Span span, Span old_span);
void gaps_check_value(Plan *plan, const Definition *definition);

/* ---- holders.c ---- */

/* Pushes the module that `require` made of the file, or nil. */
void holders_push_module(Plan *plan);

/* Finds the variables whose tables the old text stored where they can still be found. */
void holders_follow_exports(Plan *plan);

/* Pushes the only table in the heap that has what the old text put in the place, or nil. */
void holders_search(Plan *plan, const Place *place);

/* ---- replacements.c ---- */

typedef enum ReplacementSign {
    REPLACEMENT_NONE,
    REPLACEMENT_POSSIBLE, /* Another file assigns to something of that name. */
    REPLACEMENT_AIMED,    /* It does so through what `require` gave for this file. */
} ReplacementSign;

void replacements_read(Plan *plan);

/* For an old place that holds a table. */
ReplacementSign replacements_find(const Plan *plan, const Place *place);

/* Whether another file may give some class the value that an old definition gives its field. */
bool replacements_may_repeat(Plan *plan, const Definition *old);

/* ---- doubts.c ---- */

/* Marks the old places that are in doubt. It comes before any store. */
void doubts_find(Plan *plan);

/* Whether a place of either text, or one around it, is in doubt. */
bool doubts_cover(const Plan *plan, const Place *place);

/* Whether a table in the heap that looks like an old variable's can be believed to be it. */
bool doubts_allow_search(const Plan *plan, const Place *place);

/* Whether the table on top of the stack belongs to another place than this old variable. */
bool doubts_is_other_table(Plan *plan, const Place *place);

/* Whether an old variable's table has a function that the text gave it, or else all the values. */
bool doubts_is_recognized(Plan *plan, const Place *place);

/* ---- values.c ---- */

/* Those that give false push nothing and set the obstacle. */
bool values_push(Plan *plan, Version *version, const Definition *definition);
bool values_push_key(Plan *plan, Version *version, const Place *place);

/* Whether two values are the same, with 1 unlike 1.0, 0.0 unlike -0.0 and NaN like itself. */
bool values_are_same(lua_State *thread, int first, int second);

/* Whether the value on top of the stack is what an old definition gave. */
bool values_match(Plan *plan, const Definition *definition);

/* Whether the old definition's place still has that. The first answer stands. */
bool values_is_held(Plan *plan, Definition *definition);

/* ---- stores.c ---- */

/* Pushes what the place holds now, or nil. False if its table or variable cannot be found. */
bool stores_push(Plan *plan, Version *version, const Place *place);

/* Whether a store to the place goes to a metamethod. */
bool stores_is_redirected(Plan *plan, Version *version, const Place *place);

/* Whether such a place reads as it does in the base of its class. */
bool stores_is_inherited(Plan *plan, Version *version, const Place *place);

/* Pops a value into a place for which stores_push succeeds. */
void stores_set(Plan *plan, Version *version, const Place *place);

/* Pops a table, a key and a value, and stores it unless that would upset a loop. */
void stores_set_field(Plan *plan);

/* Stores a definition of the new text, and the later ones that fill its table. */
bool stores_define(Plan *plan, Definition *definition);

/* Makes the stores that go to metamethods. They come last, since they are the hardest to undo. */
void stores_finish(Plan *plan);

/* ---- copies.c ---- */

/* The stack ends with the table, key, old value and new value of a store. Makes the same store in
 * the subclasses that are copies of the table. */
void copies_update(Plan *plan, Version *version, const Place *place);

/* Pushes the list of the copies of the table at `class`, which `place` holds, as far as they count
 * for the key at `key`. It also leads from a copy to the old Definition that made it or one of its
 * ancestors, as a light userdata. */
void copies_push_list(Plan *plan, int class, int key, const Place *place);

/* Whether the old text gives the copy, or a class between, a value of its own for the place. */
bool copies_have_own_value(Plan *plan, int copy, int class, const Version *version,
                           const Place *place);

/* Whether the table at `table` is a copy of a class that has the key at `key`. If so it pushes that
 * class's value. */
bool copies_push_inherited(Plan *plan, int table, int key);

/* Replaces a class with its base, or with nil. */
bool copies_replace_with_base(lua_State *thread);

/* Whether the first table leads to the second by way of fields such as `_base` or `super`. */
bool copies_descends(lua_State *thread, int table, int base);

/* ---- copy_order.c ---- */

/* Whether either text sets the place after the old definition `maker` has copied its table. */
bool copy_order_is_late(const Plan *plan, const Definition *maker, const Place *place);

/* The line of a statement that may have copied the class before the new text sets this field, or 0.
 * A copy that `has_all_methods` is known to have been made after the last of them. */
int copy_order_find_statement(const Plan *plan, const Place *place, bool has_all_methods);

/* Gives each copy that the file makes what its class would have had at that line. */
void copy_order_apply(Plan *plan);

/* ---- changes.c, removals.c, lists.c, statements.c, functions.c, needs.c ---- */

void changes_apply(Plan *plan);

/* The old text's last definition of a new place, or the reverse. NULL if there is none. */
Definition *changes_find_counterpart(const Version *other, const Place *place);

/* The signature of what the old text gave the place, or of what an earlier one did if that was left
 * out. 0 if no text is known to have given it anything. */
uint64_t changes_signature_in_force(const Plan *plan, const Definition *old);

bool removals_is_removed(const Plan *plan, const Definition *old);
void removals_apply(Plan *plan, Definition *old);

/* For the two constructors of one table. lists_judge comes before any store. */
void lists_judge(Plan *plan, Definition *old, const Definition *new);
void lists_apply(Plan *plan, Definition *old, Definition *new);

/* The field by which a record is known: its first string, or its `id`. NULL if it has none. */
Definition *lists_find_name(const Version *version, const Definition *record);

void statements_compare(Plan *plan);
void functions_report(Plan *plan);

/* Records that a new value has been left out. `has_other_type` says that what the place holds
 * instead cannot serve even the code that used it before. */
void needs_miss_definition(Plan *plan, const Definition *definition, bool is_new,
                           bool has_other_type);
void needs_miss_statement(Plan *plan, const Statement *statement);

/* Gives the new code its variables, and refuses if it needs anything that is missing. */
void needs_meet(Plan *plan);

/* Whether closures that old code has yet to make can have all the upvalues of the new. */
bool needs_are_met(const Plan *plan, int old);

#endif
