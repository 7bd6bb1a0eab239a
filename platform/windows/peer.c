#include "platform/peer.h"

#include <iphlpapi.h>
#include <stdlib.h>
#include <string.h>

#include "platform/windows/identity.h"

enum {
    /* Wine reads the table in pieces, and can miss a row while other connections come and go. */
    SEARCH_ATTEMPTS = 5,
};

/* An IPv4 address is held in its mapped form, since the two ends may differ in family. */
typedef struct Endpoint {
    unsigned char host[sizeof(struct in6_addr)];
    unsigned short port;
} Endpoint;

/* The socket whose own address is `peer`, and what the system's table says of it. */
typedef struct Search {
    Endpoint peer;
    Endpoint local;
    DWORD pid; /* 0 until it is found. */
    int64_t created;
} Search;

static Endpoint make_endpoint(const void *host, size_t size, DWORD port) {
    Endpoint endpoint = {.host = {[10] = 0xff, [11] = 0xff}, .port = (unsigned short)port};
    memcpy(endpoint.host + sizeof endpoint.host - size, host, size);
    return endpoint;
}

static Endpoint endpoint_of(const struct sockaddr_storage *address) {
    const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)address;
    const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)address;
    return address->ss_family == AF_INET6
               ? make_endpoint(&ipv6->sin6_addr, sizeof ipv6->sin6_addr, ipv6->sin6_port)
               : make_endpoint(&ipv4->sin_addr, sizeof ipv4->sin_addr, ipv4->sin_port);
}

static void consider(Search *search, Search row, DWORD state) {
    if (state == MIB_TCP_STATE_ESTAB && memcmp(&row.peer, &search->peer, sizeof row.peer) == 0 &&
        memcmp(&row.local, &search->local, sizeof row.local) == 0) {
        *search = row;
    }
}

/* The rows of the two families have the same members, but for the addresses. */
#define SEARCH_ROWS(search, rows, own, other)                                               \
    for (DWORD index = 0; index < (rows)->dwNumEntries; index++) {                          \
        const __typeof__((rows)->table[0]) *row = (rows)->table + index;                    \
        consider(search,                                                                    \
                 (Search){make_endpoint(&row->own, sizeof row->own, row->dwLocalPort),      \
                          make_endpoint(&row->other, sizeof row->other, row->dwRemotePort), \
                          row->dwOwningPid, row->liCreateTimestamp.QuadPart},               \
                 row->dwState);                                                             \
    }

static DWORD search_table(Search *search, ULONG family) {
    void *table = NULL;
    DWORD size = 0;
    DWORD status = ERROR_INSUFFICIENT_BUFFER;
    while (status == ERROR_INSUFFICIENT_BUFFER) {
        free(table);
        table = malloc(size += size / 2 + BUFSIZ);
        status = table ? GetExtendedTcpTable(table, &size, FALSE, family,
                                             TCP_TABLE_OWNER_MODULE_CONNECTIONS, 0)
                       : ERROR_OUTOFMEMORY;
    }
    if (status == NO_ERROR && family == AF_INET) {
        SEARCH_ROWS(search, (MIB_TCPTABLE_OWNER_MODULE *)table, dwLocalAddr, dwRemoteAddr)
    } else if (status == NO_ERROR) {
        SEARCH_ROWS(search, (MIB_TCP6TABLE_OWNER_MODULE *)table, ucLocalAddr, ucRemoteAddr)
    }
    free(table);
    return status;
}

/* The table names the process that made the socket. If that has passed it on and ended, its pid can
 * belong to a younger process of someone else's. */
static bool made_socket(HANDLE process, const Search *search) {
    FILETIME created;
    FILETIME unused;
    if (!GetProcessTimes(process, &created, &unused, &unused, &unused)) {
        return false;
    }
    int64_t time = (int64_t)created.dwHighDateTime << 32 | created.dwLowDateTime;
    /* Wine records no time. */
    return search->created == 0 || time <= search->created;
}

/* Windows lets a process debug one of its own user's only if that has no higher integrity. */
static PeerVerdict judge(Identity *peer, Identity *own) {
    if (!peer->is_administrator && !EqualSid(peer->user, own->user)) {
        return PEER_IS_STRANGER;
    }
    DWORD enough = peer->is_administrator ? SECURITY_MANDATORY_HIGH_RID : MAXDWORD;
    return peer->integrity >= own->integrity || peer->integrity >= enough ? PEER_IS_OWNER
                                                                          : PEER_IS_LESS_TRUSTED;
}

static PeerIdentity identify_process(const Search *search) {
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, search->pid);
    Identity peer;
    Identity own;
    PeerIdentity identity = {.verdict = PEER_IS_UNKNOWN, .status = UV_EACCES};
    if (process && !made_socket(process, search)) {
        identity.verdict = PEER_HAS_CLOSED;
    } else if (process && identity_of(process, &peer) && identity_of(GetCurrentProcess(), &own)) {
        identity = (PeerIdentity){judge(&peer, &own), .user = identity_number(peer.user)};
    }
    if (process) {
        CloseHandle(process);
    }
    return identity;
}

PeerIdentity peer_identify(const struct sockaddr_storage *peer,
                           const struct sockaddr_storage *local) {
    Search search = {.peer = endpoint_of(peer), .local = endpoint_of(local)};
    DWORD status = NO_ERROR;
    for (int attempt = 0; attempt < SEARCH_ATTEMPTS && search.pid == 0; attempt++) {
        status = search_table(&search, AF_INET);
        if (search.pid == 0) {
            search_table(&search, AF_INET6);
        }
    }
    if (search.pid != 0) {
        return identify_process(&search);
    }
    /* A client in WSL, or one that has closed, is in no table. */
    return (PeerIdentity){.verdict = PEER_IS_UNKNOWN,
                          .status = status ? uv_translate_sys_error((int)status) : UV_ESRCH};
}
