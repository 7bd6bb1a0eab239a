/* Hashes of pieces of Lua text, by which two texts of a file are compared. They ignore layout,
 * comments and the kind of quotes. Any thread may call these. */
#ifndef MOONSTEP_CORE_RELOAD_DIGEST_H
#define MOONSTEP_CORE_RELOAD_DIGEST_H

#include <string.h>

#include "engine/word_map.h"
#include "syntax/syntax.h"
#include "text/hash.h"

/* Never 0, so that any digest can be the key of a WordMap. */
static inline uint64_t digest_add(uint64_t digest, uint64_t part) {
    uint64_t sum = word_mix(word_mix(digest) + part);
    return sum + (sum == 0);
}

static inline uint64_t digest_name(const char *name) {
    return hash_bytes(name, strlen(name));
}

/* The same for a name and for a string that spells it. */
static inline uint64_t digest_word(const Token *token) {
    bool is_quoted = token->kind == TOKEN_STRING && token->start[0] != '[' && token->length > 1;
    return hash_bytes(token->start + is_quoted, (size_t)token->length - (is_quoted ? 2 : 0)) +
           (token->kind == TOKEN_NUMBER);
}

static inline uint64_t digest_token(uint64_t digest, const Token *token) {
    bool is_separator = token_is(token, ";") || token_is(token, ",");
    if (is_separator) {
        return token_is(token + 1, "}") ? digest : digest_add(digest, ',');
    }
    return digest_add(digest, digest_word(token) + (token->kind == TOKEN_STRING ? 2 : 0));
}

/* Leaves out the functions in the span. */
static inline uint64_t digest_outside_functions(const Syntax *syntax, Span span) {
    uint64_t digest = 1;
    for (int index = span.first; index < span.end; index = syntax_skip(syntax, index)) {
        const Token *token = syntax_token(syntax, index);
        digest = token->function == NONE ? digest_token(digest, token) : digest_add(digest, 0);
    }
    return digest;
}

#endif
