#include "platform/peer.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct Query {
    struct nlmsghdr header;
    struct inet_diag_req_v2 request;
} Query;

/* Attributes follow the record, and are cut off. */
typedef struct Answer {
    struct nlmsghdr header;
    union {
        struct inet_diag_msg record;
        struct nlmsgerr failure;
    };
} Answer;

static void copy_endpoint(const struct sockaddr_storage *endpoint, void *host, __be16 *port) {
    if (endpoint->ss_family == AF_INET6) {
        const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)endpoint;
        memcpy(host, &ipv6->sin6_addr, sizeof ipv6->sin6_addr);
        *port = ipv6->sin6_port;
    } else {
        const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)endpoint;
        memcpy(host, &ipv4->sin_addr, sizeof ipv4->sin_addr);
        *port = ipv4->sin_port;
    }
}

/* Finds the socket whose own address is `peer`. Gives 0 or an error number. */
static int look_up(const struct sockaddr_storage *peer, const struct sockaddr_storage *local,
                   Answer *answer) {
    Query query = {
        .header = {.nlmsg_len = sizeof query,
                   .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                   .nlmsg_flags = NLM_F_REQUEST},
        .request = {.sdiag_family = (__u8)peer->ss_family,
                    .sdiag_protocol = IPPROTO_TCP,
                    .idiag_states = 1U << TCP_ESTABLISHED,
                    .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}},
    };
    copy_endpoint(peer, query.request.id.idiag_src, &query.request.id.idiag_sport);
    copy_endpoint(local, query.request.id.idiag_dst, &query.request.id.idiag_dport);

    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (kernel < 0) {
        return errno;
    }
    /* The kernel has answered by the time that send returns. */
    bool answered = send(kernel, &query, sizeof query, 0) >= 0 &&
                    recv(kernel, answer, sizeof *answer, MSG_DONTWAIT) >= 0;
    int status = answered ? 0 : errno;
    close(kernel);
    return answer->header.nlmsg_type == NLMSG_ERROR ? -answer->failure.error : status;
}

/* A user namespace shows every user that it does not map as "nobody". */
static bool is_ambiguous(uid_t user) {
    enum {
        NOBODY = 65534
    };
    if (user != NOBODY) {
        return false;
    }
    char first_range[64] = "";
    FILE *map = fopen("/proc/self/uid_map", "re");
    bool maps_everyone =
        map && fgets(first_range, sizeof first_range, map) && strstr(first_range, " 4294967295\n");
    if (map) {
        (void)fclose(map);
    }
    return !maps_everyone;
}

static PeerVerdict judge(uid_t user) {
    uid_t real = 0;
    uid_t effective = 0;
    uid_t saved = 0;
    getresuid(&real, &effective, &saved);
    int match_count = (user == real) + (user == effective) + (user == saved);
    if (user == 0 || (match_count == 3 && !is_ambiguous(user))) {
        return PEER_IS_OWNER;
    }
    return match_count == 1 || match_count == 2 ? PEER_IS_PARTIAL_OWNER : PEER_IS_STRANGER;
}

PeerIdentity peer_identify(const struct sockaddr_storage *peer,
                           const struct sockaddr_storage *local) {
    Answer answer = {0};
    int status = look_up(peer, local, &answer);
    if (status != 0 && status != ENOENT) {
        return (PeerIdentity){.verdict = PEER_IS_UNKNOWN, .status = uv_translate_sys_error(status)};
    }
    /* A socket that its process has closed reads as root's, while its data can still be read. */
    if (status == ENOENT || answer.record.idiag_state != TCP_ESTABLISHED ||
        answer.record.idiag_inode == 0) {
        return (PeerIdentity){.verdict = PEER_HAS_CLOSED};
    }
    return (PeerIdentity){.verdict = judge(answer.record.idiag_uid),
                          .user = answer.record.idiag_uid};
}
