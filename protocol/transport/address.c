#include "transport/address.h"

#include <stdlib.h>
#include <string.h>

enum {
    HIGHEST_PORT = 65535
};

static bool set_parts(Address *address, const char *host, size_t length, long long port,
                      Text *error) {
    if (length >= 2 && host[0] == '[' && host[length - 1] == ']') {
        host += 1;
        length -= 2;
    }
    if (length >= sizeof address->host) {
        text_format(error, "the host name is longer than %zu bytes", sizeof address->host - 1);
        return false;
    }
    if (port < 0 || port > HIGHEST_PORT) {
        text_format(error, "the port must be from 0 to %d", HIGHEST_PORT);
        return false;
    }
    *address = (Address){.port = (int)port};
    memcpy(address->host, host, length);
    return true;
}

bool address_set(Address *address, const char *host, long long port, Text *error) {
    return set_parts(address, host ? host : "", host ? strlen(host) : 0, port, error);
}

bool address_parse(Address *address, const char *string, Text *error) {
    const char *colon = strrchr(string, ':');
    const char *port = colon ? colon + 1 : string;
    size_t host_length = colon ? (size_t)(colon - string) : 0;
    if (port[0] == '\0' || port[strspn(port, "0123456789")] != '\0') {
        text_format(error, "'%s' is not [HOST:]PORT: it must end with a port number", string);
        return false;
    }
    if (memchr(string, ':', host_length) && (string[0] != '[' || string[host_length - 1] != ']')) {
        text_format(error, "'%s' is not [HOST:]PORT: write IPv6 as in [::1]:4711", string);
        return false;
    }
    return set_parts(address, string, host_length, strtoll(port, NULL, 10), error);
}

void address_format(Text *text, const Address *address) {
    const char *host = address->host[0] ? address->host : "localhost";
    text_format(text, strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, address->port);
}

void endpoint_set_port(struct sockaddr_storage *endpoint, int port) {
    if (endpoint->ss_family == AF_INET6) {
        ((struct sockaddr_in6 *)endpoint)->sin6_port = htons((uint16_t)port);
    } else {
        ((struct sockaddr_in *)endpoint)->sin_port = htons((uint16_t)port);
    }
}

static void add_endpoint(Endpoints *endpoints, const void *socket_address, size_t size, int port) {
    struct sockaddr_storage endpoint = {0};
    memcpy(&endpoint, socket_address, size);
    endpoint_set_port(&endpoint, port);
    for (size_t index = 0; index < endpoints->count; index++) {
        if (memcmp(&endpoints->items[index], &endpoint, size) == 0) {
            return;
        }
    }
    if (endpoints->count < ENDPOINT_LIMIT) {
        endpoints->items[endpoints->count++] = endpoint;
    }
}

bool address_resolve(const Address *address, Endpoints *endpoints, Text *error) {
    endpoints->count = 0;
    if (address->host[0] == '\0' || strcmp(address->host, "localhost") == 0) {
        struct sockaddr_in ipv4 = {.sin_family = AF_INET,
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
        struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
        add_endpoint(endpoints, &ipv4, sizeof ipv4, address->port);
        add_endpoint(endpoints, &ipv6, sizeof ipv6, address->port);
        return true;
    }
    struct addrinfo *found = NULL;
    int status =
        getaddrinfo(address->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0) {
        text_format(error, "cannot find the host '%s': %s", address->host, gai_strerror(status));
        return false;
    }
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        add_endpoint(endpoints, each->ai_addr, each->ai_addrlen, address->port);
    }
    freeaddrinfo(found);
    return true;
}

Address endpoint_address(const struct sockaddr_storage *endpoint) {
    Address address = {0};
    char port[NI_MAXSERV] = "0";
    getnameinfo((const struct sockaddr *)endpoint, sizeof *endpoint, address.host,
                sizeof address.host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    address.port = (int)strtol(port, NULL, 10);
    return address;
}

bool endpoint_is_loopback(const struct sockaddr_storage *endpoint) {
    const unsigned loopback_network = INADDR_LOOPBACK >> IN_CLASSA_NSHIFT;
    if (endpoint->ss_family == AF_INET) {
        uint32_t host = ntohl(((const struct sockaddr_in *)endpoint)->sin_addr.s_addr);
        return host >> IN_CLASSA_NSHIFT == loopback_network;
    }
    const struct in6_addr *host = &((const struct sockaddr_in6 *)endpoint)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(host) ||
           (IN6_IS_ADDR_V4MAPPED(host) && host->s6_addr[12] == loopback_network);
}
