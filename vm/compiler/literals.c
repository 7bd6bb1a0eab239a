#include "compiler/literals.h"

#include <limits.h>
#include <string.h>

#include "number/text.h"
#include "number/utf8.h"

/* Lua's UTF-8 is the original one, of up to six bytes. */
enum {
    MAX_CODE_POINT = 0x7FFFFFFF
};

void scan_fail(Lexer *lexer, const char *message) {
    lexer_fail(lexer, "%s near '%.*s'", message, lexer->text.count, lexer->text.items);
}

void scan_line_break(Lexer *lexer) {
    int first = (unsigned char)*lexer->input->next++;
    int second = peek_byte(lexer);
    if (is_line_break(second) && second != first) {
        lexer->input->next++;
    }
    lexer->line_offset = input_offset(lexer->input);
    if (++lexer->line == INT_MAX) {
        lexer_fail(lexer, "chunk has too many lines");
    }
}

static bool take_either(Lexer *lexer, int one, int other) {
    int byte = peek_byte(lexer);
    if (byte != one && byte != other) {
        return false;
    }
    take_byte(lexer);
    return true;
}

/* This takes all that could belong to a numeral, and leaves the judgement to number_parse. */
ImageConstant scan_numeral(Lexer *lexer) {
    bool starts_with_zero = peek_byte(lexer) == '0';
    take_byte(lexer);
    int exponent = starts_with_zero && take_either(lexer, 'x', 'X') ? 'p' : 'e';
    for (int byte = peek_byte(lexer);; byte = peek_byte(lexer)) {
        if (number_digit_value(byte) == 16 && byte != '.' && (byte | 0x20) != exponent) {
            break;
        }
        take_byte(lexer);
        if ((byte | 0x20) == exponent) {
            take_either(lexer, '+', '-');
        }
    }
    if (is_letter(peek_byte(lexer))) {
        take_byte(lexer);
    }
    keep_byte(lexer, '\0');

    Number number;
    if (!number_parse(lexer->text.items, &number)) {
        scan_fail(lexer, "malformed number");
    }
    if (number.is_float) {
        return (ImageConstant){.kind = CONSTANT_FLOAT, .real = number.real};
    }
    return (ImageConstant){.kind = CONSTANT_INTEGER, .integer = number.integer};
}

/* The message shows the escape up to the byte that spoils it. */
static void require_in_escape(Lexer *lexer, bool condition, const char *message) {
    if (condition) {
        return;
    }
    if (peek_byte(lexer) != INPUT_END) {
        take_byte(lexer);
    }
    scan_fail(lexer, message);
}

static int take_hexadecimal_digit(Lexer *lexer) {
    int value = number_digit_value(peek_byte(lexer));
    require_in_escape(lexer, value < 16, "hexadecimal digit expected");
    take_byte(lexer);
    return value;
}

static uint32_t take_code_point(Lexer *lexer) {
    require_in_escape(lexer, take_either(lexer, '{', '{'), "missing '{'");
    uint32_t value = (uint32_t)take_hexadecimal_digit(lexer);
    while (number_digit_value(peek_byte(lexer)) < 16) {
        require_in_escape(lexer, value <= MAX_CODE_POINT / 16, "UTF-8 value too large");
        value = value * 16 + (uint32_t)take_hexadecimal_digit(lexer);
    }
    require_in_escape(lexer, take_either(lexer, '}', '}'), "missing '}'");
    return value;
}

static void keep_code_point(Lexer *lexer, uint32_t value) {
    char bytes[UTF8_LONGEST];
    size_t length = utf8_encode(value, bytes);
    for (size_t index = 0; index < length; index++) {
        keep_byte(lexer, (unsigned char)bytes[index]);
    }
}

/* The escapes that stand for exactly one byte. */
static int take_escaped_byte(Lexer *lexer) {
    static const char letters[] = "abfnrtv\\\"'";
    static const char meanings[] = "\a\b\f\n\r\t\v\\\"'";
    int byte = peek_byte(lexer);
    if (is_line_break(byte)) {
        scan_line_break(lexer);
        return '\n';
    }
    if (take_either(lexer, 'x', 'x')) {
        int high = take_hexadecimal_digit(lexer);
        return high * 16 + take_hexadecimal_digit(lexer);
    }
    if (is_digit(byte)) {
        int value = 0;
        for (int count = 0; count < 3 && is_digit(peek_byte(lexer)); count++) {
            value = value * 10 + peek_byte(lexer) - '0';
            take_byte(lexer);
        }
        require_in_escape(lexer, value <= UCHAR_MAX, "decimal escape too large");
        return value;
    }
    const char *letter = memchr(letters, byte, sizeof letters - 1);
    require_in_escape(lexer, letter, "invalid escape sequence");
    take_byte(lexer);
    return meanings[letter - letters];
}

