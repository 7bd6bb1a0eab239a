/* A true picture of a state that is not stopped. For the thread that has the reader.
 *
 * A program can make a hundred calls during one read, so a stack that passes every check may still
 * be one that never was. A sample keeps only the frames on which many readings in a row agree.
 */
#ifndef MOONSTEP_STACKS_SAMPLE_H
#define MOONSTEP_STACKS_SAMPLE_H

#include "stacks/frames.h"

typedef struct SampledVariable {
    uint64_t frame_slot; /* Of the frame that has it. */
    size_t name;         /* These two are offsets into the sample's `texts`. */
    size_t shown;
    const char *type; /* NULL unless its value was wanted. */
    RemoteValue value;
    bool is_upvalue;
    bool lasts;
} SampledVariable;

typedef struct StackSample {
    RemoteFrames frames;
    ARRAY(SampledVariable) variables; /* In the order of the frames. */
    Text texts;
} StackSample;

/* False if no reading passes its checks. It must be freed in either case. */
bool sample_take(const RemoteState *state, bool wants_values, StackSample *sample);

/* The same from one earlier reading, with the variables that are still in their slots. */
bool sample_recall(const RemoteState *state, const RemoteFrames *frames, StackSample *sample);
void sample_free(StackSample *sample);

/* Whether the frame has this variable, and it is certain to be in its slot. */
bool sample_frame_has(const RemoteFrame *frame, const SampledVariable *variable);

#endif
