#include "control/step.h"

#include "session/session.h"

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

void step_choose_events(Target *target) {
    const Step *step = &target->step;
    unsigned selected = target->bindings.filters ? EVENT_ERROR : 0;
    if (step->kind == STEP_IN) {
        selected |= unit_event(step) | (step->has_left_coroutine ? EVENT_RETURN : 0);
    }
    engine_select(target->engine, selected);
    engine_follow(target->engine, step->thread, followed_events(step), step->depth);
}

static SourcePlace source_place(CodePlace place) {
    return sources_place(session.sources, place.code->unit->chunk, (SourcePosition){place.line, 0});
}

void step_begin(Target *target, Step step) {
    Frame top;
    step.reason = "step";
    if (!target_top_frame(target, &top)) {
        target->step = (Step){.kind = STEP_IN, .reason = step.reason};
        return;
    }
    step.thread = top.thread;
    step.depth = engine_depth(top.thread) - top.level;
    CodePlace place = engine_place(target->engine, top.thread, top.level);
    if (place.code) {
        step.origin_chunk = place.code->unit->chunk;
        step.origin = source_place(place);
    }
    target->step = step;
}

void step_to_next_line(Target *target, const char *reason) {
    target->step = (Step){.kind = STEP_IN, .reason = reason};
    step_choose_events(target);
}

static void change_course(Target *target, StepKind kind, lua_State *thread, int depth) {
    target->step.kind = kind;
    target->step.thread = thread;
    target->step.has_left_coroutine = !thread;
    target->step.depth = depth;
    step_choose_events(target);
}

bool step_can_end_in(Target *target, Frame frame) {
    if (!stop_is_program_frame(frame.thread, frame.level)) {
        return false;
    }
    CodePlace place = engine_place(target->engine, frame.thread, frame.level);
    /* Stripped code has no lines to stop at, and LuaJIT's library is partly made of it. */
    if (place.line <= 0 && !target->step.by_instruction) {
        return false;
    }
    return !place.code || !source_place(place).skipped;
}

static bool is_still_on_mapped_line(Target *target, lua_State *thread) {
    const Step *step = &target->step;
    if (step->origin.original == 0 || step->by_instruction || thread != step->thread ||
        engine_depth(thread) != step->depth) {
        return false;
    }
    CodePlace place = engine_place(target->engine, thread, 0);
    if (!place.code || place.code->unit->chunk != step->origin_chunk) {
        return false;
    }
    SourcePlace now = source_place(place);
    return now.original == step->origin.original && now.position.line == step->origin.position.line;
}

/* Control has come back to `caller`, which is `depth` deep, from the step's frame or above it. */
static bool check_return(Target *target, Frame caller, int depth) {
    const Step *step = &target->step;
    if (!step->by_instruction && step_can_end_in(target, caller)) {
        return true;
    }
    if (!step->thread) {
        return false;
    }
    Frame below;
    if (!stop_find_program_frame(caller.thread, caller.level, &below)) {
        change_course(target, STEP_IN, NULL, 0);
    } else if (step->kind == STEP_OUT && !step_can_end_in(target, caller)) {
        change_course(target, STEP_OUT, step->thread, depth);
    } else {
        /* C or skipped code may call back into the program before it returns. */
        change_course(target, STEP_IN, step->thread, depth);
    }
    return false;
}

static bool check_progress(Target *target, const Event *event) {
    const Step *step = &target->step;
    if (step->kind != STEP_IN) {
        int deepest = step->kind == STEP_OUT ? step->depth - 1 : step->depth;
        if (event->thread != step->thread || engine_depth(event->thread) > deepest) {
            return false;
        }
    }
    if (step->kind == STEP_TO_CALL &&
        engine_place(target->engine, event->thread, 0).position == step->call_position) {
        change_course(target, STEP_IN, step->thread, step->depth);
        return false;
    }
    return (event->kinds & unit_event(step)) &&
           step_can_end_in(target, (Frame){event->thread, 0}) &&
           !is_still_on_mapped_line(target, event->thread);
}

bool step_check(Target *target, const Event *event, Stop *stop) {
    const Step *step = &target->step;
    bool is_own_thread = event->thread == step->thread;
    if (event->kinds & EVENT_FINISHED) {
        change_course(target, STEP_IN, NULL, 0);
        return false;
    }
    if ((event->kinds & EVENT_TAIL_CALL) && step->kind == STEP_OVER) {
        change_course(target, STEP_OUT, step->thread, step->depth);
    }
    if ((event->kinds & (EVENT_RETURN | EVENT_RETURNED)) &&
        (is_own_thread || step->has_left_coroutine)) {
        Frame caller = {event->thread, event->kinds & EVENT_RETURN ? 1 : 0};
        int depth = engine_depth(event->thread) - caller.level;
        *stop = (Stop){.top = caller, .is_return = caller.level == 1};
        if ((!step->thread || depth < step->depth) && check_return(target, caller, depth)) {
            return true;
        }
    }
    *stop = (Stop){.top = {event->thread, 0}};
    return (event->kinds & (EVENT_LINE | EVENT_INSTRUCTION)) && check_progress(target, event);
}
