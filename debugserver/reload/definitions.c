#include "reload/definitions.h"

#include <string.h>

static const Path no_path = {.variable = NONE};

static Path extend(const TopLevel *top, Path path, int key_node) {
    const Node *key = syntax_node(&top->syntax, key_node);
    bool is_literal = key->child != NONE &&
                      syntax_node(&top->syntax, key->child)->kind == NODE_LITERAL &&
                      syntax_first_token(&top->syntax, key->child)->kind != TOKEN_KEYWORD;
    if (path.variable == NONE || path.length == PATH_LENGTH_LIMIT || key->kind != NODE_KEY ||
        (key->child != NONE && !is_literal)) {
        return no_path;
    }
    path.keys[path.length++] = key->span.first + is_literal;
    return path;
}

static Path path_of(const TopLevel *top, int place) {
    const Syntax *syntax = &top->syntax;
    const Node *node = syntax_node(syntax, place);
    if (node->kind == NODE_CHAIN) {
        Path path = path_of(top, node->child);
        for (int key = node->child; (key = syntax_node(syntax, key)->next) != NONE;) {
            path = extend(top, path, key);
        }
        return path;
    }
    int variable = syntax_first_token(syntax, place)->variable;
    if (node->kind != NODE_NAME || variable != NONE) {
        return node->kind == NODE_NAME ? (Path){.variable = variable} : no_path;
    }
    return (Path){syntax_look_up(syntax, "_ENV", node->span.first), 1, {node->span.first}};
}

static void define(TopLevel *top, Path path, int value) {
    const Syntax *syntax = &top->syntax;
    if (path.variable == NONE) {
        return;
    }
    Span span = value == NONE ? (Span){0} : syntax_node(syntax, value)->span;
    for (int node = value; node != NONE && syntax_node(syntax, value)->kind == NODE_OPERATION &&
                           syntax_node(syntax, node)->kind != NODE_TABLE;) {
        node = node == value ? syntax_node(syntax, node)->child : syntax_node(syntax, node)->next;
        value = node != NONE && syntax_node(syntax, node)->kind == NODE_TABLE ? node : value;
    }
    bool is_table = value != NONE && syntax_node(syntax, value)->kind == NODE_TABLE;
    for (int entry = is_table ? syntax_node(syntax, value)->child : NONE; entry != NONE;
         entry = syntax_node(syntax, entry)->next) {
        int key = syntax_node(syntax, entry)->child;
        define(top, extend(top, path, key), syntax_node(syntax, key)->next);
    }
    if (top_level_function_of(top, span) != NONE) {
        top->functions[top_level_function_of(top, span)].definition = (int)top->definitions.count;
    }
    top->failed |= !ARRAY_PUSH(&top->definitions, (Definition){path, span});
}

/* Says whether each of its places can be defined. */
static bool study_stores(TopLevel *top, const Node *statement, bool is_single) {
    const Syntax *syntax = &top->syntax;
    const Node *places = syntax_node(syntax, statement->child);
    int value = syntax_node(syntax, places->next)->child;
    const Token *last = syntax_token(syntax, statement->span.end - 1);
    bool are_defined = is_single && statement->kind != NODE_UPDATE;
    for (int place = places->child; place != NONE; place = syntax_node(syntax, place)->next) {
        Path path = path_of(top, place);
        Span span = value == NONE ? (Span){0} : syntax_node(syntax, value)->span;
        bool is_defined = is_single && statement->kind != NODE_UPDATE && path.variable != NONE;
        if (statement->kind == NODE_LOCAL) {
            top->variables[path.variable] = (Role){.is_single = is_single, .value = span};
        } else if (path.variable != NONE && path.length == 0) {
            top->variables[path.variable].is_changed |=
                !is_defined || top_level_function_of(top, span) == NONE;
        }
        top->tokens[syntax_node(syntax, place)->span.end - 1].is_assigned =
            !is_defined && statement->kind != NODE_LOCAL;
        if (is_defined && (value != NONE || token_is(last, ")") || token_is(last, "..."))) {
            define(top, path, value);
        }
        are_defined &= is_defined;
        value = value == NONE ? NONE : syntax_node(syntax, value)->next;
    }
    return are_defined;
}

/* Doing such a call again changes nothing. */
static bool is_harmless(const Token *callee, int length) {
    static const char *const names[] = {"require", "setmetatable", "tonumber", "tostring", NULL};
    return length == 1 ? token_is_among(callee, names)
                       : length == 3 && top_level_is_pure_library(callee) &&
                             strncmp(callee[2].start, "random", strlen("random")) != 0;
}

