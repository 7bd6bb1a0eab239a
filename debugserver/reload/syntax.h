/* What a reload needs to know of a file's new text: its functions, which variable each name means,
 * and which statements of the top level do nothing but give a name a value.
 *
 * The text must have compiled, on any version of Lua. Any thread may call this.
 */
#ifndef MOONSTEP_RELOAD_SYNTAX_H
#define MOONSTEP_RELOAD_SYNTAX_H

#include <stdint.h>

#include "evaluate/tokens.h"
#include "text/array.h"
#include "text/text.h"

enum {
    NONE = -1,
    MAIN_FUNCTION = 0,
    /* The variable that holds the globals, and one for what the file returns. */
    ENVIRONMENT_VARIABLE = 0,
    RESULT_VARIABLE = 1,
    /* A longer path, as in `a.b.c = 1`, is an ordinary statement and no definition. */
    PATH_LENGTH_LIMIT = 8,
};

typedef struct Token {
    Tokens text;
    int variable;       /* The local that a name refers to, or NONE. */
    int function;       /* The one that this keyword starts, or NONE. */
    bool has_effect;    /* It starts a call that may change something, or is `...`. */
    bool is_assigned;   /* It is the name or field that a statement stores to. */
    bool in_definition; /* Its statement is a definition, and has no effect. */
} Token;

/* The tokens from `first` to before `end`. */
typedef struct Span {
    int first;
    int end;
} Span;

typedef struct Variable {
    char *name;
    uint64_t name_hash;
    int owner; /* A function. */
    Span scope;
    Span value;       /* In its declaration; empty if none is its own. */
    bool is_single;   /* It is at the top level, and in no loop or branch. */
    bool is_constant; /* <const> */
    bool is_captured;
    bool is_assigned; /* After its declaration, */
    bool is_changed;  /* and not just by the definition of a function. */
} Variable;

typedef struct Function {
    int parent;
    Span span;
    int parameters; /* The token `(`. */
    bool is_method;
    bool is_single;
    int definition;      /* The one whose whole value it is, or NONE. */
    ARRAY(int) captures; /* The outer variables that it or an inner function uses. */
} Function;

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

/* Functions are in the order of their first tokens, as the compiler has them. */
typedef struct Syntax {
    ARRAY(Token) tokens;
    ARRAY(Variable) variables;
    ARRAY(Function) functions;
    ARRAY(Definition) definitions;
    int result; /* The variable that the file returns. */
} Syntax;

/* False when memory is short. It borrows the text. */
bool syntax_read(Syntax *syntax, const char *text, size_t length);
void syntax_free(Syntax *syntax);

static inline const Token *syntax_token(const Syntax *syntax, int index) {
    return &syntax->tokens.items[index];
}

/* The token after this one, or after the function that it starts. */
int syntax_skip(const Syntax *syntax, int token);

/* The text of a key, without the quotes of a string. */
Tokens syntax_key(const Syntax *syntax, int token);

/* The function that is the whole of an expression, or NONE. */
int syntax_function_of(const Syntax *syntax, Span value);

/* The variable that a name means at a token, or NONE. */
int syntax_look_up(const Syntax *syntax, const char *name, int token);

/* The first token of the span, outside its functions, that has an effect, or NONE. */
int syntax_find_effect(const Syntax *syntax, Span span);

/* Whether a statement other than a definition stores to the last name of the path. */
bool syntax_is_reassigned(const Syntax *syntax, const Path *path);

/* Whether an expression has no name, table or function in it. */
bool syntax_is_literal(const Syntax *syntax, Span value);

/* Whether a later definition gives its place, or a table on the way, a literal or a new table. */
bool syntax_is_overwritten(const Syntax *syntax, const Definition *definition);

/* Whether the text has `name[...] = nil`, where `name` is the table that holds the field. */
bool syntax_may_remove(const Syntax *syntax, const Path *field);

/* Whether the text stores to a key of this table, or gives it to `insert`, `remove` or `sort`. */
bool syntax_may_change_items(const Syntax *syntax, const Path *table);

/* Whether the token names a standard library that only computes. */
bool syntax_is_pure_library(const Token *token);

/* Appends the token, and what lies between it and the next. */
void syntax_write_token(const Token *token, Text *text);

/* Whether any token is this name, or a string of it. */
bool syntax_mentions(const Syntax *syntax, const char *name);

void syntax_format_path(const Syntax *syntax, const Path *path, Text *text);

#endif
