/* DAP messages over a socket or a pair of pipes, plain or under TLS.
 *
 * A connection belongs to the thread that runs its loop. That thread must block or ignore SIGPIPE
 * while it sends or runs the loop (platform/sigpipe.h). Handlers run only from the loop, never
 * inside one of these calls, and may send and close.
 */
#ifndef MOONSTEP_TRANSPORT_CONNECTION_H
#define MOONSTEP_TRANSPORT_CONNECTION_H

#include <uv.h>

#include "dap/message.h"
#include "transport/address.h"
#include "transport/link.h"

enum {
    /* What a server reads. The largest real request carries one source file. */
    REQUEST_SIZE_LIMIT = 16 << 20,
    /* The first one is `initialize`. Many connections can be waiting to send theirs. */
    FIRST_REQUEST_SIZE_LIMIT = 256 << 10,
    /* A parsed value takes about 100 bytes, however short its text. This is room for 40,000
     * breakpoints in one file. */
    REQUEST_VALUE_LIMIT = 250 * 1000,
    /* What a client reads. The largest real response is a whole string, escaped. */
    RESPONSE_SIZE_LIMIT = 256 << 20,
};

typedef struct Connection Connection;

typedef struct ConnectionHandlers {
    /* Optional. A dialled or accepted connection is up, and past its TLS handshake if it has one.
     */
    void (*opened)(void *context);

    /* The handler owns `message`: an object with a string `type`. A request also has an integer
     * `seq` and a string `command`. A malformed request that can be answered gets an error response
     * instead of this call; anything else that is malformed closes the connection. */
    void (*message)(void *context, cJSON *message);

    /* Optional. There was a backlog, and all of it has now reached the kernel. */
    void (*drained)(void *context);

    /* The last call, made exactly once, however the connection ends; it is freed on return.
     * `reason` is NULL when either side closed it in good order. */
    void (*closed)(void *context, const char *reason);

    /* Optional, for an owner that numbers its messages itself: sends, before it returns, an error
     * response or a refusal that the connection has made. */
    void (*send)(void *context, cJSON *message);
} ConnectionHandlers;

/* The three ways to begin give NULL only when memory runs out, and then take nothing over. Other
 * failures reach `closed`. `handlers` must outlive the connection. A `token` selects TLS, and NULL
 * plain TCP. */

/* Tries each address of the host in turn. Messages sent meanwhile wait. */
Connection *connection_dial(uv_loop_t *loop, const Address *address, const char *token,
                            const ConnectionHandlers *handlers, void *context);

/* The server's end of the connection that is waiting at `listener`. */
Connection *connection_accept(uv_stream_t *listener, const char *token,
                              const ConnectionHandlers *handlers, void *context);

/* Over two different descriptors, such as standard input and output. It takes them over, except
 * that descriptors 0 to 2 are never closed. */
Connection *connection_open_pipes(uv_loop_t *loop, int input, int output,
                                  const ConnectionHandlers *handlers, void *context);

/* Numbers `message`, in place of any `seq` that it has, frees it, and sends it in one write.
 * Gives the number, or 0 if the connection is closing. */
int64_t connection_send(Connection *connection, cJSON *message);

/* Sends frames that the caller has made and numbered, and leaves `frames` empty. */
void connection_send_frames(Connection *connection, Text *frames);

/* Bytes sent that have not reached the kernel. */
size_t connection_backlog(const Connection *connection);

/* Stops or resumes reading, so that a relay can pass back-pressure on. */
void connection_pause(Connection *connection, bool paused);

/* The socket of an accepted connection, to ask who the peer is. */
const uv_tcp_t *connection_socket(const Connection *connection);

/* Whether either side has begun to close it, even if the loop has not seen that yet. */
bool connection_is_ending(const Connection *connection);

/* No message is delivered after any of these, and they may be repeated until `closed` runs.
 * Closing first sends what is queued. Refusing also tells the peer why, in an `output` event that a
 * dialled connection turns into its own reason. Aborting ends it at once. */
void connection_close(Connection *connection);
void connection_refuse(Connection *connection, const char *reason);
void connection_abort(Connection *connection, const char *reason);

#endif
