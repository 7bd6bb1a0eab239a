#include "platform/windows/wide.h"

#include <stdlib.h>
#include <string.h>

enum {
    MESSAGE_CAPACITY = 512,
};

wchar_t *wide_from(UINT page, const char *text) {
    int count = MultiByteToWideChar(page, MB_ERR_INVALID_CHARS, text, -1, NULL, 0);
    wchar_t *wide = count > 0 ? calloc((size_t)count, sizeof *wide) : NULL;
    if (wide) {
        MultiByteToWideChar(page, 0, text, -1, wide, count);
    }
    return wide;
}

char *wide_to(UINT page, const wchar_t *wide) {
    int size = wide ? WideCharToMultiByte(page, 0, wide, -1, NULL, 0, NULL, NULL) : 0;
    char *text = size > 0 ? malloc((size_t)size) : NULL;
    if (text) {
        WideCharToMultiByte(page, 0, wide, -1, text, size, NULL, NULL);
    }
    return text;
}

const char *wide_error_text(DWORD error) {
    static _Thread_local char message[MESSAGE_CAPACITY];
    DWORD length = FormatMessageA(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL,
                                  error, 0, message, sizeof message, NULL);
    while (length > 0 && strchr(" \r\n", message[length - 1])) {
        message[--length] = '\0';
    }
    if (length == 0) {
        (void)snprintf(message, sizeof message, "system error %lu", error);
    }
    return message;
}
