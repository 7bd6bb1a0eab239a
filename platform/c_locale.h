/* The debugged program can change the locale, and with it how printf and strtod treat numbers.
 * Any thread may call these. */
#ifndef MOONSTEP_PLATFORM_C_LOCALE_H
#define MOONSTEP_PLATFORM_C_LOCALE_H

typedef void *Locale;

/* These switch the calling thread alone to the C locale, and back. */
Locale c_locale_enter(void);
void c_locale_leave(Locale previous);

/* Of the calling thread's locale. Unlike localeconv, this writes to no shared memory. */
const char *locale_decimal_point(void);

#endif
