/* The tracer looks at each instruction before it runs, while anything wants events. */
#ifndef MOONSTEP_DEBUG_TRACER_H
#define MOONSTEP_DEBUG_TRACER_H

#include "object/prototype.h"

/* Reports the events of the operation at `pc`. The frame has saved the one before it, or NULL.
 * Gives the operation to run, and leaves `attention` set if tracing is to go on. */
Operation *tracer_visit(lua_State *thread, Operation *pc);

#endif
