/* The arguments that frames were called with, kept so that a frame can be restarted.
 *
 * Most functions never assign to a parameter. The others copy their parameters aside just before
 * the first time, to the same slots of a second stack.
 */
#ifndef MOONSTEP_HISTORY_ARGUMENTS_H
#define MOONSTEP_HISTORY_ARGUMENTS_H

#include "object/prototype.h"

bool arguments_change_at(const Prototype *prototype, int position);
void arguments_keep(lua_State *thread, CallFrame *frame);

/* The frame's parameters as they were at its call, as far as that is known. */
const Value *arguments_at_call(const lua_State *thread, const CallFrame *frame);

/* For the collector, once it has decided what the program can reach. */
void arguments_mark(Collector *collector, const lua_State *thread);

#endif
