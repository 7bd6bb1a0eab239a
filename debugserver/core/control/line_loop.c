#include "core/control/line_loop.h"

#include "core/evaluate/evaluate.h"
#include "engine/compat/compat.h"

enum {
    /* A frame that ends in the loop leaves its record behind. */
    RECORD_LIMIT = 4096,
};

static bool is_on_line(const CodeLoop *loop, int line) {
    return loop->shared_line == line || (loop->lines.first == line && loop->lines.last == line);
}

static bool is_for(const CodeLoop *loop) {
    return loop->kind == LOOP_NUMERIC || loop->kind == LOOP_GENERIC;
}

static bool names(const Binding *binding, uint64_t name_hash) {
    return (binding->condition && condition_names(binding->condition, name_hash)) ||
           (binding->log_message && condition_names(binding->log_message, name_hash));
}

/* The header of a generic `for` runs its last line a number of times that depends on the Lua, so
 * only the body counts there. */
static void prepare_body(Trap *trap, const CodeExtents *extents) {
    LineRange header = trap->statement.text.lines;
    for (size_t index = 0; index < extents->loops.count; index++) {
        const CodeLoop *loop = &extents->loops.items[index];
        if (loop->kind == LOOP_GENERIC && loop->shared_line == trap->where &&
            header.first < header.last && header.last == trap->where) {
            trap->loop = (LineLoop){.is_present = true, .body_local = loop->hidden_local + 1};
        }
    }
}

static bool every_for_jumps_to_first(lua_State *thread) {
    return LUA_VERSION_NUM < 504 && !compat_is_luajit(thread);
}

bool line_loop_jumps_to_first(const CodeLoop *loop, lua_State *thread) {
    return loop->kind == LOOP_GENERIC || every_for_jumps_to_first(thread);
}

void line_loop_prepare(Trap *trap, const Code *code, lua_State *thread) {
    const CodeExtents *extents = &code->extents;
    LineLoop *state = &trap->loop;
    prepare_body(trap, extents);
    if (trap->is_revisited || state->body_local > 0) {
        return;
    }
    int count = 0;
    for (size_t index = 0; index < extents->loops.count; index++) {
        const CodeLoop *loop = &extents->loops.items[index];
        count += is_on_line(loop, trap->where);
        state->is_present |= is_on_line(loop, trap->where) && is_for(loop);
    }
    state->test = count == 1 && !state->is_present ? trap->statement.text.while_test : NULL;
    state->is_present |= state->test != NULL;
    state->has_several = count > 1;
    state->jumps_to_first = every_for_jumps_to_first(thread);
    for (size_t index = 0; index < extents->variables.count; index++) {
        const LoopVariable *variable = &extents->variables.items[index];
        const CodeLoop *loop = &extents->loops.items[variable->loop];
        if (is_on_line(loop, trap->where) && loop->hidden_local > state->awaited.hidden_local &&
            names(trap->binding, variable->name_hash)) {
            state->awaited = *loop;
        }
    }
}

static bool arms_first(const LineLoop *state) {
    return !state->jumps_to_first && (state->awaited.hidden_local > 0 || state->has_several);
}

void line_loop_arm(Engine *engine, Code *code, const Trap *trap, bool armed) {
    for (size_t index = 0; arms_first(&trap->loop) && index < code->extents.loops.count; index++) {
        const CodeLoop *loop = &code->extents.loops.items[index];
        if (loop->kind == LOOP_NUMERIC && is_on_line(loop, trap->where)) {
            engine_arm_first_iteration(engine, code, loop, armed);
        }
    }
}

static bool reports_first(const Engine *engine, const LineLoop *state, const CodeLoop *loop) {
    return loop->kind == LOOP_GENERIC || state->jumps_to_first ||
           (arms_first(state) && engine_reports_first_iterations(engine));
}

/* The innermost `for` of the line that the frame is in, or one of all zeros. */
static CodeLoop find_running(const Event *event, CodePlace place) {
    CodeLoop running = {0};
    for (size_t index = 0; index < place.code->extents.loops.count; index++) {
        const CodeLoop *loop = &place.code->extents.loops.items[index];
        if (is_on_line(loop, place.line) && loop->hidden_local > running.hidden_local &&
            execution_is_in_body(event->thread, event->frame, loop)) {
            running = *loop;
        }
    }
    return running;
}

static bool is_armed_body(const Trap *trap, CodePlace place) {
    for (size_t index = 0; arms_first(&trap->loop) && index < place.code->extents.loops.count;
         index++) {
        if (place.code->extents.loops.items[index].body == place.position) {
            return true;
        }
    }
    return false;
}

