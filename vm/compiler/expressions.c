#include "compiler/parser.h"

typedef enum Precedence {
    PRECEDENCE_NONE,
    PRECEDENCE_OR,
    PRECEDENCE_AND,
    PRECEDENCE_COMPARISON,
    PRECEDENCE_BITWISE_OR,
    PRECEDENCE_BITWISE_XOR,
    PRECEDENCE_BITWISE_AND,
    PRECEDENCE_SHIFT,
    PRECEDENCE_CONCAT,
    PRECEDENCE_SUM,
    PRECEDENCE_PRODUCT,
    PRECEDENCE_UNARY,
    PRECEDENCE_POWER,
} Precedence;

typedef struct BinaryOperator {
    uint8_t precedence;
    uint8_t kind;
    uint8_t operation;
} BinaryOperator;

static const BinaryOperator binary_operators[TOKEN_TYPE_COUNT] = {
    [TOKEN_OR] = {PRECEDENCE_OR, NODE_OR, 0},
    [TOKEN_AND] = {PRECEDENCE_AND, NODE_AND, 0},
    [TOKEN_EQUAL] = {PRECEDENCE_COMPARISON, NODE_COMPARISON, COMPARISON_EQUAL},
    [TOKEN_NOT_EQUAL] = {PRECEDENCE_COMPARISON, NODE_COMPARISON, COMPARISON_EQUAL},
    ['<'] = {PRECEDENCE_COMPARISON, NODE_COMPARISON, COMPARISON_LESS},
    [TOKEN_AT_MOST] = {PRECEDENCE_COMPARISON, NODE_COMPARISON, COMPARISON_AT_MOST},
    ['>'] = {PRECEDENCE_COMPARISON, NODE_COMPARISON, COMPARISON_GREATER},
    [TOKEN_AT_LEAST] = {PRECEDENCE_COMPARISON, NODE_COMPARISON, COMPARISON_AT_LEAST},
    ['|'] = {PRECEDENCE_BITWISE_OR, NODE_ARITHMETIC, ARITHMETIC_OR},
    ['~'] = {PRECEDENCE_BITWISE_XOR, NODE_ARITHMETIC, ARITHMETIC_XOR},
    ['&'] = {PRECEDENCE_BITWISE_AND, NODE_ARITHMETIC, ARITHMETIC_AND},
    [TOKEN_SHIFT_LEFT] = {PRECEDENCE_SHIFT, NODE_ARITHMETIC, ARITHMETIC_SHIFT_LEFT},
    [TOKEN_SHIFT_RIGHT] = {PRECEDENCE_SHIFT, NODE_ARITHMETIC, ARITHMETIC_SHIFT_RIGHT},
    [TOKEN_CONCAT] = {PRECEDENCE_CONCAT, NODE_CONCAT, 0},
    ['+'] = {PRECEDENCE_SUM, NODE_ARITHMETIC, ARITHMETIC_ADD},
    ['-'] = {PRECEDENCE_SUM, NODE_ARITHMETIC, ARITHMETIC_SUBTRACT},
    ['*'] = {PRECEDENCE_PRODUCT, NODE_ARITHMETIC, ARITHMETIC_MULTIPLY},
    ['/'] = {PRECEDENCE_PRODUCT, NODE_ARITHMETIC, ARITHMETIC_DIVIDE},
    [TOKEN_FLOOR_DIVIDE] = {PRECEDENCE_PRODUCT, NODE_ARITHMETIC, ARITHMETIC_FLOOR_DIVIDE},
    ['%'] = {PRECEDENCE_PRODUCT, NODE_ARITHMETIC, ARITHMETIC_MODULO},
    ['^'] = {PRECEDENCE_POWER, NODE_ARITHMETIC, ARITHMETIC_POWER},
};

NodeList parse_expression_list(ChunkParser *parser, int below) {
    TreeNode *first = parse_expression(parser);
    NodeList list = {first, first, 1};
    for (; parser_accept(parser, ','); list.count++) {
        parser_take(parser, list.last);
        /* Refusing an overlong list here lets the message point into it. */
        if (parser->function->top + below + list.count >= MAX_REGISTERS) {
            function_make_room(parser->function, MAX_REGISTERS);
        }
        list.last->next = parse_expression(parser);
        list.last = list.last->next;
    }
    return list;
}

