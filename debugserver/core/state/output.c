/* Passes on what the program writes, with the line that wrote it. */
#include "core/stack/activation.h"
#include "core/state/parts.h"

enum {
    /* How many C functions, such as pcall, may stand between a write and its line. */
    CALLER_LEVEL_LIMIT = 8,
};

bool state_wants_output(void *context) {
    const Debuggee *debuggee = &((State *)context)->debuggee;
    return debuggee->frontend->wants_output(debuggee->context);
}

static Location locate_writer(const State *state, lua_State *thread) {
    Activation caller;
    for (Frame frame = {thread, 1};
         frame.level <= CALLER_LEVEL_LIMIT && activation_open(&caller, frame); frame.level++) {
        if (caller.record.currentline > 0) {
            return debuggee_locate(&state->debuggee, &caller.record, caller.record.currentline);
        }
    }
    return (Location){0};
}

void state_on_output(void *context, lua_State *thread, FILE *stream, const char *bytes,
                     size_t length) {
    const State *state = context;
    const Debuggee *debuggee = &state->debuggee;
    /* What the user has evaluated is no line of the program. */
    Location location =
        budget_is_running(&state->evaluator.budget) ? (Location){0} : locate_writer(state, thread);
    debuggee->frontend->output(debuggee->context, location, stream == stderr, bytes, length);
    if (location.chunk) {
        sources_release(debuggee->sources, location.chunk);
    }
}
