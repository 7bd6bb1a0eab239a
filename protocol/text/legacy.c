#include "text/legacy.h"

#include <stdio.h>

#include "platform/charset.h"
#include "text/encoding.h"

enum {
    PIECE_SIZE = 1024,
};

typedef void Appender(Text *text, const char *bytes, size_t length);

static bool is_ascii(const char *bytes, size_t length) {
    while (length > 0 && (unsigned char)bytes[length - 1] < 0x80) {
        length--;
    }
    return length == 0;
}

/* NULL if the bytes need no conversion. */
static Converter *open_decoder(const Encoding *encoding, const char *bytes, size_t length) {
    bool is_needed = encoding->name[0] && !is_ascii(bytes, length);
    return is_needed ? converter_open(encoding->name, "UTF-8") : NULL;
}

/* Closes the converter. Gives how many bytes at the end are only the start of a character. With no
 * text it only counts. */
static size_t decode(Converter *converter, Text *text, Appender *append, const char *bytes,
                     size_t length) {
    size_t unfinished = 0;
    while (length > 0) {
        char piece[PIECE_SIZE];
        size_t size = sizeof piece;
        Conversion outcome = converter_run(converter, &bytes, &length, piece, &size);
        if (text) {
            append(text, piece, size);
        }
        if (outcome == CONVERSION_UNFINISHED && unfinished == 0) {
            unfinished = length;
        }
        if (outcome != CONVERSION_GOES_ON && length > 0) {
            if (text) {
                text_format(text, "\\%03d", (unsigned char)*bytes);
            }
            bytes++;
            length--;
        }
    }
    converter_close(converter);
    return unfinished;
}

void text_append_decoded(Text *text, const Encoding *encoding, const char *bytes, size_t length) {
    Converter *converter = open_decoder(encoding, bytes, length);
    if (converter) {
        decode(converter, text, text_append_utf8, bytes, length);
    } else {
        text_append_utf8(text, bytes, length);
    }
}

void text_append_decoded_quoted(Text *text, const Encoding *encoding, const char *bytes,
                                size_t length) {
    Converter *converter = open_decoder(encoding, bytes, length);
    if (!converter) {
        text_append_quoted(text, bytes, length);
        return;
    }
    text_append_string(text, "\"");
    decode(converter, text, text_append_escaped, bytes, length);
    text_append_string(text, "\"");
}

size_t encoding_finished_length(const Encoding *encoding, const char *bytes, size_t length) {
    Converter *converter = open_decoder(encoding, bytes, length);
    return converter ? length - decode(converter, NULL, NULL, bytes, length) : length;
}

size_t encoding_prefix_length(const Encoding *encoding, const char *bytes, size_t length,
                              size_t limit) {
    if (!encoding->name[0] || length <= limit) {
        return utf8_prefix_length(bytes, length, limit);
    }
    return encoding_finished_length(encoding, bytes, limit);
}

bool text_append_encoded(Text *text, const Encoding *encoding, const char *bytes, size_t length) {
    Converter *converter = converter_open("UTF-8", encoding->name);
    if (!converter) {
        return false;
    }
    Conversion outcome = CONVERSION_GOES_ON;
    while (length > 0 && outcome == CONVERSION_GOES_ON) {
        char piece[PIECE_SIZE];
        size_t size = sizeof piece;
        outcome = converter_run(converter, &bytes, &length, piece, &size);
        text_append(text, piece, size);
    }
    converter_close(converter);
    return length == 0;
}

static bool converts_to(const Encoding *encoding, const char *sample) {
    Text encoded = {0};
    bool is_same = text_append_encoded(&encoded, encoding, sample, strlen(sample)) &&
                   strcmp(text_string(&encoded), sample) == 0;
    text_free(&encoded);
    return is_same;
}

bool encoding_choose(Encoding *encoding, const char *name, Text *error) {
    *encoding = (Encoding){0};
    if (!name[0]) {
        return true;
    }
    /* After a slash iconv reads options, which would drop or replace characters. */
    Encoding chosen = {0};
    if (strchr(name, '/') ||
        snprintf(chosen.name, sizeof chosen.name, "%s", name) >= (int)sizeof chosen.name ||
        !converts_to(&chosen, "Lua 5")) {
        text_format(error,
                    "the encoding '%.60s' is unknown or does not extend ASCII: use one such as "
                    "GBK, Big5, CP932, EUC-KR or CP1251",
                    name);
        return false;
    }
    if (!converts_to(&chosen, "é")) {
        *encoding = chosen;
    }
    return true;
}

void text_decode_source(Text *text, const Encoding *encoding) {
    if (!utf8_is_valid(text_string(text), text->length)) {
        Text decoded = {0};
        text_append_decoded(&decoded, encoding, text->bytes, text->length);
        text_free(text);
        *text = decoded;
    }
}
