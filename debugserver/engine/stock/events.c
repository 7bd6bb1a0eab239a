#include "engine/stock/events.h"

#include "engine/compat/hooks.h"
#include "engine/stock/coroutines.h"
#include "engine/stock/functions.h"
#include "engine/stock/layout/puc_room.h"
#include "engine/stock/luajit_traps.h"
#include "engine/stock/puc_traps.h"

enum {
    MASK_WITHOUT_LINES = LUA_MASKCALL | LUA_MASKRET,
    LINES_PER_REVIEW = 256,
    /* Return events are needed only while an armed function may be on the stack. Looking is slow,
     * so it is done once in this many returns, and only on stacks up to this deep. */
    RETURNS_PER_REVIEW = 4096,
    REVIEW_DEPTH_LIMIT = 200,
    /* More calls and returns than an interpreted line makes, as a rule. */
    CALLS_WITHOUT_A_LINE = 8,
};

static bool is_followed(const Engine *engine, lua_State *thread, int level) {
    return thread == engine->followed && coroutines_is_within_step(engine, level);
}

static bool is_armed_level(Engine *engine, lua_State *thread, int level) {
    lua_Debug frame;
    return engine_watches_calls(engine) && lua_getstack(thread, level, &frame) &&
           lua_getinfo(thread, "S", &frame) && functions_is_armed(engine, &frame);
}

static bool needs_lines(Engine *engine, lua_State *thread, int level) {
    return is_followed(engine, thread, level) || is_armed_level(engine, thread, level);
}

static bool may_return_into_armed(Engine *engine, lua_State *thread) {
    if (engine->followed || --engine->returns_until_review > 0) {
        return true;
    }
    engine->returns_until_review = RETURNS_PER_REVIEW;
    lua_Debug frame;
    for (int level = 1; lua_getstack(thread, level, &frame); level++) {
        if (level > REVIEW_DEPTH_LIMIT || is_armed_level(engine, thread, level)) {
            return true;
        }
    }
    return false;
}

static bool has_finished(const Engine *engine, lua_State *thread) {
    lua_Debug frame;
    int status = lua_status(thread);
    return status == LUA_OK ? thread != engine->base.main_thread && !lua_getstack(thread, 0, &frame)
                            : status != LUA_YIELD;
}

/* Those of `kinds` that are selected, or followed at `level`. */
static unsigned stepping_kinds(Engine *engine, lua_State *thread, unsigned kinds, int level) {
    if (!engine->followed) {
        return engine->selected & kinds;
    }
    if (thread != engine->followed && has_finished(engine, engine->followed)) {
        engine_deliver(engine, &(Event){EVENT_FINISHED, engine->followed, NULL});
    }
    unsigned followed = is_followed(engine, thread, level) ? engine->followed_kinds : 0;
    return (engine->selected | followed) & kinds;
}

static void deliver(Engine *engine, lua_State *thread, lua_Debug *frame, unsigned kinds) {
    if (kinds) {
        engine_deliver(engine, &(Event){kinds, thread, frame});
    }
}

static bool lacks_room(const Engine *engine, const lua_State *thread, const lua_Debug *frame) {
    return !engine->has_traps && !engine->luajit && !puc_has_room(thread, frame);
}

/* A condition would overflow the stack early, and so change the program's error. */
static void pass_unchecked(Engine *engine, lua_State *thread, lua_Debug *frame, bool is_entry) {
    lua_getinfo(thread, "S", frame);
    const Code *code =
        functions_find_armed(engine, frame->source, frame->linedefined, frame->lastlinedefined);
    int line = is_entry ? frame->linedefined : frame->currentline;
    bool *has_passed = &engine->has_passed[(unsigned)line % FILTER_SIZE];
    if (code && !*has_passed &&
        (is_entry ? functions_is_entry_armed(code) : functions_is_line_armed(code, line))) {
        *has_passed = true;
        engine->base.callbacks->passed(engine->base.context, code, line, NO_ROOM_REASON);
    }
}

static inline void report_line(Engine *engine, lua_State *thread, lua_Debug *frame) {
    unsigned kinds = engine->puc ? puc_traps_before_line(engine, thread, frame) : 0;
    if (engine->armed_lines[(unsigned)frame->currentline % FILTER_SIZE]) {
        kinds |= EVENT_ARMED_LINE;
    }
    if (kinds && lacks_room(engine, thread, frame)) {
        pass_unchecked(engine, thread, frame, false);
        kinds = 0;
    }
    if (atomic_load_explicit(&engine->is_interrupted, memory_order_relaxed)) {
        kinds |= EVENT_INTERRUPT | EVENT_ARMED_LINE;
    }
    if (engine->luajit && luajit_is_repeated_line(engine->luajit, thread, frame)) {
        kinds &= EVENT_INTERRUPT;
        kinds |= stepping_kinds(engine, thread, EVENT_RETURN, 0) ? EVENT_RETURNED : 0;
    } else if (engine->luajit_traps && luajit_traps_take_line(engine)) {
        kinds &= EVENT_INTERRUPT;
    } else if (engine->selected || engine->followed) {
        kinds |= stepping_kinds(engine, thread, EVENT_LINE, 0);
    }
    deliver(engine, thread, frame, kinds);
    if (engine->puc) {
        puc_traps_after_line(engine, thread, frame);
    }
}

