/* Breakpoints on PUC Lua without a hook, and without a change to the program's code.
 *
 * 1. The engine knows every function's prototype, from the allocator (prototypes.c).
 * 2. A "site" is an instruction at which an armed line may start (puc_sites.c). The interpreter's
 *    jump table is diverted for the opcodes that sites have (platform/jump_table.h).
 * 3. At a site, the coroutine gets a line hook for that one instruction, and the interpreter is
 * made to fetch it again. So the debugger runs in an ordinary hook (puc_traps.c).
 *
 * A site only names an address, so one that is out of date does no harm. All this is for the OS
 * thread that is running the state.
 */
#ifndef MOONSTEP_ENGINE_STOCK_PUC_STATE_H
#define MOONSTEP_ENGINE_STOCK_PUC_STATE_H

#include "engine/stock/layout/tripwire.h"
#include "engine/stock/state.h"
#include "platform/queue.h"

typedef struct PucSite PucSite;

/* It is in its engine's list and in the map of prototypes.c until Lua frees its body. */
typedef struct PucPrototype {
    const void *body;
    Engine *engine;
    TAILQ_ENTRY(PucPrototype) link;
    PucSite *sites;
    size_t site_count;
    bool is_loading;
    bool is_new;      /* It is the outer function of a load, and its first call is awaited. */
    bool is_followed; /* A step may end in it, under a host that takes our hook away. */
    bool is_missed;   /* Its chunk first ran in the debugger's work, which gives no events. */
} PucPrototype;

struct PucTraps {
    TAILQ_HEAD(, PucPrototype) prototypes; /* The oldest is first. */
    bool has_missed;
    bool has_followed;

    /* puc_sites.c */
    WordMap sites;      /* By their instruction's address. */
    WordMap last_sites; /* By frame: the instruction that it has just passed, where that matters. */
    bool is_stale;      /* What is armed has changed since the sites were found. */
    bool shares_code;   /* Lua 5.5 can load one buffer twice, and run it where it is. */

    /* puc_traps.c */
    const uint32_t *forced; /* The instruction at which a hook is due. */
    uint32_t forced_word;
    lua_State *forced_thread;
    uint64_t forced_frame;
    int attempts;
    bool starts_line;
    SavedHook saved;
    const uint32_t *reported; /* The hook has run, and the interpreter is about to go on here. */
    lua_State *hit_thread;    /* While a site is reported: its frame, and its place in the index. */
    uint64_t hit_frame;
    CodePlace hit_place;
    unsigned catch_round;
};

#endif
