#include "control/step_requests.h"

#include <string.h>

#include "session/client.h"
#include "session/session.h"

bool handle_continue(Request *request) {
    cJSON_AddBoolToObject(request->body, "allThreadsContinued", false);
    stop_resume(request->target);
    return true;
}

static bool begin(Request *request, Step step) {
    Arguments arguments = request_arguments(request);
    step.by_instruction = strcmp(argument_string(arguments, "granularity", ""), "instruction") == 0;
    if (arguments_failed(arguments)) {
        return false;
    }
    if (step.by_instruction && !engine_has(request->target->engine, FEATURE_INSTRUCTIONS)) {
        return request_fail(request, "a stock Lua cannot step by instruction: run the program on "
                                     "moonstep");
    }
    step_begin(request->target, step);
    stop_resume(request->target);
    return true;
}

bool handle_next(Request *request) {
    return begin(request, (Step){.kind = STEP_OVER});
}

bool handle_step_out(Request *request) {
    return begin(request, (Step){.kind = STEP_OUT});
}

/* A step-in target is a call that is still to come on the current line. Its id is its position,
 * counted from 1. */
static bool is_target(const Target *target, CodePlace place, int position) {
    Instruction instruction = engine_instruction(place.code, position);
    bool has_run =
        position < place.position || (position == place.position && target->stop.top.level > 0);
    return instruction.is_call && instruction.line == place.line && !has_run;
}

static CodePlace top_place(Target *target) {
    Frame top;
    return target_top_frame(target, &top) ? engine_place(target->engine, top.thread, top.level)
                                          : (CodePlace){0};
}

bool handle_step_in(Request *request) {
    int id = argument_count(request_arguments(request), "targetId", 0);
    if (id == 0) {
        return begin(request, (Step){.kind = STEP_IN});
    }
    CodePlace place = top_place(request->target);
    if (!place.code || id > engine_instruction_count(place.code) ||
        !is_target(request->target, place, id - 1)) {
        return request_fail(request, "%d is not a step-in target of this line", id);
    }
    StepKind kind = id - 1 == place.position ? STEP_IN : STEP_TO_CALL;
    return begin(request, (Step){.kind = kind, .call_position = id - 1});
}

static void describe_target(cJSON *description, const Code *code, int position) {
    Instruction call = engine_instruction(code, position);
    const char *callee = engine_callee(code, position);
    cJSON_AddNumberToObject(description, "id", position + 1);
    cJSON_AddStringToObject(description, "label", callee ? callee : "function");
    SourcePosition generated = {call.line, call.column};
    client_add_position(description,
                        sources_place(session.sources, code->unit->chunk, generated).position);
}

bool handle_step_in_targets(Request *request) {
    Frame frame;
    if (!request_frame(request, &frame)) {
        return false;
    }
    Target *target = request->target;
    cJSON *targets = cJSON_AddArrayToObject(request->body, "targets");
    CodePlace place = top_place(target);
    if (!place.code || frame.thread != target->stop.top.thread ||
        frame.level != target->stop.top.level) {
        return true;
    }
    for (int position = 0; position < engine_instruction_count(place.code); position++) {
        if (is_target(target, place, position)) {
            describe_target(json_append_object(targets), place.code, position);
        }
    }
    return true;
}
