/* Gets batches of samples from a target: a port, or a process and its descendants, here or on the
 * far side of `via`. It belongs to the thread that starts it. */
#ifndef MOONSTEP_PROFILE_SAMPLING_H
#define MOONSTEP_PROFILE_SAMPLING_H

#include "dap/json.h"

typedef struct Sampling Sampling;

typedef void BatchCallback(void *context, const cJSON *batch);

/* `target` has `address` or `pid`, and may have `workers`, `outside`, `token` and `via`. */
Sampling *sampling_start(const cJSON *target, BatchCallback *callback, void *context, Text *error);

/* Waits a moment, and passes on what has come. False once nothing is left to sample. */
bool sampling_advance(Sampling *sampling);

/* Passes on the last batches, and frees it. */
void sampling_finish(Sampling *sampling);

/* The far side of `via`, which is to the near one as a server is. Gives the exit code. */
int sampling_serve(Text *error);

#endif
