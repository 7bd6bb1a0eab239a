#include "platform/letter_case.h"

#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static locale_t unicode;

static void make_locale(void) {
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Going by the capital joins the two forms of a small sigma. It gives the character's length. */
static size_t fold_character(char *bytes, size_t length) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, make_locale);
    locale_t previous = uselocale(unicode);
    wchar_t letter;
    char folded[MB_LEN_MAX];
    size_t size = mbrtowc(&letter, bytes, length, &(mbstate_t){0});
    if (size > length) {
        size = 1;
    } else if (wcrtomb(folded, (wchar_t)towlower(towupper((wint_t)letter)), &(mbstate_t){0}) ==
               size) {
        memcpy(bytes, folded, size);
    }
    uselocale(previous);
    errno = saved_errno;
    return size;
}

void letter_case_fold(char *bytes, size_t length) {
    for (size_t at = 0; at < length;) {
        if (bytes[at] >= 'A' && bytes[at] <= 'Z') {
            bytes[at] += 'a' - 'A';
        }
        at += bytes[at] & 0x80 ? fold_character(bytes + at, length - at) : 1;
    }
}
