/* What the files behind luajit_traps.h share. */
#ifndef MOONSTEP_ENGINE_STOCK_LUAJIT_STATE_H
#define MOONSTEP_ENGINE_STOCK_LUAJIT_STATE_H

#include "engine/compat/hooks.h"
#include "engine/stock/luajit_prototypes.h"
#include "engine/stock/luajit_traps.h"

/* An instruction that reads as a closure's creation for one step of a recording. */
typedef struct Disguise {
    uint32_t *instruction; /* NULL if there is none. */
    unsigned char opcode;
} Disguise;

/* Invariants:
 * - `sites` maps the instruction of each site of each prototype in `armed`, and of no other.
 * - A prototype may have died since the last review. Its sites then match no instruction that can
 *   run, since a load makes a review due, and that comes before the next instruction.
 * - Barriers and disguises exist only between the start and the end of a recording.
 */
struct LuaJitTraps {
    Engine *engine;
    HookWords words;
    void *_Atomic *active; /* Another thread may lay a tripwire in it. */
    void **plain;
    void *allocator_data;
    LuaJitTraps *next; /* Under the tracker's lock. */

    /* luajit_traps.c and luajit_arming.c */
    Prototypes prototypes;
    ARRAY(LuajitPrototype *) armed;
    WordMap sites;
    bool is_attached; /* It hears of loads and of the compiler. */
    bool is_allocator_wrapped;
    bool is_review_due;
    bool must_review_all;
    bool needs_hooks; /* A loop whose step cannot be trapped may be running, or memory is short. */
    bool is_line_unreported; /* A hook has left the line that starts here to a trap. */
    unsigned hooked_line_count;
    uint64_t next_check_time;

    /* luajit_gates.c and luajit_calls.c */
    bool is_gated[OPCODE_LIMIT];
    void *displaced[OPCODE_LIMIT];
    bool watches_native_calls;
    WordMap origins;      /* The site that a frame has just left, by coroutine and frame. */
    uint32_t *tripped;    /* The instruction for which the hook is set, */
    SavedHook saved_hook; /* and what that has displaced. */
    bool was_recording;
    lua_State *hit_thread; /* NULL once the event has asked for its place. */
    CodePlace hit_place;
    const uint32_t *resumed; /* The instruction whose hook has run, and whose handler has not. */
    int forced_opcode;       /* Its opcode if its gate was closed for that, or else -1. */
    int withheld_events;
    bool is_muted_until_resumed;
    void (*set_call_hook)(Engine *engine);
    bool has_made_first_call;
    void *displaced_entries[OPCODE_LIMIT];

    /* luajit_depth.c */
    WordMap deep_stacks;    /* Those that have grown close to their limit. */
    bool is_deaf;           /* It hears no events for their sake, so the compiler must be off. */
    bool has_missed_events; /* It has just become deaf, and the compiler is on still. */
    uint64_t heard_traces;  /* A hash of those that it had by then. */

    /* luajit_exits.c, also from the alarm's handler while compiled code runs */
    unsigned compiled_tick_count; /* Since the interrupt. */
    atomic_bool are_loops_held;
    bool has_forced_exit; /* The next instruction must drop the compiled code. */

    /* luajit_compiler.c */
    bool is_recording;
    bool has_barriers;
    Disguise disguises[2];
    bool is_recording_refused;
    const uint32_t *recording_start;
    bool has_compiled_code;
    bool has_compiled_unreviewed; /* A hook of the program's has loaded code and run it. */
    bool has_interfered; /* A site was reached since the last flush, so recordings have failed. */
    unsigned quick_flush_count;
    uint64_t last_flush_time;
};

enum {
    HOOK_EVENT_BITS = LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE | LUA_MASKCOUNT,
    /* A finalizer or a handler of jit.attach is running, and nothing is recorded. */
    HOOK_INTERNAL_BITS = 3 << 5,
};

static inline unsigned traps_hook_flags(const LuaJitTraps *traps) {
    return atomic_load_explicit(traps->words.mask, memory_order_relaxed);
}

static inline void *traps_active_entry(const LuaJitTraps *traps, unsigned opcode) {
    return atomic_load_explicit(&traps->active[opcode], memory_order_relaxed);
}

/* Whether the compiler or a hook sees each instruction first. */
static inline bool traps_is_diverted(const LuaJitTraps *traps) {
    return traps->is_recording || traps_active_entry(traps, 0) != traps->plain[0];
}

/* Whether the next instruction must come to the engine, whatever it is. */
static inline bool traps_await_instruction(const LuaJitTraps *traps) {
    return traps->is_review_due || traps->has_forced_exit;
}

