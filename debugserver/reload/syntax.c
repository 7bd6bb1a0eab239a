#include "reload/syntax.h"

#include <string.h>

void syntax_free(Syntax *syntax) {
    for (size_t index = 0; index < syntax->variables.count; index++) {
        free(syntax->variables.items[index].name);
    }
    for (size_t index = 0; index < syntax->functions.count; index++) {
        ARRAY_FREE(&syntax->functions.items[index].captures);
    }
    ARRAY_FREE(&syntax->tokens);
    ARRAY_FREE(&syntax->variables);
    ARRAY_FREE(&syntax->functions);
    ARRAY_FREE(&syntax->definitions);
}

int syntax_skip(const Syntax *syntax, int token) {
    int function = syntax_token(syntax, token)->function;
    return function == NONE ? token + 1 : syntax->functions.items[function].span.end;
}

Tokens syntax_key(const Syntax *syntax, int token) {
    Tokens text = syntax_token(syntax, token)->text;
    size_t quote = text.kind == TOKEN_STRING;
    text.start += quote;
    text.length -= 2 * quote;
    return text;
}

static bool is_spelled(Tokens text, const char *start, size_t length) {
    return text.length == length && memcmp(text.start, start, length) == 0;
}

int syntax_function_of(const Syntax *syntax, Span value) {
    bool is_whole = value.first < value.end && syntax_skip(syntax, value.first) == value.end;
    return is_whole ? syntax_token(syntax, value.first)->function : NONE;
}

int syntax_look_up(const Syntax *syntax, const char *name, int token) {
    for (int index = (int)syntax->variables.count - 1; index >= 0; index--) {
        const Variable *variable = &syntax->variables.items[index];
        if (variable->scope.first <= token && token < variable->scope.end &&
            strcmp(variable->name, name) == 0) {
            return index;
        }
    }
    return NONE;
}

int syntax_find_effect(const Syntax *syntax, Span span) {
    for (int token = span.first; token < span.end; token = syntax_skip(syntax, token)) {
        if (syntax_token(syntax, token)->has_effect) {
            return token;
        }
    }
    return NONE;
}

bool syntax_is_reassigned(const Syntax *syntax, const Path *path) {
    if (path->length == 0) {
        return syntax->variables.items[path->variable].is_changed;
    }
    const Tokens *key = &syntax_token(syntax, path->keys[path->length - 1])->text;
    for (size_t index = 0; index < syntax->tokens.count; index++) {
        const Token *token = &syntax->tokens.items[index];
        if (token->is_assigned && token->variable == NONE &&
            is_spelled(token->text, key->start, key->length)) {
            return true;
        }
    }
    return false;
}

bool syntax_is_literal(const Syntax *syntax, Span value) {
    for (int index = value.first; index < value.end; index++) {
        const Tokens *text = &syntax_token(syntax, index)->text;
        if (text->kind == TOKEN_VARIABLE || tokens_at(text, "{") || tokens_at(text, "function")) {
            return false;
        }
    }
    return value.first < value.end;
}

static bool are_same_key(const Syntax *syntax, int first, int second) {
    Tokens key = syntax_key(syntax, second);
    return is_spelled(syntax_key(syntax, first), key.start, key.length) &&
           (syntax_token(syntax, first)->text.kind == TOKEN_NUMBER) == (key.kind == TOKEN_NUMBER);
}

static bool path_starts_with(const Syntax *syntax, const Path *path, const Path *start) {
    bool does = path->variable == start->variable && path->length >= start->length;
    for (int index = 0; does && index < start->length; index++) {
        does = are_same_key(syntax, path->keys[index], start->keys[index]);
    }
    return does;
}

