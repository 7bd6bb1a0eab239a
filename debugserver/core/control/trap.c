#include "core/control/trap.h"

#include "core/control/line_loop.h"
#include "engine/compat/compat.h"

static void arm_lines(Engine *engine, Code *code, LineRange lines, bool armed) {
    for (int line = code_next_line(code, lines.first); line != 0 && line <= lines.last;
         line = code_next_line(code, line + 1)) {
        engine_arm_line(engine, code, line, armed);
    }
}

/* Without instructions, the trap must see each frame go through the statement, and see it leave or
 * be replaced, since an error or a short circuit may cut the statement short. These places can be
 * hot though the statement is not, so they are armed only once a frame has entered it. */
static void arm_surroundings(Engine *engine, Code *code, const CompiledStatement *statement,
                             bool armed) {
    engine_arm_entry(engine, code, armed);
    arm_lines(engine, code, statement->text.cycle, armed);
    /* Each iteration of a `for` loop begins another execution of its header. */
    int next = code_next_line(code, statement->text.lines.last + 1);
    arm_lines(engine, code, (LineRange){next, next}, armed);
}

static void set_armed(Engine *engine, Code *code, const Trap *trap, bool armed) {
    switch (trap->kind) {
    case TRAP_LINE:
        engine_arm_line(engine, code, trap->where, armed);
        if (trap->is_revisited && !engine_has(engine, FEATURE_INSTRUCTIONS)) {
            arm_lines(engine, code, trap->statement.text.lines, armed);
        }
        line_loop_arm(engine, code, trap, armed);
        if (trap->has_surroundings) {
            arm_surroundings(engine, code, &trap->statement, armed);
        }
        break;
    case TRAP_POSITION:
        engine_arm_position(code, trap->where, armed);
        break;
    case TRAP_EXITS:
        if (trap->needs_extents) {
            arm_lines(engine, code, (LineRange){1, INT_MAX}, armed);
        }
        break;
    case TRAP_ENTRY:
        /* The first line to run need not be the lowest, and a loop may come back to it. */
        engine_arm_entry(engine, code, armed);
        arm_lines(engine, code, (LineRange){1, INT_MAX}, armed);
        break;
    }
}

/* For after something is disarmed, which may have shared a place with what stays. */
static void arm_all(Engine *engine, Code *code) {
    for (const Trap *trap = code->traps; trap; trap = trap->next) {
        set_armed(engine, code, trap, true);
    }
}

/* A one-line loop comes back to its line too, but each iteration counts. */
static bool is_revisited(const CompiledStatement *statement, const Code *code, int line) {
    int first = execution_next_run(statement, code, NO_RUN, line);
    return first != NO_RUN && statement->text.lines.first < statement->text.lines.last &&
           first < statement->last_run &&
           execution_next_run(statement, code, first + 1, line) != NO_RUN;
}

static void trap_destroy(Trap *trap) {
    word_map_free(&trap->progress);
    free(trap);
}

bool trap_add(Bindings *bindings, Code *code, Binding *binding, TrapKind kind, int where) {
    Trap **link = &code->traps;
    for (; *link; link = &(*link)->next) {
        if ((*link)->binding == binding && (*link)->kind == kind && (*link)->where == where) {
            return true;
        }
    }
    Trap *trap = malloc(sizeof *trap);
    if (!trap || (!code->traps && !ARRAY_PUSH(&bindings->trapped, code))) {
        free(trap);
        return false;
    }
    *trap = (Trap){
        .binding = binding, .kind = kind, .where = where, .needs_extents = kind == TRAP_EXITS};
    if (kind == TRAP_LINE) {
        trap->statement = execution_find_statement(bindings->debuggee->sources, code, where);
        trap->is_revisited = is_revisited(&trap->statement, code, where);
        const StatementLines *text = &trap->statement.text;
        bool is_shared =
            text->has_twin && !engine_has(bindings->debuggee->engine, FEATURE_INSTRUCTIONS);
        trap->needs_extents =
            trap->statement.is_inferred ||
            ((text->holds_loop || text->opens_loop || text->ends_for) && !is_shared);
    }
    *link = trap;
    set_armed(bindings->debuggee->engine, code, trap, true);
    return true;
}

