/* The hook engine: the debugger's events on a stock Lua.
 *
 * While nothing is armed there is no hook. With breakpoints there is a call hook, which turns line
 * events on only inside a function that holds one (hooks.c, functions.c).
 *
 * Hooks belong to each coroutine, and only the OS thread that runs a state may call lua_sethook. So
 * the engine learns of every coroutine from the allocator (tracker.c). An interrupt lays a tripwire
 * in each (tripwire.c), on which that thread "wakes" the coroutine, by giving it a hook for every
 * event. A loop that trips nothing is woken at its next allocation, or from a timer that counts its
 * CPU time and so never interrupts a blocking call (alarm.c). A woken coroutine settles on the
 * cheapest hook that will do when it next runs.
 */
#ifndef MOONSTEP_ENGINE_STOCK_STATE_H
#define MOONSTEP_ENGINE_STOCK_STATE_H

#include <stdatomic.h>

#include "engine/base.h"
#include "engine/stock/alarm.h"
#include "engine/stock/luajit.h"
#include "engine/word_map.h"

enum {
    /* Slots in the filters below. A collision costs a closer look, and nothing else. */
    FILTER_SIZE = 4096,
};

/* A hook that the program has set, which ours passes its events on to. */
typedef struct ProgramHook {
    lua_Hook function;
    int mask;
} ProgramHook;

typedef struct Coroutine {
    lua_State *thread;
    Engine *engine;
    ProgramHook program_hook;
    struct Coroutine *next;
    struct Coroutine **link; /* What points to it. */
} Coroutine;

/* Which coroutines must look again at what they report, once the current event is over. */
typedef enum Change {
    CHANGE_NONE,
    CHANGE_FOLLOWED,
    CHANGE_EVERYWHERE,
} Change;

struct Engine {
    EngineBase base;
    LuaJit *luajit; /* NULL on PUC Lua. */
    bool has_tripwires;

    atomic_bool is_interrupted;
    atomic_bool is_muted; /* The debugger is at work, and its events are not the program's. */
    atomic_bool is_closing;
    Change change;

    unsigned selected;
    lua_State *followed;
    unsigned followed_kinds;
    int followed_depth;
    int lines_until_review;
    int returns_until_review;
    unsigned calls_since_interrupt;

    /* functions.c */
    bool is_watching;
    bool is_surveyed;
    WordMap functions; /* Code by chunk name and range of lines, and Unit by name. */
    size_t kept_units; /* How many were left by the last pruning or survey. */
    int armed_entries;
    int armed_lines[FILTER_SIZE];  /* How many places are armed, by line, */
    int armed_ranges[FILTER_SIZE]; /* and by their function's range. */
    const char *last_armed_name;   /* With its first line: the last function found armed. */
    int last_armed_line;
    const char *seen_names[FILTER_SIZE / 16];

    /* tracker.c, under its lock */
    Engine *next;
    const void *registry; /* Its address tells this state's coroutines from another's. */
    void *allocator_data;
    bool shares_allocator_data;
    Coroutine *coroutines;
    ProgramHook inherited_hook; /* For a coroutine that was born with the shared hook. */
    OsThread owner;             /* The last one that was seen running the state. */
    Alarm alarm;
    bool is_woken;
};

/* Whether any hook is needed, apart from an interrupt. */
static inline bool engine_is_armed(const Engine *engine) {
    return engine->is_watching || engine->selected || engine->followed;
}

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
