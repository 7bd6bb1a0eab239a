/* The parser. It builds a tree for each expression, and generates each statement as it ends. */
#ifndef MOONSTEP_COMPILER_PARSER_H
#define MOONSTEP_COMPILER_PARSER_H

#include "compiler/generator.h"
#include "compiler/scope.h"

typedef struct Parser {
    Loader loader;
    Lexer lexer;
    Tree tree;
    Scope scope;
    Function *function;
    const char *chunk_name;
    const ImageString *source;
    int nesting;
    VECTOR(Place) targets; /* Of the assignments that are being parsed. */
} Parser;

/* A list of expressions, linked by `next`. The last has not been taken yet. */
typedef struct NodeList {
    Node *first;
    Node *last;
    int count;
} NodeList;

/* expressions.c */

Node *parse_expression(Parser *parser);
Node *parse_suffixed(Parser *parser);
Node *parse_variable(Parser *parser);

/* At a '.' or ':', which a name must follow. */
Node *parse_member(Parser *parser, Node *table);

/* `below` is the least number of temporaries that will lie under the values. */
NodeList parse_expression_list(Parser *parser, int below);

/* constructors.c */

Node *parse_table(Parser *parser);

/* Parses from the '(' to the `end`, and compiles that as a child of the current function. */
Node *parse_function(Parser *parser, bool is_method, int line);

/* statements.c */

void parse_statements(Parser *parser);
void parse_block(Parser *parser);

/* control.c: each starts after its keyword, which was on `line`. */

void parse_if(Parser *parser, int line);
void parse_while(Parser *parser, int line);
void parse_repeat(Parser *parser, int line);
void parse_for(Parser *parser, int line);

/* parser.c */

/* Every recursion of the parser passes here, which bounds the depth of trees too. */
void parser_descend(Parser *parser);

void parser_expect(Parser *parser, int type);

/* Expects the token that closes what `opener` began on `line`. */
void parser_expect_closer(Parser *parser, int closer, int opener, int line);

const ImageString *parser_expect_name(Parser *parser);
const ImageString *parser_intern(Parser *parser, const char *text);

static inline bool parser_sees(const Parser *parser, int type) {
    return parser->lexer.token.type == type;
}

static inline bool parser_accept(Parser *parser, int type) {
    if (!parser_sees(parser, type))
        return false;
    lexer_advance(&parser->lexer);
    return true;
}

/* Whether the current token ends a block, and with it the life of the block's locals. */
static inline bool parser_sees_block_end(const Parser *parser) {
    return parser_sees(parser, TOKEN_END) || parser_sees(parser, TOKEN_ELSE) ||
           parser_sees(parser, TOKEN_ELSEIF) || parser_sees(parser, TOKEN_END_OF_INPUT);
}

/* Where the last consumed token is. */
static inline Location parser_reached(const Parser *parser) {
    return parser->lexer.previous;
}

static inline Node *parser_take(const Parser *parser, Node *node) {
    node_take(node, parser_reached(parser));
    return node;
}

static inline void parser_enter_block(Parser *parser, Block *block, BlockKind kind) {
    scope_enter(&parser->scope, block, kind, parser->function);
}

#endif
