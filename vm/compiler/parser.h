/* The parser. It builds a tree for each expression, and generates each statement as it ends. */
#ifndef MOONSTEP_COMPILER_PARSER_H
#define MOONSTEP_COMPILER_PARSER_H

#include "compiler/generator.h"
#include "compiler/scope.h"

typedef struct ChunkParser {
    Loader loader;
    Lexer lexer;
    Tree tree;
    ScopeStack scope;
    OpenFunction *function;
    const char *chunk_name;
    const ImageString *source;
    int nesting;
    VECTOR(StoreTarget) targets; /* Of the assignments that are being parsed. */
} ChunkParser;

/* A list of expressions, linked by `next`. The last has not been taken yet. */
typedef struct NodeList {
    TreeNode *first;
    TreeNode *last;
    int count;
} NodeList;

/* expressions.c */

TreeNode *parse_expression(ChunkParser *parser);
TreeNode *parse_suffixed(ChunkParser *parser);
TreeNode *parse_variable(ChunkParser *parser);

/* At a '.' or ':', which a name must follow. */
TreeNode *parse_member(ChunkParser *parser, TreeNode *table);

/* `below` is the least number of temporaries that will lie under the values. */
NodeList parse_expression_list(ChunkParser *parser, int below);

/* constructors.c */

TreeNode *parse_table(ChunkParser *parser);

/* Parses from the '(' to the `end`, and compiles that as a child of the current function. */
TreeNode *parse_function(ChunkParser *parser, bool is_method, int line);

/* statements.c */

void parse_statements(ChunkParser *parser);
void parse_block(ChunkParser *parser);

/* control.c: each starts after its keyword, which was on `line`. */

void parse_if(ChunkParser *parser, int line);
void parse_while(ChunkParser *parser, int line);
void parse_repeat(ChunkParser *parser, int line);
void parse_for(ChunkParser *parser, int line);

/* parser.c */

/* Every recursion of the parser passes here, which bounds the depth of trees too. */
void parser_descend(ChunkParser *parser);

void parser_expect(ChunkParser *parser, int type);

/* Expects the token that closes what `opener` began on `line`. */
void parser_expect_closer(ChunkParser *parser, int closer, int opener, int line);

const ImageString *parser_expect_name(ChunkParser *parser);
const ImageString *parser_intern(ChunkParser *parser, const char *text);

static inline bool parser_sees(const ChunkParser *parser, int type) {
    return parser->lexer.token.type == type;
}

static inline bool parser_accept(ChunkParser *parser, int type) {
    if (!parser_sees(parser, type)) {
        return false;
    }
    lexer_advance(&parser->lexer);
    return true;
}

/* Whether the current token ends a block, and with it the life of the block's locals. */
static inline bool parser_sees_block_end(const ChunkParser *parser) {
    return parser_sees(parser, TOKEN_END) || parser_sees(parser, TOKEN_ELSE) ||
           parser_sees(parser, TOKEN_ELSEIF) || parser_sees(parser, TOKEN_END_OF_INPUT);
}

/* Where the last consumed token is. */
static inline TextPoint parser_reached(const ChunkParser *parser) {
    return parser->lexer.previous;
}

static inline TreeNode *parser_take(const ChunkParser *parser, TreeNode *node) {
    node_take(node, parser_reached(parser));
    return node;
}

static inline void parser_enter_block(ChunkParser *parser, Block *block, BlockKind kind) {
    scope_enter(&parser->scope, block, kind, parser->function);
}

#endif
