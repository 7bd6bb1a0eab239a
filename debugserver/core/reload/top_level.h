/* What the top level of a text does, worked out without running it: the value that it leaves in
 * each place, and the other statements that it runs.
 *
 * A signature is a digest of some text and of all that the text reads. So two texts of a file give
 * a place the same value if its signatures are equal. Any thread may call this.
 */
#ifndef MOONSTEP_CORE_RELOAD_TOP_LEVEL_H
#define MOONSTEP_CORE_RELOAD_TOP_LEVEL_H

#include "core/reload/identity.h"

enum {
    /* Stands for the variable of the place that holds what the file returns. */
    RESULT_VARIABLE = -2,
    /* A longer path is taken for one with a computed key. */
    PATH_LENGTH_LIMIT = 64,
};

typedef struct Definition Definition;

/* What a table lacks, because the reload has left it out. */
typedef enum TableGap {
    GAP_NONE,
    GAP_OF_KEY,   /* A field that has a definition. */
    GAP_POSSIBLE, /* Whatever a call would have put in it. */
    GAP_OF_ITEMS, /* Entries whose keys the text does not decide. */
} TableGap;

/* A variable of the top level, or a key of another place. Globals are keys of the environment. */
typedef struct Place {
    uint64_t id; /* The same in both texts. */
    struct Place *parent;
    struct Place *first_child;
    struct Place *next; /* Of its parent's children. */
    int length;         /* The number of its keys. */
    int variable;       /* That its path starts from. */
    int key;            /* A key or a global's name, or NONE for a variable and a list's item. */
    int position;       /* Of an item, from 1. */

    Definition *definition; /* The last. */
    int last_inner;         /* The index of the last definition of anything in it. */
    int stored_at;          /* The line of a later statement that may store to it, or 0. */
    int used_at;            /* That of the first which may change what it contains, or 0. */
    bool is_shared;         /* Something else may have been given its table, or one in it. */
    bool is_passed;         /* A call has been given it, and so may have set its metatable. */
    bool is_class;

    bool has_links;         /* It may have a function or another place's table in it. */
    bool has_computed_keys; /* One of its fields has a key such as `[MODE]`. */

    /* For reach.c and callees.c. */
    struct Place *next_namesake;
    bool is_listed;
    int walked_by;

    /* Signatures, as far as the text has been read. */
    uint64_t value;
    uint64_t inner_data;
    uint64_t inner_functions;

    bool is_missing;  /* The reload has left out its new value. */
    bool is_in_doubt; /* It may hold another table than the one that its constructor made. */
    TableGap gap;
    int gap_line;
} Place;

typedef enum EarlyExitKind {
    EXIT_RETURN,
    EXIT_GOTO,
    EXIT_ERROR,
} EarlyExitKind;

/* A statement by which the top level may skip some of its text. */
typedef struct EarlyExit {
    EarlyExitKind kind;
    const char *word;
    int line;
    int statement;
    Span skipped;
    uint64_t key;        /* The same in another text that has it under the same conditions. */
    const Place *result; /* What it returns, or NULL. */
    bool is_conditional;
    bool is_passed; /* For the reload: it is certain that the top level went on. */
} EarlyExit;

static inline bool exit_skips(const EarlyExit *exit, int token) {
    return exit->skipped.first <= token && token < exit->skipped.end;
}

typedef enum ValueKind {
    VALUE_PLAIN, /* An expression that makes no table and no function. */
    VALUE_TABLE, /* A constructor, whose fields have definitions of their own. */
    VALUE_FUNCTION,
    VALUE_OTHER,
} ValueKind;

/* `local x = 1`, `function M.f() end`, `return M`, or a field of a constructor in one of those,
 * where the top level always runs it. */
