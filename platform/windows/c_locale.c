#include "platform/c_locale.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

/* mingw-w64 has a stub of this name for older C libraries, so the real one is named by its import.
 */
extern int (*__imp__configthreadlocale)(int mode);

typedef struct Previous {
    int mode;
    char name[];
} Previous;

/* Changing the locale is slow, and only the decimal point matters. */
Locale c_locale_enter(void) {
    if (strcmp(locale_decimal_point(), ".") == 0) {
        return NULL;
    }
    const char *name = setlocale(LC_NUMERIC, NULL);
    Previous *previous = malloc(sizeof *previous + strlen(name) + 1);
    if (previous) {
        strcpy(previous->name, name);
        previous->mode = __imp__configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
        setlocale(LC_NUMERIC, "C");
    }
    return previous;
}

void c_locale_leave(Locale locale) {
    Previous *previous = locale;
    if (previous) {
        setlocale(LC_NUMERIC, previous->name);
        __imp__configthreadlocale(previous->mode);
        free(previous);
    }
}

const char *locale_decimal_point(void) {
    return localeconv()->decimal_point;
}
