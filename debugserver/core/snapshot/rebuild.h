/* Rebuilds a saved state on our VM, so that the ordinary inspection and evaluation serve it.
 *
 * The state must be new, with its libraries open, and is never given back to a program. Only the OS
 * thread that is running it may call these.
 */
#ifndef MOONSTEP_CORE_SNAPSHOT_REBUILD_H
#define MOONSTEP_CORE_SNAPSHOT_REBUILD_H

#include "core/common/debuggee.h"
#include "core/common/rebuilt.h"

/* The caller has set `rebuilt->snapshot`, and cleared the rest. The engine, which may be NULL, gets
 * the saved sources. It can raise. */
void rebuild_state(lua_State *thread, Engine *engine, Rebuilt *rebuilt);

/* ---- summary.c ---- */

/* Fills in the stop, all but its `top` and its error. */
void summary_read_stop(const Snapshot *snapshot, Stop *stop);

/* Appends what the snapshot is of, and what it lacks. */
void summary_describe(const Snapshot *snapshot, Text *text);

/* ---- library.c ---- */

/* Puts our own library functions in the array at `objects`, in the places of those C functions
 * that can only compute. */
void library_substitute(lua_State *thread, const Snapshot *snapshot, int objects);

#endif
