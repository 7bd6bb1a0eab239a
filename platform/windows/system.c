#include "platform/system.h"

#include <io.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

enum {
    READ_ACCESS = 4,
};

/* Lua on Windows makes no file, and programs count on that, since os.rename replaces none. The
 * folder is the user's own, and the name cannot be guessed. */
bool system_create_temporary_file(char name[TEMPORARY_NAME_CAPACITY]) {
    char folder[MAX_PATH + 1];
    DWORD length = GetTempPathA(sizeof folder, folder);
    return length > 0 && length < sizeof folder &&
           snprintf(name, TEMPORARY_NAME_CAPACITY, "%slua_%016llx", folder, system_random_seed()) >
               0;
}

bool system_is_readable(const char *path) {
    return _access(path, READ_ACCESS) == 0;
}

bool system_decode_status(int status, int *number) {
    *number = status;
    return false;
}

bool system_program_folder(char *folder, size_t capacity) {
    DWORD length = GetModuleFileNameA(NULL, folder, (DWORD)capacity);
    char *end = length > 0 && length < capacity ? strrchr(folder, '\\') : NULL;
    if (end) {
        *end = '\0';
    }
    return end != NULL;
}

uint64_t system_random_seed(void) {
    unsigned high = 0;
    unsigned low = 0;
    rand_s(&high);
    rand_s(&low);
    return (uint64_t)high << 32 | low;
}
