/* The statements of a file's top level that do nothing but give a name a value, and what else a
 * reload asks of the text. Any thread may call this. */
#ifndef MOONSTEP_RELOAD_DEFINITIONS_H
#define MOONSTEP_RELOAD_DEFINITIONS_H

#include "syntax/syntax.h"

enum {
    /* A longer path, as in `a.b.c = 1`, is an ordinary statement and no definition. */
    PATH_LENGTH_LIMIT = 8,
};

/* A variable, and the keys that lead on from it. Each is the token of a name or of a literal. */
typedef struct Path {
    int variable;
    int length;
    int keys[PATH_LENGTH_LIMIT];
} Path;

/* `local x = 1`, `function M.f() end`, `M.limit = 3`, or a field of a table in one of those, where
 * the top level always runs it. */
typedef struct Definition {
    Path path;
    Span value; /* Empty if it is one of a call's several results. */
} Definition;

typedef struct TokenRole {
    bool has_effect;    /* It starts a call that may change something, or is `...`. */
    bool is_assigned;   /* It is the name or field that a statement stores to. */
    bool in_definition; /* Its statement is a definition, and has no effect. */
} TokenRole;

/* Of a variable or a function. */
typedef struct Role {
    bool is_single;  /* It is at the top level, and in no loop or branch. */
    bool is_changed; /* A variable is assigned, and not just by the definition of a function. */
    Span value;      /* In a variable's declaration; empty if none is its own. */
    int definition;  /* The one whose whole value a function is, or NONE. */
} Role;

typedef struct TopLevel {
    Syntax syntax;
    ARRAY(Definition) definitions;
    TokenRole *tokens;
    Role *variables;
    Role *functions;
    int returned; /* An added variable that stands for what the file returns, */
    int result;   /* and the one that holds it. */
    bool failed;
} TopLevel;

/* Gives NULL, or why the text cannot be read. */
const char *top_level_read(TopLevel *top, const char *text, size_t length);
void top_level_free(TopLevel *top);

/* The text of a key, without the quotes of a string. */
Token top_level_key(const TopLevel *top, int token);

/* The function that is the whole of an expression, or NONE. */
int top_level_function_of(const TopLevel *top, Span value);

/* The first token of the span, outside its functions, that has an effect, or NONE. */
int top_level_find_effect(const TopLevel *top, Span span);

/* Whether a statement other than a definition stores to the last name of the path. */
bool top_level_is_reassigned(const TopLevel *top, const Path *path);

/* Whether an expression has no name, table or function in it. */
bool top_level_is_literal(const TopLevel *top, Span value);

/* Whether a later definition gives its place, or a table on the way, a literal or a new table. */
bool top_level_is_overwritten(const TopLevel *top, const Definition *definition);

/* Whether the text has `name[...] = nil`, where `name` is the table that holds the field. */
bool top_level_may_remove(const TopLevel *top, const Path *field);

/* Whether the text stores to a key of this table, or gives it to `insert`, `remove` or `sort`. */
bool top_level_may_change_items(const TopLevel *top, const Path *table);

/* Whether the token names a standard library that only computes. */
bool top_level_is_pure_library(const Token *token);

/* Appends the token, and what lies between it and the next. */
void top_level_write_token(const Token *token, Text *text);

/* Whether any token is this name, or a string of it. */
bool top_level_mentions(const TopLevel *top, const char *name);

void top_level_format_path(const TopLevel *top, const Path *path, Text *text);

#endif
