/* Reaches the loopback of a process that has a network of its own. Any thread may call these. */
#ifndef MOONSTEP_PLATFORM_NETWORK_NAMESPACE_H
#define MOONSTEP_PLATFORM_NETWORK_NAMESPACE_H

#include <stdbool.h>
#include <uv.h>

bool network_namespace_differs(int pid);

/* Gives a stream socket in that process's network, or a libuv error. */
int network_namespace_socket(int pid, int family);

/* Gives a new handle a socket in that process's network. Gives 0 or a libuv error. */
int network_namespace_open_socket(int pid, int family, uv_tcp_t *handle);

#endif
