/* The reader behind syntax_read. It checks nothing, and recurses no deeper than the compiler did.
 *
 * parse_statements.c and parse_expressions.c call each other, and parser.c keeps the scopes.
 */
#ifndef MOONSTEP_RELOAD_PARSER_H
#define MOONSTEP_RELOAD_PARSER_H

#include "reload/syntax.h"

typedef struct Parser {
    Syntax *syntax;
    int next; /* A token. */
    int function;
    bool is_single; /* What is being read runs once, whenever the file does. */
    ARRAY(int) visible;
    bool failed; /* Memory is short, and the text seems to end here. */
} Parser;

/* Stands for a place that no definition can name. */
#define NO_PATH ((Path){.variable = NONE})

Token *parser_peek(const Parser *parser, int distance);
bool parser_at(const Parser *parser, const char *spelling);
bool parser_at_end(const Parser *parser);

/* Passes the next token, and gives its index. */
int parser_take(Parser *parser);
bool parser_accept(Parser *parser, const char *spelling);

/* A variable cannot be seen until it is activated, and then until its scope is left. */
int parser_declare(Parser *parser, const char *name, size_t length);
int parser_declare_next(Parser *parser);
void parser_activate(Parser *parser, int variable);
void parser_leave_scope(Parser *parser, size_t visible_count);

/* Takes a name, and gives the local or the global that it means. */
Path parser_use_name(Parser *parser);
Path parser_extend(Path path, int key);

/* Does nothing where that is no definition. */
void parser_define(Parser *parser, Path path, Span value);

/* The fields of a table constructor are defined under `path`. */
Span parser_expression(Parser *parser, Path path);

/* A name or a bracketed expression, with its fields and calls. */
Path parser_suffixed(Parser *parser);

/* From the parameters on. `keyword` is the token `function`. */
Span parser_function(Parser *parser, int keyword, bool is_method);

void parser_statements(Parser *parser);

#endif
