/* The server of this process, and when it listens. Any thread but the network's may call these. */
#ifndef MOONSTEP_ENTRY_PROCESS_H
#define MOONSTEP_ENTRY_PROCESS_H

#include "dap/target.h"

/* It is created at the first call. NULL when memory is short. */
Server *process_server(void);

/* Brings a state under that server. NULL when memory is short. */
Target *process_open_target(lua_State *thread);

/* Whether this thread is inside that call, so that any state which is made is a scratch one. */
bool process_is_opening_target(void);

/* Starts listening unless the port is open, and gives the port, or -1 and an error. New clients
 * need the token in `token_file`, if that is not NULL, or else any that was given before or that
 * the environment gives. */
int process_listen(const Address *address, const char *token_file, Text *error);

/* The one that its client has given, or that it has inherited. */
Invitation process_invitation(void);

/* Unless the process is listening, it does so now for that debugger, and its states wait for it. */
void process_accept_invitation(const Invitation *invitation);

/* Unless the process is listening, it does so now on a free port, for one client that is told
 * directly. Fills in the address and `needs_token`. */
bool process_listen_for_attach(ServerRecord *record, Text *error);

bool process_is_listening(void);

/* The program has named a token file. No new client is admitted until one has been read. */
void process_expect_token_file(void);

/* Whether it is listening, is a fork that will be as soon as one of its states runs, or has a crash
 * folder. */
bool process_expects_states(void);

bool process_saves_crashes(void);

/* Drops the client and closes the port. */
void process_stop_listening(void);

/* Has the oldest state listen on a free port, for one client. */
void process_listen_soon(void);

#endif
