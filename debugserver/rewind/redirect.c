/* restartFrame and goto. The VM does either as the stop ends, and then reports its arrival. */
#include "control/breakpoint_requests.h"
#include "moonstep_rewind.h"
#include "rewind/rewind.h"
#include "session/client.h"
#include "session/session.h"

static const char *name_c_frame(Frame frame) {
    lua_Debug record;
    for (int level = frame.level - 1; lua_getstack(frame.thread, level, &record); level--) {
        if (lua_getinfo(frame.thread, "Sn", &record) && record.what[0] == 'C' && record.name) {
            return record.name;
        }
    }
    return "a C function";
}

static bool redirect(Request *request, Frame frame, ProbeRefusal refusal, const char *reason) {
    switch (refusal) {
    case PROBE_ACCEPTED:
        request->target->step = (Step){.reason = reason};
        stop_resume(request->target);
        return true;
    case PROBE_REFUSED_NOT_LUA:
        return request_fail(request, "that frame is a C function's, which cannot be run again");
    case PROBE_REFUSED_C_FRAME:
        return request_fail(request, "that would cross a C frame: %s is in the way",
                            name_c_frame(frame));
    case PROBE_REFUSED_PAST:
        return request_fail(request, "the program is in the past: go forward to the present first");
    default:
        return request_fail(request, "that is not a target of this function");
    }
}

bool handle_restart_frame(Request *request) {
    Frame frame;
    if (!request_frame(request, &frame)) {
        return false;
    }
    ProbeRefusal refusal = probe_restart_frame(frame.thread, frame.level);
    if (refusal == PROBE_ACCEPTED && probe_arguments_are_lost(frame.thread, frame.level)) {
        client_notify("If this call began before the attach, a parameter that it has assigned to "
                      "keeps that value.");
    }
    return redirect(request, frame, refusal, "restart");
}

static bool is_in_nested_function(const ProbeCode *code, int line) {
    for (int index = 0; index < probe_code_info(code).child_count; index++) {
        ProbeCodeInfo child = probe_code_info(probe_code_child(code, index));
        if (child.first_line < line && line < child.last_line) {
            return true;
        }
    }
    return false;
}

/* The first statement that starts on the line or, failing that, on the nearest one after it. */
static int find_statement(const Code *code, int line) {
    int found = -1;
    for (int position = 0; position < engine_instruction_count(code); position++) {
        Instruction instruction = engine_instruction(code, position);
        if (instruction.starts_statement && instruction.line >= line &&
            (found < 0 || instruction.line < engine_instruction(code, found).line)) {
            found = position;
        }
    }
    return found;
}

/* A target's id is its position, counted from 1. One that cannot be reached is listed too, so that
 * `goto` can say why. */
bool handle_goto_targets(Request *request) {
    DocumentId document = request_document(request);
    SourcePosition wanted = {request_line(request_arguments(request), "line"), 0};
    Frame frame;
    if (arguments_failed(request_arguments(request)) || !request_frame(request, &frame)) {
        return false;
    }
    Code *code = engine_place(request->target->engine, frame.thread, frame.level).code;
    SourcePosition generated[SOURCES_MAX_GENERATED];
    if (!code ||
        !sources_generated(session.sources, code->unit->chunk, document, wanted, generated) ||
        !code_spans(code, generated->line) || is_in_nested_function(code->body, generated->line)) {
        return request_fail(request, "that line is outside the function that is running");
    }
    cJSON *targets = cJSON_AddArrayToObject(request->body, "targets");
    int position = find_statement(code, generated->line);
    if (position >= 0) {
        SourcePosition found = {engine_instruction(code, position).line, 0};
        cJSON *target = json_append_object(targets);
        cJSON_AddNumberToObject(target, "id", position + 1);
        cJSON_AddStringToObject(target, "label", "Jump here");
        client_add_position(
            target, sources_in_document(session.sources, code->unit->chunk, document, found));
    }
    return true;
}

bool handle_goto(Request *request) {
    int id = argument_count(request_arguments(request), "targetId", 0);
    Frame frame;
    if (arguments_failed(request_arguments(request)) || !request_frame(request, &frame)) {
        return false;
    }
    const char *local;
    ProbeRefusal refusal = probe_jump(frame.thread, frame.level, id - 1, &local);
    if (refusal != PROBE_REFUSED_ENTERS_SCOPE) {
        return redirect(request, frame, refusal, "goto");
    }
    return local[0] == '('
               ? request_fail(request, "that would enter a 'for' loop from outside")
               : request_fail(request, "that would enter the scope of local '%s'", local);
}
