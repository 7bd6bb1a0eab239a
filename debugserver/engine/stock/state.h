/* The stock engine: the debugger's events on an unmodified Lua, from its hooks.
 *
 * While nothing is armed there is no hook. With breakpoints there is a call hook, which turns line
 * events on only inside a function that holds one (hooks.c, functions.c).
 *
 * To interrupt a state is harder. Each coroutine has its own hook, and only the OS thread that runs
 * the state may call lua_sethook. So it goes in three steps:
 *
 * 1. The engine knows every coroutine, from watching the allocator (allocator.c, tracker.c).
 * 2. The interrupting thread gives each a "tripwire": a hook for calls and returns, set by atomic
 *    stores and not by lua_sethook (layout/tripwire.c).
 * 3. When that fires, the state's own thread "wakes" the coroutine: it sets a hook for every event.
 *    A loop without calls is woken at its next allocation instead, or from a timer that counts CPU
 *    time and so never interrupts a blocking call.
 *
 * When a woken coroutine next runs, it "settles" on the cheapest hook that will do.
 */
#ifndef MOONSTEP_ENGINE_STOCK_STATE_H
#define MOONSTEP_ENGINE_STOCK_STATE_H

#include <stdatomic.h>

#include "engine/base.h"
#include "engine/stock/collector.h"
#include "engine/stock/luajit.h"
#include "engine/word_map.h"
#include "platform/alarm.h"

enum {
    /* Slots in the filters below. A collision costs a closer look, and nothing else. */
    FILTER_SIZE = 4096,
};

#define HOOKS_NOTICE(reason) "Breakpoints use hooks, which slow the program, because " reason "."

typedef struct LuaJitTraps LuaJitTraps;
typedef struct PucTraps PucTraps;

/* A hook that the program has set, which ours passes its events on to. */
typedef struct ProgramHook {
    lua_Hook function;
    int mask;
} ProgramHook;

/* It is in its engine's list and in the tracker's map for as long as the lua_State exists. */
typedef struct Coroutine {
    lua_State *thread;
    Engine *engine;
    ProgramHook program_hook;
    int failed_checks; /* How many in a row have found it without our hook. */
    struct Coroutine *next;
    struct Coroutine **link; /* What points to it. */
} Coroutine;

/* Which coroutines must look again at what they report, once the current event is over. */
typedef enum Change {
    CHANGE_NONE,
    CHANGE_FOLLOWED,
    CHANGE_EVERYWHERE,
} Change;

/* A function that was lately told from its namesakes. */
typedef struct RecentFunction {
    const void *address;
    const char *name;
    unsigned long load_count;
    Code *code;
} RecentFunction;

/* The latest load whose text is known. Its code needs no comparing with that text when it runs. */
typedef struct ExpectedChunk {
    Chunk *chunk; /* A reference, or NULL. */
    uint64_t name_hash;
    const void *address; /* Of its main function, or NULL if that is the next to run. */
} ExpectedChunk;

/* Invariants:
 * - It is muted while an event is delivered, and no event is delivered while it is muted.
 * - `followed` is anchored in the registry, so it is never a freed coroutine.
 * - `armed_entries` and the two filters count the armed places of all its code, so they are never
 *   negative, and are 0 once the index is empty.
 * - On LuaJIT, whose coroutines share one hook, `coroutines` holds the spare one alone.
 */
struct Engine {
    EngineBase base;
    LuaJit *luajit;            /* NULL on PUC Lua. */
    PucTraps *puc;             /* NULL unless this is PUC Lua, and its layouts have been proved. */
    LuaJitTraps *luajit_traps; /* Likewise for LuaJIT. */
    bool has_tripwires;
    bool has_traps; /* Breakpoints and new code are found without a hook. */

    atomic_bool is_interrupted;
    atomic_bool is_muted;   /* The debugger is at work, and its events are not the program's. */
    atomic_bool is_closing; /* The context may have been freed. */
    Change change;
    CollectorHold collector;
    struct Call *call;  /* The code that is running for the debugger, or NULL. */
    bool has_callbacks; /* The host has a loop that such code could turn. */
    atomic_bool is_in_callback;
    struct AllocatorWrapper *allocator_wrapper;

