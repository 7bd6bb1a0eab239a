#include <string.h>

#include "reload/parser.h"

/* Calls that a new definition may make: doing them again changes nothing. */
static const char *const harmless_functions[] = {"require", "setmetatable", "tonumber", "tostring"};

static bool is_among(const Token *token, const char *const *spellings, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (tokens_at(&token->text, spellings[index])) {
            return true;
        }
    }
    return false;
}

static bool is_harmless(const Token *callee, int length) {
    if (length == 1) {
        return is_among(callee, harmless_functions, COUNT_OF(harmless_functions));
    }
    return length == 3 && syntax_is_pure_library(callee) &&
           strncmp(callee[2].text.start, "random", strlen("random")) != 0;
}

/* After a `[`. Gives the key's token if that is one literal. */
static int parse_key(Parser *parser) {
    Span key = parser_expression(parser, NO_PATH);
    parser_accept(parser, "]");
    TokenKind kind = syntax_token(parser->syntax, key.first)->text.kind;
    bool is_literal = key.end == key.first + 1 && (kind == TOKEN_STRING || kind == TOKEN_NUMBER);
    return is_literal ? key.first : NONE;
}

static void parse_table(Parser *parser, Path path) {
    parser_take(parser);
    while (!parser_accept(parser, "}") && !parser_at_end(parser)) {
        int key = NONE;
        if (parser_accept(parser, "[")) {
            key = parse_key(parser);
        } else if (tokens_at(&parser_peek(parser, 1)->text, "=")) {
            key = parser_take(parser);
        }
        parser_accept(parser, "=");
        Path field = parser_extend(path, key);
        parser_define(parser, field, parser_expression(parser, field));
        parser_accept(parser, parser_at(parser, ";") ? ";" : ",");
    }
}

static bool parse_arguments(Parser *parser) {
    if (parser_at(parser, "{")) {
        parse_table(parser, NO_PATH);
    } else if (parser_peek(parser, 0)->text.kind == TOKEN_STRING) {
        parser_take(parser);
    } else if (parser_accept(parser, "(")) {
        while (!parser_accept(parser, ")") && !parser_at_end(parser)) {
            parser_expression(parser, NO_PATH);
            parser_accept(parser, ",");
        }
    } else {
        return false;
    }
    return true;
}

Path parser_suffixed(Parser *parser) {
    Token *first = parser_peek(parser, 0);
    Path path = NO_PATH;
    if (parser_accept(parser, "(")) {
        parser_expression(parser, NO_PATH);
        parser_accept(parser, ")");
    } else {
        path = parser_use_name(parser);
    }
    for (;;) {
        int length = (int)(parser_peek(parser, 0) - first);
        if (parser_accept(parser, ".") || parser_accept(parser, ":")) {
            path = parser_extend(path, parser_take(parser));
        } else if (parser_accept(parser, "[")) {
            path = parser_extend(path, parse_key(parser));
        } else if (parse_arguments(parser)) {
            first->has_effect |= !is_harmless(first, length);
            path = NO_PATH;
        } else {
            return path;
        }
    }
}

static void parse_parameters(Parser *parser, bool is_method) {
    if (is_method) {
        parser_activate(parser, parser_declare(parser, "self", strlen("self")));
    }
    parser_take(parser);
    while (!parser_accept(parser, ")") && !parser_at_end(parser)) {
        if (!parser_accept(parser, ",") && !parser_accept(parser, "...")) {
            parser_activate(parser, parser_declare_next(parser));
        }
    }
}

Span parser_function(Parser *parser, int keyword, bool is_method) {
    Syntax *syntax = parser->syntax;
    Function function = {
        .parent = parser->function,
        .parameters = parser->next,
        .is_method = is_method,
        .is_single = parser->is_single,
        .definition = NONE,
    };
    if (!ARRAY_PUSH(&syntax->functions, function)) {
        parser->failed = true;
        return (Span){0};
    }
    int index = syntax->tokens.items[keyword].function = (int)syntax->functions.count - 1;
    size_t visible_count = parser->visible.count;
    parser->function = index;
    parser->is_single = false;
    parse_parameters(parser, is_method);
    parser_statements(parser);
    parser_take(parser);
    parser_leave_scope(parser, visible_count);
    parser->function = function.parent;
    parser->is_single = function.is_single;
    return syntax->functions.items[index].span = (Span){keyword, parser->next};
}

static void parse_operand(Parser *parser, Path path) {
    Token *token = parser_peek(parser, 0);
    if (parser_at(parser, "function")) {
        parser_function(parser, parser_take(parser), false);
    } else if (parser_at(parser, "{")) {
        parse_table(parser, path);
    } else if (token->text.kind == TOKEN_VARIABLE || parser_at(parser, "(") ||
               parser_at(parser, "goto")) { /* A name in Lua 5.1. */
        parser_suffixed(parser);
    } else {
        token->has_effect = parser_at(parser, "...");
        parser_accept(parser, "."); /* As in .5 */
        parser_take(parser);
    }
}

/* Precedence does not matter here, nor where one operator ends and the next begins. */
static bool skip_operators(Parser *parser) {
    static const char *const operators[] = {
        "+", "-", "*",  "/",  "%",  "^",  "#",  "&",  "|",   "~",
        "<", ">", "..", "==", "~=", "<=", ">=", "or", "and", "not"};
    int first = parser->next;
    while (is_among(parser_peek(parser, 0), operators, COUNT_OF(operators))) {
        parser_take(parser);
    }
    return parser->next > first;
}

Span parser_expression(Parser *parser, Path path) {
    int first = parser->next;
    skip_operators(parser);
    do {
        parse_operand(parser, path);
    } while (skip_operators(parser));
    return (Span){first, parser->next};
}
