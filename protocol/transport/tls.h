/* TLS with the token as pre-shared key, as a filter of bytes that does no I/O.
 * Any thread may use a Tls that it owns.
 *
 * OpenSSL is loaded when it is first needed. Linking it would more than double the start-up time
 * of every script, and bring it into every host, for a feature that most runs never use.
 * A portable build carries a small copy of its own instead.
 */
#ifndef MOONSTEP_TRANSPORT_TLS_H
#define MOONSTEP_TRANSPORT_TLS_H

#include "text/text.h"

typedef struct Tls Tls;

/* Loads OpenSSL now, so that a server learns of a failure before it listens. */
bool tls_prepare(Text *error);

/* Whether a stream that starts with this byte is TLS. */
bool tls_starts_with(char byte);

/* A client's first bytes are ready for tls_take_output at once. */
Tls *tls_create(const char *token, bool is_server, Text *error);
void tls_destroy(Tls *tls);

/* Whether both ends have proved that they hold the token. */
bool tls_is_established(const Tls *tls);

/* Takes bytes from the peer, and appends what they decrypt to. False ends the stream, with no error
 * if the peer closed it in good order. */
bool tls_receive(Tls *tls, const char *bytes, size_t length, Text *plain, Text *error);

/* Only once established. Appends the encrypted bytes to `wire`. */
void tls_send(Tls *tls, const Text *plain, Text *wire);

/* Appends the bytes of the handshake, or the alert, that are due to the peer. */
void tls_take_output(Tls *tls, Text *wire);

#endif
