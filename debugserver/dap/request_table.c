#include <string.h>

#include "dap/handlers.h"

/* clang-format off */
const RequestRow request_table[] = {
    {"initialize", handle_initialize, REQUEST_AT_ONCE, FEATURE_NONE, NULL},
    {"attach", handle_attach, REQUEST_AT_ONCE, FEATURE_NONE, NULL},
    {"launch", handle_attach, REQUEST_AT_ONCE, FEATURE_NONE, NULL},
    {"configurationDone", handle_configuration_done, REQUEST_AT_ONCE, FEATURE_NONE, "supportsConfigurationDoneRequest"},
    {"disconnect", handle_disconnect, REQUEST_AT_ONCE, FEATURE_NONE, NULL},
    {"threads", handle_threads, REQUEST_AT_ONCE, FEATURE_NONE, NULL},
    {"cancel", handle_cancel, REQUEST_AT_ONCE, FEATURE_NONE, "supportsCancelRequest"},
    {"moonstep/observe", handle_observe, REQUEST_AT_ONCE, FEATURE_NONE, NULL},

    {"source", handle_source, REQUEST_AT_ONCE, FEATURE_NONE, NULL},
    {"loadedSources", handle_loaded_sources, REQUEST_AT_ONCE, FEATURE_NONE, "supportsLoadedSourcesRequest"},
    {"disassemble", handle_disassemble, REQUEST_AT_SAFE_POINT, FEATURE_INSTRUCTIONS, "supportsDisassembleRequest"},

    {"setBreakpoints", handle_set_breakpoints, REQUEST_AT_ONCE, FEATURE_NONE, NULL},
    {"setFunctionBreakpoints", handle_set_function_breakpoints, REQUEST_AT_ONCE, FEATURE_NONE, "supportsFunctionBreakpoints"},
    {"setInstructionBreakpoints", handle_set_instruction_breakpoints, REQUEST_AT_ONCE, FEATURE_INSTRUCTIONS, "supportsInstructionBreakpoints"},
    {"setExceptionBreakpoints", handle_set_exception_breakpoints, REQUEST_AT_ONCE, FEATURE_NONE, "supportsExceptionFilterOptions"},
    {"breakpointLocations", handle_breakpoint_locations, REQUEST_AT_SAFE_POINT, FEATURE_NONE, "supportsBreakpointLocationsRequest"},

    {"pause", handle_pause, REQUEST_AT_ONCE, FEATURE_NONE, NULL},
    {"continue", handle_continue, REQUEST_RESUMING, FEATURE_NONE, NULL},
    {"next", handle_next, REQUEST_RESUMING, FEATURE_NONE, NULL},
    {"stepIn", handle_step_in, REQUEST_RESUMING, FEATURE_NONE, NULL},
    {"stepOut", handle_step_out, REQUEST_RESUMING, FEATURE_NONE, NULL},
    {"stepInTargets", handle_step_in_targets, REQUEST_WHILE_STOPPED, FEATURE_INSTRUCTIONS, "supportsStepInTargetsRequest"},

    {"dataBreakpointInfo", handle_data_breakpoint_info, REQUEST_AT_SAFE_POINT, FEATURE_REWIND, NULL},
    {"setDataBreakpoints", handle_set_data_breakpoints, REQUEST_AT_ONCE, FEATURE_REWIND, "supportsDataBreakpoints"},
    {"moonstep/record", handle_record, REQUEST_AT_SAFE_POINT, FEATURE_REWIND, NULL},
    {"stepBack", handle_step_back, REQUEST_RESUMING, FEATURE_REWIND, "supportsStepBack"},
    {"reverseContinue", handle_reverse_continue, REQUEST_RESUMING, FEATURE_REWIND, NULL},
    {"restartFrame", handle_restart_frame, REQUEST_RESUMING, FEATURE_REWIND, "supportsRestartFrame"},
    {"gotoTargets", handle_goto_targets, REQUEST_WHILE_STOPPED, FEATURE_REWIND, "supportsGotoTargetsRequest"},
    {"goto", handle_goto, REQUEST_RESUMING, FEATURE_REWIND, NULL},

    {"stackTrace", handle_stack_trace, REQUEST_WHILE_STOPPED, FEATURE_NONE, "supportsDelayedStackTraceLoading"},
    {"exceptionInfo", handle_exception_info, REQUEST_WHILE_STOPPED, FEATURE_NONE, "supportsExceptionInfoRequest"},
    {"scopes", handle_scopes, REQUEST_WHILE_STOPPED, FEATURE_NONE, NULL},
    {"variables", handle_variables, REQUEST_WHILE_STOPPED, FEATURE_NONE, "supportsValueFormattingOptions"},
    {"setVariable", handle_set_variable, REQUEST_WHILE_STOPPED, FEATURE_NONE, "supportsSetVariable"},
    {"readMemory", handle_read_memory, REQUEST_WHILE_STOPPED, FEATURE_NONE, "supportsReadMemoryRequest"},
    {"locations", handle_locations, REQUEST_WHILE_STOPPED, FEATURE_NONE, NULL},

    {"evaluate", handle_evaluate, REQUEST_AT_SAFE_POINT, FEATURE_NONE, "supportsEvaluateForHovers"},
    {"setExpression", handle_set_expression, REQUEST_AT_SAFE_POINT, FEATURE_NONE, "supportsSetExpression"},
    {"completions", handle_completions, REQUEST_AT_SAFE_POINT, FEATURE_NONE, "supportsCompletionsRequest"},

    {"moonstep/getinfo", handle_getinfo, REQUEST_AT_SAFE_POINT, FEATURE_NONE, NULL},
    {"moonstep/getlocal", handle_getlocal, REQUEST_WHILE_STOPPED, FEATURE_NONE, NULL},
    {"moonstep/setlocal", handle_setlocal, REQUEST_WHILE_STOPPED, FEATURE_NONE, NULL},
    {"moonstep/getupvalue", handle_getupvalue, REQUEST_AT_SAFE_POINT, FEATURE_NONE, NULL},
    {"moonstep/setupvalue", handle_setupvalue, REQUEST_AT_SAFE_POINT, FEATURE_NONE, NULL},
    {"moonstep/traceback", handle_traceback, REQUEST_WHILE_STOPPED, FEATURE_NONE, NULL},
    {"moonstep/profile", handle_profile, REQUEST_AT_ONCE, FEATURE_NONE, NULL},
    {"moonstep/reload", handle_reload, REQUEST_IN_EACH_STATE, FEATURE_NONE, NULL},
    {"moonstep/snapshot", handle_snapshot, REQUEST_AT_SAFE_POINT, FEATURE_NONE, NULL},
    {"moonstep/snapshotHeap", handle_snapshot_heap, REQUEST_AT_SAFE_POINT, FEATURE_NONE, NULL},
    {"moonstep/readSnapshot", handle_read_snapshot, REQUEST_AT_ONCE, FEATURE_NONE, NULL},

    {0},
};
/* clang-format on */

