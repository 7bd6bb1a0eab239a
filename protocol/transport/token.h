/* The shared secret of remote connections. No error text here ever quotes it. */
#ifndef MOONSTEP_TRANSPORT_TOKEN_H
#define MOONSTEP_TRANSPORT_TOKEN_H

#include "text/text.h"

enum {
    /* 128 bits in hexadecimal. A token is guessed offline from one captured handshake. */
    TOKEN_MINIMUM_LENGTH = 32,
};

/* Appends 256 random bits in hexadecimal. False if the system has no randomness to give. */
bool token_generate(Text *token);

/* Whether a token is long and varied enough to be a key. */
bool token_check(const char *token, Text *error);

/* MOONSTEP_TOKEN, or NULL when it is unset or empty. It is moved out of the environment, so that no
 * child inherits it, and later calls give it again: call this early, before threads start. The
 * string is valid until a call finds the variable set anew. */
const char *token_from_environment(void);

#endif
