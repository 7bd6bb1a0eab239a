#include "platform/c_locale.h"

#include <langinfo.h>
#include <locale.h>
#include <pthread.h>

static locale_t c_locale;

static void make_c_locale(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

Locale c_locale_enter(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_c_locale);
    return uselocale(c_locale);
}

void c_locale_leave(Locale previous) {
    uselocale(previous);
}

const char *locale_decimal_point(void) {
    return nl_langinfo(RADIXCHAR);
}
