/* It is a datagram socket that is connected to itself. Unlike an eventfd, a socket has an inode of
 * its own to be recognised by. And if the host replaces it just after that check, an empty datagram
 * puts no byte into a file, a pipe or a stream. */
#include "platform/wake.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "platform/loop_thread.h"

static uint64_t identity_of(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

static bool is_ours(const Wake *wake) {
    return wake->identity != 0 && identity_of(wake->descriptor) == wake->identity;
}

static void send_empty(void *argument) {
    const Wake *wake = argument;
    if (is_ours(wake)) {
        send(wake->descriptor, "", 0, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
}

/* Binding with no name makes the kernel choose one. The socket is kept off 0 to 2, where the host's
 * own output would reach it. */
static Wake create(void) {
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    socklen_t length = sizeof name;
    int first = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool is_connected = first >= 0 &&
                        bind(first, (struct sockaddr *)&name, sizeof name.sun_family) == 0 &&
                        getsockname(first, (struct sockaddr *)&name, &length) == 0 &&
                        connect(first, (struct sockaddr *)&name, length) == 0;
    int descriptor = is_connected ? fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    close(first);
    Wake wake = {descriptor, identity_of(descriptor)};
    send_empty(&wake);
    return wake;
}

int wake_open(Wake *wake) {
    if (!is_ours(wake)) {
        *wake = create();
    }
    return wake->descriptor;
}

void wake_signal(Wake *wake) {
    if (wake->identity != 0) {
        with_host_descriptors(send_empty, wake);
    }
}

void wake_clear(Wake *wake) {
    while (is_ours(wake) && recv(wake->descriptor, NULL, 0, MSG_DONTWAIT) == 0) {
    }
}

void wake_renew(Wake *wake) {
    Wake fresh = is_ours(wake) ? create() : (Wake){0};
    if (fresh.identity != 0) {
        dup3(fresh.descriptor, wake->descriptor, O_CLOEXEC);
        close(fresh.descriptor);
    }
    wake->identity = fresh.identity;
}

void wake_close(Wake *wake) {
    if (is_ours(wake)) {
        close(wake->descriptor);
    }
    *wake = (Wake){0};
}
