/* The inside of syntax_read. statements.c and expressions.c call each other, and reader.c keeps the
 * tree and the scopes.
 *
 * After a problem the text seems to end, so every loop ends and no caller needs to check.
 */
#ifndef MOONSTEP_SYNTAX_READER_H
#define MOONSTEP_SYNTAX_READER_H

#include "syntax/syntax.h"

typedef struct SyntaxReader {
    Syntax *syntax;
    int next; /* A token. */
    int function;
    int depth;
    ARRAY(int) visible; /* The variables in scope, innermost last. */
} SyntaxReader;

/* A node that is being read, with the last child that it has so far. */
typedef struct Branch {
    int first_token;
    int first_child;
    int last_child;
} Branch;

void reader_fail(SyntaxReader *reader, const char *problem);
void reader_check_memory(SyntaxReader *reader, bool has_succeeded);

const Token *reader_peek(const SyntaxReader *reader, int distance);
bool reader_at(const SyntaxReader *reader, const char *spelling);
bool reader_at_name(const SyntaxReader *reader, int distance);
bool reader_accept(SyntaxReader *reader, const char *spelling);
void reader_expect(SyntaxReader *reader, const char *spelling);

/* Around whatever can contain itself. */
void reader_descend(SyntaxReader *reader);
void reader_ascend(SyntaxReader *reader);

Branch reader_open(const SyntaxReader *reader);
void reader_add(SyntaxReader *reader, Branch *branch, int child);

/* Both give the node, or NONE after a problem. A leaf is the next token. */
int reader_close(SyntaxReader *reader, Branch branch, NodeKind kind);
int reader_leaf(SyntaxReader *reader, NodeKind kind);

/* Each gives the name's node. A declared variable cannot be seen until it is activated. */
int reader_declare(SyntaxReader *reader);
int reader_use_name(SyntaxReader *reader);

/* Declares and activates a variable that has no token. */
void reader_declare_implicit(SyntaxReader *reader, const char *name);

/* Brings the variables from `first` to before `end` into scope. */
void reader_activate(SyntaxReader *reader, int first, int end);
void reader_leave_scope(SyntaxReader *reader, size_t visible_count);

static inline int reader_variable_count(const SyntaxReader *reader) {
    return (int)reader->syntax->variables.count;
}

int reader_expression(SyntaxReader *reader);
int reader_expressions(SyntaxReader *reader);

/* A name or parentheses, with any keys and arguments. */
int reader_chain(SyntaxReader *reader);

/* From the next token, which is `function` or the start of the parameters. */
int reader_function(SyntaxReader *reader, bool is_method);

/* The caller ends the scope of the block's variables. */
int reader_block(SyntaxReader *reader);

#endif
