/* Lua's UTF-8, which goes on to 31 bits in six bytes. Any thread may call this. */
#ifndef MOONSTEP_NUMBER_UTF8_H
#define MOONSTEP_NUMBER_UTF8_H

#include <stddef.h>
#include <stdint.h>

enum {
    UTF8_LONGEST = 6
};

/* Gives the number of bytes. */
static inline size_t utf8_encode(uint32_t code, char bytes[UTF8_LONGEST]) {
    if (code < 0x80) {
        bytes[0] = (char)code;
        return 1;
    }
    /* Each byte beyond the first adds six bits, and takes one from the first. */
    size_t length = 2;
    while (length < UTF8_LONGEST && code >> (5 * length + 1)) {
        length++;
    }
    for (size_t index = length - 1; index > 0; index--, code >>= 6) {
        bytes[index] = (char)(0x80 | (code & 0x3F));
    }
    bytes[0] = (char)(0xFF00 >> length | code);
    return length;
}

#endif
