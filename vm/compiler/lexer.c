#include "compiler/lexer.h"

#include <string.h>

#include "compiler/literals.h"

enum {
    FIRST_KEYWORD = TOKEN_LAST_BYTE + 1,
    KEYWORD_COUNT = TOKEN_FLOOR_DIVIDE - FIRST_KEYWORD,
    NO_TOKEN = -1,
};

static const char *const spellings[] = {
#define X(name, text) text,
    KEYWORDS(X) LONG_SYMBOLS(X)
#undef X
};

const char *lexer_describe(Lexer *lexer, int type) {
    if (type == TOKEN_END_OF_INPUT) {
        return "<eof>";
    }
    if (type == TOKEN_NAME) {
        return "<name>";
    }
    if (type >= FIRST_KEYWORD) {
        return loader_format(lexer->loader, "'%s'", spellings[type - FIRST_KEYWORD]);
    }
    return loader_format(lexer->loader, type >= ' ' && type <= '~' ? "'%c'" : "'<\\%d>'", type);
}

void lexer_fail(Lexer *lexer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = loader_format_list(lexer->loader, format, arguments);
    va_end(arguments);
    loader_fail(lexer->loader, LOAD_BAD_SYNTAX, "%s:%d: %s", lexer->short_source, lexer->line,
                message);
}

void lexer_fail_near(Lexer *lexer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = loader_format_list(lexer->loader, format, arguments);
    va_end(arguments);
    switch (lexer->token.type) {
    case '\0':
        lexer_fail(lexer, "%s", message);
    case TOKEN_LITERAL:
        scan_fail(lexer, message);
    case TOKEN_NAME:
        lexer_fail(lexer, "%s near '%s'", message, lexer->token.value.string->bytes);
    default:
        lexer_fail(lexer, "%s near %s", message, lexer_describe(lexer, lexer->token.type));
    }
}

static bool is_name_byte(int byte) {
    return is_letter(byte) || is_digit(byte);
}

static const ImageString *scan_word(Lexer *lexer) {
    Input *input = lexer->input;
    const char *start = input->next;
    const char *end = start + 1;
    while (end < input->end && is_name_byte(*end)) {
        end++;
    }
    if (end < input->end) {
        input->next = end;
        return loader_intern(lexer->loader, start, (size_t)(end - start));
    }
    /* The word may go on in the next piece of input. */
    while (is_name_byte(peek_byte(lexer))) {
        take_byte(lexer);
    }
    return loader_intern(lexer->loader, lexer->text.items, (size_t)lexer->text.count);
}

static int scan_name(Lexer *lexer, Lexeme *token) {
    const ImageString *word = scan_word(lexer);
    token->value = (ImageConstant){.kind = CONSTANT_STRING, .string = word};
    return word->index < KEYWORD_COUNT ? FIRST_KEYWORD + word->index : TOKEN_NAME;
}

static bool skip_byte(Lexer *lexer, int byte) {
    if (peek_byte(lexer) != byte) {
        return false;
    }
    lexer->input->next++;
    return true;
}

static void skip_comment(Lexer *lexer) {
    if (peek_byte(lexer) == '[' && scan_opening_bracket(lexer)) {
        scan_long_comment(lexer);
        return;
    }
    Input *input = lexer->input;
    while (input_peek(input) != INPUT_END) {
        const char *next = input->next;
        while (next < input->end && !is_line_break(*next)) {
            next++;
        }
        input->next = next;
        if (next < input->end) {
            return;
        }
    }
}

static int scan_after_dot(Lexer *lexer, Lexeme *token) {
    if (skip_byte(lexer, '.')) {
        return skip_byte(lexer, '.') ? TOKEN_ELLIPSIS : TOKEN_CONCAT;
    }
    if (!is_digit(peek_byte(lexer))) {
        return '.';
    }
    keep_byte(lexer, '.');
    token->value = scan_numeral(lexer);
    return TOKEN_LITERAL;
}

