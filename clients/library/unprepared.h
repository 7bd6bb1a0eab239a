/* Makes a process that has no debugger code listen. Any thread may call these. */
#ifndef MOONSTEP_LIBRARY_UNPREPARED_H
#define MOONSTEP_LIBRARY_UNPREPARED_H

#include "transport/records.h"

/* Appends the name of the Lua whose API the process exports, if there is one. It reads only the
 * process's files, unless they have been replaced. */
bool unprepared_find_lua(int pid, Text *name);

/* A process is touched only once its memory has shown a state of a Lua that we know, and whose API
 * it exports. `timeout` is in milliseconds. */
bool unprepared_start_server(int pid, int64_t timeout, ServerRecord *server, Text *error);

/* Whether a Lua state is open in it. This only reads the process, but searches all of its heap. */
bool unprepared_has_state(int pid);

#endif
