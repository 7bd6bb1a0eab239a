/* The two expressions that may be of any size: table constructors and function bodies. */
#include "compiler/parser.h"

/* A constructor whose tree has grown past this many nodes is generated in instalments. */
enum {
    MAX_CONSTRUCTOR_NODES = 1024
};

static TreeNode *parse_key(ChunkParser *parser) {
    if (parser_accept(parser, '[')) {
        TreeNode *key = parser_take(parser, parse_expression(parser));
        parser_expect(parser, ']');
        return key;
    }
    TreeNode *name =
        tree_constant(&parser->tree, parser->lexer.token.value, parser->lexer.token.at);
    lexer_advance(&parser->lexer);
    return name;
}

static TreeNode *parse_field(ChunkParser *parser) {
    bool is_named = parser_sees(parser, TOKEN_NAME) && lexer_look_ahead(&parser->lexer) == '=';
    if (!is_named && !parser_sees(parser, '[')) {
        return parse_expression(parser);
    }
    TreeNode *key = parse_key(parser);
    parser_expect(parser, '=');
    if (key->kind == NODE_CONSTANT) {
        parser_take(parser, key);
    }
    TreeNode *value = parser_take(parser, parse_expression(parser));
    return tree_pair(&parser->tree, NODE_FIELD, key, value,
                     location_near(key->at, parser_reached(parser)));
}

TreeNode *parse_table(ChunkParser *parser) {
    TextPoint opening = parser->lexer.token.at;
    TreeNode *table =
        tree_node(&parser->tree, NODE_TABLE, location_near(opening, parser_reached(parser)));
    table->table.fields = NULL;
    table->table.head = NULL;
    TreeTop start = parser->tree.top;
    TreeNode *last = NULL;
    lexer_advance(&parser->lexer);
    while (!parser_sees(parser, '}')) {
        if (last) {
            parser_take(parser, last);
        }
        if (parser->tree.top.count - start.count > MAX_CONSTRUCTOR_NODES) {
            generate_table_head(parser->function, table);
            parser->tree.top = start;
            last = NULL;
        }
        TreeNode **link = last ? &last->next : &table->table.fields;
        last = *link = parse_field(parser);
        if (!parser_accept(parser, ',') && !parser_accept(parser, ';')) {
            break;
        }
    }
    parser_expect_closer(parser, '}', '{', opening.line);
    if (last) {
        parser_take(parser, last);
    }
    table->table.end = parser_reached(parser);
    return table;
}

static void add_parameter(ChunkParser *parser, const ImageString *name) {
    scope_declare(&parser->scope, name, VARIABLE_PLAIN);
    scope_reveal(&parser->scope, 1);
    function_reserve(parser->function, 1);
    parser->function->parameter_count++;
}

static void parse_parameters(ChunkParser *parser) {
    OpenFunction *function = parser->function;
    do {
        if (parser_accept(parser, TOKEN_ELLIPSIS)) {
            function->is_vararg = true;
            emit(function, encode_abc(OP_VARARGPREP, function->parameter_count, 0, 0),
                 parser_reached(parser));
            return;
        }
        if (!parser_sees(parser, TOKEN_NAME)) {
            lexer_fail_near(&parser->lexer, "<name> or '...' expected");
        }
        add_parameter(parser, parser_expect_name(parser));
    } while (parser_accept(parser, ','));
}

TreeNode *parse_function(ChunkParser *parser, bool is_method, int line) {
    OpenFunction *parent = parser->function;
    function_check_capacity(parent, parent->children.count + 1, OPERAND_MAX_BX, "functions");
    OpenFunction *function = parser->function = function_open(&parser->lexer, parent, line);
    Block body;
    parser_enter_block(parser, &body, BLOCK_FUNCTION);
    parser_expect(parser, '(');
    if (is_method) {
        add_parameter(parser, parser_intern(parser, "self"));
    }
    if (!parser_sees(parser, ')')) {
        parse_parameters(parser);
    }
    parser_expect(parser, ')');
    parse_statements(parser);
    parser_expect_closer(parser, TOKEN_END, TOKEN_FUNCTION, line);
    TextPoint end = parser_reached(parser);
    emit_return(function, function->local_top, 0, end);
    scope_leave(&parser->scope);
    parser->function = parent;

    FunctionImage *image = function_finish(function, parser->source, end.line);
    TreeNode *node = tree_node(&parser->tree, NODE_FUNCTION, end);
    node->index = parent->children.count;
    *VECTOR_ADD(&parser->loader, parent->children) = image;
    return node;
}