/* Whether a finalizer, a handler of jit.attach or the profiler has the interpreter. */
static inline bool traps_is_state_busy(const LuaJitTraps *traps) {
    return traps_hook_flags(traps) & ~(HOOK_EVENT_BITS | traps->words.running_bit);
}

/* ---- luajit_traps.c ---- */

/* The traps of the state that has this active table. For any OS thread. */
LuaJitTraps *traps_find(const void *table);

void traps_notice_load(LuaJitTraps *traps);

/* Starts and ends hearing of loads and of the compiler. Both can raise. */
void traps_attach(LuaJitTraps *traps, lua_State *thread);
void traps_detach(LuaJitTraps *traps, lua_State *thread);

/* Runs `function` on the spare coroutine, with `traps` as its argument. False if it raises. */
bool traps_protect(LuaJitTraps *traps, lua_CFunction function);

/* ---- luajit_arming.c ---- */

/* Gives new prototypes their sites, or all of them after `must_review_all`. Does not raise. */
void traps_review(LuaJitTraps *traps);

/* For a state that is closing. It leaves the bytecode alone. */
void traps_remove_all_sites(LuaJitTraps *traps);

/* Calls `visit` for each site of each armed prototype that is alive. */
void traps_visit_sites(LuaJitTraps *traps, lua_State *thread,
                       void (*visit)(LuajitPrototype *prototype, LuajitSite *site));

/* The site at this instruction has seen its first call. */
void traps_notice_first_call(LuaJitTraps *traps, const uint32_t *instruction);

/* ---- luajit_gates.c ---- */

void *gates_keep(void *table, uint32_t *next, unsigned opcode, const uint64_t *base, void *thread);

/* Makes the dispatch tables follow `is_gated` and `is_review_due`. */
void gates_refresh(LuaJitTraps *traps);

/* Sets the hook that is there, with `more_events`. That ends any recording. */
void gates_set_hook_again(LuaJitTraps *traps, int more_events);

/* ---- luajit_calls.c ---- */

void *calls_keep_gate(LuaJitTraps *traps, unsigned opcode, const uint64_t *base);

/* From the start of a recording to its end: closes the gates of all C functions, and opens them. */
void calls_watch_native(LuaJitTraps *traps);
void calls_unwatch_native(LuaJitTraps *traps);

/* ---- luajit_depth.c ---- */

/* The allocator must report each block above this size. It is 0 while any state is deaf. */
extern atomic_size_t depth_noticed_size __attribute__((visibility("hidden")));

/* `block` has taken the place of `old_block`. Either may be NULL. */
void depth_notice_block(LuaJitTraps *traps, const void *old_block, const void *block, size_t size);

/* Looks at the array of coroutines on top of the stack. It can raise, and so can the next. */
void depth_find_stacks(LuaJitTraps *traps, lua_State *thread);

/* Ends or starts hearing of the compiler, as the stacks require. */
void depth_review(LuaJitTraps *traps, lua_State *thread);
void depth_detach(LuaJitTraps *traps, lua_State *thread);

/* At a gate where the stack has no room for a hook. `site` may be NULL. */
void depth_pass(LuaJitTraps *traps, LuajitSite *site);

/* ---- luajit_exits.c ---- */

/* Lets compiled loops go round again. */
void exits_release_loops(LuaJitTraps *traps);

/* In a gate's hook after `has_forced_exit`, with the engine muted. Does not raise. */
void exits_finish(LuaJitTraps *traps);

/* ---- luajit_locals.c ---- */

/* The compiler is about to record this instruction. Its function must stay alive until the second.
 */
void locals_keep(LuaJitTraps *traps, uint32_t *instruction);
void locals_remove_disguises(LuaJitTraps *traps);

/* ---- luajit_compiler.c ---- */

/* These three can raise. */
void compiler_attach(LuaJitTraps *traps, lua_State *thread);
void compiler_detach(LuaJitTraps *traps, lua_State *thread);
void compiler_flush(LuaJitTraps *traps, lua_State *thread);

/* The first part of a flush. Does not raise. */
void compiler_end_recording(LuaJitTraps *traps, lua_State *thread);

/* Puts a wrapper in the place of jit.attach, jit.on or jit.off, inside the closure itself. */
void compiler_wrap_function(lua_CFunction *function);

void compiler_lower_barrier(LuajitPrototype *prototype, LuajitSite *site);
void compiler_lower_barriers(LuaJitTraps *traps, lua_State *thread);

#endif
