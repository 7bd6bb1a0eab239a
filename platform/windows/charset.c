/* Windows has no iconv, so this goes through its code pages, one character at a time. */
#include "platform/charset.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

enum {
    LONGEST_CHARACTER = 4,
};

struct Converter {
    UINT from;
    UINT to;
};

/* A number after the name is added to the page. */
static const struct {
    const char *name;
    UINT page;
    bool takes_number;
} pages[] = {
    {"CP", 0, true},           {"WINDOWS-", 0, true},
    {"IBM", 0, true},          {"ISO-8859-", 28590, true},
    {"UTF-8", CP_UTF8, false}, {"LATIN1", 28591, false},
    {"GBK", 936, false},       {"GB2312", 936, false},
    {"GB18030", 54936, false}, {"BIG5", 950, false},
    {"SHIFT_JIS", 932, false}, {"SJIS", 932, false},
    {"EUC-JP", 20932, false},  {"EUC-KR", 949, false},
    {"KOI8-R", 20866, false},  {"KOI8-U", 21866, false},
};

/* 0 if the name is unknown. */
static UINT find_page(const char *name) {
    for (size_t index = 0; index < ARRAYSIZE(pages); index++) {
        size_t length = strlen(pages[index].name);
        if (_strnicmp(name, pages[index].name, length) == 0) {
            char *end = (char *)name + length;
            UINT page =
                pages[index].page + (pages[index].takes_number ? strtoul(end, &end, 10) : 0);
            return *end == '\0' && IsValidCodePage(page) ? page : 0;
        }
    }
    return 0;
}

Converter *converter_open(const char *from, const char *to) {
    Converter found = {find_page(from), find_page(to)};
    Converter *converter = found.from && found.to ? malloc(sizeof found) : NULL;
    return converter ? memcpy(converter, &found, sizeof found) : NULL;
}

void converter_close(Converter *converter) {
    free(converter);
}

/* Gives the number of UTF-16 units, or 0 unless the bytes are whole characters. */
static int decode(UINT page, const char *bytes, int length, wchar_t units[2]) {
    return MultiByteToWideChar(page, MB_ERR_INVALID_CHARS, bytes, length, units, 2);
}

/* Gives the length, or 0. Windows would put a similar character for one that the page lacks. */
static int encode(UINT page, const wchar_t *units, int count, char bytes[LONGEST_CHARACTER]) {
    int length = WideCharToMultiByte(page, 0, units, count, bytes, LONGEST_CHARACTER, NULL, NULL);
    wchar_t again[2];
    bool is_same = length > 0 && decode(page, bytes, length, again) == count &&
                   memcmp(again, units, (size_t)count * sizeof *units) == 0;
    return is_same ? length : 0;
}

static bool may_go_on(UINT page, size_t length) {
    CPINFO facts;
    return GetCPInfo(page, &facts) && length < facts.MaxCharSize;
}

Conversion converter_run(Converter *converter, const char **input, size_t *length, char *output,
                         size_t *size) {
    size_t capacity = *size;
    for (*size = 0; *length > 0 && capacity - *size >= LONGEST_CHARACTER;) {
        wchar_t units[2];
        int count = 0;
        int taken = 0;
        while (count == 0 && taken < LONGEST_CHARACTER && (size_t)taken < *length) {
            count = decode(converter->from, *input, ++taken, units);
        }
        if (count == 0 && may_go_on(converter->from, *length)) {
            return CONVERSION_UNFINISHED;
        }
        int written = count > 0 ? encode(converter->to, units, count, output + *size) : 0;
        if (written == 0) {
            return CONVERSION_INVALID;
        }
        *input += taken;
        *length -= (size_t)taken;
        *size += (size_t)written;
    }
    return CONVERSION_GOES_ON;
}
