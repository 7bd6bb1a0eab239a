/* The VM's run-time errors, worded as Lua's are. Operands are named when they are the current
 * frame's registers or upvalues, so pass them where they lie. */
#ifndef MOONSTEP_DEBUG_MESSAGE_H
#define MOONSTEP_DEBUG_MESSAGE_H

#include "number/arithmetic.h"
#include "object/state.h"

/* Formats as lua_pushfstring does, after the current line if a Lua function is running. */
NORETURN void message_raise(lua_State *thread, const char *format, ...);

NORETURN void message_wrong_type(lua_State *thread, const Value *operand, const char *action);
NORETURN void message_cannot_call(lua_State *thread, const Value *function);
NORETURN void message_cannot_compare(lua_State *thread, const Value *left, const Value *right);
NORETURN void message_bad_operands(lua_State *thread, Arithmetic operation, const Value *left,
                                   const Value *right);

#endif
