/* To-be-closed variables. */
#ifndef MOONSTEP_EXECUTE_CLOSING_H
#define MOONSTEP_EXECUTE_CLOSING_H

#include "object/closure.h"

/* Raises an error if the slot holds a true value without `__close`. */
void closing_register(lua_State *thread, Value *slot);

ALWAYS_INLINE bool closing_is_due(const lua_State *thread, const Value *level) {
    return thread->stack + thread->closing_slot >= level;
}

/* Takes the newest variable off the list and pushes the call that closes it. With an error status,
 * the error is on top, and is moved down to just above the variable. */
Value *closing_push_call(lua_State *thread, int status);

/* Closes the upvalues and variables from slot `level` up, calling each `__close` with `call`. */
void closing_run(lua_State *thread, int level, int status, void (*call)(lua_State *, Value *, int));

#endif
