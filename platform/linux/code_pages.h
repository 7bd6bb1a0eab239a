/* Adds machine code to the process, and changes what it has. No page is ever both writable and
 * executable. Any thread may call these, but only one at a time may change code. */
#ifndef MOONSTEP_PLATFORM_LINUX_CODE_PAGES_H
#define MOONSTEP_PLATFORM_LINUX_CODE_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether a 32-bit distance surely leads from one to the other. */
bool code_pages_is_in_reach(uintptr_t site, uintptr_t address);

/* Gives the address of a copy of less than a page of code, in reach of `site`. It is never freed.
 * Gives 0 if there is no room, or if the system forbids it. */
uintptr_t code_pages_add(uintptr_t site, const void *code, size_t size);

/* A changed copy takes the page's place in one step, so no thread can fetch half of the change. */
bool code_pages_change(uintptr_t address, const void *code, size_t size);

#endif
