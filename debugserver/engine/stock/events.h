/* What one of Lua's hook events means to the debugger. For the OS thread that runs the state. */
#ifndef MOONSTEP_ENGINE_STOCK_EVENTS_H
#define MOONSTEP_ENGINE_STOCK_EVENTS_H

#include "engine/stock/functions.h"

enum {
    MASK_EVERYTHING = LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE,
};

/* Delivers whatever the debugger has asked for. */
void events_report(Engine *engine, lua_State *thread, lua_Debug *frame);

/* The same, for a coroutine whose mask may be narrowed. Gives a new mask, or 0 to keep it. */
int events_report_and_narrow(Engine *engine, lua_State *thread, lua_Debug *frame);

/* Whether that would do nothing, as for nearly every line of a function with a breakpoint. */
static inline bool events_is_plain_line(Engine *engine, const lua_Debug *frame) {
    return frame->event == LUA_HOOKLINE && !engine->followed &&
           !engine->armed_lines[(unsigned)frame->currentline % FILTER_SIZE] &&
           --engine->lines_until_review > 0;
}

/* The same for a call, as for nearly every one while the breakpoints are in other functions. */
static inline bool events_is_plain_call(Engine *engine, lua_State *thread, lua_Debug *frame) {
    return frame->event == LUA_HOOKCALL && engine_watches_calls(engine) && !engine->followed &&
           !atomic_load_explicit(&engine->is_muted, memory_order_relaxed) &&
           !(lua_gethookmask(thread) & LUA_MASKLINE) && lua_getinfo(thread, "S", frame) &&
           (frame->linedefined < 0 ||
            (!functions_may_be_new(engine, frame) && !functions_is_armed(engine, frame)));
}

/* The mask that a coroutine needs when nothing is known of its stack. */
int events_first_mask(Engine *engine, lua_State *thread);

#endif
