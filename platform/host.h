/* The Lua that a module has been loaded into, and that Lua's C library.
 *
 * On Linux the loader binds a module to its host, and the two share one C library. On Windows a
 * module has to find the file that holds Lua, whatever it is called, and the host may have been
 * built for another C library. Any thread may call these.
 */
#ifndef MOONSTEP_PLATFORM_HOST_H
#define MOONSTEP_PLATFORM_HOST_H

#include <stdbool.h>
#include <stdio.h>

/* HOST_OPTIONAL declares a function of Lua's that the host may lack, and HOST_HAS asks about one,
 * which is declared as `function`. */
#ifdef _WIN32
#define HOST_OPTIONAL
#define HOST_HAS(function, name) host_has_function(name)
bool host_has_function(const char *name);
#else
#define HOST_OPTIONAL __attribute__((weak))
#define HOST_HAS(function, name) ((function) != NULL)
#endif

/* The entry point of a module calls this first, with its state and its own return address. After
 * false, Lua's API cannot be used, and the reason is on standard error. It may raise an error. */
bool host_bind(void *state, const void *caller);

/* Our name for a stream of the host's, if that is its standard output or error. */
FILE *host_translate_stream(FILE *stream);

void host_unbuffer_output(void);

/* For a program that a client has launched. On Windows, libuv gives a child binary standard
 * streams, where a shell gives it text ones. */
void host_restore_text_streams(void);

#endif
