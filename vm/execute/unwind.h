/* Errors in a host that links Lua compiled as C++.
 *
 * Such a host counts on a Lua error to run the destructors of its C++ functions, and on a protected
 * call to catch its C++ exceptions. So when our library is preloaded over that Lua, errors and
 * yields travel as C++ exceptions, through the C++ runtime that the host has already loaded.
 */
#ifndef MOONSTEP_EXECUTE_UNWIND_H
#define MOONSTEP_EXECUTE_UNWIND_H

#include "execute/protect.h"

/* Whether this process has loaded Lua compiled as C++. Any OS thread may call it. */
bool unwind_is_expected(void);

/* Does `work`. An exception that leaves it unwinds the C stack, and then jumps to `catch_point`.
 * One that the host has thrown counts as a runtime error, whose value is on top of the stack. */
void unwind_catch(Catch *catch_point, ProtectedWork *work, void *context);

/* Throws to the innermost unwind_catch, whose status must have been set. */
NORETURN void unwind_throw(void);

#endif
