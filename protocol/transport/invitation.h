/* How a process that starts later tells a debugger of itself.
 *
 * The debugger listens on a local socket, and hands out an invitation: a text with that socket's
 * owner and name, and a secret, since the name is public. A process that holds one connects, and
 * sends one announcement: the secret and the record of its server. It then runs no Lua until a
 * client has set its breakpoints, or until that connection ends with no client there.
 *
 * Any thread may call these.
 */
#ifndef MOONSTEP_TRANSPORT_INVITATION_H
#define MOONSTEP_TRANSPORT_INVITATION_H

#include "transport/records.h"

enum {
    INVITATION_CAPACITY = 96,
    ANNOUNCEMENT_SIZE_LIMIT = 1024,
};

/* It starts as {0}, which is none. */
typedef struct Invitation {
    char text[INVITATION_CAPACITY];
} Invitation;

/* Makes one for the children of that process, or with 0 for ours. Gives the socket to listen on, or
 * a libuv error. */
int invitation_create(Invitation *invitation, int parent);

/* False, and none, if the text is not an invitation. It may be NULL. */
bool invitation_set(Invitation *invitation, const char *text);

/* Whether its debugger is still there. */
bool invitation_is_open(const Invitation *invitation);

/* A connection to its debugger, or -1. */
int invitation_connect(const Invitation *invitation);

void announcement_format(Text *text, const Invitation *invitation, const ServerRecord *server);

/* Fills all of `server` but its pid. False if the bytes do not answer this invitation. */
bool announcement_parse(ServerRecord *server, const Invitation *invitation, const char *bytes,
                        size_t length);

#endif
