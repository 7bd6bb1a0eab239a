/* Makes a loop leave compiled code, where no hook fires, so that an interrupt can arrive.
 *
 * The interpreter's state can be rebuilt only between two rounds. So one tick of the alarm "holds"
 * the loops: the jump that closes each is aimed at itself. The next tick finds the thread there,
 * and sends it to an exit of the trace's own. A held loop needs the alarm, or it would never end.
 */
#include "engine/stock/layout/luajit_protection.h"
#include "engine/stock/layout/luajit_traces.h"
#include "engine/stock/luajit_dropped.h"
#include "engine/stock/luajit_state.h"

enum {
    /* Most compiled code comes back by itself sooner. */
    TICKS_BEFORE_HOLDING = 2,
    /* A trace, and a C function that it calls, keep the stack within so many bytes of the frame at
     * which LuaJIT was entered. */
    FRAME_DISTANCE_LIMIT = 32 << 10,
};

bool luajit_traps_can_force_exit(const Engine *engine) {
    return luajit_layout.can_force_exits && !engine->luajit_traps->are_loops_held;
}

static void set_held(LuaJitTraps *traps, bool are_held) {
    traces_hold_loops(traps->words, are_held);
    traps->are_loops_held = are_held;
}

void exits_release_loops(LuaJitTraps *traps) {
    if (traps->are_loops_held) {
        set_held(traps, false);
    }
}

/* The state may have moved to another OS thread since the alarm was set. */
static bool is_on_this_thread(const Engine *engine, const void *registers) {
    const char *frame = traces_entry_frame(luajit_running_thread(engine->base.spare_thread));
    return (uintptr_t)frame - (uintptr_t)registers_stack(registers) < FRAME_DISTANCE_LIMIT;
}

void luajit_traps_force_exit(Engine *engine, void *registers) {
    LuaJitTraps *traps = engine->luajit_traps;
    if (!luajit_layout.can_force_exits || !engine->is_interrupted ||
        luajit_running_trace(engine->base.spare_thread) == 0 ||
        !is_on_this_thread(engine, registers)) {
        return;
    }
    if (engine->is_muted || (traps_hook_flags(traps) & ~HOOK_EVENT_BITS)) {
        exits_release_loops(traps); /* No hook would fire. */
    } else if (!traps->are_loops_held) {
        if (++traps->compiled_tick_count >= TICKS_BEFORE_HOLDING) {
            set_held(traps, true);
        }
    } else if (traces_exit_held_loop(engine->base.spare_thread, registers)) {
        set_held(traps, false);
        traps->has_forced_exit = true;
        gates_refresh(traps);
    }
}

void luajit_traps_cancel_exit(Engine *engine) {
    LuaJitTraps *traps = engine->luajit_traps;
    exits_release_loops(traps);
    traps->compiled_tick_count = 0;
    if (traps->has_forced_exit) {
        traps->has_forced_exit = false;
        gates_refresh(traps);
    }
}

static int drop_traces(lua_State *thread) {
    LuaJitTraps *traps = lua_touserdata(thread, 1);
    dropped_record_frames(traps->engine, thread);
    compiler_flush(traps, thread);
    return 0;
}

/* A loop on one line would be back in its trace before any line is reported. */
void exits_finish(LuaJitTraps *traps) {
    traps->has_forced_exit = false;
    gates_refresh(traps);
    traps_protect(traps, drop_traces);
}
