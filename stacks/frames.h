/* One reading of the calls that are in progress in a state. The program runs on meanwhile, so a
 * reading that passes every check can still mix two moments: see sample.h. For the thread that has
 * the reader. */
#ifndef MOONSTEP_STACKS_FRAMES_H
#define MOONSTEP_STACKS_FRAMES_H

#include "stacks/functions.h"

enum {
    /* Of one state. Older ones are left out. */
    FRAME_LIMIT = 1000,
};

typedef struct RemoteFrame {
    uint64_t thread;
    uint64_t slot; /* Of its function. */
    uint64_t base;
    RemoteValue value;
    RemoteFunction function;
    int position;
    bool is_tail_called;
    bool is_approximate; /* It may have run on from that position. */
    bool is_compiled; /* LuaJIT's machine code is running in it, or in a callee that is inlined. */
} RemoteFrame;

typedef struct RemoteFrames {
    /* The innermost first. Those of a coroutine come before those of its resumer. */
    ARRAY(RemoteFrame) list;
    bool lacks_newer; /* They came and went too fast. */
    bool is_cut;      /* At FRAME_LIMIT. */
    bool is_outdated; /* They are as LuaJIT's interpreter last saved them. */
} RemoteFrames;

/* Replaces the frames. False if a check fails, as it does when a call begins or ends meanwhile. */
bool frames_read(const RemoteState *state, RemoteFrames *frames);

/* False when memory is short. */
static inline bool frames_add(RemoteFrames *frames, RemoteFrame frame) {
    frames->is_cut = frames->list.count == FRAME_LIMIT;
    return frames->is_cut || ARRAY_PUSH(&frames->list, frame);
}

#endif
