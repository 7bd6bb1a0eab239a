/* Finds the direct calls in machine code that lead to the running function, and redirects them.
 *
 * A call is named by the address to which it returns. Only x86-64 has this: elsewhere no call has a
 * target. Any thread may call these, but only one at a time may redirect.
 */
#ifndef MOONSTEP_PLATFORM_CALL_SITES_H
#define MOONSTEP_PLATFORM_CALL_SITES_H

#include <stddef.h>

#include "platform/imports.h"

/* The calls that are under way on this thread, from the newest. Gives how many it has stored. */
size_t call_sites_trace(const void **sites, size_t capacity);

/* The function that it calls, or NULL if it is not a direct call. */
AnyFunction call_site_target(const void *site);

/* Makes direct calls of one object lead to `function`. Other threads may be running them meanwhile.
 * False if the system forbids it, and then only some may have changed. */
bool call_sites_redirect(const void *const *sites, size_t count, AnyFunction function);

#endif
