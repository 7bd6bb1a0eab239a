/* Reads the Lua stack of a thread of this process, from a signal's handler on that thread. It
 * allocates nothing, and follows no pointer but through the reader. */
#ifndef MOONSTEP_STACKS_INTERRUPTED_H
#define MOONSTEP_STACKS_INTERRUPTED_H

#include "stacks/frames.h"

/* `state` has the reader, and is otherwise empty or as the last call left it. It becomes the state
 * that the thread is running. `frames` must have room for FRAME_LIMIT, and gets none if no Lua is
 * running. False if a check fails. */
bool interrupted_read(const KnownLuas *luas, const InterruptedThread *thread, RemoteState *state,
                      RemoteFrames *frames);

#endif
