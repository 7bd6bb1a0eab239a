/* The debugged program can change the locale, and with it how printf and strtod treat numbers.
 * These switch the calling thread alone to the C locale, and back. */
#ifndef MOONSTEP_TEXT_C_LOCALE_H
#define MOONSTEP_TEXT_C_LOCALE_H

#include <locale.h>

locale_t c_locale_enter(void);
void c_locale_leave(locale_t previous);

#endif