const Capability request_refinements[] = {
    {"supportsClipboardContext", FEATURE_NONE},
    {"supportsConditionalBreakpoints", FEATURE_NONE},
    {"supportsHitConditionalBreakpoints", FEATURE_NONE},
    {"supportsLogPoints", FEATURE_NONE},
    {"supportsSteppingGranularity", FEATURE_INSTRUCTIONS},
    {0},
};

bool request_is_for_observers(const RequestRow *row) {
    static const char *const commands[] = {
        "moonstep/observe",
        "threads",
        "cancel",
        "disconnect",
        "moonstep/snapshot",
        "moonstep/profile",
        "moonstep/readSnapshot",
    };
    for (size_t index = 0; index < COUNT_OF(commands); index++) {
        if (strcmp(row->command, commands[index]) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_for_travel(const RequestRow *row) {
    return row->handler == handle_data_breakpoint_info ||
           row->handler == handle_set_data_breakpoints ||
           (row->place == REQUEST_RESUMING && row->handler != handle_restart_frame &&
            row->handler != handle_goto);
}

bool request_needs_program(const RequestRow *row, bool has_history) {
    if (has_history && is_for_travel(row)) {
        return false;
    }
    return row->place == REQUEST_RESUMING || row->needs != FEATURE_NONE ||
           row->handler == handle_reload || row->handler == handle_profile ||
           row->handler == handle_snapshot;
}

const char *request_purpose(const RequestRow *row) {
    static const char *const purposes[][2] = {
        {"dataBreakpointInfo", "stop when a value changes"},
        {"setDataBreakpoints", "stop when a value changes"},
        {"moonstep/record", "record"},
        {"stepBack", "step backwards"},
        {"reverseContinue", "run backwards"},
        {"restartFrame", "restart a function"},
        {"gotoTargets", "jump to another line"},
        {"goto", "jump to another line"},
        {"stepInTargets", "choose a call to step into"},
        {"disassemble", "show instructions"},
        {"setInstructionBreakpoints", "stop at an instruction"},
    };
    for (size_t index = 0; index < COUNT_OF(purposes); index++) {
        if (strcmp(row->command, purposes[index][0]) == 0) {
            return purposes[index][1];
        }
    }
    return "do that";
}
