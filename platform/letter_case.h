/* The case of letters, as the system knows it, whatever the program's locale is. For any thread. */
#ifndef MOONSTEP_PLATFORM_LETTER_CASE_H
#define MOONSTEP_PLATFORM_LETTER_CASE_H

#include <stddef.h>

/* Gives each letter of UTF-8 text its lower case, unless that has another length, so that offsets
 * hold. A byte that is part of no character stays. */
void letter_case_fold(char *bytes, size_t length);

#endif
