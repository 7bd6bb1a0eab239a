/* What only our VM can do: watch a value, go back in time, restart a frame, and jump.
 *
 * There is no second engine to abstract over, so this folder uses the VM's probe directly. A stock
 * Lua links unsupported.c instead, and its requests are refused for want of FEATURE_REWIND. Only
 * the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_REWIND_REWIND_H
#define MOONSTEP_REWIND_REWIND_H

#include "session/request.h"

enum {
    DEFAULT_HISTORY_MEGABYTES = 256,
    MOST_HISTORY_MEGABYTES = 1 << 20,
};

/* Brings recording into line with the session's settings, and forgets a client that has gone. */
void rewind_apply_settings(Target *target, int history_megabytes, bool is_attached);

/* Once the state is back in the present, applies a change to recording that has waited for that. */
void rewind_catch_up(Target *target);

bool rewind_is_past(lua_State *thread);

/* After the client has resumed `stop`: travels, if the step is backward or the state is in the
 * past. Gives the body of the next stop and changes `*stop` to it, or NULL to run live.
 * `present` and `present_body` are the stop from which the client first went back. */
cJSON *rewind_next_stop(Target *target, const Stop *present, const cJSON *present_body, Stop *stop);

/* Data breakpoints. */
void watch_place(Target *target, Binding *binding);
void watch_remove(Binding *binding, lua_State *thread);

/* Runs the bindings whose values have changed. Gives the body of a `stopped` event if any fires. */
cJSON *watches_check(Target *target, Frame frame);

/* Weak, since a stock Lua has these rows and never calls them. */
__attribute__((weak)) bool handle_data_breakpoint_info(Request *request);
__attribute__((weak)) bool handle_record(Request *request);
__attribute__((weak)) bool handle_step_back(Request *request);
__attribute__((weak)) bool handle_reverse_continue(Request *request);
__attribute__((weak)) bool handle_restart_frame(Request *request);
__attribute__((weak)) bool handle_goto_targets(Request *request);
__attribute__((weak)) bool handle_goto(Request *request);

/* Reads `recordLimit`. A mistake goes to the arguments' error. */
static inline int rewind_read_limit(Arguments arguments) {
    int megabytes = argument_integer(arguments, "recordLimit", DEFAULT_HISTORY_MEGABYTES);
    if ((megabytes < 1 || megabytes > MOST_HISTORY_MEGABYTES) && !arguments_failed(arguments)) {
        text_format(arguments.error, "'recordLimit' must be from 1 to %d megabytes",
                    MOST_HISTORY_MEGABYTES);
    }
    return megabytes;
}

#endif
