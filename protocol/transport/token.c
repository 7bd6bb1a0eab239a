#include "transport/token.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    GENERATED_BYTES = 32,
    /* Randomness cannot be measured, but "aaaa..." can be caught. Random hexadecimal of the least
     * length has fewer different characters than this about once in a billion billion. */
    MINIMUM_VARIETY = 4,
};

bool token_generate(Text *token) {
    unsigned char bytes[GENERATED_BYTES];
    if (getentropy(bytes, sizeof bytes) != 0) {
        return false;
    }
    for (size_t index = 0; index < sizeof bytes; index++) {
        text_format(token, "%02x", bytes[index]);
    }
    return !token->failed;
}

static int count_different_characters(const char *token) {
    bool seen[UCHAR_MAX + 1] = {false};
    int count = 0;
    for (const unsigned char *each = (const unsigned char *)token; *each; each++) {
        count += !seen[*each];
        seen[*each] = true;
    }
    return count;
}

bool token_check(const char *token, Text *error) {
    if (strlen(token) >= TOKEN_MINIMUM_LENGTH &&
        count_different_characters(token) >= MINIMUM_VARIETY) {
        return true;
    }
    text_format(error,
                "the token is too weak: it needs 128 random bits, in at least %d characters; "
                "`moonstep-cli token` makes one",
                TOKEN_MINIMUM_LENGTH);
    return false;
}

const char *token_from_environment(void) {
    static const char name[] = "MOONSTEP_TOKEN";
    static char *token;
    const char *value = secure_getenv(name);
    if (!value) {
        return token;
    }
    char *copy = value[0] ? strdup(value) : NULL;
    if (value[0] && !copy) {
        return value; /* Having no token would let more peers in. */
    }
    free(token);
    token = copy;
    unsetenv(name);
    return token;
}
