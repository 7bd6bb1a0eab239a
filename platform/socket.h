/* What libuv cannot ask of a connected socket. For the thread that runs its loop. */
#ifndef MOONSTEP_PLATFORM_SOCKET_H
#define MOONSTEP_PLATFORM_SOCKET_H

#include <stdbool.h>
#include <uv.h>

/* Makes the connection fail once the peer has been silent for `limit_seconds`, whether it is idle
 * or has data in flight. While idle it is probed every `probe_seconds`. */
void socket_limit_silence(uv_tcp_t *socket, int probe_seconds, int limit_seconds);

/* Whether the kernel holds bytes that it has not sent yet. */
bool socket_has_unsent_bytes(const uv_tcp_t *socket);

/* Whether the peer has closed its side, even if there are still bytes to read. */
bool socket_peer_has_closed(const uv_tcp_t *socket);

#endif
