/* The way from a gate in LuaJIT's dispatch table to an event, and back to the opcode's handler.
 *
 * A gate cannot use the Lua API. So it sets a count hook of 1, and goes to the interpreter's own
 * entry for hooks. That comes back to the gate afterwards, which then lets the instruction run.
 */
#include "engine/stock/functions.h"
#include "engine/stock/hooks.h"
#include "engine/stock/layout/frame_record.h"
#include "engine/stock/luajit_state.h"
#include "engine/stock/tracker.h"

enum {
    /* A frame that never goes on from an origin leaves its record behind. */
    ORIGIN_LIMIT = 1 << 16,
};

/* ---- The dispatch tables ---- */

static bool is_gate(const void *entry) {
    return entry == luajit_layout.gates.closed || entry == luajit_layout.gates.filtered;
}

/* A review must come before new code runs, so it closes the gate of all that can start a function.
 * LuaJIT copies entries among the forms of the other loops. */
static void *choose_gate(const LuaJitTraps *traps, unsigned opcode) {
    bool can_start = layout_kind(opcode) == OP_LOOP ||
                     (!layout_is_loop(opcode) && layout_kind(opcode) != OP_PAIRS_STEP &&
                      (opcode == 0 || !layout_is_loop(opcode - 1)));
    if ((int)opcode == traps->forced_opcode || (traps_await_instruction(traps) && can_start)) {
        return luajit_layout.gates.closed;
    }
    return traps->is_gated[opcode] ? luajit_layout.gates.filtered : NULL;
}

/* The active entry differs while there is a hook, and another thread may be laying a tripwire. */
static void refresh_entry(LuaJitTraps *traps, unsigned opcode) {
    void *current = traps->plain[opcode];
    void *wanted = choose_gate(traps, opcode);
    if (wanted == current || (!wanted && !is_gate(current))) {
        return;
    }
    if (!wanted) {
        wanted =
            traps->displaced[opcode] ? traps->displaced[opcode] : luajit_layout.handlers[opcode];
        traps->displaced[opcode] = NULL;
    } else if (!is_gate(current)) {
        traps->displaced[opcode] = current;
    }
    traps->plain[opcode] = wanted;
    atomic_compare_exchange_strong(&traps->active[opcode], &current, wanted);
}

void gates_refresh(LuaJitTraps *traps) {
    for (unsigned opcode = 0; opcode < luajit_layout.instruction_opcode_count; opcode++) {
        refresh_entry(traps, opcode);
    }
}

/* ---- The hook's words ---- */

static void set_events(LuaJitTraps *traps, int events) {
    unsigned flags = (traps_hook_flags(traps) & ~HOOK_EVENT_BITS) | (unsigned)events;
    atomic_store_explicit(traps->words.mask, (unsigned char)flags, memory_order_relaxed);
}

static SavedHook read_hook(const LuaJitTraps *traps) {
    return (SavedHook){atomic_load_explicit(traps->words.hook, memory_order_relaxed),
                       (int)(traps_hook_flags(traps) & HOOK_EVENT_BITS), *traps->words.counts[0],
                       *traps->words.counts[1], 0};
}

/* Unlike lua_sethook, it leaves the dispatch table alone. */
static void write_hook(LuaJitTraps *traps, SavedHook hook) {
    atomic_store_explicit(traps->words.hook, hook.function, memory_order_relaxed);
    set_events(traps, hook.mask);
    *traps->words.counts[0] = hook.count;
    *traps->words.counts[1] = hook.countdown;
}

void gates_set_hook_again(LuaJitTraps *traps, int more_events) {
    SavedHook hook = read_hook(traps);
    lua_sethook(traps->engine->base.spare_thread, hook.function, hook.mask | more_events, 0);
    *traps->words.counts[0] = hook.count;
    *traps->words.counts[1] = hook.countdown;
}

/* An interrupting thread must not take a hook that is half changed for the program's. */
static void mute_for_change(Engine *engine, bool has_hook) {
    if (has_hook) {
        tracker_lock();
    }
    engine_mute(engine);
    if (has_hook) {
        tracker_unlock();
    }
}

static void unmute(LuaJitTraps *traps, lua_State *thread) {
    Engine *engine = traps->engine;
    if (traps->is_review_due ||
        atomic_load_explicit(&engine->is_interrupted, memory_order_relaxed)) {
        engine_unmute(engine, thread);
    } else {
        atomic_signal_fence(memory_order_seq_cst);
        atomic_store_explicit(&engine->is_muted, false, memory_order_relaxed);
    }
}

/* ---- In the hook ---- */

static const LuajitSite *find_site(const LuaJitTraps *traps, const uint32_t *instruction) {
    return word_map_get(&traps->sites, (uintptr_t)instruction);
}

