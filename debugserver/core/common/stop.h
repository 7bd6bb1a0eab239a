/* What a rule gives when the program must stop: why, and where.
 *
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_CORE_COMMON_STOP_H
#define MOONSTEP_CORE_COMMON_STOP_H

#include "core/common/breakpoint.h"
#include "core/common/frame.h"

typedef enum StopReason {
    STOP_NONE,
    STOP_BREAKPOINT, /* Also moonstep.breakpoint(), which has no id. */
    STOP_FUNCTION_BREAKPOINT,
    STOP_INSTRUCTION_BREAKPOINT,
    STOP_DATA_BREAKPOINT,
    STOP_ERROR,
    STOP_STEP,
    STOP_PAUSE,
    STOP_ENTRY,
    STOP_JUMP,
    STOP_RESTART,
    STOP_HISTORY_START,
} StopReason;

/* Invariant: `error_index` is not 0 when the reason is STOP_ERROR. Each event clears one of these,
 * which takes gcc a slow instruction above 80 bytes. */
typedef struct Stop {
    Frame top; /* Levels above it are the debugger's own, or have already returned. */
    StopReason reason : 8;
    FilterId filter : 8; /* The one that stopped for the error. */
    bool is_return;      /* Level 0 is returning, and its results can be read. */
    bool is_past;
    int error_index; /* Where the error stands on the stack of `top.thread`, or 0. */
    ARRAY(int) breakpoint_ids;
    Text text; /* The error, or what a data breakpoint saw change. */
} Stop;

/* The first breakpoint to be added gives the stop its reason. */
void stop_add_breakpoint(Stop *stop, const Breakpoint *breakpoint);

void stop_free(Stop *stop);

#endif
