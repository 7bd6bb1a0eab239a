/* Turns readings of stacks into batches of a profile's samples: docs/protocol.md has the format.
 * One thread at a time may use a writer. */
#ifndef MOONSTEP_STACKS_BATCH_H
#define MOONSTEP_STACKS_BATCH_H

#include "dap/json.h"
#include "stacks/frames.h"

typedef struct BatchWriter BatchWriter;

typedef struct TimedReading {
    RemoteState state;
    RemoteFrames frames; /* None if no Lua was running. */
    uint64_t nanoseconds;
    bool is_unreadable;
    bool is_uncertain; /* The innermost function may be the wrong one. */
} TimedReading;

/* NULL when memory is short. */
BatchWriter *batch_writer_create(int pid);
void batch_writer_destroy(BatchWriter *writer);

/* Names and lines are read now, so the reading should be recent. */
void batch_add(BatchWriter *writer, const TimedReading *reading);

/* Gives what has been added since the last call. `nanoseconds` is the CPU time that the process has
 * used meanwhile. */
cJSON *batch_take(BatchWriter *writer, uint64_t nanoseconds);

#endif
