/* Asks the kernel who is at the other end of a connection on loopback. Any thread may call it. */
#ifndef MOONSTEP_PLATFORM_PEER_H
#define MOONSTEP_PLATFORM_PEER_H

#include <uv.h>

typedef enum PeerVerdict {
    PEER_IS_OWNER,         /* Root or an administrator, or the real, effective and saved user. */
    PEER_IS_PARTIAL_OWNER, /* Only some of those three, so the kernel would not let it trace us. */
    PEER_IS_LESS_TRUSTED,  /* On Windows: our user, at a lower level of integrity. */
    PEER_IS_STRANGER,
    PEER_HAS_CLOSED, /* The kernel no longer knows. */
    PEER_IS_UNKNOWN, /* The kernel cannot be asked. */
} PeerVerdict;

typedef struct PeerIdentity {
    PeerVerdict verdict;
    unsigned user; /* For the first four verdicts. On Windows, the last part of the SID. */
    int status;    /* A libuv error, for the last. */
} PeerIdentity;

PeerIdentity peer_identify(const struct sockaddr_storage *peer,
                           const struct sockaddr_storage *local);

#endif
