/* Names the functions of a sample. Lua keeps no such names, so each is that of a variable or a
 * field that holds the very function. For the thread that has the reader. */
#ifndef MOONSTEP_STACKS_NAMES_H
#define MOONSTEP_STACKS_NAMES_H

#include "stacks/sample.h"

/* Fills in the name of each frame that it can. `names` has an empty text for each frame. */
void names_find(const RemoteState *state, const StackSample *sample, Text *names);

#endif
