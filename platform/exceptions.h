/* C++ exceptions, thrown and caught through the runtime that a host has already loaded, so that
 * neither building nor loading the VM needs C++. Any thread may call these. */
#ifndef MOONSTEP_PLATFORM_EXCEPTIONS_H
#define MOONSTEP_PLATFORM_EXCEPTIONS_H

#include <stdbool.h>

/* Whether this process has loaded Lua compiled as C++. Only then may the others be called. */
bool exceptions_are_expected(void);

/* Does `work`. An exception that leaves it unwinds the C stack, and then `caught` is called, which
 * must leave by longjmp. Every call gives the same `caught`. */
void exceptions_catch(void (*work)(void *context), void *context, void (*caught)(void));

_Noreturn void exceptions_throw(void);

#endif
