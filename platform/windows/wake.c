/* It is a UDP socket on loopback that is connected to itself, and so hears no one else. A socket is
 * what `select` takes on Windows. Its port tells it from one that the host has put in its place. */
#include "platform/wake.h"

#include <winsock2.h>

static uint64_t identity_of(SOCKET socket) {
    struct sockaddr_in own = {0};
    struct sockaddr_in peer = {0};
    bool is_looped = getsockname(socket, (struct sockaddr *)&own, &(int){sizeof own}) == 0 &&
                     getpeername(socket, (struct sockaddr *)&peer, &(int){sizeof peer}) == 0 &&
                     own.sin_port == peer.sin_port;
    return is_looped ? own.sin_port : 0;
}

static bool is_ours(const Wake *wake) {
    return wake->identity != 0 && identity_of((SOCKET)wake->descriptor) == wake->identity;
}

static Wake create(void) {
    struct sockaddr_in name = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    WSAStartup(MAKEWORD(2, 2), &(WSADATA){0});
    SOCKET socket = WSASocketW(AF_INET, SOCK_DGRAM, 0, NULL, 0, WSA_FLAG_NO_HANDLE_INHERIT);
    if (bind(socket, (struct sockaddr *)&name, sizeof name) != 0 ||
        getsockname(socket, (struct sockaddr *)&name, &(int){sizeof name}) != 0 ||
        connect(socket, (struct sockaddr *)&name, sizeof name) != 0 ||
        ioctlsocket(socket, (long)FIONBIO, &(u_long){1}) != 0) {
        closesocket(socket);
        return (Wake){.descriptor = -1};
    }
    return (Wake){(int)socket, identity_of(socket)};
}

int wake_open(Wake *wake) {
    if (!is_ours(wake)) {
        *wake = create();
        wake_signal(wake);
    }
    return wake->descriptor;
}

void wake_signal(Wake *wake) {
    if (is_ours(wake)) {
        send((SOCKET)wake->descriptor, "", 1, 0);
    }
}

void wake_clear(Wake *wake) {
    while (is_ours(wake) && recv((SOCKET)wake->descriptor, &(char){0}, 1, 0) > 0) {
    }
}

/* Windows has no fork. */
void wake_renew(Wake *wake) {
    (void)wake;
}

void wake_close(Wake *wake) {
    if (is_ours(wake)) {
        closesocket((SOCKET)wake->descriptor);
    }
    *wake = (Wake){0};
}
