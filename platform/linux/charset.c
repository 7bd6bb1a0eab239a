#include "platform/charset.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>

Converter *converter_open(const char *from, const char *to) {
    iconv_t converter = iconv_open(to, from);
    return (intptr_t)converter == -1 ? NULL : converter;
}

void converter_close(Converter *converter) {
    iconv_close(converter);
}

Conversion converter_run(Converter *converter, const char **input, size_t *length, char *output,
                         size_t *size) {
    size_t room = *size;
    int problem = iconv(converter, (char **)input, length, &output, &room) == SIZE_MAX ? errno : 0;
    /* Some sets hold a letter back, in case an accent follows. */
    if (problem != E2BIG) {
        iconv(converter, NULL, NULL, &output, &room);
    }
    *size -= room;
    if (problem == EINVAL) {
        return CONVERSION_UNFINISHED;
    }
    return problem == 0 || problem == E2BIG ? CONVERSION_GOES_ON : CONVERSION_INVALID;
}
