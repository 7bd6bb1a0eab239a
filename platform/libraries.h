/* Private copies of libuv and cJSON. Any thread may call these.
 *
 * A host may use either library too: another version of it, or the same one with its own allocator
 * installed. So neither is linked. Each is copied in memory and loaded under no name, where it has
 * its own variables and neither sees nor replaces a symbol of the host's. The build wraps <uv.h>
 * and <cJSON.h>, so that ordinary calls reach the copies. A portable build gets the same by
 * linking both statically, with hidden symbols.
 */
#ifndef MOONSTEP_PLATFORM_LIBRARIES_H
#define MOONSTEP_PLATFORM_LIBRARIES_H

/* Loads both now, rather than at their first use. Gives NULL, or why one is missing. */
const char *libraries_load(void);

/* NULL, or why the system refused to load a copy. The shared library is then in use, which is good
 * enough for a client, but not for a server inside a host. */
const char *libraries_why_shared(void);

/* For the wrapped headers. If a library is missing it ends the process, as the loader would. */
void *libraries_function(int index);

#endif
