/* Samples the Lua stacks of another process by reading its memory, and runs nothing in it. The
 * program runs on during a reading, so brief calls are uncertain. One thread at a time may use a
 * sampler. */
#ifndef MOONSTEP_STACKS_OUTSIDE_SAMPLER_H
#define MOONSTEP_STACKS_OUTSIDE_SAMPLER_H

#include "dap/json.h"

typedef struct OutsideSampler OutsideSampler;

/* It knows the states that exist now. NULL, and the cause, if there is none. */
OutsideSampler *outside_sampler_start(int pid, Text *error);

/* Gives a batch with a sample of each thread that is running, or NULL if the process has ended. */
cJSON *outside_sampler_sample(OutsideSampler *sampler);

void outside_sampler_stop(OutsideSampler *sampler);

#endif