/* Consumes the current token, which stands for `constant`. */
static TreeNode *parse_constant(ChunkParser *parser, ImageConstant constant) {
    lexer_advance(&parser->lexer);
    return tree_constant(&parser->tree, constant, parser_reached(parser));
}

static TreeNode *parse_name_as_key(ChunkParser *parser) {
    ImageConstant name = {.kind = CONSTANT_STRING, .string = parser_expect_name(parser)};
    return tree_constant(&parser->tree, name, parser_reached(parser));
}

TreeNode *parse_variable(ChunkParser *parser) {
    const ImageString *name = parser_expect_name(parser);
    return scope_resolve(&parser->scope, &parser->tree, name, parser_reached(parser));
}

/* An upvalue is not read until its key is known, since one instruction may do both. */
static void begin_index(ChunkParser *parser, TreeNode *table) {
    if (table->kind != NODE_UPVALUE) {
        parser_take(parser, table);
    }
    lexer_advance(&parser->lexer);
}

static TreeNode *finish_index(ChunkParser *parser, TreeNode *table, TreeNode *key,
                              TextPoint anchor) {
    if (table->kind == NODE_UPVALUE) {
        parser_take(parser, table);
    }
    return tree_pair(&parser->tree, NODE_INDEX, table, key, anchor);
}

TreeNode *parse_member(ChunkParser *parser, TreeNode *table) {
    begin_index(parser, table);
    TreeNode *key = parse_name_as_key(parser);
    return finish_index(parser, table, key, key->at);
}

static TreeNode *parse_subscript(ChunkParser *parser, TreeNode *table) {
    TextPoint anchor = location_near(table->at, parser->lexer.token.at);
    begin_index(parser, table);
    TreeNode *key = parser_take(parser, parse_expression(parser));
    parser_expect(parser, ']');
    if (key->kind == NODE_CONSTANT) {
        parser_take(parser, key);
    }
    return finish_index(parser, table, key, anchor);
}

static TreeNode *parse_arguments(ChunkParser *parser, const TreeNode *callee) {
    const Lexeme *token = &parser->lexer.token;
    if (token->type == '{') {
        return parser_take(parser, parse_table(parser));
    }
    if (token->type == TOKEN_LITERAL && token->value.kind == CONSTANT_STRING) {
        return parse_constant(parser, token->value);
    }
    int line = token->at.line;
    if (!parser_accept(parser, '(')) {
        lexer_fail_near(&parser->lexer, "function arguments expected");
    }
    if (parser_accept(parser, ')')) {
        return NULL;
    }
    NodeList list = parse_expression_list(parser, callee->kind == NODE_METHOD ? 2 : 1);
    parser_expect_closer(parser, ')', '(', line);
    parser_take(parser, list.last);
    return list.first;
}

static TreeNode *parse_call(ChunkParser *parser, TreeNode *callee) {
    TextPoint at = location_near(parser_take(parser, callee)->at, parser->lexer.token.at);
    return tree_pair(&parser->tree, NODE_CALL, callee, parse_arguments(parser, callee), at);
}

static TreeNode *parse_method(ChunkParser *parser, TreeNode *object) {
    lexer_advance(&parser->lexer);
    TreeNode *name = parse_name_as_key(parser);
    return tree_pair(&parser->tree, NODE_METHOD, parser_take(parser, object), name, name->at);
}

static TreeNode *parse_primary(ChunkParser *parser) {
    if (parser_sees(parser, TOKEN_NAME)) {
        return parse_variable(parser);
    }
    int line = parser->lexer.line;
    if (!parser_accept(parser, '(')) {
        lexer_fail_near(&parser->lexer, "unexpected symbol");
    }
    TreeNode *node = parse_expression(parser);
    parser_expect_closer(parser, ')', '(', line);
    node->is_grouped = true;
    return parser_take(parser, node);
}