static void study(TopLevel *top, int index, bool is_single) {
    const Syntax *syntax = &top->syntax;
    const Node *node = syntax_node(syntax, index);
    const Token *first = syntax_first_token(syntax, index);
    bool is_function = node->kind == NODE_FUNCTION && node->parent != NONE;
    if (is_function) {
        top->functions[first->function] = (Role){.is_single = is_single, .definition = NONE};
    }
    for (int child = node->child; child != NONE; child = syntax_node(syntax, child)->next) {
        const Node *part = syntax_node(syntax, child);
        study(top, child,
              is_single && !is_function && node->kind != NODE_IF && node->kind != NODE_LOOP);
        top->tokens[node->span.first].has_effect |=
            part->kind == NODE_ARGUMENTS &&
            !is_harmless(first, part->span.first - node->span.first);
    }
    top->tokens[node->span.first].has_effect |= node->kind == NODE_VARARGS;
    bool is_definition =
        node->kind >= NODE_LOCAL && node->kind <= NODE_UPDATE && study_stores(top, node, is_single);
    if (node->kind == NODE_RETURN && is_single && syntax_node(syntax, node->child)->child != NONE) {
        int value = syntax_node(syntax, node->child)->child;
        Path path = path_of(top, value);
        define(top, (Path){.variable = top->returned}, value);
        top->result = path.variable != NONE && path.length == 0 ? path.variable : top->result;
        is_definition = true;
    }
    is_definition = is_definition && top_level_find_effect(top, node->span) == NONE;
    for (int token = node->span.first; is_definition && token < node->span.end; token++) {
        top->tokens[token].in_definition = true;
    }
}

const char *top_level_read(TopLevel *top, const char *text, size_t length) {
    Syntax *syntax = &top->syntax;
    if (!syntax_read(syntax, text, length)) {
        return syntax->problem;
    }
    top->result = top->returned = (int)syntax->variables.count;
    top->tokens = calloc(syntax->tokens.count, sizeof *top->tokens);
    top->variables = calloc(syntax->variables.count + 1, sizeof *top->variables);
    top->functions = calloc(syntax->functions.count, sizeof *top->functions);
    if (!top->tokens || !top->variables || !top->functions ||
        !ARRAY_PUSH(&syntax->variables, (SyntaxVariable){.name = strdup("return")}) ||
        !syntax_variable(syntax, top->returned)->name) {
        return "not enough memory";
    }
    top->variables[ENVIRONMENT_VARIABLE].is_single = top->variables[top->returned].is_single = true;
    top->functions[MAIN_FUNCTION].definition = NONE;
    study(top, syntax_function(syntax, MAIN_FUNCTION)->node, true);
    return top->failed ? "not enough memory" : NULL;
}

void top_level_free(TopLevel *top) {
    syntax_free(&top->syntax);
    ARRAY_FREE(&top->definitions);
    free(top->tokens);
    free(top->variables);
    free(top->functions);
}

Token top_level_key(const TopLevel *top, int token) {
    Token text = *syntax_token(&top->syntax, token);
    int quote = text.kind == TOKEN_STRING;
    text.start += quote;
    text.length -= 2 * quote;
    return text;
}

static bool is_spelled(Token text, const char *start, int length) {
    return text.length == length && memcmp(text.start, start, length) == 0;
}

int top_level_function_of(const TopLevel *top, Span value) {
    bool is_whole = value.first < value.end && syntax_skip(&top->syntax, value.first) == value.end;
    return is_whole ? syntax_token(&top->syntax, value.first)->function : NONE;
}

int top_level_find_effect(const TopLevel *top, Span span) {
    for (int token = span.first; token < span.end; token = syntax_skip(&top->syntax, token)) {
        if (top->tokens[token].has_effect) {
            return token;
        }
    }
    return NONE;
}

bool top_level_is_reassigned(const TopLevel *top, const Path *path) {
    if (path->length == 0) {
        return top->variables[path->variable].is_changed;
    }
    const Token *key = syntax_token(&top->syntax, path->keys[path->length - 1]);
    for (size_t index = 0; index < top->syntax.tokens.count; index++) {
        const Token *token = &top->syntax.tokens.items[index];
        if (top->tokens[index].is_assigned && token->variable == NONE &&
            is_spelled(*token, key->start, key->length)) {
            return true;
        }
    }
    return false;
}

bool top_level_is_literal(const TopLevel *top, Span value) {
    for (int index = value.first; index < value.end; index++) {
        const Token *text = syntax_token(&top->syntax, index);
        if (text->kind == TOKEN_VARIABLE || token_is(text, "{") || token_is(text, "function")) {
            return false;
        }
    }
    return value.first < value.end;
}

