/* Works out from the bytecode what a register holds, for messages and lua_getinfo. */
#ifndef MOONSTEP_DEBUG_NAMES_H
#define MOONSTEP_DEBUG_NAMES_H

#include "object/prototype.h"

/* Such as "global" and "print". `kind` is NULL when nothing is known. */
typedef struct ValueName {
    const char *kind;
    const char *text;
} ValueName;

ValueName name_of_register(const Prototype *prototype, int position, int index);
ValueName name_of_upvalue(const Prototype *prototype, int index);

/* The function that the instruction at `position` calls, if only as a metamethod. */
ValueName name_of_called(const Prototype *prototype, int position);

/* The function that a frame is calling. */
ValueName name_of_callee(const CallFrame *caller);

#endif
