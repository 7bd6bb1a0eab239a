/* Network addresses as users write them. Any thread may call these. */
#ifndef MOONSTEP_TRANSPORT_ADDRESS_H
#define MOONSTEP_TRANSPORT_ADDRESS_H

#include <uv.h>

#include "text/text.h"

enum {
    /* The longest DNS name, with its NUL. */
    ADDRESS_HOST_CAPACITY = 256,
    /* How many of a name's addresses are tried. */
    ENDPOINT_LIMIT = 8,
};

typedef struct Address {
    char host[ADDRESS_HOST_CAPACITY]; /* No brackets. Empty means loopback, as "localhost" does. */
    int port;
    int pid; /* If not 0, the address is in that process's network, which may not be ours. */
} Address;

/* Reads PORT, HOST:PORT or [IPV6]:PORT. */
bool address_parse(Address *address, const char *string, Text *error);

/* The same from parts. `host` may be NULL. */
bool address_set(Address *address, const char *host, long long port, Text *error);

/* Appends HOST:PORT in the form that address_parse reads. */
void address_format(Text *text, const Address *address);

typedef struct Endpoints {
    struct sockaddr_storage items[ENDPOINT_LIMIT];
    size_t count;
} Endpoints;

/* Loopback is 127.0.0.1 and then ::1, with no look-up. Other names can block on DNS. */
bool address_resolve(const Address *address, Endpoints *endpoints, Text *error);

Address endpoint_address(const struct sockaddr_storage *endpoint);
bool endpoint_is_loopback(const struct sockaddr_storage *endpoint);
void endpoint_set_port(struct sockaddr_storage *endpoint, int port);

#endif
