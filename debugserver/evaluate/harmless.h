/* The library functions that change nothing and always end. Any metamethod that one of them reaches
 * is a call of its own. */
#ifndef MOONSTEP_EVALUATE_HARMLESS_H
#define MOONSTEP_EVALUATE_HARMLESS_H

#include "engine/compat/compat.h"

/* Whether the value on top of the stack is one. For the OS thread that is running the state. */
bool harmless_is_function(lua_State *thread);

/* Whether the text calls anything that is not spelled as one, such as `type` or `math.abs`. */
bool harmless_has_other_calls(const char *text);

#endif
