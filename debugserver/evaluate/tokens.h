/* Splits Lua text into tokens, well enough to tell which names it uses. It accepts any bytes and
 * leaves mistakes for the compiler to report. Any thread may call it. */
#ifndef MOONSTEP_EVALUATE_TOKENS_H
#define MOONSTEP_EVALUATE_TOKENS_H

#include <stdbool.h>
#include <stddef.h>

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_VARIABLE, /* A name that is neither of the next two. */
    TOKEN_FIELD,    /* A name after '.' or ':'. */
    TOKEN_KEYWORD,
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_SYMBOL,
} TokenKind;

/* A position in a text, and the token that is there. */
typedef struct Tokens {
    TokenKind kind;
    const char *start;
    size_t length;
    int line;
    const char *end_of_text;
} Tokens;

/* Ends with NULL. */
extern const char *const tokens_keywords[];

/* Stands before the first token. */
Tokens tokens_open(const char *text, size_t length);

/* False at the end of the text. */
bool tokens_next(Tokens *tokens);

bool tokens_at(const Tokens *tokens, const char *spelling);

/* Whether any token of a NUL-terminated text has this spelling. */
bool tokens_contain(const char *text, const char *spelling);

bool tokens_is_name_byte(char byte);

/* Whether the bytes can be written as a variable, or after a dot. */
bool tokens_is_name(const char *bytes, size_t length);

#endif