static void skip_white_space(Lexer *lexer) {
    for (int byte = peek_byte(lexer); number_is_space(byte); byte = peek_byte(lexer)) {
        if (is_line_break(byte)) {
            scan_line_break(lexer);
        } else {
            lexer->input->next++;
        }
    }
}

/* An escape stays in the text as written until it is known to be valid. */
static void scan_escape(Lexer *lexer) {
    int start = lexer->text.count;
    take_byte(lexer);
    if (take_either(lexer, 'z', 'z')) {
        lexer->text.count = start;
        skip_white_space(lexer);
    } else if (take_either(lexer, 'u', 'u')) {
        uint32_t code_point = take_code_point(lexer);
        lexer->text.count = start;
        keep_code_point(lexer, code_point);
    } else if (peek_byte(lexer) != INPUT_END) {
        int byte = take_escaped_byte(lexer);
        lexer->text.count = start;
        keep_byte(lexer, byte);
    }
}

/* Takes at least one byte, and then all in this piece of input that need no attention. */
static void take_plain_run(Lexer *lexer, int closer) {
    Input *input = lexer->input;
    const char *end = input->next + 1;
    while (end < input->end && *end != closer && *end != '\\' && !is_line_break(*end)) {
        end++;
    }
    size_t length = (size_t)(end - input->next);
    VECTOR_RESERVE(lexer->loader, lexer->text, length);
    memcpy(lexer->text.items + lexer->text.count, input->next, length);
    lexer->text.count += (int)length;
    input->next = end;
}

static ImageConstant string_between(Lexer *lexer, int delimiter_length) {
    size_t length = (size_t)(lexer->text.count - 2 * delimiter_length);
    const char *bytes = lexer->text.items + delimiter_length;
    return (ImageConstant){.kind = CONSTANT_STRING,
                           .string = loader_intern(lexer->loader, bytes, length)};
}

ImageConstant scan_quoted_string(Lexer *lexer) {
    int quote = peek_byte(lexer);
    take_byte(lexer);
    for (int byte = peek_byte(lexer); byte != quote; byte = peek_byte(lexer)) {
        if (byte == INPUT_END) {
            lexer_fail(lexer, "unfinished string near <eof>");
        }
        if (is_line_break(byte)) {
            scan_fail(lexer, "unfinished string");
        }
        if (byte == '\\') {
            scan_escape(lexer);
        } else {
            take_plain_run(lexer, quote);
        }
    }
    take_byte(lexer);
    return string_between(lexer, 1);
}

/* Takes a bracket and any '=', and gives their number. */
static int take_bracket_half(Lexer *lexer) {
    int length = 1;
    for (take_byte(lexer); take_either(lexer, '=', '=');) {
        length++;
    }
    return length;
}

bool scan_opening_bracket(Lexer *lexer) {
    take_bracket_half(lexer);
    return take_either(lexer, '[', '[');
}

static void scan_to_closing_bracket(Lexer *lexer, bool is_comment) {
    int bracket_length = lexer->text.count;
    int first_line = lexer->line;
    if (is_line_break(peek_byte(lexer))) {
        scan_line_break(lexer);
    }
    for (int byte = peek_byte(lexer); byte != INPUT_END; byte = peek_byte(lexer)) {
        if (is_comment) {
            lexer->text.count = 0;
        }
        if (is_line_break(byte)) {
            scan_line_break(lexer);
            keep_byte(lexer, '\n');
        } else if (byte != ']') {
            take_plain_run(lexer, ']');
        } else if (take_bracket_half(lexer) == bracket_length - 1 && take_either(lexer, ']', ']')) {
            return;
        }
    }
    lexer_fail(lexer, "unfinished long %s (starting at line %d) near <eof>",
               is_comment ? "comment" : "string", first_line);
}

ImageConstant scan_long_string(Lexer *lexer) {
    int bracket_length = lexer->text.count;
    scan_to_closing_bracket(lexer, false);
    return string_between(lexer, bracket_length);
}

void scan_long_comment(Lexer *lexer) {
    scan_to_closing_bracket(lexer, true);
}
