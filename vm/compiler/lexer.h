/* The lexer: turns bytes into tokens, and words the errors that point at them. */
#ifndef MOONSTEP_COMPILER_LEXER_H
#define MOONSTEP_COMPILER_LEXER_H

#include "bytecode/loader.h"

/* clang-format off */
#define KEYWORDS(X) \
    X(AND, "and")     X(BREAK, "break")   X(DO, "do")         X(ELSE, "else") X(ELSEIF, "elseif") \
    X(END, "end")     X(FALSE, "false")   X(FOR, "for")       X(GOTO, "goto") X(IF, "if") \
    X(IN, "in")       X(LOCAL, "local")   X(NIL, "nil")       X(NOT, "not")   X(OR, "or") \
    X(THEN, "then")   X(REPEAT, "repeat") X(RETURN, "return") X(TRUE, "true") X(UNTIL, "until") \
    X(WHILE, "while") X(FUNCTION, "function")

#define LONG_SYMBOLS(X) \
    X(FLOOR_DIVIDE, "//") X(CONCAT, "..")     X(ELLIPSIS, "...") X(EQUAL, "==") \
    X(NOT_EQUAL, "~=")    X(AT_MOST, "<=")    X(AT_LEAST, ">=")  X(SHIFT_LEFT, "<<") \
    X(SHIFT_RIGHT, ">>")  X(LABEL_MARK, "::")

/* A symbol of one byte is its own token type. */
enum {
    TOKEN_LAST_BYTE = 0xFF,
#define X(name, text) TOKEN_##name,
    KEYWORDS(X)
    LONG_SYMBOLS(X)
#undef X
    TOKEN_END_OF_INPUT,
    TOKEN_NAME,
    TOKEN_LITERAL, /* A number or a string. */
    TOKEN_TYPE_COUNT,
};
/* clang-format on */

typedef struct TextPoint {
    int line;
    int column; /* In bytes from 1; 0 if it is too large for a mark. */
} TextPoint;

typedef struct Lexeme {
    int type;
    TextPoint at;        /* For a string of several lines, the start of its last. */
    ImageConstant value; /* Of a name or a literal. */
} Lexeme;

typedef struct Lexer {
    Loader *loader;
    Input *input;
    const char *short_source;
    Lexeme token;
    Lexeme following; /* Valid if has_following. */
    bool has_following;
    TextPoint previous; /* Of the last token that was consumed. */
    int line;
    size_t line_offset;
    VECTOR(char) text; /* The newest literal, with its delimiters and with escapes replaced. */
} Lexer;

/* Reads the first token. It must come before any other use of the loader's strings. */
void lexer_start(Lexer *lexer);

void lexer_advance(Lexer *lexer);

/* The type of the token after the current one. */
int lexer_look_ahead(Lexer *lexer);

/* A type of token, as messages show it. */
const char *lexer_describe(Lexer *lexer, int type);

/* Fail with "source:line: message". The second adds "near" and the current token. */
__attribute__((format(printf, 2, 3))) _Noreturn void lexer_fail(Lexer *lexer, const char *format,
                                                                ...);
__attribute__((format(printf, 2, 3))) _Noreturn void lexer_fail_near(Lexer *lexer,
                                                                     const char *format, ...);

#endif
