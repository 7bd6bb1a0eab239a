#include "text/encoding.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "platform/base64.h"

enum {
    LONGEST_CHARACTER = 4
};

static bool is_continuation(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* Gives the character's length, or 0 for overlong forms, surrogates and anything past Unicode. */
static size_t decode_character(const char *bytes, size_t available, uint32_t *character) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char lead = (unsigned char)bytes[0];
    *character = lead;
    if (lead < 0x80) {
        return 1;
    }
    size_t length = 2 + (size_t)(lead >= 0xE0) + (size_t)(lead >= 0xF0);
    if (lead < 0xC0 || lead >= 0xF8 || length > available) {
        return 0;
    }
    uint32_t code = lead & (0x7FU >> length);
    for (size_t index = 1; index < length; index++) {
        if (!is_continuation(bytes[index])) {
            return 0;
        }
        code = code << 6 | ((unsigned char)bytes[index] & 0x3F);
    }
    *character = code;
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < smallest[length] || code > 0x10FFFF || is_surrogate ? 0 : length;
}

size_t utf8_character_length(const char *bytes, size_t length) {
    uint32_t character = 0;
    return length > 0 ? decode_character(bytes, length, &character) : 0;
}

size_t utf8_valid_length(const char *bytes, size_t length) {
    size_t offset = 0;
    size_t step = 1;
    while (offset < length && step > 0) {
        bool is_ascii = (unsigned char)bytes[offset] < 0x80;
        step = is_ascii ? 1 : utf8_character_length(bytes + offset, length - offset);
        offset += step;
    }
    return offset;
}

size_t utf8_prefix_length(const char *bytes, size_t length, size_t limit) {
    if (length <= limit) {
        return length;
    }
    for (size_t back = 1; back < LONGEST_CHARACTER && back <= limit; back++) {
        size_t start = limit - back;
        if (utf8_character_length(bytes + start, length - start) > back) {
            return start;
        }
    }
    return limit;
}

typedef enum Escaping {
    ESCAPE_NUL,
    ESCAPE_CONTROLS,
    ESCAPE_QUOTED
} Escaping;

static bool is_control(uint32_t character) {
    return character < ' ' || (character >= 0x7F && character <= 0x9F);
}

/* Line separators, and the bidirectional overrides that make a terminal show text out of order. */
static bool moves_text(uint32_t character) {
    return (character >= 0x2028 && character <= 0x202E) ||
           (character >= 0x2066 && character <= 0x2069);
}

static bool needs_escape(uint32_t character, Escaping escaping) {
    if (escaping == ESCAPE_NUL) {
        return character == 0;
    }
    if (character == '\n' || character == '\t' || character == '"' || character == '\\') {
        return escaping == ESCAPE_QUOTED;
    }
    return is_control(character) || moves_text(character);
}

static void append_escape(Text *text, unsigned char byte, Escaping escaping) {
    static const char letters[] = {
        ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\'};
    if (escaping == ESCAPE_QUOTED && byte < sizeof letters && letters[byte]) {
        text_append(text, (char[]){'\\', letters[byte]}, 2);
        return;
    }
    char escape[] = {'\\', (char)('0' + byte / 100), (char)('0' + byte / 10 % 10),
                     (char)('0' + byte % 10)};
    text_append(text, escape, sizeof escape);
}

/* Once a character's first byte is escaped, the rest are not UTF-8 and so are escaped too. */
static void append_escaped(Text *text, const char *bytes, size_t length, Escaping escaping) {
    size_t copied = 0;
    for (size_t offset = 0; offset < length;) {
        uint32_t character = 0;
        size_t step = decode_character(bytes + offset, length - offset, &character);
        if (step > 0 && !needs_escape(character, escaping)) {
            offset += step;
            continue;
        }
        text_append(text, bytes + copied, offset - copied);
        append_escape(text, (unsigned char)bytes[offset], escaping);
        copied = ++offset;
    }
    if (copied < length) {
        text_append(text, bytes + copied, length - copied);
    }
}

void text_append_utf8(Text *text, const char *bytes, size_t length) {
    append_escaped(text, bytes, length, ESCAPE_NUL);
}

void text_append_printable(Text *text, const char *bytes, size_t length) {
    append_escaped(text, bytes, length, ESCAPE_CONTROLS);
}

void text_append_escaped(Text *text, const char *bytes, size_t length) {
    append_escaped(text, bytes, length, ESCAPE_QUOTED);
}

void text_append_quoted(Text *text, const char *bytes, size_t length) {
    text_append_string(text, "\"");
    append_escaped(text, bytes, length, ESCAPE_QUOTED);
    text_append_string(text, "\"");
}

void text_append_base64(Text *text, const void *bytes, size_t length) {
    size_t encoded_length = (length + 2) / 3 * 4;
    char *encoded = text_extend(text, encoded_length);
    if (encoded) {
        base64_encode(bytes, length, encoded, encoded_length + 1);
    }
}

bool text_decode_base64(Text *text, const char *base64, size_t length) {
    char *terminated = strndup(base64, length);
    size_t start = text->length;
    char *decoded = text_extend(text, length);
    int decoded_length = -1;
    if (terminated && decoded && strlen(terminated) == length) {
        decoded_length = base64_decode(terminated, decoded, length);
    }
    free(terminated);
    text_truncate(text, decoded_length < 0 ? start : start + (size_t)decoded_length);
    return decoded_length >= 0;
}

bool utf8_is_plain_text(const char *bytes, size_t length) {
    return !memchr(bytes, 0, length) && utf8_is_valid(bytes, length);
}
