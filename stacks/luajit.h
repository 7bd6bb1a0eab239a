/* LuaJIT's global state, frames and traces. For the thread that has the reader. */
#ifndef MOONSTEP_STACKS_LUAJIT_H
#define MOONSTEP_STACKS_LUAJIT_H

#include "stacks/frames.h"

/* Fills in the members of a state that has its `global` and `main_thread`. False if it is none. */
bool luajit_find_members(RemoteState *state);

/* Appends the frames of one coroutine. False if a check fails. */
bool luajit_read_thread(const RemoteState *state, uint64_t thread, RemoteFrames *frames);

bool luajit_has_traces(const RemoteState *state);

#endif