static bool are_same_key(const TopLevel *top, int first, int second) {
    Token key = top_level_key(top, second);
    return is_spelled(top_level_key(top, first), key.start, key.length) &&
           (syntax_token(&top->syntax, first)->kind == TOKEN_NUMBER) == (key.kind == TOKEN_NUMBER);
}

static bool path_starts_with(const TopLevel *top, const Path *path, const Path *start) {
    bool does = path->variable == start->variable && path->length >= start->length;
    for (int index = 0; does && index < start->length; index++) {
        does = are_same_key(top, path->keys[index], start->keys[index]);
    }
    return does;
}

bool top_level_is_overwritten(const TopLevel *top, const Definition *definition) {
    const Definition *end = top->definitions.items + top->definitions.count;
    for (const Definition *later = definition + 1; later < end; later++) {
        if (later->value.first >= definition->value.end &&
            path_starts_with(top, &definition->path, &later->path) &&
            (top_level_is_literal(top, later->value) ||
             token_is(syntax_token(&top->syntax, later->value.first), "{"))) {
            return true;
        }
    }
    return false;
}

/* Whether the token is the name of what the first `length` keys of the path lead to. */
static bool names_path(const TopLevel *top, int token, const Path *path, int length) {
    if (length > 0) {
        return are_same_key(top, token, path->keys[length - 1]);
    }
    return path->variable == ENVIRONMENT_VARIABLE
               ? token_is(syntax_token(&top->syntax, token), "_G")
               : syntax_token(&top->syntax, token)->variable == path->variable;
}

/* Whether the token is `name` in `name[...] = value`. NULL stands for any value. */
static bool starts_store(const TopLevel *top, int token, const char *value) {
    const Token *next = syntax_token(&top->syntax, token + 1);
    if (!token_is(next, "[")) {
        return false;
    }
    for (int depth = 1; depth > 0;) {
        next++;
        depth += token_is(next, "[") - token_is(next, "]");
    }
    return top->tokens[next - top->syntax.tokens.items].is_assigned &&
           (!value || token_is(&next[2], value));
}

bool top_level_may_remove(const TopLevel *top, const Path *field) {
    for (int token = 0; token < (int)top->syntax.tokens.count - 1; token++) {
        if (names_path(top, token, field, field->length - 1) && starts_store(top, token, "nil")) {
            return true;
        }
    }
    return false;
}

/* Whether the token ends the first argument of a function that changes a list. */
static bool is_given_to_change(const TopLevel *top, int token) {
    while (token > 1 && syntax_token(&top->syntax, token)->kind == TOKEN_FIELD) {
        token -= 2;
    }
    if (token < 2 || !token_is(syntax_token(&top->syntax, token - 1), "(")) {
        return false;
    }
    const Token *callee = syntax_token(&top->syntax, token - 2);
    return token_is(callee, "insert") || token_is(callee, "remove") || token_is(callee, "sort");
}

bool top_level_may_change_items(const TopLevel *top, const Path *table) {
    for (int token = 0; token < (int)top->syntax.tokens.count - 1; token++) {
        if (names_path(top, token, table, table->length) &&
            (starts_store(top, token, NULL) || is_given_to_change(top, token))) {
            return true;
        }
    }
    return false;
}

bool top_level_is_pure_library(const Token *token) {
    return token_is(token, "math") || token_is(token, "string") || token_is(token, "utf8");
}

void top_level_write_token(const Token *token, Text *text) {
    text_append(text, token->start, (size_t)(token[1].start - token->start));
}

bool top_level_mentions(const TopLevel *top, const char *name) {
    int length = (int)strlen(name);
    for (size_t index = 0; index < top->syntax.tokens.count; index++) {
        if (is_spelled(top_level_key(top, (int)index), name, length)) {
            return true;
        }
    }
    return false;
}

void top_level_format_path(const TopLevel *top, const Path *path, Text *text) {
    bool has_root = (path->variable != ENVIRONMENT_VARIABLE && path->variable != top->returned) ||
                    path->length == 0;
    text_append_string(text, has_root ? top->syntax.variables.items[path->variable].name : "");
    for (int index = 0; index < path->length; index++) {
        const Token *key = syntax_token(&top->syntax, path->keys[index]);
        int length = (int)key->length;
        if (key->kind == TOKEN_STRING || key->kind == TOKEN_NUMBER) {
            text_format(text, "[%.*s]", length, key->start);
        } else {
            const char *separator = token_is(&key[-(path->keys[index] > 0)], ":") ? ":" : ".";
            text_format(text, "%s%.*s", has_root || index > 0 ? separator : "", length, key->start);
        }
    }
}
