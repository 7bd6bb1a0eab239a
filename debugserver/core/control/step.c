#include "core/control/step.h"

static unsigned unit_event(const Step *step) {
    return step->by_instruction ? EVENT_INSTRUCTION : EVENT_LINE;
}

static unsigned followed_events(const Step *step) {
    switch (step->thread ? step->kind : STEP_NONE) {
    case STEP_NONE:
        return 0;
    case STEP_IN:
    case STEP_OUT:
        return EVENT_RETURN;
    case STEP_OVER:
        return EVENT_RETURN | EVENT_TAIL_CALL | unit_event(step);
    case STEP_TO_CALL:
        return EVENT_RETURN | EVENT_LINE | EVENT_INSTRUCTION;
    }
    return 0;
}

void step_choose_events(const Stepper *stepper) {
    const Step *step = &stepper->step;
    unsigned selected = stepper->wants_errors ? EVENT_ERROR : 0;
    if (step->kind == STEP_IN) {
        selected |= unit_event(step) | (step->has_left_coroutine ? EVENT_RETURN : 0);
    }
    engine_select(stepper->debuggee->engine, selected);
    engine_follow(stepper->debuggee->engine, step->thread, followed_events(step), step->depth);
}

static SourcePlace source_place(const Stepper *stepper, CodePlace place) {
    return sources_place(stepper->debuggee->sources, place.code->unit->chunk,
                         (SourcePosition){place.line, 0});
}

void step_begin(Stepper *stepper, Step step) {
    Frame top;
    step.reason = STOP_STEP;
    if (!stack_top_frame(stepper->stack, &top)) {
        stepper->step = (Step){.kind = STEP_IN, .reason = step.reason};
        return;
    }
    step.thread = top.thread;
    step.depth = engine_depth(top.thread) - top.level;
    CodePlace place = debuggee_place(stepper->debuggee, top);
    if (place.code) {
        step.origin_chunk = place.code->unit->chunk;
        step.origin = source_place(stepper, place);
    }
    stepper->step = step;
}

void step_to_next_line(Stepper *stepper, StopReason reason) {
    stepper->step = (Step){.kind = STEP_IN, .reason = reason};
    step_choose_events(stepper);
}

static void change_course(Stepper *stepper, StepKind kind, lua_State *thread, int depth) {
    stepper->step.kind = kind;
    stepper->step.thread = thread;
    stepper->step.has_left_coroutine = !thread;
    stepper->step.depth = depth;
    step_choose_events(stepper);
}

bool step_can_end_in(const Stepper *stepper, Frame frame) {
    if (!frame_is_program(frame)) {
        return false;
    }
    CodePlace place = debuggee_place(stepper->debuggee, frame);
    /* Stripped code has no lines to stop at, and LuaJIT's library is partly made of it. */
    if (place.line <= 0 && !stepper->step.by_instruction) {
        return false;
    }
    return !place.code || !source_place(stepper, place).skipped;
}

static bool is_still_on_mapped_line(const Stepper *stepper, lua_State *thread) {
    const Step *step = &stepper->step;
    if (step->origin.original == 0 || step->by_instruction || thread != step->thread ||
        engine_depth(thread) != step->depth) {
        return false;
    }
    CodePlace place = engine_place(stepper->debuggee->engine, thread, 0);
    if (!place.code || place.code->unit->chunk != step->origin_chunk) {
        return false;
    }
    SourcePlace now = source_place(stepper, place);
    return now.original == step->origin.original && now.position.line == step->origin.position.line;
}

/* Control has come back to `caller`, which is `depth` deep, from the step's frame or above it. */
static bool check_return(Stepper *stepper, Frame caller, int depth) {
    const Step *step = &stepper->step;
    if (!step->by_instruction && step_can_end_in(stepper, caller)) {
        return true;
    }
    if (!step->thread) {
        return false;
    }
    Frame below;
    if (!frame_find_program(caller, &below)) {
        change_course(stepper, STEP_IN, NULL, 0);
    } else if (step->kind == STEP_OUT && !step_can_end_in(stepper, caller)) {
        change_course(stepper, STEP_OUT, step->thread, depth);
    } else {
        /* C or skipped code may call back into the program before it returns. */
        change_course(stepper, STEP_IN, step->thread, depth);
    }
    return false;
}

static bool check_progress(Stepper *stepper, const Event *event) {
    const Step *step = &stepper->step;
    if (step->kind != STEP_IN) {
        int deepest = step->kind == STEP_OUT ? step->depth - 1 : step->depth;
        if (event->thread != step->thread || engine_depth(event->thread) > deepest) {
            return false;
        }
    }
    if (step->kind == STEP_TO_CALL &&
        engine_place(stepper->debuggee->engine, event->thread, 0).position == step->call_position) {
        change_course(stepper, STEP_IN, step->thread, step->depth);
        return false;
    }
    return (event->kinds & unit_event(step)) &&
           step_can_end_in(stepper, (Frame){event->thread, 0}) &&
           !is_still_on_mapped_line(stepper, event->thread);
}

bool step_check(Stepper *stepper, const Event *event, Stop *stop) {
    const Step *step = &stepper->step;
    bool is_own_thread = event->thread == step->thread;
    if (event->kinds & EVENT_FINISHED) {
        change_course(stepper, STEP_IN, NULL, 0);
        return false;
    }
    if ((event->kinds & EVENT_TAIL_CALL) && step->kind == STEP_OVER) {
        change_course(stepper, STEP_OUT, step->thread, step->depth);
    }
    if ((event->kinds & (EVENT_RETURN | EVENT_RETURNED)) &&
        (is_own_thread || step->has_left_coroutine)) {
        Frame caller = {event->thread, event->kinds & EVENT_RETURN ? 1 : 0};
        int depth = engine_depth(event->thread) - caller.level;
        *stop = (Stop){.reason = step->reason, .top = caller, .is_return = caller.level == 1};
        if ((!step->thread || depth < step->depth) && check_return(stepper, caller, depth)) {
            return true;
        }
    }
    *stop = (Stop){.reason = step->reason, .top = {event->thread, 0}};
    return (event->kinds & (EVENT_LINE | EVENT_INSTRUCTION)) && check_progress(stepper, event);
}

int step_find_call(const Stepper *stepper, int position, CodePlace *place) {
    Frame top;
    *place = stack_top_frame(stepper->stack, &top) ? debuggee_place(stepper->debuggee, top)
                                                   : (CodePlace){0};
    /* Under a frame that has just returned, the current instruction is the call that made it. */
    int first = place->position + (top.level > 0);
    int count = place->code ? engine_instruction_count(place->code) : 0;
    for (position = position < first ? first : position; count > 0 && position < count;
         position++) {
        Instruction instruction = engine_instruction(place->code, position);
        if (instruction.is_call && instruction.line == place->line) {
            return position;
        }
    }
    return -1;
}
