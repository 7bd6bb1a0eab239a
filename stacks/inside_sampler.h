/* Samples the Lua stacks of this process. Each thread reads its own, in a signal's handler, so a
 * sample shows one true moment. There is one sampler at most, and one thread calls these. */
#ifndef MOONSTEP_STACKS_INSIDE_SAMPLER_H
#define MOONSTEP_STACKS_INSIDE_SAMPLER_H

#include "dap/json.h"

enum {
    /* How often to collect, so that a function is still there when its name is read. */
    COLLECT_MILLISECONDS = 50,
};

typedef struct InsideSampler InsideSampler;

/* NULL, and the cause, if it cannot work here. */
InsideSampler *inside_sampler_start(Text *error);

/* Gives the batch of the samples since the last call. */
cJSON *inside_sampler_collect(InsideSampler *sampler);

void inside_sampler_stop(InsideSampler *sampler);

#endif
