#include "evaluate/tokens.h"

#include <string.h>

const char *const tokens_keywords[] = {
    "and",      "break",  "do",   "else", "elseif", "end",   "false", "for",
    "function", "goto",   "if",   "in",   "local",  "nil",   "not",   "or",
    "repeat",   "return", "then", "true", "until",  "while", NULL,
};

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

/* Not isalnum, which follows the program's locale. */
bool tokens_is_name_byte(char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '_' ||
           is_digit(byte);
}

/* LuaJIT takes any byte beyond ASCII for a letter. */
static bool is_word_byte(char byte) {
    return tokens_is_name_byte(byte) || (unsigned char)byte > 0x7f;
}

static bool is_spelled(const char *bytes, size_t length, const char *spelling) {
    return length > 0 && bytes[0] == spelling[0] && strlen(spelling) == length &&
           memcmp(bytes, spelling, length) == 0;
}

static bool is_keyword(const char *bytes, size_t length) {
    for (const char *const *keyword = tokens_keywords; *keyword; keyword++) {
        if (is_spelled(bytes, length, *keyword))
            return true;
    }
    return false;
}

bool tokens_is_name(const char *bytes, size_t length) {
    for (size_t index = 0; index < length; index++) {
        if (!tokens_is_name_byte(bytes[index]))
            return false;
    }
    return length > 0 && !is_digit(bytes[0]) && !is_keyword(bytes, length);
}

static bool starts_with(const char *cursor, const char *end, const char *prefix) {
    size_t length = strlen(prefix);
    return (size_t)(end - cursor) >= length && memcmp(cursor, prefix, length) == 0;
}

/* The length of the [==[ or ]==] at the cursor, or 0. */
static size_t long_bracket_length(const char *cursor, const char *end, char bracket) {
    if (cursor == end || *cursor != bracket)
        return 0;
    const char *last = cursor + 1;
    while (last < end && *last == '=')
        last++;
    return last < end && *last == bracket ? (size_t)(last - cursor) + 1 : 0;
}

static const char *skip_long_string(const char *cursor, const char *end) {
    size_t length = long_bracket_length(cursor, end, '[');
    for (cursor += length; cursor < end; cursor++) {
        if (long_bracket_length(cursor, end, ']') == length)
            return cursor + length;
    }
    return end;
}

static const char *skip_quoted_string(const char *cursor, const char *end) {
    char quote = *cursor++;
    for (; cursor < end; cursor++) {
        if (*cursor == quote)
            return cursor + 1;
        if (*cursor == '\\' && cursor + 1 < end)
            cursor++;
    }
    return end;
}

static const char *skip_comment(const char *cursor, const char *end) {
    if (long_bracket_length(cursor, end, '['))
        return skip_long_string(cursor, end);
    while (cursor < end && *cursor != '\n' && *cursor != '\r')
        cursor++;
    return cursor;
}

static const char *skip_blanks(const char *cursor, const char *end) {
    for (;;) {
        if (cursor < end && (unsigned char)*cursor <= ' ')
            cursor++;
        else if (starts_with(cursor, end, "--"))
            cursor = skip_comment(cursor + 2, end);
        else
            return cursor;
    }
}

static const char *skip_word(const char *cursor, const char *end, bool is_number) {
    while (cursor < end && (is_word_byte(*cursor) || (is_number && *cursor == '.')))
        cursor++;
    return cursor;
}

static const char *skip_symbol(const char *cursor, const char *end) {
    static const char *const long_symbols[] = {"...", "..", "::", "==", "~=", "<=", ">=", NULL};
    for (const char *const *symbol = long_symbols; *symbol; symbol++) {
        if (starts_with(cursor, end, *symbol))
            return cursor + strlen(*symbol);
    }
    return cursor + 1;
}

/* Gives the kind of the token at `start`, with any name as a variable. */
static TokenKind scan(const char *start, const char *end, const char **after) {
    *after = start;
    if (start == end)
        return TOKEN_END;
    if (is_word_byte(*start)) {
        *after = skip_word(start, end, is_digit(*start));
        return is_digit(*start) ? TOKEN_NUMBER : TOKEN_VARIABLE;
    }
    if (*start == '"' || *start == '\'') {
        *after = skip_quoted_string(start, end);
        return TOKEN_STRING;
    }
    if (long_bracket_length(start, end, '[')) {
        *after = skip_long_string(start, end);
        return TOKEN_STRING;
    }
    *after = skip_symbol(start, end);
    return TOKEN_SYMBOL;
}

static bool ends_line(const char *cursor, const char *end) {
    return *cursor == '\n' || (*cursor == '\r' && !starts_with(cursor, end, "\r\n"));
}

Tokens tokens_open(const char *text, size_t length) {
    return (Tokens){.start = text, .line = 1, .end_of_text = text + length};
}

bool tokens_next(Tokens *tokens) {
    bool after_dot = tokens_at(tokens, ".") || tokens_at(tokens, ":");
    const char *start = skip_blanks(tokens->start + tokens->length, tokens->end_of_text);
    for (; tokens->start < start; tokens->start++)
        tokens->line += ends_line(tokens->start, tokens->end_of_text);

    const char *after;
    tokens->kind = scan(start, tokens->end_of_text, &after);
    tokens->length = (size_t)(after - start);
    if (tokens->kind == TOKEN_VARIABLE && is_keyword(start, tokens->length))
        tokens->kind = TOKEN_KEYWORD;
    else if (tokens->kind == TOKEN_VARIABLE && after_dot)
        tokens->kind = TOKEN_FIELD;
    return tokens->kind != TOKEN_END;
}

bool tokens_at(const Tokens *tokens, const char *spelling) {
    return is_spelled(tokens->start, tokens->length, spelling);
}

bool tokens_contain(const char *text, const char *spelling) {
    Tokens tokens = tokens_open(text, strlen(text));
    while (tokens_next(&tokens)) {
        if (tokens_at(&tokens, spelling))
            return true;
    }
    return false;
}