/* A comment gives NO_TOKEN. */
static int scan_symbol(Lexer *lexer, Lexeme *token) {
    int first = (unsigned char)*lexer->input->next++;
    switch (first) {
    case '-':
        if (!skip_byte(lexer, '-')) {
            return first;
        }
        skip_comment(lexer);
        return NO_TOKEN;
    case '.':
        return scan_after_dot(lexer, token);
    case '=':
        return skip_byte(lexer, '=') ? TOKEN_EQUAL : first;
    case '~':
        return skip_byte(lexer, '=') ? TOKEN_NOT_EQUAL : first;
    case '/':
        return skip_byte(lexer, '/') ? TOKEN_FLOOR_DIVIDE : first;
    case ':':
        return skip_byte(lexer, ':') ? TOKEN_LABEL_MARK : first;
    case '<':
        if (skip_byte(lexer, '<')) {
            return TOKEN_SHIFT_LEFT;
        }
        return skip_byte(lexer, '=') ? TOKEN_AT_MOST : first;
    case '>':
        if (skip_byte(lexer, '>')) {
            return TOKEN_SHIFT_RIGHT;
        }
        return skip_byte(lexer, '=') ? TOKEN_AT_LEAST : first;
    default:
        return first;
    }
}

static int scan_type(Lexer *lexer, int first, Lexeme *token) {
    if (is_letter(first)) {
        return scan_name(lexer, token);
    }
    if (first == INPUT_END) {
        return TOKEN_END_OF_INPUT;
    }
    if (is_digit(first)) {
        token->value = scan_numeral(lexer);
    } else if (first == '"' || first == '\'') {
        token->value = scan_quoted_string(lexer);
    } else if (first != '[') {
        return scan_symbol(lexer, token);
    } else if (scan_opening_bracket(lexer)) {
        token->value = scan_long_string(lexer);
    } else if (lexer->text.count == 1) {
        return '[';
    } else {
        scan_fail(lexer, "invalid long string delimiter");
    }
    return TOKEN_LITERAL;
}

/* Gives the byte after the white space. */
static int skip_to_token(Lexer *lexer) {
    for (;;) {
        int byte = peek_byte(lexer);
        if (byte == ' ' || byte == '\t' || byte == '\f' || byte == '\v') {
            lexer->input->next++;
        } else if (is_line_break(byte)) {
            scan_line_break(lexer);
        } else {
            return byte;
        }
    }
}

static void scan_token(Lexer *lexer, Lexeme *token) {
    size_t start;
    do {
        int first = skip_to_token(lexer);
        start = input_offset(lexer->input);
        lexer->text.count = 0;
        token->type = scan_type(lexer, first, token);
    } while (token->type == NO_TOKEN);
    size_t column = start > lexer->line_offset ? start - lexer->line_offset + 1 : 1;
    token->at = (TextPoint){.line = lexer->line, .column = column <= MARK_COLUMN ? (int)column : 0};
}

void lexer_start(Lexer *lexer) {
    /* Keywords are interned first, so that a string's index identifies them. */
    for (int index = 0; index < KEYWORD_COUNT; index++) {
        loader_intern(lexer->loader, spellings[index], strlen(spellings[index]));
    }
    lexer->line = 1;
    lexer->previous = (TextPoint){.line = 1, .column = 1};
    scan_token(lexer, &lexer->token);
}

void lexer_advance(Lexer *lexer) {
    if (lexer->has_following) {
        /* Lua counts the line that it has looked ahead to as reached. */
        bool same_line = lexer->token.at.line == lexer->line;
        lexer->previous = same_line ? lexer->token.at : lexer->following.at;
        lexer->token = lexer->following;
        lexer->has_following = false;
    } else {
        lexer->previous = lexer->token.at;
        scan_token(lexer, &lexer->token);
    }
}

int lexer_look_ahead(Lexer *lexer) {
    scan_token(lexer, &lexer->following);
    lexer->has_following = true;
    return lexer->following.type;
}
