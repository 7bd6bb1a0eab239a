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

/* Appends the token in a file, without a byte order mark or the white space around it. A file that
 * cannot be read, or that holds no token, is an error. */
bool token_read_file(const char *path, Text *token, Text *error);

/* Moves MOONSTEP_TOKEN out of the environment, so that no child inherits it, and reads the file
 * that MOONSTEP_TOKEN_FILE names. Call it early: before threads start, and before the process
 * changes its user or its folder. */
void token_capture_environment(void);

/* Sets `*token` to what those variables give, or to NULL if both are unset or empty. It fails if a
 * token was asked for and cannot be had. The string is valid until a variable is set anew. */
bool token_from_environment(const char **token, Text *error);

#endif
