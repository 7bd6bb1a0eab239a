#include "platform/socket.h"

#include <mstcpip.h>

enum {
    /* TCP_MAXRT, which these headers lack: how many seconds unanswered data is sent again. */
    RETRANSMISSION_LIMIT = 5,
    /* Windows gives up after this many probes. */
    PROBE_COUNT = 10,
};

void socket_limit_silence(uv_tcp_t *socket, int probe_seconds, int limit_seconds) {
    struct tcp_keepalive probing = {
        .onoff = true,
        .keepalivetime = (ULONG)probe_seconds * 1000,
        .keepaliveinterval = (ULONG)(limit_seconds - probe_seconds) * 1000 / PROBE_COUNT,
    };
    WSAIoctl(socket->socket, SIO_KEEPALIVE_VALS, &probing, sizeof probing, NULL, 0, &(DWORD){0},
             NULL, NULL);
    setsockopt(socket->socket, IPPROTO_TCP, RETRANSMISSION_LIMIT, (const char *)&limit_seconds,
               sizeof limit_seconds);
}

/* Windows does not tell. */
bool socket_has_unsent_bytes(const uv_tcp_t *socket) {
    (void)socket;
    return false;
}

bool socket_peer_has_closed(const uv_tcp_t *socket) {
    WSAPOLLFD watch = {.fd = socket->socket, .events = POLLRDNORM};
    return WSAPoll(&watch, 1, 0) > 0 && (watch.revents & (POLLHUP | POLLERR));
}
