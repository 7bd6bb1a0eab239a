/* Shows and changes the values of one state, as plain data for a front end.
 *
 * Only the OS thread that is running the state may call these, in protected mode on the spare
 * coroutine: they raise a message when they fail. What they give lasts until the next call, and
 * references last until the state resumes.
 */
#ifndef MOONSTEP_CORE_INSPECT_INSPECTOR_H
#define MOONSTEP_CORE_INSPECT_INSPECTOR_H

#include "core/evaluate/evaluator.h"

/* Texts that belong to the inspector, so that a call which raises leaks nothing. */
typedef enum Scratch {
    SCRATCH_IDENTITY,
    SCRATCH_NAME,
    SCRATCH_PATH,
    SCRATCH_VALUE,
    SCRATCH_RANGE,
    SCRATCH_EXACT_VALUE,
    SCRATCH_EXACT_KEY,
    SCRATCH_COUNT,
} Scratch;

/* Invariant: `has_store` holds just when the registry has a table under the inspector's address. */
typedef struct Inspector {
    const Debuggee *debuggee;
    Evaluator *evaluator;
    lua_State *thread; /* The spare coroutine. */
    bool has_store;
    unsigned cached_change_count; /* The evaluator's, when the cache was started. */
    Text scratch[SCRATCH_COUNT];
} Inspector;

/* Forgets every reference. Does not raise. */
void inspector_release(Inspector *inspector);

/* ---- Values ---- */

enum {
    /* The longest string that is given whole. Escaped, it still fits in one response. */
    WHOLE_STRING_LIMIT = 48 << 20,
};

typedef struct ValueFormat {
    bool is_hex;
    bool is_exact; /* Give exact values too. */
} ValueFormat;

typedef struct ValueView {
    const char *text;
    const char *type; /* NULL for a heading, which is no Lua value. */
    int reference;    /* For each of the next three that holds. */
    bool has_children;
    bool has_memory;
    bool has_location;
    bool is_lazy;    /* Its value is its one child, which is computed on request. */
    bool has_counts; /* Then these are the numbers of its children. */
    int indexed_count;
    int named_count;
} ValueView;

typedef enum ExactKind {
    EXACT_NIL,
    EXACT_BOOLEAN,
    EXACT_INTEGER,
    EXACT_FLOAT,
    EXACT_STRING,
    EXACT_OBJECT,
    EXACT_EXPRESSION, /* Only from the client. */
} ExactKind;

/* A value without loss, in either direction. */
typedef struct ExactValue {
    ExactKind kind;
    const char *type;
    bool boolean;
    /* A number's digits, a string's bytes, an object's preview, or the expression. */
    const char *bytes;
    size_t length;
    int reference;
    uintptr_t address;
} ExactValue;

/* ---- Scopes and children: variables.c ---- */

typedef struct ScopeView {
    const char *name;
    int reference;
    bool is_locals;
    bool is_expensive;
} ScopeView;

enum {
    SCOPE_COUNT = 5,
};

void inspector_list_scopes(Inspector *inspector, int frame_id, ScopeView scopes[SCOPE_COUNT]);

typedef enum ChildFilter {
    CHILDREN_ALL,
    CHILDREN_INDEXED,
    CHILDREN_NAMED,
} ChildFilter;

/* A run of the children that pass a filter. */
typedef struct Window {
    ChildFilter filter;
    int start;
    int count; /* 0 for all. */
} Window;

/* How many children the client takes at once. More than that are split into range nodes. */
typedef enum Paging {
    PAGING_NONE,
    PAGING_ABLE,
    PAGING_ASKED, /* It has named a page, or wants them all. */
} Paging;

typedef struct ChildQuery {
    int reference;
    Window window;
    Paging paging;
    ValueFormat format;
} ChildQuery;

typedef struct ChildView {
    const char *name;
    const char *path; /* An expression for it, or "". */
    ValueView value;
    bool is_read_only;
    bool is_virtual; /* The debugger named it, and not the program. */
    const ExactValue *exact_value;
    const ExactValue *exact_key;
} ChildView;

typedef void ChildVisitor(void *context, const ChildView *child);

void inspector_list_children(Inspector *inspector, const ChildQuery *query, ChildVisitor *visit,
                             void *context);

/* Gives the child that has this name the value of an expression. */
ValueView inspector_set_child(Inspector *inspector, int reference, const char *name,
                              const char *expression, ValueFormat format);

/* ---- What else a reference leads to: references.c ---- */

/* The bytes of a string or a userdata. */
const char *inspector_find_memory(Inspector *inspector, int reference, size_t *length);

/* Where a function is defined, or a frame stands. The caller releases the chunk. */
Location inspector_find_location(Inspector *inspector, int reference);

typedef struct ErrorView {
    const char *text;
    const char *type;
    const char *traceback;
} ErrorView;

ErrorView inspector_describe_error(Inspector *inspector);

/* ---- Evaluation: console.c and completions.c ---- */

/* Where the result will be shown, which decides what may run and how much of it is shown. */
typedef enum EvaluationContext {
    CONTEXT_CONSOLE,
    CONTEXT_WATCH,
    CONTEXT_HOVER,
    CONTEXT_CLIPBOARD,
} EvaluationContext;

typedef struct EvaluationQuery {
    int frame_id;
    const char *text;
    EvaluationContext context;
    ValueFormat format;
    bool nests_lazy_result; /* Give a heading, whose one child is the lazy value. */
} EvaluationQuery;

/* With an exact format it visits each result. */
ValueView inspector_evaluate(Inspector *inspector, const EvaluationQuery *query,
                             void (*visit)(void *context, const ExactValue *result), void *context);

/* Assigns the value of an expression to the query's text. */
ValueView inspector_assign(Inspector *inspector, const EvaluationQuery *query, const char *value);

/* Visits, in order, the names that can stand at `cursor` in `line`. Each replaces the text from
 * `prefix` up to the cursor. */
typedef void CompletionVisitor(void *context, const char *prefix, const char *name,
                               const char *kind);

void inspector_complete(Inspector *inspector, int frame_id, const char *line, const char *cursor,
                        CompletionVisitor *visit, void *context);

#endif
