/* Restarting a frame, and jumping. The VM does either as the stop ends, and then reports its
 * arrival. */
#include "core/rewind/rewind.h"
#include "engine/compat/compat.h"
#include "moonstep_rewind.h"

static const char *name_c_frame(Frame frame) {
    lua_Debug record;
    for (int level = frame.level - 1; lua_getstack(frame.thread, level, &record); level--) {
        if (lua_getinfo(frame.thread, "Sn", &record) && record.what[0] == 'C' && record.name) {
            return record.name;
        }
    }
    return "a C function";
}

static void redirect(Rewind *rewind, Frame frame, ProbeRefusal refusal, StopReason reason) {
    lua_State *thread = rewind->debuggee->spare_thread;
    switch (refusal) {
    case PROBE_ACCEPTED:
        rewind->stepper->step = (Step){.reason = reason};
        break;
    case PROBE_REFUSED_NOT_LUA:
        luaL_error(thread, "that frame is a C function's, which cannot be run again");
        break;
    case PROBE_REFUSED_C_FRAME:
        luaL_error(thread, "that would cross a C frame: %s is in the way", name_c_frame(frame));
        break;
    case PROBE_REFUSED_PAST:
        luaL_error(thread, "the program is in the past: go forward to the present first");
        break;
    default:
        luaL_error(thread, "that is not a target of this function");
    }
}

void rewind_restart_frame(Rewind *rewind, int frame_id) {
    Frame frame = stack_find_frame(rewind->stepper->stack, frame_id);
    redirect(rewind, frame, probe_restart_frame(frame.thread, frame.level), STOP_RESTART);
    if (probe_arguments_are_lost(frame.thread, frame.level)) {
        debuggee_notify(rewind->debuggee, (Location){0},
                        "If this call began before the attach, a parameter that it has assigned to "
                        "keeps that value.");
    }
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

/* A statement that cannot be reached is found too, so that the jump can say why. */
int rewind_find_jump(Rewind *rewind, DocumentId document, SourcePosition *place) {
    const Debuggee *debuggee = rewind->debuggee;
    Code *code = debuggee_place(debuggee, stack_find_frame(rewind->stepper->stack, TOP_FRAME)).code;
    SourcePosition generated[SOURCES_MAX_GENERATED];
    if (!code ||
        !sources_generated(debuggee->sources, code->unit->chunk, document, *place, generated) ||
        !code_spans(code, generated->line) || is_in_nested_function(code->body, generated->line)) {
        return luaL_error(debuggee->spare_thread,
                          "that line is outside the function that is running");
    }
    int position = find_statement(code, generated->line);
    if (position >= 0) {
        SourcePosition found = {engine_instruction(code, position).line, 0};
        *place = sources_in_document(debuggee->sources, code->unit->chunk, document, found);
    }
    return position;
}

void rewind_jump(Rewind *rewind, int position) {
    Frame frame = stack_find_frame(rewind->stepper->stack, TOP_FRAME);
    const char *local;
    ProbeRefusal refusal = probe_jump(frame.thread, frame.level, position, &local);
    if (refusal == PROBE_REFUSED_ENTERS_SCOPE) {
        luaL_error(rewind->debuggee->spare_thread,
                   local[0] == '(' ? "that would enter a 'for' loop from outside"
                                   : "that would enter the scope of local '%s'",
                   local);
    }
    redirect(rewind, frame, refusal, STOP_JUMP);
}
