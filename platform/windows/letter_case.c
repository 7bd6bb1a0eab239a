#include "platform/letter_case.h"

#include <string.h>
#include <windows.h>

enum {
    LONGEST_CHARACTER = 4,
};

/* Going by the capital joins the two forms of a small sigma. */
static void fold_character(char *bytes, int size) {
    wchar_t letter[2];
    wchar_t capital[2];
    char folded[LONGEST_CHARACTER];
    int count = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, bytes, size, letter, 2);
    if (count > 0 && LCMapStringW(LOCALE_INVARIANT, LCMAP_UPPERCASE, letter, count, capital, 2) &&
        LCMapStringW(LOCALE_INVARIANT, LCMAP_LOWERCASE, capital, count, letter, 2) &&
        WideCharToMultiByte(CP_UTF8, 0, letter, count, folded, size, NULL, NULL) == size) {
        memcpy(bytes, folded, (size_t)size);
    }
}

void letter_case_fold(char *bytes, size_t length) {
    for (size_t at = 0, size; at < length; at += size) {
        size = 1;
        while (size < LONGEST_CHARACTER && at + size < length &&
               (bytes[at + size] & 0xC0) == 0x80) {
            size++;
        }
        fold_character(bytes + at, (int)size);
    }
}