struct Definition {
    int index;
    Place *place;
    int value; /* A node, or NONE for nil. */
    int token; /* Its first. */
    int line;
    int last_line; /* Of its statement. */
    ValueKind kind;
    int function;              /* For VALUE_FUNCTION. */
    int item_count;            /* For VALUE_TABLE, */
    bool is_bare;              /* whether that is just a constructor, */
    int last_field;            /* and the index of the last definition in its constructor. */
    const Definition *earlier; /* The one of its place that it replaces, or NULL. */
    Definition *outer;         /* Whose constructor it is in, or NULL. */
    Place *alias;              /* The place that is its whole value, or NULL, */
    const Definition *alias_definition; /* and what that held then. */
    int effects_before;

    bool reads_table; /* Its value is taken from one of the file's tables, or by a metamethod. */
    bool is_pure;     /* Evaluating it again changes nothing, and gives the same. */
    uint64_t text;    /* Of its value, with each function's id for the function. */
    uint64_t whole_signature;
    uint64_t signature; /* For a table, of what its fields' definitions do not cover. */

    /* For the reload. */
    const EarlyExit *exit; /* The first that may have skipped it, or NULL. */
    bool may_not_have_run; /* It has one, and its counterpart in the new text has none. */
    bool is_settled;
    bool is_stored;
    bool is_judged;
    bool is_unknown; /* It cannot be evaluated again. */
    bool is_held;    /* Once judged: the program still holds this value. */
    int first_shift; /* The position from which a list is rearranged, or 0. */
    bool has_old_items;
};

/* Any other statement, or the head of a branch or loop. */
typedef struct Statement {
    int node;
    int outer; /* The branch or loop that it is in, or NONE. */
    uint64_t text;
    uint64_t signature;
    uint64_t reach;   /* The part of that which comes from reach_sign_calls. */
    uint64_t context; /* Of the conditions around it. */

    /* For the reload. */
    int match; /* The same one in the other text, or NONE. */
    struct Statement *next_equal;
    bool has_come_back; /* An earlier text had it, and it has run. */
} Statement;

/* What is known of a token outside every function. */
typedef struct Use {
    Place *place; /* Where the path that starts here leads, or NULL. */
    int path_end;
    int operand_end; /* The tokens before this have the value of `definition`, or else are nil. */
    const Definition *definition;
    uint64_t signature;
    uint64_t reach;
    bool has_effect;
    bool may_inherit; /* Its path may lead to a value that the text gives another table. */
} Use;

typedef struct MetamethodStore {
    const Token *name;
    int value;
} MetamethodStore;

/* The latest walk that came to a variable, and the latest calls to which it is a parameter that is
 * called, or that has a function in it called. */
typedef struct VariableUse {
    int walked_by;
    int called_by;
    int searched_by;
} VariableUse;

typedef struct TopLevel {
    const Syntax *syntax;
    const Identities *identities;
    ARRAY(Definition *) definitions;
    ARRAY(Statement) statements;
    Use *uses;
    WordMap places;
    WordMap reassigned; /* The last word of each place that anything but a definition stores to. */
    ARRAY(EarlyExit *) exits;
    WordMap exits_by_key;
    WordMap members; /* The last place with each name, of those that may be in a class. */
    ARRAY(MetamethodStore) metamethods;

    /* For the latest expression that may run functions. */
    ARRAY(int) reached;        /* Those functions. */
    int *reached_by;           /* For each function, the latest call_count that has reached it. */
    const Token *reached_from; /* The token after it. */
    Place *receiver;           /* What `self` is taken to be, or NULL. */
    VariableUse *variable_uses;
    bool has_new_parameter; /* Another has been found to be called. */
    int call_count;
    int walk_count;

    int effect_count;
    bool has_own_environment;
    bool failed;
} TopLevel;

/* The identities must have been matched. In Lua 5.1, `_ENV` is an ordinary name. False when memory
 * is short. */
bool top_level_read(TopLevel *top, const Identities *identities, bool has_env_variable);
void top_level_free(TopLevel *top);

/* The text of a statement or the head of a block, in up to `limit` bytes. */
void top_level_quote(const TopLevel *top, int node, size_t limit, Text *text);

