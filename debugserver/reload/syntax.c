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
        if (token->is_assigned && token->variable == NONE && token->text.length == key->length &&
            memcmp(token->text.start, key->start, key->length) == 0) {
            return true;
        }
    }
    return false;
}

bool syntax_mentions(const Syntax *syntax, const char *name) {
    size_t length = strlen(name);
    for (size_t index = 0; index < syntax->tokens.count; index++) {
        const Tokens *text = &syntax->tokens.items[index].text;
        size_t quote = text->kind == TOKEN_STRING;
        if (text->length == length + 2 * quote && memcmp(text->start + quote, name, length) == 0) {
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
