#include "core/evaluate/literals.h"

#include "syntax/tokens.h"
#include "text/encoding.h"

/* A character's later bytes may look like a backslash, so within quotes all are escaped. */
static bool append_character(Text *code, const Encoding *encoding, const char *bytes, size_t length,
                             bool has_escapes) {
    Text encoded = {0};
    bool is_encoded = text_append_encoded(&encoded, encoding, bytes, length);
    if (!is_encoded) {
        text_append(code, bytes, length);
    }
    for (size_t index = 0; is_encoded && index < encoded.length; index++) {
        text_format(code, has_escapes ? "\\%03d" : "%c", (unsigned char)encoded.bytes[index]);
    }
    text_free(&encoded);
    return is_encoded;
}

bool literals_encode(Text *code, const Encoding *encoding, const char *text, size_t length) {
    bool is_encoded = true;
    const char *copied = text;
    for (Tokens tokens = tokens_open(text, length); encoding->name[0] && tokens_next(&tokens);) {
        const char *end = tokens.start + tokens.length;
        for (const char *next = tokens.start; tokens.kind == TOKEN_STRING && next < end; next++) {
            size_t size = utf8_character_length(next, (size_t)(end - next));
            if (size > 1) {
                text_append(code, copied, (size_t)(next - copied));
                is_encoded &= append_character(code, encoding, next, size, tokens.start[0] != '[');
                copied = next + size;
            }
        }
    }
    text_append(code, copied, (size_t)(text + length - copied));
    return is_encoded;
}