    /* As given to engine_select and engine_follow. */
    unsigned selected;
    bool selects_errors; /* They need no hook, so `selected` leaves them out. */
    lua_State *followed;
    unsigned followed_kinds;
    int followed_depth;
    const void *followed_record; /* Of the frame at that depth, where Lua gives one. */

    /* luajit_dropped.c */
    WordMap doubted_locals; /* A fingerprint of the value, by coroutine and slot. */
    bool has_lost_traces;

    /* hooks.c: it is owed a count event of the program's. Compared, and never read. */
    const lua_State *postponed_count;

    /* hook_guard.c */
    atomic_bool relies_on_hooks; /* engine_watches_calls, once every coroutine has been woken. */
    atomic_bool has_lost_hook;

    /* errors.c */
    uint64_t
        unsynced_frame; /* The key of the top frame, while compiled code's overflow is shown. */

    /* events.c */
    bool has_passed[FILTER_SIZE]; /* By line: the console has said that it had no room. */
    int lines_until_review;
    int returns_until_review;
    unsigned calls_since_interrupt;
    unsigned postponed_kinds; /* Injected events that wait for the next safe point. */

    /* functions.c */
    bool is_watching;
    bool is_surveyed;
    bool has_arming_changed; /* LuaJIT's traps clear it. */
    bool is_loading_unseen;
    WordMap functions; /* Code by chunk name and range of lines, and Unit by chunk. */
    RecentFunction recent_functions[FILTER_SIZE / 16];
    unsigned long load_count; /* Goes up whenever those may have gone. */
    ExpectedChunk expected;
    WordMap twins;     /* For twins.c. */
    size_t kept_units; /* How many were left by the last pruning or survey. */
    int armed_entries;
    int armed_lines[FILTER_SIZE];  /* How many places are armed, by line, */
    int armed_ranges[FILTER_SIZE]; /* and by their function's range. */
    const char *last_armed_name;   /* With its first line: the last function found armed. */
    int last_armed_line;
    const char
        *seen_names[FILTER_SIZE / 16]; /* Addresses of chunk names that were called lately. */

    /* tracker.c, under its lock */
    Engine *next;
    const void *registry; /* Its address tells this state's coroutines from another's. */
    void *allocator_data;
    bool shares_allocator_data;
    Coroutine *coroutines;
    ProgramHook inherited_hook; /* For a coroutine that was born with the shared hook. */
    OsThread owner;             /* The last one that was seen running the state. */
    Alarm alarm;
    bool is_woken; /* Every coroutine has been woken for the current interrupt. */
};

/* Whether breakpoints and new code need the call hook. */
static inline bool engine_watches_calls(const Engine *engine) {
    return engine->is_watching && !engine->has_traps;
}

/* Whether any hook is needed, apart from an interrupt. */
static inline bool engine_is_armed(const Engine *engine) {
    return engine_watches_calls(engine) || engine->selected || engine->followed;
}

/* False if the user has turned them off. Any OS thread may ask. */
bool engine_allows_traps(void);

/* The only engine that the process has ever had, if there is one such. */
extern Engine *_Atomic engine_alone __attribute__((visibility("hidden")));

Engine *engine_look_up(lua_State *thread);

/* The engine of a state that has had one, or NULL once it is closing. It needs one free slot. */
static inline Engine *engine_of(lua_State *thread) {
    Engine *engine = atomic_load_explicit(&engine_alone, memory_order_relaxed);
    return engine ? engine : engine_look_up(thread);
}

/* Bracket the debugger's own work. The second puts what was changed into effect. */
static inline void engine_mute(Engine *engine) {
    atomic_store_explicit(&engine->is_muted, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
}

void engine_unmute(Engine *engine, lua_State *thread);

void engine_deliver(Engine *engine, const Event *event);

#endif