/* LuaJIT does not mark a tail call, but no other call can come at the followed frame's depth. */
static bool is_followed_tail_call(Engine *engine, lua_State *thread, const lua_Debug *frame) {
    return engine->followed && (engine->luajit || compat_is_tail_call_event(frame->event)) &&
           stepping_kinds(engine, thread, EVENT_TAIL_CALL, COMPAT_TAIL_CALL_LEVEL);
}

/* Returns whether the function is armed. It fills the record with "S". */
static inline bool report_call(Engine *engine, lua_State *thread, lua_Debug *frame) {
    lua_getinfo(thread, "S", frame);
    bool is_armed = false;
    if (engine_watches_calls(engine) && frame->what[0] != 'C') {
        functions_notice_call(engine, thread, frame);
        is_armed = functions_is_armed(engine, frame);
    }
    unsigned kinds = is_armed && engine->armed_entries > 0 ? EVENT_ENTRY : 0;
    if (kinds && lacks_room(engine, thread, frame)) {
        pass_unchecked(engine, thread, frame, true);
        kinds = 0;
    }
    deliver(engine, thread, frame,
            kinds | (is_followed_tail_call(engine, thread, frame) ? EVENT_TAIL_CALL : 0));
    return is_armed;
}

static inline void report_return(Engine *engine, lua_State *thread, lua_Debug *frame) {
    if (engine->selected || engine->followed) {
        deliver(engine, thread, frame, stepping_kinds(engine, thread, EVENT_RETURN, 0));
    }
}

/* Compiled code still reports its calls of C functions, though no lines. When only calls come, an
 * interrupt can arrive only once that code has been dropped. */
static void leave_compiled_code(Engine *engine, lua_State *thread) {
    if (engine->is_interrupted && ++engine->calls_since_interrupt == CALLS_WITHOUT_A_LINE) {
        engine_mute(engine);
        luajit_set_interpreting(engine->luajit, engine->base.spare_thread, true);
        engine_unmute(engine, thread);
    }
}

void events_report(Engine *engine, lua_State *thread, lua_Debug *frame) {
    if (engine->luajit_traps) {
        luajit_traps_notice_hook(engine);
    }
    if (frame->event == LUA_HOOKLINE) {
        report_line(engine, thread, frame);
    } else if (frame->event != LUA_HOOKCOUNT) {
        bool is_return = compat_is_return_event(frame->event);
        if (engine->luajit) {
            luajit_notice_transfer(engine->luajit, thread, !is_return);
            leave_compiled_code(engine, thread);
        }
        if (is_return) {
            report_return(engine, thread, frame);
        } else {
            report_call(engine, thread, frame);
        }
    }
}

/* With lines on, returns are needed only for a step. Lines then stay on in the caller until a
 * review finds them of no use, which also spares a hot leaf function two changes of mask a call. */
static int mask_with_lines(const Engine *engine) {
    return engine->followed ? MASK_EVERYTHING : LUA_MASKCALL | LUA_MASKLINE;
}

static int narrow_at_line(Engine *engine, lua_State *thread, lua_Debug *frame) {
    report_line(engine, thread, frame);
    if (engine->lines_until_review > 0) {
        return 0;
    }
    engine->lines_until_review = LINES_PER_REVIEW;
    return needs_lines(engine, thread, 0) ? 0 : MASK_WITHOUT_LINES;
}

static int narrow_at_return(Engine *engine, lua_State *thread, lua_Debug *frame) {
    report_return(engine, thread, frame);
    if (needs_lines(engine, thread, 1)) {
        return mask_with_lines(engine);
    }
    return may_return_into_armed(engine, thread) ? MASK_WITHOUT_LINES : LUA_MASKCALL;
}

int events_report_and_narrow(Engine *engine, lua_State *thread, lua_Debug *frame) {
    if (frame->event == LUA_HOOKLINE) {
        return narrow_at_line(engine, thread, frame);
    }
    if (compat_is_return_event(frame->event)) {
        return narrow_at_return(engine, thread, frame);
    }
    if (report_call(engine, thread, frame) || is_followed(engine, thread, 0)) {
        return mask_with_lines(engine);
    }
    /* A C function has no lines, so they can stay on for its caller. */
    return frame->what[0] != 'C' && (lua_gethookmask(thread) & LUA_MASKLINE) ? MASK_WITHOUT_LINES
                                                                             : 0;
}

int events_first_mask(Engine *engine, lua_State *thread) {
    return needs_lines(engine, thread, 0) ? mask_with_lines(engine) : MASK_WITHOUT_LINES;
}
