/* The system's base64. Any thread may call these. */
#ifndef MOONSTEP_PLATFORM_BASE64_H
#define MOONSTEP_PLATFORM_BASE64_H

#include <stddef.h>

/* `encoded` has room for four bytes for each three that are begun, and a NUL. */
void base64_encode(const void *bytes, size_t length, char *encoded, size_t capacity);

/* Gives the length, or -1 if the string is not base64 or does not fit. */
int base64_decode(const char *encoded, void *bytes, size_t capacity);

#endif
