#include "platform/standard_error.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/loop_thread.h"
#include "platform/sigpipe.h"

/* If it was closed from the start, whatever has that number later is one of the host's files. */
static bool was_open;
static _Atomic dev_t device;
static _Atomic ino_t inode;

void standard_error_remember(void) {
    struct stat status;
    if (fstat(STDERR_FILENO, &status) == 0) {
        device = status.st_dev;
        inode = status.st_ino;
    }
}

__attribute__((constructor)) static void look_at_start(void) {
    was_open = fstat(STDERR_FILENO, &(struct stat){0}) == 0;
    standard_error_remember();
}

static bool is_remembered(void) {
    struct stat status;
    return was_open && fstat(STDERR_FILENO, &status) == 0 && status.st_dev == device &&
           status.st_ino == inode;
}

/* Not through stdio: the host may hold the stream's lock, or have made it buffered. */
static void write_if_ready(void *argument) {
    const uv_buf_t *buffer = argument;
    struct pollfd watch = {.fd = STDERR_FILENO, .events = POLLOUT};
    SigpipeGuard guard = sigpipe_block();
    if (poll(&watch, 1, 0) == 1 && watch.revents == POLLOUT && is_remembered()) {
        (void)!write(STDERR_FILENO, buffer->base, buffer->len);
    }
    sigpipe_restore(guard);
}

void standard_error_write(const char *bytes, size_t length) {
    with_host_descriptors(write_if_ready, &(uv_buf_t){.base = (char *)bytes, .len = length});
}
