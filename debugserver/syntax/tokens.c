#include "syntax/tokens.h"

#include <string.h>

#include "text/encoding.h"

const char *const tokens_keywords[] = {
    "and",      "break",  "do",   "else", "elseif", "end",   "false", "for",
    "function", "goto",   "if",   "in",   "local",  "nil",   "not",   "or",
    "repeat",   "return", "then", "true", "until",  "while", NULL,
};

/* A symbol comes before any that it starts with. */
static const char *const long_symbols[] = {
    "...", "..",  "::", "==", "~=", "<=", ">=", "<<", ">>",
    "//",  "~>>", "!=", "&&", "||", "?.", "??", "->", NULL,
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

bool tokens_is_spelled(const char *bytes, size_t length, const char *spelling) {
    return length > 0 && bytes[0] == spelling[0] && strlen(spelling) == length &&
           memcmp(bytes, spelling, length) == 0;
}

bool tokens_is_among(const char *bytes, size_t length, const char *const *spellings) {
    while (*spellings && !tokens_is_spelled(bytes, length, *spellings)) {
        spellings++;
    }
    return *spellings;
}

bool tokens_is_name(const char *bytes, size_t length) {
    for (size_t index = 0; index < length; index++) {
        if (!tokens_is_name_byte(bytes[index])) {
            return false;
        }
    }
    return length > 0 && !is_digit(bytes[0]) && !tokens_is_among(bytes, length, tokens_keywords);
}

static bool starts_with(const char *cursor, const char *end, const char *prefix) {
    size_t length = strlen(prefix);
    return (size_t)(end - cursor) >= length && memcmp(cursor, prefix, length) == 0;
}

/* The length of the [==[ or ]==] at the cursor, or 0. */
static size_t long_bracket_length(const char *cursor, const char *end, char bracket) {
    if (cursor == end || *cursor != bracket) {
        return 0;
    }
    const char *last = cursor + 1;
    while (last < end && *last == '=') {
        last++;
    }
    return last < end && *last == bracket ? (size_t)(last - cursor) + 1 : 0;
}

static const char *skip_long_string(const char *cursor, const char *end) {
    size_t length = long_bracket_length(cursor, end, '[');
    for (cursor += length; cursor < end; cursor++) {
        if (long_bracket_length(cursor, end, ']') == length) {
            return cursor + length;
        }
    }
    return end;
}

static const char *skip_quoted_string(const char *cursor, const char *end) {
    char quote = *cursor++;
    for (; cursor < end; cursor++) {
        if (*cursor == quote) {
            return cursor + 1;
        }
        cursor += *cursor == '\\' && cursor + 1 < end;
    }
    return end;
}

static const char *skip_comment(const char *cursor, const char *end) {
    if (long_bracket_length(cursor, end, '[')) {
        return skip_long_string(cursor, end);
    }
    while (cursor < end && *cursor != '\n' && *cursor != '\r') {
        cursor++;
    }
    return cursor;
}

static const char *skip_blanks(const char *cursor, const char *end) {
    for (;;) {
        if (cursor < end && (unsigned char)*cursor <= ' ') {
            cursor++;
        } else if (starts_with(cursor, end, "--")) {
            cursor = skip_comment(cursor + 2, end);
        } else {
            return cursor;
        }
    }
}

/* LuaJIT allows an underscore anywhere in a number. */
static const char *skip_number(const char *cursor, const char *end) {
    char exponent = 'e';
    for (char previous = 0; cursor < end; cursor++) {
        bool is_sign = previous == exponent && (*cursor == '+' || *cursor == '-');
        if (!is_word_byte(*cursor) && *cursor != '.' && !is_sign) {
            break;
        }
        previous = (char)(*cursor == '_' ? previous : *cursor | ('a' ^ 'A'));
        exponent = (char)(previous == 'x' ? 'p' : exponent);
    }
    return cursor;
}

static const char *skip_symbol(const char *cursor, const char *end) {
    for (const char *const *symbol = long_symbols; *symbol; symbol++) {
        if (**symbol == *cursor && starts_with(cursor, end, *symbol)) {
            return cursor + strlen(*symbol);
        }
    }
    return cursor + 1;
}

/* Gives the kind of the token at `start`, with any word as a variable. */
static TokenKind scan(const char *start, const char *end, const char **after) {
    *after = start;
    if (start == end) {
        return TOKEN_END;
    }
    if (is_digit(*start) || (*start == '.' && start + 1 < end && is_digit(start[1]))) {
        *after = skip_number(start, end);
        return TOKEN_NUMBER;
    }
    if (is_word_byte(*start)) {
        while (*after < end && is_word_byte(**after)) {
            ++*after;
        }
        return TOKEN_VARIABLE;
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

static void advance_to(Tokens *tokens, const char *place) {
    while (tokens->start < place) {
        size_t width = line_break_length(tokens->start, (size_t)(place - tokens->start));
        tokens->start += width > 0 ? width : 1;
        if (width > 0) {
            tokens->line++;
            tokens->line_start = tokens->start;
        }
    }
}

/* In LuaJIT's `a ? b : c`, a colon belongs to the `?` unless a bracket or a block lies between. */
static void track_nesting(Tokens *tokens) {
    static const char *const openers[] = {"?",  "(",        "[",      "{", "do",
                                          "if", "function", "repeat", NULL};
    static const char *const closers[] = {")", "]", "}", "end", "until", NULL};
    bool is_colon = tokens_at(tokens, ":");
    bool closes_choice = is_colon && (tokens->nesting & 1);
    tokens->is_before_field =
        (is_colon && !closes_choice) || tokens_at(tokens, ".") || tokens_at(tokens, "?.");
    if (tokens_is_among(tokens->start, tokens->length, openers)) {
        tokens->nesting = tokens->nesting << 1 | tokens_at(tokens, "?");
    } else if (closes_choice || tokens_is_among(tokens->start, tokens->length, closers)) {
        tokens->nesting >>= 1;
    }
}

size_t tokens_preamble_length(const char *text, size_t length) {
    size_t mark = byte_order_mark_length(text, length);
    if (mark == length || text[mark] != '#') {
        return mark;
    }
    const char *line_end = memchr(text, '\n', length);
    return line_end ? (size_t)(line_end - text) : length;
}

Tokens tokens_open(const char *text, size_t length) {
    return (Tokens){.start = text, .line = 1, .line_start = text, .end_of_text = text + length};
}

bool tokens_next(Tokens *tokens) {
    advance_to(tokens, skip_blanks(tokens->start + tokens->length, tokens->end_of_text));
    const char *after;
    tokens->kind = scan(tokens->start, tokens->end_of_text, &after);
    tokens->length = (size_t)(after - tokens->start);
    if (tokens->kind == TOKEN_VARIABLE) {
        /* Lua 5.1 and LuaJIT allow `goto` as a name. */
        bool is_keyword = tokens_is_among(tokens->start, tokens->length, tokens_keywords);
        if (tokens->is_before_field && (!is_keyword || tokens_at(tokens, "goto"))) {
            tokens->kind = TOKEN_FIELD;
        } else if (is_keyword) {
            tokens->kind = TOKEN_KEYWORD;
        }
    }
    track_nesting(tokens);
    return tokens->kind != TOKEN_END;
}

bool tokens_at(const Tokens *tokens, const char *spelling) {
    return tokens_is_spelled(tokens->start, tokens->length, spelling);
}

bool tokens_contain(const char *text, const char *spelling) {
    Tokens tokens = tokens_open(text, strlen(text));
    while (tokens_next(&tokens)) {
        if (tokens_at(&tokens, spelling)) {
            return true;
        }
    }
    return false;
}
