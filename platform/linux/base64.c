#include "platform/base64.h"

#include <resolv.h>

void base64_encode(const void *bytes, size_t length, char *encoded, size_t capacity) {
    b64_ntop(bytes, length, encoded, capacity);
}

int base64_decode(const char *encoded, void *bytes, size_t capacity) {
    return b64_pton(encoded, bytes, capacity);
}