bool syntax_is_overwritten(const Syntax *syntax, const Definition *definition) {
    const Definition *end = syntax->definitions.items + syntax->definitions.count;
    for (const Definition *later = definition + 1; later < end; later++) {
        if (later->value.first >= definition->value.end &&
            path_starts_with(syntax, &definition->path, &later->path) &&
            (syntax_is_literal(syntax, later->value) ||
             tokens_at(&syntax_token(syntax, later->value.first)->text, "{"))) {
            return true;
        }
    }
    return false;
}

/* Whether the token is the name of what the first `length` keys of the path lead to. */
static bool names_path(const Syntax *syntax, int token, const Path *path, int length) {
    if (length > 0) {
        return are_same_key(syntax, token, path->keys[length - 1]);
    }
    return path->variable == ENVIRONMENT_VARIABLE
               ? tokens_at(&syntax_token(syntax, token)->text, "_G")
               : syntax_token(syntax, token)->variable == path->variable;
}

/* Whether the token is `name` in `name[...] = value`. NULL stands for any value. */
static bool starts_store(const Syntax *syntax, int token, const char *value) {
    const Token *next = syntax_token(syntax, token + 1);
    if (!tokens_at(&next->text, "[")) {
        return false;
    }
    for (int depth = 1; depth > 0;) {
        next++;
        depth += tokens_at(&next->text, "[") - tokens_at(&next->text, "]");
    }
    return next->is_assigned && (!value || tokens_at(&next[2].text, value));
}

bool syntax_may_remove(const Syntax *syntax, const Path *field) {
    for (int token = 0; token < (int)syntax->tokens.count - 1; token++) {
        if (names_path(syntax, token, field, field->length - 1) &&
            starts_store(syntax, token, "nil")) {
            return true;
        }
    }
    return false;
}

/* Whether the token ends the first argument of a function that changes a list. */
static bool is_given_to_change(const Syntax *syntax, int token) {
    while (token > 1 && syntax_token(syntax, token)->text.kind == TOKEN_FIELD) {
        token -= 2;
    }
    if (token < 2 || !tokens_at(&syntax_token(syntax, token - 1)->text, "(")) {
        return false;
    }
    const Tokens *callee = &syntax_token(syntax, token - 2)->text;
    return tokens_at(callee, "insert") || tokens_at(callee, "remove") || tokens_at(callee, "sort");
}

bool syntax_may_change_items(const Syntax *syntax, const Path *table) {
    for (int token = 0; token < (int)syntax->tokens.count - 1; token++) {
        if (names_path(syntax, token, table, table->length) &&
            (starts_store(syntax, token, NULL) || is_given_to_change(syntax, token))) {
            return true;
        }
    }
    return false;
}

bool syntax_is_pure_library(const Token *token) {
    return tokens_at(&token->text, "math") || tokens_at(&token->text, "string") ||
           tokens_at(&token->text, "utf8");
}

void syntax_write_token(const Token *token, Text *text) {
    text_append(text, token->text.start, (size_t)(token[1].text.start - token->text.start));
}

bool syntax_mentions(const Syntax *syntax, const char *name) {
    size_t length = strlen(name);
    for (size_t index = 0; index < syntax->tokens.count; index++) {
        if (is_spelled(syntax_key(syntax, (int)index), name, length)) {
            return true;
        }
    }
    return false;
}

void syntax_format_path(const Syntax *syntax, const Path *path, Text *text) {
    bool has_root = path->variable > RESULT_VARIABLE || path->length == 0;
    text_append_string(text, has_root ? syntax->variables.items[path->variable].name : "");
    for (int index = 0; index < path->length; index++) {
        const Token *key = syntax_token(syntax, path->keys[index]);
        int length = (int)key->text.length;
        if (key->text.kind == TOKEN_STRING || key->text.kind == TOKEN_NUMBER) {
            text_format(text, "[%.*s]", length, key->text.start);
        } else {
            const char *separator = tokens_at(&key[-(path->keys[index] > 0)].text, ":") ? ":" : ".";
            text_format(text, "%s%.*s", has_root || index > 0 ? separator : "", length,
                        key->text.start);
        }
    }
}