static void unlist(Bindings *bindings, const Code *code) {
    for (size_t index = bindings->trapped.count; index-- > 0;) {
        if (bindings->trapped.items[index] == code) {
            ARRAY_REMOVE(&bindings->trapped, index);
            return;
        }
    }
}

void traps_remove(Bindings *bindings, Code *code, bool (*is_chosen)(const Trap *trap)) {
    bool any_removed = false;
    for (Trap **link = &code->traps; *link;) {
        Trap *trap = *link;
        if (is_chosen(trap)) {
            *link = trap->next;
            set_armed(bindings->debuggee->engine, code, trap, false);
            trap_destroy(trap);
            any_removed = true;
        } else {
            link = &trap->next;
        }
    }
    if (!any_removed) {
        return;
    }
    arm_all(bindings->debuggee->engine, code);
    if (!code->traps) {
        unlist(bindings, code);
    }
}

void traps_remove_everywhere(Bindings *bindings, bool (*is_chosen)(const Trap *trap)) {
    for (size_t index = bindings->trapped.count; index-- > 0;) {
        traps_remove(bindings, bindings->trapped.items[index], is_chosen);
    }
}

void traps_forget(Bindings *bindings, Code *code) {
    if (code->traps) {
        unlist(bindings, code);
    }
    while (code->traps) {
        Trap *trap = code->traps;
        code->traps = trap->next;
        trap_destroy(trap);
    }
}

static void learn_extents(const Debuggee *debuggee, Trap *trap, lua_State *thread, Code *code) {
    trap->needs_extents = false;
    extents_learn(&code->extents, debuggee->spare_thread, thread, 0);
    trap->statement = execution_find_statement(debuggee->sources, code, trap->where);
    trap->is_revisited = is_revisited(&trap->statement, code, trap->where);
    line_loop_prepare(trap, code, thread);
    set_armed(debuggee->engine, code, trap, true);
}

static void add_exits(Bindings *bindings, Trap *trap, lua_State *thread, Code *code) {
    Engine *engine = bindings->debuggee->engine;
    set_armed(engine, code, trap, false);
    trap->needs_extents = false;
    extents_learn(&code->extents, bindings->debuggee->spare_thread, thread, 0);
    for (size_t index = 0; index < code->extents.exits.count; index++) {
        trap_add(bindings, code, trap->binding, TRAP_LINE,
                 execution_find_statement(bindings->debuggee->sources, code,
                                          code->extents.exits.items[index])
                     .text.lines.first);
    }
    arm_all(engine, code);
}

/* Follows the frame through the statement. Gives whether it has come to the first run of the trap's
 * line. */
static bool follow_frame(Trap *trap, const Event *event, CodePlace place) {
    const CompiledStatement *statement = &trap->statement;
    bool is_inside =
        (event->kinds & EVENT_ARMED_LINE) && line_range_has(statement->text.lines, place.line);
    if (!is_inside && trap->progress.count == 0) {
        return false;
    }
    uint64_t key = trap_frame_key(event->thread);
    int previous = (int)(intptr_t)word_map_get(&trap->progress, key) - 1;
    bool has_left =
        (event->kinds & EVENT_ENTRY) || ((event->kinds & EVENT_ARMED_LINE) && !is_inside);
    if (previous != NO_RUN && has_left) {
        word_map_remove(&trap->progress, key);
        previous = NO_RUN;
    }
    if (!is_inside) {
        return false;
    }
    const Code *code = place.code;
    int first = execution_next_run(statement, code, NO_RUN, place.line);
    int later = execution_next_run(statement, code, previous, place.line);
    int run = later != NO_RUN ? later : first;
    if (run == NO_RUN || run == statement->last_run) {
        word_map_remove(&trap->progress, key);
    } else {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed. */
        (void)word_map_set(&trap->progress, key, (void *)(intptr_t)(run + 1));
    }
    return place.line == trap->where && run == first;
}

/* Each Lua has lines of its own for what repeats and closes a `for`. Where the body is on the lines
 * of the header or of the `end`, those add no hit. */
