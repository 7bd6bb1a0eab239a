#include "transport/invitation.h"

#include <stdio.h>
#include <string.h>

#include "platform/rendezvous.h"
#include "transport/token.h"

/* The text is the name, the secret, and the user in decimal. */
enum {
    NAME_LENGTH = 16,
    SECRET_LENGTH = 48,
    USER_OFFSET = NAME_LENGTH + SECRET_LENGTH,
};

typedef struct RendezvousPlace {
    char name[NAME_LENGTH + 1];
    unsigned user;
} RendezvousPlace;

static RendezvousPlace place_of(const Invitation *invitation) {
    RendezvousPlace place = {.user = (unsigned)strtoul(invitation->text + USER_OFFSET, NULL, 10)};
    memcpy(place.name, invitation->text, NAME_LENGTH);
    return place;
}

int invitation_create(Invitation *invitation, int parent) {
    *invitation = (Invitation){0};
    Text random = {0};
    int descriptor = UV_EIO;
    if (token_generate(&random) && random.length >= USER_OFFSET) {
        memcpy(invitation->text, random.bytes, USER_OFFSET);
        RendezvousPlace place = place_of(invitation);
        descriptor = rendezvous_bind(place.name, parent, &place.user);
        snprintf(invitation->text + USER_OFFSET, INVITATION_CAPACITY - USER_OFFSET, "%u",
                 place.user);
    }
    text_free(&random);
    return descriptor;
}

bool invitation_set(Invitation *invitation, const char *text) {
    size_t length = text ? strlen(text) : 0;
    bool is_valid = length > USER_OFFSET && length < INVITATION_CAPACITY &&
                    strspn(text, "0123456789abcdef") == length;
    *invitation = (Invitation){0};
    if (is_valid) {
        memcpy(invitation->text, text, length);
    }
    return is_valid;
}

bool invitation_is_open(const Invitation *invitation) {
    RendezvousPlace place = place_of(invitation);
    return invitation->text[0] && rendezvous_is_open(place.name, place.user);
}

int invitation_connect(const Invitation *invitation) {
    RendezvousPlace place = place_of(invitation);
    return rendezvous_connect(place.name, place.user);
}

void announcement_format(Text *text, const Invitation *invitation, const ServerRecord *server) {
    text_append(text, invitation->text + NAME_LENGTH, SECRET_LENGTH);
    record_format(text, &server->address, server->needs_token);
}

/* The comparison takes the same time wherever the secret differs. */
bool announcement_parse(ServerRecord *server, const Invitation *invitation, const char *bytes,
                        size_t length) {
    unsigned difference = length < SECRET_LENGTH;
    for (size_t index = 0; index < SECRET_LENGTH && index < length; index++) {
        difference |= (unsigned)(bytes[index] ^ invitation->text[NAME_LENGTH + index]);
    }
    return difference == 0 && record_parse(server, bytes + SECRET_LENGTH, length - SECRET_LENGTH);
}
