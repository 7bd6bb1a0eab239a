/* Gathers the pieces that one call of the program writes, for the `output` callback.
 *
 * The program's own writing is left as it is. For the OS thread that is running the state.
 */
#ifndef MOONSTEP_ENGINE_OUTPUT_H
#define MOONSTEP_ENGINE_OUTPUT_H

#include "engine/base.h"

/* Takes one piece that the running C function writes to any stream. NULL `bytes` ends the call's
 * output. Does not raise. */
void output_mirror(const EngineBase *base, lua_State *thread, FILE *stream, const char *bytes,
                   size_t length);

#endif
