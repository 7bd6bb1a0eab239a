/* Windows cannot tell whether a write would block. So another thread makes it, and later messages
 * are dropped for as long as that one is stuck. */
#include "platform/standard_error.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

enum {
    PATIENCE_MILLISECONDS = 1000,
};

typedef struct Message {
    HANDLE file;
    DWORD length;
    char bytes[];
} Message;

static SRWLOCK lock = SRWLOCK_INIT;
static _Atomic HANDLE remembered;
static HANDLE writer;

void standard_error_remember(void) {
    remembered = GetStdHandle(STD_ERROR_HANDLE);
}

__attribute__((constructor)) static void look_at_start(void) {
    standard_error_remember();
}

static DWORD WINAPI write_message(void *argument) {
    Message *message = argument;
    WriteFile(message->file, message->bytes, message->length, &(DWORD){0}, NULL);
    CloseHandle(message->file);
    free(message);
    return 0;
}

/* The writer has a handle of its own, since the host may close its one meanwhile. */
static HANDLE start_writer(const char *bytes, size_t length) {
    Message *message = malloc(sizeof *message + length);
    HANDLE self = GetCurrentProcess();
    if (!message ||
        !DuplicateHandle(self, remembered, self, &message->file, 0, FALSE, DUPLICATE_SAME_ACCESS)) {
        free(message);
        return NULL;
    }
    message->length = (DWORD)length;
    memcpy(message->bytes, bytes, length);
    HANDLE thread = CreateThread(NULL, 0, write_message, message, 0, NULL);
    if (!thread) {
        CloseHandle(message->file);
        free(message);
    }
    return thread;
}

void standard_error_write(const char *bytes, size_t length) {
    AcquireSRWLockExclusive(&lock);
    if (writer && WaitForSingleObject(writer, 0) == WAIT_OBJECT_0) {
        CloseHandle(writer);
        writer = NULL;
    }
    bool is_open = remembered && remembered != INVALID_HANDLE_VALUE &&
                   remembered == GetStdHandle(STD_ERROR_HANDLE);
    if (!writer && is_open && (writer = start_writer(bytes, length))) {
        WaitForSingleObject(writer, PATIENCE_MILLISECONDS);
    }
    ReleaseSRWLockExclusive(&lock);
}
