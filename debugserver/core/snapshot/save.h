/* Takes a snapshot of a state, during any of its events and with or without a client.
 *
 * Only the OS thread that is running the state may call it. It does not raise.
 */
#ifndef MOONSTEP_CORE_SNAPSHOT_SAVE_H
#define MOONSTEP_CORE_SNAPSHOT_SAVE_H

#include "core/common/debuggee.h"
#include "platform/process_copy.h"

typedef struct SnapshotOrder {
    /* Where the state stands, and why. Only `top` is needed, which must be in a coroutine that is
     * running or has just failed. For a program that was not stopped the reason is STOP_NONE. */
    const Stop *stop;
    const char *occasion; /* A few words for whoever opens it, such as "a capture", or NULL. */

    /* The file to write, as platform/private_file.h does. With NULL the bytes are sent instead, for
     * the caller to take with process_copy_receive. */
    const char *path;
    uint64_t size_limit; /* In bytes. With 0 it is the format's own. */

    const char *token;      /* It is blanked wherever it occurs. It may be NULL. */
    const void *hidden_key; /* The registry's table under this pointer is the debugger's own. */
} SnapshotOrder;

/* Where the system can fork it returns at once, and the snapshot is written meanwhile: see
 * process_copy_status. Freeing the result cancels that, and the end of the process does not. Gives
 * NULL, and sets `*failure` to a literal, if it has not begun. */
ProcessCopy *snapshot_take(const Debuggee *debuggee, const SnapshotOrder *order,
                           const char **failure);

#endif
