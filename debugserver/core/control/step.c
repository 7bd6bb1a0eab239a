#include "core/control/step.h"

enum {
    /* How many lines of Lua one statement of a transpiled file is taken to become, at most. */
    GENERATED_LINE_LIMIT = 500,
};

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
    if (step->kind == STEP_OVER && step->try_holder.last != 0) {
        selected |= EVENT_LINE;
    }
    engine_select(stepper->debuggee->engine, selected);
    engine_follow(stepper->debuggee->engine, step->thread, followed_events(step), step->depth);
}

static SourcePlace source_place(const Stepper *stepper, CodePlace place) {
    return sources_place(stepper->debuggee->sources, place.code->unit->chunk,
                         (SourcePosition){place.line, 0});
}

static bool is_origin_line(const Step *step, SourcePlace place) {
    return place.original > 0 && place.original == step->origin.original &&
           place.position.line == step->origin.position.line;
}

/* A transpiler may compute a statement's later lines first, and then come back to its first. The
 * end of a function or of an iteration comes back as well, but is not part of the statement. */
static LineRange find_generated_lines(const Stepper *stepper, const Step *step, CodePlace place) {
    LineRange lines = {place.line + 1, 0};
    for (CodePlace later = place; (later.line = code_next_line(place.code, later.line + 1)) != 0 &&
                                  later.line < place.code->last_line &&
                                  later.line - place.line < GENERATED_LINE_LIMIT;) {
        if (is_origin_line(step, source_place(stepper, later))) {
            CompiledStatement statement =
                execution_find_statement(stepper->debuggee->sources, place.code, later.line);
            if (!statement.is_inferred &&
                statement.text.loop_line == step->statement.text.loop_line &&
                statement.text.loop_line != place.line) {
                lines.last = statement.text.lines.last;
            }
        }
    }
    return lines;
}

static void record_origin(const Stepper *stepper, Step *step, Frame top, CodePlace place) {
    Sources *sources = stepper->debuggee->sources;
    Chunk *chunk = place.code->unit->chunk;
    step->origin_chunk = chunk;
    step->origin = source_place(stepper, place);
    step->origin_serial = place.code->serial;
    step->statement = execution_find_current(stepper->debuggee, top, place);
    step->run = execution_next_run(&step->statement, place.code, NO_RUN, place.line);
    if (step->origin.original <= 0 || step->by_instruction) {
        return;
    }
    step->generated = find_generated_lines(stepper, step, place);
    if (statement_map_holds_try_block(sources_statements(sources, chunk), code_lines(place.code))) {
        step->try_holder = code_lines(place.code);
    }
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
        record_origin(stepper, &step, top, place);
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
    if (depth != stepper->step.depth) {
        stepper->step.origin_chunk = NULL;
    }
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

/* Where the running frame is, if it is the one in which the step began. Otherwise it has no code.
 */
static CodePlace place_in_own_frame(const Stepper *stepper, lua_State *thread) {
    const Step *step = &stepper->step;
    if (!step->origin_chunk || step->by_instruction || thread != step->thread ||
        engine_depth(thread) != step->depth) {
        return (CodePlace){0};
    }
    CodePlace place = engine_place(stepper->debuggee->engine, thread, 0);
    return place.code && place.code->serial == step->origin_serial ? place : (CodePlace){0};
}

static bool repeats_loop(const Step *step, int line) {
    return step->statement.text.holds_loop && line_range_has(step->statement.text.lines, line);
}

bool step_is_passing_loop(const Stepper *stepper, lua_State *thread) {
    if (stepper->step.kind != STEP_OVER) {
        return false;
    }
    CodePlace place = place_in_own_frame(stepper, thread);
    return place.code && repeats_loop(&stepper->step, place.line);
}

/* Follows the frame through the runs of its statement. */
static bool continues_statement(Step *step, CodePlace place) {
    if (repeats_loop(step, place.line)) {
        return true;
    }
    if (!line_range_has(step->statement.text.lines, place.line)) {
        return false;
    }
    step->run = execution_next_run(&step->statement, place.code, step->run, place.line);
    return step->run != NO_RUN;
}

bool step_stays_in_statement(Stepper *stepper, lua_State *thread) {
    Step *step = &stepper->step;
    CodePlace place = place_in_own_frame(stepper, thread);
    if (!place.code) {
        return false;
    }
    if (execution_is_closing(thread, place) ||
        (step->kind == STEP_OVER && continues_statement(step, place))) {
        return true;
    }
    /* Only some Luas report the start of a body that shares its line with the header. */
    if (step->kind == STEP_OVER && line_range_has(step->statement.text.lines, place.line) &&
        execution_is_opening(thread, place)) {
        step->run = execution_next_run(&step->statement, place.code, NO_RUN, place.line);
        return true;
    }
    if (step->kind == STEP_OVER && line_range_has(step->generated, place.line)) {
        return true;
    }
    if (!is_origin_line(step, source_place(stepper, place))) {
        return false;
    }
    /* The original line has become several statements, and the next has begun. */
    step->statement = execution_find_statement(stepper->debuggee->sources, place.code, place.line);
    step->run = execution_next_run(&step->statement, place.code, NO_RUN, place.line);
    return true;
}

/* A `try` block runs two levels down, under pcall, and its `catch` one. */
static bool enters_try_block(const Stepper *stepper, lua_State *thread, int depth) {
    const Step *step = &stepper->step;
    if (step->kind != STEP_OVER || step->try_holder.last == 0 || depth > step->depth + 2) {
        return false;
    }
    Code *code = engine_place(stepper->debuggee->engine, thread, 0).code;
    if (!code || code->unit->chunk != step->origin_chunk ||
        !line_range_has(step->try_holder, code->first_line)) {
        return false;
    }
    const StatementMap *map = sources_statements(stepper->debuggee->sources, code->unit->chunk);
    return statement_map_is_try_block(map, code_lines(code));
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
        if (event->thread != step->thread) {
            return false;
        }
        int depth = engine_depth(event->thread);
        if (depth > deepest && !enters_try_block(stepper, event->thread, depth)) {
            return false;
        }
    }
    if (step->kind == STEP_TO_CALL &&
        engine_place(stepper->debuggee->engine, event->thread, 0).position == step->call_position) {
        change_course(stepper, STEP_IN, step->thread, step->depth);
        return false;
    }
    return (event->kinds & unit_event(step)) && !step_stays_in_statement(stepper, event->thread) &&
           step_can_end_in(stepper, (Frame){event->thread, 0});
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