TreeNode *parse_suffixed(ChunkParser *parser) {
    const Lexeme *token = &parser->lexer.token;
    for (TreeNode *node = parse_primary(parser);;) {
        bool is_string = token->type == TOKEN_LITERAL && token->value.kind == CONSTANT_STRING;
        if (token->type == '.') {
            node = parse_member(parser, node);
        } else if (token->type == '[') {
            node = parse_subscript(parser, node);
        } else if (token->type == ':') {
            node = parse_call(parser, parse_method(parser, node));
        } else if (token->type == '(' || token->type == '{' || is_string) {
            node = parse_call(parser, node);
        } else {
            return node;
        }
    }
}

static TreeNode *parse_vararg(ChunkParser *parser) {
    if (!parser->function->is_vararg) {
        lexer_fail_near(&parser->lexer, "cannot use '...' outside a vararg function");
    }
    TextPoint at = location_near(parser->lexer.token.at, parser_reached(parser));
    lexer_advance(&parser->lexer);
    return tree_node(&parser->tree, NODE_VARARG, at);
}

static TreeNode *parse_above(ChunkParser *parser, Precedence floor);

static TreeNode *parse_unary(ChunkParser *parser, Opcode opcode) {
    TextPoint at = parser->lexer.token.at;
    lexer_advance(&parser->lexer);
    TreeNode *operand = parser_take(parser, parse_above(parser, PRECEDENCE_UNARY));
    if (opcode == OP_NOT) {
        return tree_not(&parser->tree, operand, location_near(at, parser_reached(parser)));
    }
    return tree_unary(&parser->tree, opcode, operand, at);
}

static TreeNode *parse_operand(ChunkParser *parser) {
    switch (parser->lexer.token.type) {
    case TOKEN_LITERAL:
        return parse_constant(parser, parser->lexer.token.value);
    case TOKEN_NIL:
        return parse_constant(parser, (ImageConstant){.kind = CONSTANT_NIL});
    case TOKEN_FALSE:
        return parse_constant(parser, (ImageConstant){.kind = CONSTANT_FALSE});
    case TOKEN_TRUE:
        return parse_constant(parser, (ImageConstant){.kind = CONSTANT_TRUE});
    case TOKEN_ELLIPSIS:
        return parse_vararg(parser);
    case '{':
        return parse_table(parser);
    case TOKEN_FUNCTION:
        lexer_advance(&parser->lexer);
        return parse_function(parser, false, parser->lexer.line);
    case TOKEN_NOT:
        return parse_unary(parser, OP_NOT);
    case '-':
        return parse_unary(parser, OP_UNM);
    case '~':
        return parse_unary(parser, OP_BNOT);
    case '#':
        return parse_unary(parser, OP_LEN);
    default:
        return parse_suffixed(parser);
    }
}

static TreeNode *parse_binary(ChunkParser *parser, TreeNode *left) {
    int type = parser->lexer.token.type;
    TextPoint at = parser->lexer.token.at;
    BinaryOperator binary = binary_operators[type];
    bool groups_to_the_right = type == TOKEN_CONCAT || type == '^';
    lexer_advance(&parser->lexer);
    parser_take(parser, left);
    TreeNode *right =
        parser_take(parser, parse_above(parser, binary.precedence - groups_to_the_right));

    if (binary.kind == NODE_ARITHMETIC) {
        return tree_arithmetic(&parser->tree, binary.operation, left, right, at);
    }
    if (binary.kind == NODE_AND || binary.kind == NODE_OR) {
        return tree_logical(&parser->tree, binary.kind, left, right, at);
    }
    if (binary.kind == NODE_COMPARISON) {
        at = location_near(at, parser_reached(parser));
    }
    TreeNode *node = tree_pair(&parser->tree, binary.kind, left, right, at);
    node->operation = binary.operation;
    node->is_negated = type == TOKEN_NOT_EQUAL;
    return node;
}

/* An expression whose operators all bind tighter than `floor`. */
static TreeNode *parse_above(ChunkParser *parser, Precedence floor) {
    parser_descend(parser);
    TreeNode *node = parse_operand(parser);
    while (binary_operators[parser->lexer.token.type].precedence > floor) {
        node = parse_binary(parser, node);
    }
    parser->nesting--;
    return node;
}

TreeNode *parse_expression(ChunkParser *parser) {
    return parse_above(parser, PRECEDENCE_NONE);
}
