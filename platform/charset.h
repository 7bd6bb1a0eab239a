/* Converts between character sets, by iconv's names for them. A converter is for one thread. */
#ifndef MOONSTEP_PLATFORM_CHARSET_H
#define MOONSTEP_PLATFORM_CHARSET_H

#include <stddef.h>

typedef struct Converter Converter;

typedef enum Conversion {
    CONVERSION_GOES_ON,    /* The input has ended, or the output is full. */
    CONVERSION_INVALID,    /* The next byte starts no character that both sets have. */
    CONVERSION_UNFINISHED, /* The input ends inside a character. */
} Conversion;

/* Gives NULL if either set is unknown. */
Converter *converter_open(const char *from, const char *to);
void converter_close(Converter *converter);

/* Advances `input` and `length` past what it has converted. `size` is the capacity of `output`,
 * and then its length. */
Conversion converter_run(Converter *converter, const char **input, size_t *length, char *output,
                         size_t *size);

#endif
