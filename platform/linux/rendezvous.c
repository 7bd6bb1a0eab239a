/* A Unix socket with an abstract name, which leaves no file behind and has no permissions. */
#include "platform/rendezvous.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "platform/network_namespace.h"

/* A container numbers its users in its own way, so its processes cannot recognise ours. */
static const unsigned any_user = (unsigned)-1;

static socklen_t make_address(struct sockaddr_un *address, const char *name) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    char *abstract = address->sun_path + 1;
    (void)snprintf(abstract, sizeof address->sun_path - 1, "moonstep-%s", name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(abstract));
}

static int open_socket(void) {
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static bool read_peer(int descriptor, struct ucred *peer) {
    return getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, peer, &(socklen_t){sizeof *peer}) == 0;
}

int rendezvous_bind(const char *name, int pid, unsigned *user) {
    struct sockaddr_un address;
    socklen_t length = make_address(&address, name);
    bool is_foreign = pid != 0 && network_namespace_differs(pid);
    int descriptor = is_foreign ? network_namespace_socket(pid, AF_UNIX) : open_socket();
    if (is_foreign && descriptor < 0) {
        return descriptor;
    }
    if (descriptor < 0 || bind(descriptor, (struct sockaddr *)&address, length) != 0) {
        int status = uv_translate_sys_error(errno);
        if (descriptor >= 0) {
            close(descriptor);
        }
        return status;
    }
    *user = is_foreign ? any_user : geteuid();
    return descriptor;
}

int rendezvous_connect(const char *name, unsigned user) {
    struct sockaddr_un address;
    socklen_t length = make_address(&address, name);
    struct ucred peer;
    int descriptor = open_socket();
    if (descriptor >= 0 &&
        (connect(descriptor, (struct sockaddr *)&address, length) != 0 ||
         !read_peer(descriptor, &peer) || (peer.uid != user && user != any_user))) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

bool rendezvous_is_open(const char *name, unsigned user) {
    int descriptor = rendezvous_connect(name, user);
    return descriptor >= 0 && close(descriptor) == 0;
}

int rendezvous_peer(const uv_pipe_t *connection) {
    int descriptor = -1;
    struct ucred peer;
    uv_fileno((const uv_handle_t *)connection, &descriptor);
    return read_peer(descriptor, &peer) ? peer.pid : 0;
}
