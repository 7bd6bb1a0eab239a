/* Splits Lua text into tokens, for Lua 5.1 to 5.5 and LuaJIT. It accepts any bytes and
 * leaves mistakes for the compiler to report. Any thread may call it. */
#ifndef MOONSTEP_SYNTAX_TOKENS_H
#define MOONSTEP_SYNTAX_TOKENS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_VARIABLE, /* A name that is neither of the next two. */
    TOKEN_FIELD,    /* The name of a field after '.', or of a method after ':'. */
    TOKEN_KEYWORD,
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_SYMBOL, /* LuaJIT's `+=` and the like are two symbols. */
} TokenKind;

/* A position in a text, and the token that is there. */
typedef struct Tokens {
    TokenKind kind;
    const char *start;
    size_t length;
    int line;
    const char *line_start;
    const char *end_of_text;
    bool is_before_field;
    uint64_t nesting; /* A bit for each open bracket, block or `?`, which is set for a `?`. */
} Tokens;

/* Ends with NULL. */
extern const char *const tokens_keywords[];

/* The length of the byte order mark and the `#` line that Lua passes over as it loads a file. */
size_t tokens_preamble_length(const char *text, size_t length);

/* Stands before the first token. */
Tokens tokens_open(const char *text, size_t length);

/* False at the end of the text. */
bool tokens_next(Tokens *tokens);

bool tokens_at(const Tokens *tokens, const char *spelling);

/* Whether any token of a NUL-terminated text has this spelling. */
bool tokens_contain(const char *text, const char *spelling);

bool tokens_is_spelled(const char *bytes, size_t length, const char *spelling);

/* `spellings` ends with NULL. */
bool tokens_is_among(const char *bytes, size_t length, const char *const *spellings);

bool tokens_is_name_byte(char byte);

/* Whether the bytes can be written as a variable, or after a dot. */
bool tokens_is_name(const char *bytes, size_t length);

#endif
