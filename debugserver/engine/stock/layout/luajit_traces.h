/* LuaJIT's traces, which are its compiled code. For the OS thread that is running the state. All
 * of this needs `traces_offset`.
 */
#ifndef MOONSTEP_ENGINE_STOCK_LAYOUT_LUAJIT_TRACES_H
#define MOONSTEP_ENGINE_STOCK_LAYOUT_LUAJIT_TRACES_H

#include "engine/stock/layout/luajit_layout.h"
#include "platform/running_code.h"

typedef struct Trace Trace;

typedef struct TraceList {
    const Trace *const *traces;
    uint32_t next_free;
    uint32_t capacity; /* 0 until the first recording. */
} TraceList;

/* Whether any trace may include this closure of a Lua function, or for NULL whether there is any.
 */
bool traces_include(HookWords words, ObjectHeader *closure);

/* Whether the compiler has ever started on one. */
bool traces_have_existed(HookWords words);

/* It changes when a trace is made or freed. */
uint64_t traces_hash(HookWords words);

/* How many the interpreter can enter. One that it no longer can is soon collected. */
size_t traces_count_entries(HookWords words);

/* Proves the rest on a scratch state, given its first block. It can raise. */
bool traces_learn_exits(lua_State *scratch, const char *block, size_t size);

/* ---- Also for a signal handler, while a trace is running ---- */

/* Where in the C stack LuaJIT was entered, to run this coroutine. */
const char *traces_entry_frame(const lua_State *thread);

/* Aims the jump that closes each loop at itself, or back again. It passes over any loop that could
 * not be left from there. */
void traces_hold_loops(HookWords words, bool are_held);

/* If the registers are at such a jump, sends them on to the interpreter. `thread` is any coroutine
 * of the state. */
bool traces_exit_held_loop(lua_State *thread, void *registers);

#endif
