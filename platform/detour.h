/* Leads every call of a C function to another, by a change to its machine code. So its address
 * stays the same, and whoever has kept that is led there too.
 *
 * Only x86-64 Linux has this. Any thread may call it, but only one at a time may change code, here
 * or through call_sites.h.
 */
#ifndef MOONSTEP_PLATFORM_DETOUR_H
#define MOONSTEP_PLATFORM_DETOUR_H

#include "platform/imports.h"

/* `function` takes one pointer, and must not start with a loop. From now on `replacement` is called
 * in its place, with that pointer and `context`. Other threads may be running it meanwhile.
 *
 * Before the change, `*original` is set to what does the function's own work. False if its first
 * instructions are not understood, or if the system forbids it. */
bool detour_install(AnyFunction function, AnyFunction replacement, void *context,
                    _Atomic AnyFunction *original);

#endif
