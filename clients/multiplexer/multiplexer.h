/* Makes a process and its workers look like one server.
 *
 *     client <-pipes-> multiplexer <-TCP-> the server of each process
 *
 * Every Lua state of every process is one of its threads, and a breakpoint holds in all. A process
 * that starts later announces itself (transport/invitation.h), and is told all that the client has
 * set before it runs on. A client that supports `startDebugging` is asked to open a session of its
 * own for each further process instead.
 *
 * It has a thread of its own, since a new worker cannot wait for a client that sits at its prompt.
 * These calls belong to the thread that starts it.
 */
#ifndef MOONSTEP_MULTIPLEXER_MULTIPLEXER_H
#define MOONSTEP_MULTIPLEXER_MULTIPLEXER_H

#include <uv.h>

#include "dap/json.h"

typedef struct Multiplexer Multiplexer;

/* The client's ends of the conversation, for the caller to take over. */
typedef struct MultiplexerPipes {
    uv_file input;
    uv_file output;
} MultiplexerPipes;

/* Every attach by pid goes through one, except on Windows, which has no forks to follow. */
bool multiplexer_is_available(void);

/* For a running process, and its descendants if `follows_workers`. The session ends with the last
 * of them. `token` may be NULL, and `timeout` is that of process_find_server. */
Multiplexer *multiplexer_attach(int pid, bool follows_workers, const char *token, int64_t timeout,
                                MultiplexerPipes *pipes, Text *error);

/* For a command that is about to be started with its invitation. The session ends when the client
 * disconnects. */
Multiplexer *multiplexer_await(const char *token, MultiplexerPipes *pipes, Text *error);
const char *multiplexer_invitation(const Multiplexer *multiplexer);

/* Lets go of every process, and frees it. It accepts NULL. */
void multiplexer_finish(Multiplexer *multiplexer);

#endif