/* The site from which this frame has come straight to `instruction`, if that is an origin. */
static const LuajitSite *take_origin(LuaJitTraps *traps, uint64_t key,
                                     const uint32_t *instruction) {
    const uint32_t *left = traps->origins.count > 0 ? word_map_get(&traps->origins, key) : NULL;
    if (!left) {
        return NULL;
    }
    word_map_remove(&traps->origins, key);
    const LuajitSite *origin = find_site(traps, left);
    return origin && (origin->successors[0] == instruction || origin->successors[1] == instruction)
               ? origin
               : NULL;
}

static unsigned choose_events(const LuajitSite *site, const LuajitSite *origin) {
    bool is_same_line =
        origin && origin->line == site->line && origin->instruction < site->instruction;
    return ((site->roles & ROLE_LINE) && !is_same_line ? EVENT_ARMED_LINE : 0) |
           ((site->roles & ROLE_ENTRY) && !origin ? EVENT_ENTRY : 0);
}

/* Traps report unless a hook has. The host may have replaced one that was about to hand over. */
static bool must_report(LuaJitTraps *traps) {
    Engine *engine = traps->engine;
    if (!engine->has_traps && luajit_traps_can_serve(engine) &&
        !hooks_are_reporting(traps->saved_hook.function)) {
        engine->has_traps = true;
        engine->relies_on_hooks = false;
    }
    bool is_due = engine->has_traps || traps->is_line_unreported;
    traps->is_line_unreported = false;
    return is_due;
}

static void notice_first_call(LuaJitTraps *traps, lua_State *thread, lua_Debug *frame,
                              const uint32_t *instruction) {
    Engine *engine = traps->engine;
    traps_notice_first_call(traps, instruction);
    lua_getinfo(thread, "S", frame);
    functions_learn_call(engine, thread, frame);
    engine_mute(engine);
    unmute(traps, thread);
}

/* After a review that failed, the site's code may have gone. */
static void deliver(LuaJitTraps *traps, const LuajitSite *site, const Event *event) {
    if (site->code && !traps->needs_hooks) {
        traps->hit_thread = event->thread;
        traps->hit_place = (CodePlace){site->code, site->line, -1, site->serial};
    }
    engine_deliver(traps->engine, event);
    traps->hit_thread = NULL;
}

const CodePlace *luajit_traps_take_place(Engine *engine, const lua_State *thread, int level) {
    LuaJitTraps *traps = engine->luajit_traps;
    if (thread != traps->hit_thread || level != 0) {
        return NULL;
    }
    traps->hit_thread = NULL;
    return &traps->hit_place;
}

/* The debugger may change the sites, so this one is looked up again after each step. */
static void visit(LuaJitTraps *traps, lua_State *thread, lua_Debug *frame, uint32_t *instruction,
                  bool reports) {
    const LuajitSite *site = find_site(traps, instruction);
    if (site && (site->roles & ROLE_FIRST_CALL)) {
        notice_first_call(traps, thread, frame, instruction);
        site = find_site(traps, instruction);
    }
    if (!site) {
        return;
    }
    traps->has_interfered |= (site->roles & ROLES_INTERPRETED) != 0;
    uint64_t key = layout_frame_key(thread, frame);
    unsigned kinds = choose_events(site, take_origin(traps, key, instruction));
    if (kinds && reports) {
        deliver(traps, site, &(Event){kinds, thread, frame});
        site = find_site(traps, instruction);
    }
    if (site && (site->roles & ROLE_ORIGIN)) {
        if (traps->origins.count == ORIGIN_LIMIT) {
            word_map_free(&traps->origins);
        }
        word_map_set(&traps->origins, key, instruction);
    }
    if (site && (site->roles & ROLE_NEEDS_HOOKS) && !traps->needs_hooks) {
        traps->needs_hooks = true;
        engine_mute(traps->engine);
        engine_unmute(traps->engine, thread);
    }
}

/* After a count hook, LuaJIT goes on to the line and return hooks of the same instruction. Only a
 * return that no hook has seen yet may get through. The gate gives the other events back. */
static void prepare_to_resume(LuaJitTraps *traps, const uint32_t *instruction, int earlier_events) {
    unsigned opcode = layout_opcode(*instruction);
    int events = (int)(traps_hook_flags(traps) & HOOK_EVENT_BITS);
    traps->resumed = instruction;
    traps->withheld_events = events & (LUA_MASKLINE | (earlier_events & LUA_MASKRET));
    if (events == 0 && traps->plain[opcode] == luajit_layout.gates.filtered &&
        find_site(traps, instruction)) {
        return;
    }
    traps->forced_opcode = (int)opcode;
    refresh_entry(traps, opcode);
    traps->is_muted_until_resumed = !(events & ~traps->withheld_events & LUA_MASKRET);
    if (traps->is_muted_until_resumed) {
        mute_for_change(traps->engine, true);
    }
    set_events(traps, (int)(traps_hook_flags(traps) & HOOK_EVENT_BITS) & ~traps->withheld_events);
}

