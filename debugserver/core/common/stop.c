#include "core/common/stop.h"

#include <assert.h>

void stop_add_breakpoint(Stop *stop, const Breakpoint *breakpoint) {
    static const StopReason reasons[] = {
        [BREAKPOINT_SOURCE] = STOP_BREAKPOINT,
        [BREAKPOINT_FUNCTION] = STOP_FUNCTION_BREAKPOINT,
        [BREAKPOINT_INSTRUCTION] = STOP_INSTRUCTION_BREAKPOINT,
        [BREAKPOINT_DATA] = STOP_DATA_BREAKPOINT,
    };
    assert(breakpoint->setting.kind != BREAKPOINT_ERROR);
    if (stop->reason == STOP_NONE) {
        stop->reason = reasons[breakpoint->setting.kind];
    }
    (void)ARRAY_PUSH(&stop->breakpoint_ids, breakpoint->id);
}

void stop_free(Stop *stop) {
    ARRAY_FREE(&stop->breakpoint_ids);
    text_free(&stop->text);
}
