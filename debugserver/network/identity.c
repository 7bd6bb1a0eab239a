#include "network/identity.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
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

bool identity_is_trusted(int socket, const struct sockaddr_storage *peer, Text *reason) {
    if (!endpoint_is_loopback(peer)) {
        text_append_string(reason, "a remote client needs a token");
        return false;
    }
    struct sockaddr_storage local = {0};
    Answer answer = {0};
    int status = getsockname(socket, (struct sockaddr *)&local, &(socklen_t){sizeof local}) == 0
                     ? look_up(peer, &local, &answer)
                     : errno;
    if (status != 0 && status != ENOENT) {
        text_format(reason,
                    "the kernel cannot say who owns the connection (%s): set MOONSTEP_TOKEN",
                    strerror(status));
        return false;
    }
    /* A socket that its process has closed reads as root's, while its data can still be read. */
    if (status == ENOENT || answer.record.idiag_state != TCP_ESTABLISHED ||
        answer.record.idiag_inode == 0) {
        text_append_string(reason, "the peer closed the connection before its owner was checked");
        return false;
    }
    uid_t user = answer.record.idiag_uid;
    if ((user != geteuid() && user != 0) || is_ambiguous(user)) {
        text_format(reason, "the connection belongs to another user (uid %u)", user);
        return false;
    }
    return true;
}