static inline bool definition_is_final(const Definition *definition) {
    return definition->place->definition == definition;
}

static inline bool place_is_function(const Place *place) {
    return place->definition && place->definition->kind == VALUE_FUNCTION;
}

/* ---- places.c ---- */

/* Whether it may hold something with a metatable that the file has made. */
bool place_may_be_object(const Place *place);

/* Whether a key is in brackets, and no literal. */
bool places_is_computed_key(const TopLevel *top, int key);

/* These make the place if it is new, and give NULL when memory is short. */
Place *places_variable(TopLevel *top, int variable);
Place *places_item(TopLevel *top, Place *list, int position);

/* Also NULL for a key that the text does not decide. */
Place *places_field(TopLevel *top, Place *table, int key);

/* NULL if the text has no such place. */
Place *places_find(const TopLevel *top, uint64_t id);
Place *places_find_variable(const TopLevel *top, int variable);
Place *places_find_item(const TopLevel *top, const Place *list, int position);

/* The place whose table it was given, or else the place itself. */
Place *places_follow(Place *place);

bool place_is_within(const Place *place, const Place *outer);

/* The digest of its last name, or 0 if that is no name. */
uint64_t places_word(const TopLevel *top, const Place *place);

/* Whether anything but a definition stores to a place of that name. */
bool places_is_reassigned(const TopLevel *top, const Place *place);

void places_format(const TopLevel *top, const Place *place, Text *text);

/* ---- jumps.c ---- */

/* Records the statement that has just been added, if it is an exit. */
void jumps_read(TopLevel *top, int statement, int outer);
void jumps_give_keys(TopLevel *top);

/* Whether no code follows a statement in the text. */
bool jumps_is_last(const Syntax *syntax, int statement);

/* ---- reach.c ---- */

void reach_list_member(TopLevel *top, Place *place);

/* Of the data that a table may inherit under a name, or 0. */
uint64_t reach_sign_inherited(const TopLevel *top, uint64_t word);

/* Of all that is in a table, and in the tables that it leads to. */
uint64_t reach_sign_contents(TopLevel *top, Place *table);

/* Of the file's functions that a chain or an operation may run, and of all that they read. It
 * leaves those functions in `reached`. */
uint64_t reach_sign_calls(TopLevel *top, int node);

/* The same for a store to a new field of an object. */
uint64_t reach_sign_store(TopLevel *top, int target);

/* Whether another table may have come to inherit it. */
bool reach_is_inheritable(const TopLevel *top, const Place *member);

/* Both give NULL unless the text has put something there. */
Place *reach_find_named(const TopLevel *top, const Token *name);
Place *reach_find_field(const TopLevel *top, Place *table, const Token *name);

/* ---- callees.c ---- */

void callees_list_metamethods(TopLevel *top);
bool callees_is_constructor(const char *name);

/* These add to `reached`. The last adds whatever the functions there may run. */
void callees_add_chain(TopLevel *top, int chain);
void callees_add_operators(TopLevel *top, Span span);
void callees_add_metamethods(TopLevel *top, const char *name);
void callees_add_indirect(TopLevel *top);

/* ---- uses.c ---- */

/* Fills the uses of an expression, as it is evaluated now. */
void uses_read(TopLevel *top, int node);

/* The same for a name or chain that is stored to. `is_whole` says that it leads all the way. */
Place *uses_read_target(TopLevel *top, int node, bool *is_whole);

/* Records that a statement may change the tables that these tokens name. */
void uses_expose(TopLevel *top, Span span, int line);

/* Whether a path in these tokens leads to the table of the place. */
bool uses_name(const TopLevel *top, Span span, const Place *place);

bool uses_have_effect(const TopLevel *top, Span span);
bool uses_may_inherit(const TopLevel *top, Span span);
uint64_t uses_reach(const TopLevel *top, Span span);

/* A signature is the sum of uses_reach and the rest. */
uint64_t uses_digest(const TopLevel *top, Span span, bool is_signature);

#endif
