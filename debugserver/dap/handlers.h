/* The handlers that request_table.c lists. Each has the type RequestHandler. */
#ifndef MOONSTEP_DAP_HANDLERS_H
#define MOONSTEP_DAP_HANDLERS_H

#include "dap/request.h"

/* lifecycle_requests.c */
RequestHandler handle_initialize, handle_attach, handle_configuration_done, handle_disconnect,
    handle_threads, handle_pause, handle_cancel, handle_source, handle_loaded_sources,
    handle_observe;

/* snapshot_requests.c */
RequestHandler handle_snapshot, handle_snapshot_heap, handle_read_snapshot;

/* breakpoint_requests.c */
RequestHandler handle_set_breakpoints, handle_set_function_breakpoints,
    handle_set_instruction_breakpoints, handle_set_data_breakpoints,
    handle_set_exception_breakpoints, handle_breakpoint_locations;

/* step_requests.c */
RequestHandler handle_continue, handle_next, handle_step_in, handle_step_out,
    handle_step_in_targets;

/* rewind_requests.c */
RequestHandler handle_data_breakpoint_info, handle_record, handle_step_back,
    handle_reverse_continue, handle_restart_frame, handle_goto_targets, handle_goto;

/* stack_requests.c */
RequestHandler handle_stack_trace, handle_exception_info, handle_disassemble;

/* variable_requests.c */
RequestHandler handle_scopes, handle_variables, handle_set_variable, handle_read_memory,
    handle_locations;

/* evaluate_requests.c */
RequestHandler handle_evaluate, handle_set_expression, handle_completions;

/* debug_requests.c */
RequestHandler handle_getinfo, handle_getlocal, handle_setlocal, handle_getupvalue,
    handle_setupvalue, handle_traceback;

/* profile_request.c */
RequestHandler handle_profile;

/* reload_request.c */
RequestHandler handle_reload;

#endif
