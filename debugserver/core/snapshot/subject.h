/* What a client needs for a report on the heap, which it makes on its own side. The rules of
 * inspector.h apply. */
#ifndef MOONSTEP_CORE_SNAPSHOT_SUBJECT_H
#define MOONSTEP_CORE_SNAPSHOT_SUBJECT_H

#include "core/inspect/inspector.h"
#include "platform/process_copy.h"

/* Names an expression's value as a snapshot knows it: "table: 0x55d0c8", with a string's hash for
 * its address. The value stays on the stack, so that nothing else gets that address. */
const char *subject_evaluate(Inspector *inspector, int frame_id, const char *expression);

/* For a rebuilt state, in place of snapshot_take. The file may be far away, or have changed. */
ProcessCopy *subject_resend_heap(Inspector *inspector, const char **failure);

#endif
