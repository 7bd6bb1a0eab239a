/* The lexer's lower half: lines, and the tokens that have an inner syntax. Each scanner starts at
 * the next unread byte and appends to lexer->text. */
#ifndef MOONSTEP_COMPILER_LITERALS_H
#define MOONSTEP_COMPILER_LITERALS_H

#include "compiler/lexer.h"

static inline int peek_byte(Lexer *lexer) {
    return input_peek(lexer->input);
}

static inline void keep_byte(Lexer *lexer, int byte) {
    *VECTOR_ADD(lexer->loader, lexer->text) = (char)byte;
}

/* Moves the byte that was peeked at into the text. */
static inline void take_byte(Lexer *lexer) {
    keep_byte(lexer, *lexer->input->next++);
}

static inline bool is_digit(int byte) {
    return byte >= '0' && byte <= '9';
}

static inline bool is_letter(int byte) {
    return ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte == '_';
}

static inline bool is_line_break(int byte) {
    return byte == '\n' || byte == '\r';
}

/* Skips "\n", "\r", "\r\n" or "\n\r". */
void scan_line_break(Lexer *lexer);

ImageConstant scan_numeral(Lexer *lexer);
ImageConstant scan_quoted_string(Lexer *lexer);

/* At a '[': takes it and any '='. If a second '[' follows, takes that too and returns true. */
bool scan_opening_bracket(Lexer *lexer);

/* Both continue after scan_opening_bracket. */
ImageConstant scan_long_string(Lexer *lexer);
void scan_long_comment(Lexer *lexer);

/* Fails near what has been scanned so far. */
_Noreturn void scan_fail(Lexer *lexer, const char *message);

#endif
