/* The names of functions. Lua keeps none, and the name at a call is lost by a tail call or a
 * callback, so these read the text that declares the function.
 *
 * Only the OS thread that is running the state may call them.
 */
#ifndef MOONSTEP_CORE_STACK_FUNCTION_NAME_H
#define MOONSTEP_CORE_STACK_FUNCTION_NAME_H

#include "core/common/debuggee.h"

/* As in `function Queue:push(` or `on_tick = function(`. Otherwise "anonymous function". */
const char *function_name(Sources *sources, Code *code);

/* `wanted` may leave out leading parts, use `.` for `:`, or start with the name of the file. */
bool function_name_matches(Sources *sources, Code *code, const char *wanted);

/* The function that a dotted path gives now, from the globals or a loaded module, or NULL. It runs
 * no metamethod. */
Code *function_name_look_up(const Debuggee *debuggee, const char *path);

#endif
