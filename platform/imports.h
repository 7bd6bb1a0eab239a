/* Redirects the calls that a loaded program or library makes to a function of another library.
 * Any thread may call these. */
#ifndef MOONSTEP_PLATFORM_IMPORTS_H
#define MOONSTEP_PLATFORM_IMPORTS_H

#include <stdbool.h>

typedef void (*AnyFunction)(void);

/* The function itself, for its replacement to call, or NULL. A call by name could be redirected
 * too, since this code may be linked into the program. */
AnyFunction imports_original(const char *name);

/* From now on, the object that holds the address `inside` calls `replacement` in place of `name`.
 * With NULL, every object that is loaded now does. Gives whether any such import was found. */
bool imports_replace(const void *inside, const char *name, AnyFunction replacement);

/* The same in every loaded object but that of `replacement`, where the import has been bound to
 * `original`. So it is safe though the process may have several functions of that name. */
void imports_replace_bound(const char *name, AnyFunction original, AnyFunction replacement);

#endif