/* Before the loop, the name would mean another variable or none. */
static bool awaits_variable(const Debuggee *debuggee, LineLoop *state, const Event *event,
                            CodePlace place) {
    if (state->awaited.hidden_local == 0 || (place.site != 0 && place.site == state->body_site)) {
        return false;
    }
    if (execution_is_running(event->thread, event->frame, &state->awaited)) {
        state->body_site = place.site;
        return false;
    }
    if (!state->has_warned && !reports_first(debuggee->engine, state, &state->awaited)) {
        state->has_warned = true;
        debuggee_notify(debuggee, location_of_place(place),
                        "The breakpoint at line %d misses the first iteration of its loop, which "
                        "this Lua does not report. Put the loop's body on a line of its own, and "
                        "set the breakpoint there.",
                        place.line);
    }
    return true;
}

/* ---- The test of a `while` ---- */

typedef struct Forecast {
    Evaluator *evaluator;
    Frame frame;
    const char *test;
    bool is_false;
} Forecast;

static int forecast(lua_State *spare) {
    Forecast *task = lua_touserdata(spare, 1);
    int count = evaluate(task->evaluator, task->frame, task->test, EVALUATE_READ_ONLY);
    task->is_false = count == 0 || (count > 0 && !lua_toboolean(spare, -count));
    return 0;
}

/* A test that changes nothing gives the program the answer that it gives here. Any other does work
 * of its own, and so counts. */
static bool is_ending(const Bindings *bindings, const Trap *trap, lua_State *thread) {
    lua_State *spare = bindings->debuggee->spare_thread;
    Forecast task = {bindings->evaluator, {thread, 0}, .test = trap->loop.test};
    if (compat_protect(spare, forecast, &task) != LUA_OK) {
        lua_pop(spare, 1);
    }
    return task.is_false;
}

/* ---- Events ---- */

/* The instructions that repeat a loop may be on another line of its header. */
static bool is_in_header(const Trap *trap, int line) {
    return line_range_has(trap->statement.text.lines, line);
}

static bool is_in_body(const LineLoop *state, const Event *event) {
    const char *name = lua_getlocal(event->thread, event->frame, state->body_local);
    lua_pop(event->thread, name != NULL);
    return name && name[0] != '(';
}

/* A body that starts on its header's line and ends on another comes back twice to the first. */
static bool is_between_iterations(const Event *event, CodePlace place) {
    for (size_t index = 0; index < place.code->extents.loops.count; index++) {
        const CodeLoop *loop = &place.code->extents.loops.items[index];
        if (loop->shared_line == place.line && loop->lines.first == place.line &&
            loop->lines.last > place.line &&
            execution_is_running(event->thread, event->frame, loop) &&
            !execution_is_in_body(event->thread, event->frame, loop)) {
            return true;
        }
    }
    return false;
}

/* For each frame in which the trap was last hit, `progress` has the hidden local of the loop that
 * was running, plus 1. A `while` keeps that until the frame leaves the line. */
bool line_loop_is_hit(const Bindings *bindings, Trap *trap, const Event *event, CodePlace place) {
    const Engine *engine = bindings->debuggee->engine;
    LineLoop *state = &trap->loop;
    bool is_here = place.line == trap->where &&
                   ((event->kinds & EVENT_ARMED_LINE) ||
                    ((event->kinds & EVENT_ARMED_POSITION) && is_armed_body(trap, place)));
    Hit hit = {{event->thread, 0}, event->frame, 0, place.site};
    if (is_here && is_between_iterations(event, place)) {
        return false;
    }
    if (state->body_local > 0) {
        return is_here && is_in_body(state, event) && binding_passes(bindings, trap->binding, &hit);
    }
    /* In the history, events may come in either order. */
    if (bindings->is_travelling || trap->progress.count == RECORD_LIMIT) {
        word_map_free(&trap->progress);
    }
    uint64_t key = trap->progress.count > 0 ? trap_frame_key(event->thread) : 0;
    int previous = key ? (int)(intptr_t)word_map_get(&trap->progress, key) - 1 : -1;
    bool has_left = (event->kinds & EVENT_ENTRY) ||
                    ((event->kinds & EVENT_ARMED_LINE) && !is_in_header(trap, place.line));
    if (previous >= 0 && (has_left || (is_here && !state->test))) {
        word_map_remove(&trap->progress, key);
        previous = has_left ? -1 : previous;
    }
    if (!is_here || awaits_variable(bindings->debuggee, state, event, place)) {
        return false;
    }
    CodeLoop running = previous >= 0 ? find_running(event, place) : (CodeLoop){0};
    bool is_counted =
        previous >= 0 && running.hidden_local > previous && reports_first(engine, state, &running);
    if (!is_counted && !binding_passes(bindings, trap->binding, &hit)) {
        return false;
    }
    if (previous >= 0 && state->test && is_ending(bindings, trap, event->thread)) {
        word_map_remove(&trap->progress, key);
        return false;
    }
    /* LuaJIT's record of the frame is good only until something is called above it. */
    lua_getstack(event->thread, 0, event->frame);
    intptr_t record = bindings->is_travelling ? 0 : find_running(event, place).hidden_local + 1;
    if (record) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed. */
        (void)word_map_set(&trap->progress, trap_frame_key(event->thread), (void *)record);
    }
    return !is_counted;
}
