/* The prototypes of a LuaJIT state, each of which is the body of one Lua function. For the OS
 * thread that is running the state.
 *
 * They are found in the collector's list of objects, of which each scan reads only what is new. A
 * weak table holds them, so none is kept alive, and one that has died is never read.
 */
#ifndef MOONSTEP_ENGINE_STOCK_LUAJIT_PROTOTYPES_H
#define MOONSTEP_ENGINE_STOCK_LUAJIT_PROTOTYPES_H

#include "engine/stock/layout/luajit_layout.h"
#include "engine/stock/luajit_sites.h"
#include "engine/word_map.h"

typedef struct LuajitPrototype {
    uint32_t *bytecode; /* These two are valid only while it is alive. */
    const char *name;
    int first_line;
    int last_line;
    int slot;               /* In the weak table, and one above its index in `all`. */
    bool had_closure;       /* When it was found. Otherwise its parent led to it. */
    bool is_unlisted;       /* A reload has replaced or refused it, so no survey may index it. */
    bool awaits_first_call; /* The index may lack it. */
    uint64_t armed_hash;    /* Of what its sites were chosen for, or 0 if it has none. */
    Sites sites;
} LuajitPrototype;

typedef struct Prototypes {
    ARRAY(LuajitPrototype *) all;
    WordMap by_bytecode;
    size_t reviewed_count; /* Those after so many have been found since the last sweep. */
    size_t swept_count;
} Prototypes;

/* Finds the new prototypes. `visit_native` is given the function of each new C closure, which it
 * may replace. It can raise, and must come before any of the others. */
void prototypes_scan(Prototypes *prototypes, lua_State *thread,
                     void (*visit_native)(lua_CFunction *function));

/* Counts all as reviewed, and now and then forgets the dead ones that have no sites. */
void prototypes_sweep(Prototypes *prototypes, lua_State *thread);

void prototypes_free(Prototypes *prototypes);

/* Pushes the weak table, which the next two need on top of the stack. */
void prototypes_push_table(lua_State *thread);

bool prototype_is_alive(const LuajitPrototype *prototype, lua_State *thread);

/* Unless it has died, runs `action` with a closure of it on top of the stack. The closure has no
 * upvalues, and is only good for lua_dump and lua_getinfo. `action` must not raise. */
void prototype_borrow_closure(LuajitPrototype *prototype, lua_State *thread,
                              void (*action)(LuajitPrototype *prototype, lua_State *thread,
                                             void *context),
                              void *context);

/* For the chunk on top of the stack, after a scan: unlists its functions, or lists them in the
 * place of all others with its name. It can raise. */
void prototypes_choose_version(Prototypes *prototypes, lua_State *thread, bool is_adopted);

/* Pushes an array of all coroutines. It reads the objects that are new since the last call, and can
 * raise. */
void prototypes_push_coroutines(lua_State *thread);

/* Whether `matches` holds for any frame of any of those. Its record is filled with "Sl". */
bool prototypes_find_frame(lua_State *thread,
                           bool (*matches)(void *context, const lua_Debug *frame), void *context);

#endif
