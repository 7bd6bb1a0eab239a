#include "text/encoding.h"

#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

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

/* Most text is ASCII, which is passed a word at a time. */
static size_t ascii_step(const char *bytes, size_t length) {
    uint64_t word = 0;
    if (length < sizeof word) {
        return 1;
    }
    memcpy(&word, bytes, sizeof word);
    return word & UINT64_C(0x8080808080808080) ? 1 : sizeof word;
}

size_t utf8_valid_length(const char *bytes, size_t length) {
    size_t offset = 0;
    size_t step = 1;
    while (offset < length && step > 0) {
        bool is_ascii = (unsigned char)bytes[offset] < 0x80;
        step = is_ascii ? ascii_step(bytes + offset, length - offset)
                        : utf8_character_length(bytes + offset, length - offset);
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

void text_append_line(Text *text, const char *string) {
    while (string[0]) {
        size_t length = strcspn(string, "\n");
        text_append_printable(text, string, length);
        text_append_string(text, string[length] ? "\\n" : "");
        string += length + (string[length] != '\0');
    }
}

void text_append_quoted(Text *text, const char *bytes, size_t length) {
    text_append_string(text, "\"");
    append_escaped(text, bytes, length, ESCAPE_QUOTED);
    text_append_string(text, "\"");
}

/* Neither libuv nor the C library of every system has base64. */
static const char BASE64_DIGITS[64] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static void encode_group(const unsigned char group[3], char digits[4]) {
    unsigned bits = (unsigned)group[0] << 16 | (unsigned)group[1] << 8 | group[2];
    digits[0] = BASE64_DIGITS[bits >> 18];
    digits[1] = BASE64_DIGITS[bits >> 12 & 63];
    digits[2] = BASE64_DIGITS[bits >> 6 & 63];
    digits[3] = BASE64_DIGITS[bits & 63];
}

void text_append_base64(Text *text, const void *bytes, size_t length) {
    const unsigned char *next = bytes;
    char *digits = text_extend(text, (length + 2) / 3 * 4);
    for (; digits && length >= 3; length -= 3, next += 3, digits += 4) {
        encode_group(next, digits);
    }
    if (digits && length > 0) {
        encode_group((unsigned char[3]){next[0], length > 1 ? next[1] : 0}, digits);
        memset(digits + length + 1, '=', 3 - length);
    }
}

/* Decodes groups of four digits for as long as nothing else comes, and gives their length. */
static size_t decode_whole_groups(Text *text, const unsigned char *base64, size_t length) {
    unsigned char values[UCHAR_MAX + 1];
    memset(values, UCHAR_MAX, sizeof values);
    for (size_t index = 0; index < sizeof BASE64_DIGITS; index++) {
        values[(unsigned char)BASE64_DIGITS[index]] = (unsigned char)index;
    }
    size_t start = text->length;
    char *bytes = text_extend(text, length / 4 * 3);
    size_t done = 0;
    for (; bytes && done + 4 <= length; done += 4, bytes += 3) {
        unsigned digits[] = {values[base64[done]], values[base64[done + 1]],
                             values[base64[done + 2]], values[base64[done + 3]]};
        if ((digits[0] | digits[1] | digits[2] | digits[3]) > 63) {
            break;
        }
        unsigned bits = digits[0] << 18 | digits[1] << 12 | digits[2] << 6 | digits[3];
        bytes[0] = (char)(bits >> 16);
        bytes[1] = (char)(bits >> 8);
        bytes[2] = (char)bits;
    }
    text_truncate(text, start + done / 4 * 3);
    return done;
}

bool text_decode_base64(Text *text, const char *base64, size_t length) {
    size_t start = text->length;
    size_t digit_count = 0;
    size_t padding = 0;
    unsigned bits = 0;
    bool is_valid = true;
    size_t index = decode_whole_groups(text, (const unsigned char *)base64, length);
    for (; index < length && is_valid; index++) {
        const char *digit = memchr(BASE64_DIGITS, base64[index], sizeof BASE64_DIGITS);
        if (digit && padding == 0) {
            bits = bits << 6 | (unsigned)(digit - BASE64_DIGITS);
            size_t place = digit_count++ % 4;
            text_append(text, &(char){(char)(bits >> (6 - 2 * place))}, place > 0);
        } else {
            padding += base64[index] == '=';
            is_valid = base64[index] != '\0' && strchr("= \t\r\n", base64[index]);
        }
    }
    is_valid = is_valid && padding <= 2 && (digit_count + padding) % 4 == 0 && !text->failed;
    if (!is_valid) {
        text_truncate(text, start);
    }
    return is_valid;
}

bool utf8_is_plain_text(const char *bytes, size_t length) {
    return !memchr(bytes, 0, length) && utf8_is_valid(bytes, length);
}
