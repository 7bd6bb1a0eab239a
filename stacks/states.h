/* Finds the Lua states of a process, by one pass over its heap. One thread at a time may use what
 * it finds. */
#ifndef MOONSTEP_STACKS_STATES_H
#define MOONSTEP_STACKS_STATES_H

#include "stacks/values.h"

typedef struct RemoteProcess {
    MemoryReader *reader;
    KnownLuas luas;
    size_t exported_count;     /* If it is 0, `luas` are all those that the process might have. */
    ARRAY(RemoteState) states; /* By rising address. There may be none. */
    /* Each has failed a check: it is the remains of a state, or was in the middle of a change. */
    ARRAY(RemoteState) doubtful;
} RemoteProcess;

/* Gives 0 or a libuv error, and must be closed in either case. */
int remote_process_open(RemoteProcess *process, int pid);
void remote_process_close(RemoteProcess *process);

/* Checks the doubtful states again, and appends those that pass to `states`. */
void remote_process_review(RemoteProcess *process);

/* Appends why a process that could be read has no state. */
void remote_process_explain_absence(const RemoteProcess *process, int pid, Text *error);

/* Fills in a state that has its `lua`, `global` and `main_thread`. False if it is none. */
bool remote_state_complete(RemoteState *state);

/* Whether it has been set up, and has not been closed. */
bool remote_state_is_open(const RemoteState *state);

#endif
