#include "reload/parser.h"

#include <limits.h>
#include <string.h>

#include "text/hash.h"

Token *parser_peek(const Parser *parser, int distance) {
    int last = (int)parser->syntax->tokens.count - 1;
    int index = parser->next + distance;
    return &parser->syntax->tokens.items[parser->failed || index > last ? last : index];
}

bool parser_at(const Parser *parser, const char *spelling) {
    return tokens_at(&parser_peek(parser, 0)->text, spelling);
}

bool parser_at_end(const Parser *parser) {
    return parser_peek(parser, 0)->text.kind == TOKEN_END;
}

int parser_take(Parser *parser) {
    return parser_at_end(parser) ? parser->next : parser->next++;
}

bool parser_accept(Parser *parser, const char *spelling) {
    bool is_there = parser_at(parser, spelling);
    parser->next += is_there;
    return is_there;
}

/* ---- Scopes ---- */

int parser_declare(Parser *parser, const char *name, size_t length) {
    Variable variable = {
        .name = strndup(name, length),
        .name_hash = hash_bytes(name, length),
        .owner = parser->function,
        .is_single = parser->is_single,
    };
    if (!variable.name || !ARRAY_PUSH(&parser->syntax->variables, variable)) {
        free(variable.name);
        parser->failed = true;
    }
    return (int)parser->syntax->variables.count - 1;
}

int parser_declare_next(Parser *parser) {
    const Tokens *name = &syntax_token(parser->syntax, parser_take(parser))->text;
    return parser_declare(parser, name->start, name->length);
}

void parser_activate(Parser *parser, int variable) {
    parser->failed = parser->failed || !ARRAY_PUSH(&parser->visible, variable);
    if (!parser->failed) {
        parser->syntax->variables.items[variable].scope = (Span){parser->next, INT_MAX};
    }
}

void parser_leave_scope(Parser *parser, size_t visible_count) {
    while (parser->visible.count > visible_count) {
        int variable = parser->visible.items[--parser->visible.count];
        parser->syntax->variables.items[variable].scope.end = parser->next;
    }
}

static int find_visible(const Parser *parser, const Tokens *name) {
    for (size_t index = parser->visible.count; index-- > 0;) {
        int variable = parser->visible.items[index];
        if (tokens_at(name, parser->syntax->variables.items[variable].name)) {
            return variable;
        }
    }
    return NONE;
}

static bool captures(const Function *function, int variable) {
    for (size_t index = 0; index < function->captures.count; index++) {
        if (function->captures.items[index] == variable) {
            return true;
        }
    }
    return false;
}

static void capture(Parser *parser, int variable) {
    Variable *captured = &parser->syntax->variables.items[variable];
    for (int index = parser->function; index != captured->owner;) {
        Function *function = &parser->syntax->functions.items[index];
        captured->is_captured = true;
        parser->failed |=
            !captures(function, variable) && !ARRAY_PUSH(&function->captures, variable);
        index = function->parent;
    }
}

/* ---- Paths ---- */

Path parser_use_name(Parser *parser) {
    static const Tokens environment = {.start = "_ENV", .length = sizeof "_ENV" - 1};
    int index = parser_take(parser);
    Token *name = &parser->syntax->tokens.items[index];
    name->variable = find_visible(parser, &name->text);
    bool is_local = name->variable != NONE;
    Path path = {.variable = is_local ? name->variable : find_visible(parser, &environment)};
    capture(parser, path.variable);
    return is_local ? path : parser_extend(path, index);
}

Path parser_extend(Path path, int key) {
    if (path.variable == NONE || key == NONE || path.length == PATH_LENGTH_LIMIT) {
        return NO_PATH;
    }
    path.keys[path.length++] = key;
    return path;
}

void parser_define(Parser *parser, Path path, Span value) {
    Syntax *syntax = parser->syntax;
    if (!parser->is_single || path.variable == NONE || parser->failed) {
        return;
    }
    int function = syntax_function_of(syntax, value);
    if (function != NONE) {
        syntax->functions.items[function].definition = (int)syntax->definitions.count;
    }
    parser->failed |= !ARRAY_PUSH(&syntax->definitions, (Definition){path, value});
}

/* ---- The file ---- */

static bool split(Syntax *syntax, const char *text, size_t length) {
    Tokens tokens = tokens_open(text, length);
    do {
        tokens_next(&tokens);
        if (!ARRAY_PUSH(&syntax->tokens, (Token){tokens, .variable = NONE, .function = NONE})) {
            return false;
        }
    } while (tokens.kind != TOKEN_END);
    return true;
}

bool syntax_read(Syntax *syntax, const char *text, size_t length) {
    Function main_function = {.parent = NONE, .definition = NONE};
    if (!split(syntax, text, length) || !ARRAY_PUSH(&syntax->functions, main_function)) {
        return false;
    }
    syntax->functions.items[MAIN_FUNCTION].span.end = (int)syntax->tokens.count;
    Parser parser = {.syntax = syntax, .is_single = true};
    parser_activate(&parser, parser_declare(&parser, "_ENV", strlen("_ENV")));
    syntax->result = parser_declare(&parser, "return", strlen("return"));
    parser_statements(&parser);
    ARRAY_FREE(&parser.visible);
    return !parser.failed;
}
