/* A named local socket that lasts exactly as long as the process which listens on it, and that
 * processes of any user can reach. Any thread may call these. */
#ifndef MOONSTEP_PLATFORM_RENDEZVOUS_H
#define MOONSTEP_PLATFORM_RENDEZVOUS_H

#include <stdbool.h>
#include <uv.h>

/* Gives a descriptor to listen on, or a libuv error, which on Windows is UV_ENOSYS. It is in the
 * network of that process, or with 0 in ours. `user` is set to what a process there must expect. */
int rendezvous_bind(const char *name, int pid, unsigned *user);

/* Gives a descriptor or -1, and never waits. The socket must belong to `user`, since anyone can
 * take a name that has become free. */
int rendezvous_connect(const char *name, unsigned user);

/* Whether that would succeed now. */
bool rendezvous_is_open(const char *name, unsigned user);

/* The process at the other end of an accepted connection, or 0. */
int rendezvous_peer(const uv_pipe_t *connection);

#endif