static void hook_trapped(lua_State *thread, lua_Debug *frame) {
    LuaJitTraps *traps = engine_of(thread)->luajit_traps;
    uint32_t *instruction = traps->tripped;
    traps->tripped = NULL;
    int earlier_events = traps->saved_hook.mask;
    write_hook(traps, traps->saved_hook);
    if (traps->was_recording) {
        gates_set_hook_again(traps, 0); /* The table was rebuilt for the count hook. */
    }
    if (traps->has_forced_exit) {
        exits_finish(traps);
    }
    bool reports = must_report(traps);
    unmute(traps, thread);
    visit(traps, thread, frame, instruction, reports);
    prepare_to_resume(traps, instruction, earlier_events);
}

bool luajit_traps_owns_hook(lua_Hook hook) {
    return hook == hook_trapped;
}

/* ---- At the gate ---- */

/* A recording must end first, or the instruction would be recorded twice. */
static void *trip(LuaJitTraps *traps, uint32_t *instruction) {
    mute_for_change(traps->engine, traps_hook_flags(traps) & HOOK_EVENT_BITS);
    traps->was_recording = traps_is_diverted(traps);
    if (traps->was_recording) {
        gates_set_hook_again(traps, 0);
    }
    traps->tripped = instruction;
    traps->saved_hook = read_hook(traps);
    write_hook(traps, (SavedHook){hook_trapped, LUA_MASKCOUNT, 1, 1, 0});
    return luajit_layout.hook_entry;
}

/* LuaJIT has raised an error on its way to the hook, for want of memory for the stack. */
static void recover(LuaJitTraps *traps) {
    traps->tripped = NULL;
    if (read_hook(traps).function == hook_trapped) {
        write_hook(traps, traps->saved_hook);
    }
    gates_set_hook_again(traps, 0);
    traps->engine->is_muted = false;
}

static void resume(LuaJitTraps *traps) {
    traps->resumed = NULL;
    if (traps->forced_opcode < 0) {
        return;
    }
    unsigned opcode = (unsigned)traps->forced_opcode;
    traps->forced_opcode = -1;
    refresh_entry(traps, opcode);
    if (traps->withheld_events) {
        gates_set_hook_again(traps, traps->withheld_events);
    }
    if (traps->is_muted_until_resumed) {
        traps->is_muted_until_resumed = false;
        traps->engine->is_muted = false;
        if (traps->engine->is_interrupted) {
            tracker_wake_all(traps->engine);
        }
    }
}

static bool is_wanted(const LuaJitTraps *traps, const LuajitSite *site) {
    return site &&
           ((site->roles & (ROLES_INTERPRETED | ROLE_FIRST_CALL)) ||
            ((site->roles & ROLE_BYPASS) && traps->origins.count > 0 && !traps->is_recording));
}

void *gates_keep(void *table, uint32_t *next, unsigned opcode, const uint64_t *base, void *thread) {
    LuaJitTraps *traps = traps_find(table);
    if (opcode >= luajit_layout.instruction_opcode_count) {
        return calls_keep_gate(traps, opcode, base);
    }
    if (traps->tripped && !traps_is_state_busy(traps)) {
        recover(traps);
    }
    uint32_t *instruction = next - 1;
    bool is_muted = atomic_load_explicit(&traps->engine->is_muted, memory_order_relaxed);
    if (instruction == traps->resumed && (!is_muted || traps->is_muted_until_resumed)) {
        resume(traps);
        return luajit_layout.handlers[opcode];
    }
    LuajitSite *site = word_map_get(&traps->sites, (uintptr_t)instruction);
    if (site && site->is_raised) {
        /* The recording has not seen it, and must not go on without it. */
        compiler_lower_barrier(NULL, site);
        gates_set_hook_again(traps, 0);
        opcode = layout_opcode(*instruction);
    }
    /* After compiled code, LuaJIT may dispatch the instruction that its trace has replaced. */
    bool can_trip = !is_muted && !(traps_hook_flags(traps) & traps->words.running_bit) &&
                    opcode == layout_opcode(*instruction);
    if (can_trip && (traps_await_instruction(traps) || is_wanted(traps, site))) {
        if (!layout_is_near_overflow(thread, base)) {
            return trip(traps, instruction);
        }
        depth_pass(traps, site);
    }
    return luajit_layout.handlers[opcode];
}
