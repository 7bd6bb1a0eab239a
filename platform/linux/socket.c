#include "platform/socket.h"

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

static int descriptor_of(const uv_tcp_t *socket) {
    int descriptor = -1;
    uv_fileno((const uv_handle_t *)socket, &descriptor);
    return descriptor;
}

void socket_limit_silence(uv_tcp_t *socket, int probe_seconds, int limit_seconds) {
    unsigned limit = (unsigned)limit_seconds * 1000;
    uv_tcp_keepalive(socket, true, (unsigned)probe_seconds);
    setsockopt(descriptor_of(socket), IPPROTO_TCP, TCP_KEEPINTVL, &probe_seconds, sizeof(int));
    setsockopt(descriptor_of(socket), IPPROTO_TCP, TCP_USER_TIMEOUT, &limit, sizeof limit);
}

bool socket_has_unsent_bytes(const uv_tcp_t *socket) {
    int count = 0;
    return ioctl(descriptor_of(socket), SIOCOUTQNSD, &count) == 0 && count > 0;
}

bool socket_peer_has_closed(const uv_tcp_t *socket) {
    return poll(&(struct pollfd){.fd = descriptor_of(socket), .events = POLLRDHUP}, 1, 0) > 0;
}
