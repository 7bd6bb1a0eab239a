/* Keeps out of the way of a stack that is about to overflow.
 *
 * LuaJIT reports its compiler's events on the program's own stack. Where that is nearly full, the
 * report raises the overflow early, or crashes. So while any stack has grown close to its limit,
 * the engine hears no events, and the compiler is off. The traps and the traces go on working.
 */
#include "engine/stock/layout/luajit_traces.h"
#include "engine/stock/luajit_state.h"
#include "engine/stock/tracker.h"

atomic_size_t depth_noticed_size = DEEP_STACK_SIZE;

/* Under the tracker's lock. */
static int deaf_count;

static void set_deaf(LuaJitTraps *traps, bool is_deaf) {
    tracker_lock();
    deaf_count += is_deaf - traps->is_deaf;
    depth_noticed_size = deaf_count > 0 ? 0 : DEEP_STACK_SIZE;
    tracker_unlock();
    traps->is_deaf = is_deaf;
}

void depth_find_stacks(LuaJitTraps *traps, lua_State *thread) {
    for (int index = (int)compat_raw_length(thread, -1); index > 0; index--) {
        lua_rawgeti(thread, -1, index);
        const lua_State *owner = lua_tothread(thread, -1);
        lua_pop(thread, 1);
        if (layout_stack_size(owner) > DEEP_STACK_SIZE &&
            !word_map_set(&traps->deep_stacks, (uintptr_t)layout_stack(owner), traps)) {
            luaL_error(thread, "not enough memory");
        }
    }
}

/* Compiled code can go all the way to the limit before the review, so the events end now. A
 * recording needs them still, but it is interpreted, and gets no further than one instruction. */
void depth_notice_block(LuaJitTraps *traps, const void *old_block, const void *block, size_t size) {
    bool was_deep = old_block && word_map_get(&traps->deep_stacks, (uintptr_t)old_block);
    bool is_deep =
        old_block && size > DEEP_STACK_SIZE && size < STACK_SIZE_LIMIT && layout_is_stack(block);
    if (was_deep) {
        word_map_remove(&traps->deep_stacks, (uintptr_t)old_block);
    }
    if (is_deep) {
        word_map_set(&traps->deep_stacks, (uintptr_t)block, traps);
    }
    if (is_deep && !traps->is_deaf && !traps->is_recording) {
        if (!traps->has_missed_events && luajit_layout.traces_offset) {
            traps->heard_traces = traces_hash(traps->words);
        }
        traps->has_missed_events = true;
        *layout_event_mask(traps->words) = 0;
    }
    if (was_deep != is_deep) {
        traps_notice_load(traps);
    }
}

static void forget_passing(LuajitPrototype *prototype, LuajitSite *site) {
    (void)prototype;
    site->was_passed = false;
}

/* One that was recorded without events had no barriers. */
static bool has_unheard_traces(const LuaJitTraps *traps) {
    return traps->has_missed_events &&
           (!luajit_layout.traces_offset || traces_hash(traps->words) != traps->heard_traces);
}

void depth_review(LuaJitTraps *traps, lua_State *thread) {
    bool is_deep = traps->deep_stacks.count > 0;
    if (traps->has_missed_events || (is_deep && !traps->is_deaf)) {
        if (has_unheard_traces(traps)) {
            compiler_flush(traps, thread);
        } else {
            compiler_end_recording(traps, thread);
        }
        *layout_event_mask(traps->words) = ALL_COMPILER_EVENTS;
        traps->has_missed_events = false;
    }
    if (is_deep == traps->is_deaf) {
        return;
    }
    if (is_deep) {
        compiler_detach(traps, thread);
    } else {
        compiler_attach(traps, thread);
        traps_visit_sites(traps, thread, forget_passing);
    }
    set_deaf(traps, is_deep);
}

void depth_detach(LuaJitTraps *traps, lua_State *thread) {
    if (!traps->is_deaf) {
        compiler_detach(traps, thread);
    }
    set_deaf(traps, false);
    word_map_free(&traps->deep_stacks);
}

/* After a review that failed, the site's code may have gone. */
void depth_pass(LuaJitTraps *traps, LuajitSite *site) {
    const EngineBase *base = &traps->engine->base;
    if (traps->has_missed_events && traps_is_diverted(traps)) {
        gates_set_hook_again(traps, 0); /* This recording has no barriers. */
    }
    if (site && (site->roles & (ROLE_LINE | ROLE_ENTRY)) && !site->was_passed &&
        traps->engine->has_traps && !traps->needs_hooks && site->code) {
        site->was_passed = true;
        base->callbacks->passed(base->context, site->code, site->line,
                                "LuaJIT's stack is about to overflow, and has no room for a stop");
    }
}
