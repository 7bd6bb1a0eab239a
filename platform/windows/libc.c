#include "platform/windows/libc.h"

#include <stdlib.h>
#include <string.h>

void *memmem(const void *bytes, size_t length, const void *wanted, size_t wanted_length) {
    if (wanted_length == 0 || wanted_length > length) {
        return wanted_length == 0 ? (void *)bytes : NULL;
    }
    const char *end = (const char *)bytes + (length - wanted_length) + 1;
    const char *next = bytes;
    while ((next = memchr(next, *(const char *)wanted, (size_t)(end - next))) &&
           memcmp(next, wanted, wanted_length) != 0) {
        next++;
    }
    return (void *)next;
}

void *memrchr(const void *bytes, int wanted, size_t length) {
    while (length-- > 0) {
        if (((const char *)bytes)[length] == (char)wanted) {
            return (char *)bytes + length;
        }
    }
    return NULL;
}

void *reallocarray(void *block, size_t count, size_t size) {
    return __builtin_mul_overflow(count, size, &size) ? NULL : realloc(block, size);
}

char *stpcpy(char *target, const char *string) {
    size_t length = strlen(string);
    return (char *)memcpy(target, string, length + 1) + length;
}

char *strchrnul(const char *string, int wanted) {
    char *found = strchr(string, wanted);
    return found ? found : (char *)string + strlen(string);
}

char *strndup(const char *string, size_t limit) {
    size_t length = strnlen(string, limit);
    char *copy = calloc(length + 1, 1);
    return copy ? memcpy(copy, string, length) : NULL;
}
