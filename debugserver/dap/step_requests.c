/* The requests that resume the program. The dispatcher ends the stop when one succeeds. */
#include <string.h>

#include "dap/handlers.h"

static bool can_go_forward(Request *request) {
    return !request->server->shows_snapshot || state_is_past(request->state) ||
           request_fail(request, "this is the last moment of a snapshot, which cannot run on");
}

bool handle_continue(Request *request) {
    cJSON_AddFalseToObject(request->body, "allThreadsContinued");
    return can_go_forward(request);
}

static bool begin(Request *request, Step step) {
    Arguments arguments = request_arguments(request);
    step.by_instruction = strcmp(argument_string(arguments, "granularity", ""), "instruction") == 0;
    if (request_has_failed(request) || !can_go_forward(request)) {
        return false;
    }
    if (step.by_instruction && !engine_has(target_engine(request->target), FEATURE_INSTRUCTIONS)) {
        return request_fail(request, "a stock Lua cannot step by instruction: run the program on "
                                     "moonstep");
    }
    step_begin(state_stepper(request->state), step);
    return true;
}

bool handle_next(Request *request) {
    return begin(request, (Step){.kind = STEP_OVER});
}

bool handle_step_out(Request *request) {
    return begin(request, (Step){.kind = STEP_OUT});
}

/* The id of a step-in target is the position of its call, counted from 1. */
bool handle_step_in(Request *request) {
    int position = argument_count(request_arguments(request), "targetId", 0) - 1;
    if (position < 0) {
        return begin(request, (Step){.kind = STEP_IN});
    }
    CodePlace place;
    if (step_find_call(state_stepper(request->state), position, &place) != position) {
        return request_fail(request, "%d is not a step-in target of this line", position + 1);
    }
    StepKind kind = position == place.position ? STEP_IN : STEP_TO_CALL;
    return begin(request, (Step){.kind = kind, .call_position = position});
}

static void add_target(Request *request, cJSON *description, const Code *code, int position) {
    Instruction call = engine_instruction(code, position);
    const char *callee = engine_callee(code, position);
    json_add_integer(description, "id", position + 1);
    cJSON_AddStringToObject(description, "label", callee ? callee : "function");
    SourcePlace place = sources_place(request->server->sources, code->unit->chunk,
                                      (SourcePosition){call.line, call.column});
    client_add_position(request->client, description, place.position);
}

bool handle_step_in_targets(Request *request) {
    const Stack *stack = state_stack(request->state);
    cJSON *targets = cJSON_AddArrayToObject(request->body, "targets");
    if (!stack_is_top(stack, stack_find_frame(stack, request_frame_id(request, TOP_FRAME)))) {
        return true;
    }
    const Stepper *stepper = state_stepper(request->state);
    CodePlace place;
    for (int position = 0; (position = step_find_call(stepper, position, &place)) >= 0;
         position++) {
        add_target(request, json_append_object(targets), place.code, position);
    }
    return true;
}