static bool is_loop_control(const Trap *trap, const Event *event, CodePlace place) {
    const StatementLines *text = &trap->statement.text;
    for (size_t index = 0; index < place.code->extents.loops.count; index++) {
        const CodeLoop *loop = &place.code->extents.loops.items[index];
        if (loop->closing_line == place.line && loop->lines.last == place.line &&
            execution_is_closing(event->thread, place)) {
            return true;
        }
        if (trap->is_revisited && loop->shared_line == loop->lines.last &&
            loop->shared_line == text->lines.last && loop->lines.first == place.line &&
            place.line < loop->shared_line &&
            execution_is_running(event->thread, event->frame, loop)) {
            return true;
        }
        /* Where Lua jumps to the first iteration, it reports that as well as the header. */
        if (trap->is_revisited && loop->shared_line == place.line &&
            loop->lines.first == place.line && line_loop_jumps_to_first(loop, event->thread) &&
            !execution_is_in_body(event->thread, event->frame, loop)) {
            return true;
        }
    }
    return false;
}

static bool is_line_reached(Trap *trap, const Event *event, CodePlace place) {
    bool is_here = (event->kinds & EVENT_ARMED_LINE) && trap->where == place.line;
    if (trap->is_revisited && place.position < 0) {
        is_here = follow_frame(trap, event, place);
    } else if (trap->is_revisited && is_here) {
        is_here =
            !execution_has_passed(&trap->statement, place, (LineRange){place.line, place.line});
    }
    return is_here &&
           (place.code->extents.loops.count == 0 || !is_loop_control(trap, event, place));
}

static bool is_reached(Trap *trap, const Event *event, CodePlace place) {
    unsigned kinds = event->kinds;
    switch (trap->kind) {
    case TRAP_LINE:
        return is_line_reached(trap, event, place);
    case TRAP_POSITION:
        return (kinds & EVENT_ARMED_POSITION) && trap->where == place.position;
    case TRAP_ENTRY:
        trap->is_entered |= (kinds & EVENT_ENTRY) != 0;
        if (!trap->is_entered || !(kinds & EVENT_ARMED_LINE)) {
            return false;
        }
        trap->is_entered = false;
        return true;
    case TRAP_EXITS:
        break;
    }
    return false;
}

bool traps_check(Bindings *bindings, const Event *event, bool passes_lines, Stop *stop) {
    Frame frame = {event->thread, 0};
    CodePlace place = debuggee_place(bindings->debuggee, frame);
    if (!place.code) {
        return false;
    }
    /* Asking Lua for these would be a tenth of the cost of a condition. */
    event->frame->linedefined = place.code->first_line;
    event->frame->lastlinedefined = place.code->last_line;
    bindings->is_checking = true;
    for (Trap *trap = place.code->traps; trap; trap = trap->next) {
        if (trap->needs_extents && trap->kind == TRAP_EXITS) {
            add_exits(bindings, trap, event->thread, place.code);
        } else if (trap->needs_extents && place.line == trap->where) {
            learn_extents(bindings->debuggee, trap, event->thread, place.code);
        }
        Hit hit = {frame, event->frame, 0, place.site};
        bool is_hit = trap->loop.is_present ? line_loop_is_hit(bindings, trap, event, place)
                                            : is_reached(trap, event, place) &&
                                                  binding_passes(bindings, trap->binding, &hit);
        /* A `for` on one line shows by its locals where a frame is. */
        if (trap->progress.count > 0 && !trap->has_surroundings &&
            (trap->is_revisited || trap->loop.test)) {
            trap->has_surroundings = true;
            set_armed(bindings->debuggee->engine, place.code, trap, true);
        }
        if (is_hit && binding_takes_hit(bindings, trap->binding, &hit) &&
            !(passes_lines && trap->kind == TRAP_LINE)) {
            stop_add_breakpoint(stop, trap->binding->breakpoint);
        }
    }
    bindings->is_checking = false;
    if (bindings->has_old_lines) {
        bindings_follow_lines(bindings);
    }
    return stop->reason != STOP_NONE;
}
