/* Text in a legacy encoding, such as GBK. The name "" means UTF-8. Any thread may call these. */
#ifndef MOONSTEP_TEXT_LEGACY_H
#define MOONSTEP_TEXT_LEGACY_H

#include "text/text.h"

typedef struct Encoding {
    char name[40];
} Encoding;

/* Refuses a name that is unknown, and an encoding that does not extend ASCII. */
bool encoding_choose(Encoding *encoding, const char *name, Text *error);

/* Like text_append_utf8 and text_append_quoted. A byte that is part of no character is escaped. */
void text_append_decoded(Text *text, const Encoding *encoding, const char *bytes, size_t length);
void text_append_decoded_quoted(Text *text, const Encoding *encoding, const char *bytes,
                                size_t length);

/* Decodes a file's text in place, unless it is UTF-8, as some files of such a program are. */
void text_decode_source(Text *text, const Encoding *encoding);

/* Like utf8_prefix_length. */
size_t encoding_prefix_length(const Encoding *encoding, const char *bytes, size_t length,
                              size_t limit);

/* The length of the bytes without the start of a character at their end. */
size_t encoding_finished_length(const Encoding *encoding, const char *bytes, size_t length);

/* Converts from UTF-8. Gives false if the encoding lacks one of the characters. */
bool text_append_encoded(Text *text, const Encoding *encoding, const char *bytes, size_t length);

#endif
