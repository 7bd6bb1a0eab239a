/* The gates at the starts of functions. They are closed only for a moment: while a condition runs,
 * and while the compiler records. */
#include "engine/stock/luajit_state.h"

static unsigned first_native_opcode(void) {
    return luajit_layout.instruction_opcode_count + LUA_ENTRY_COUNT;
}

static void set_entry(LuaJitTraps *traps, unsigned opcode, void *entry) {
    atomic_store_explicit(&traps->active[opcode], entry, memory_order_relaxed);
}

/* ---- Guarding calls ---- */

bool luajit_traps_guard_calls(Engine *engine, void (*set_hook)(Engine *engine)) {
    LuaJitTraps *traps = engine->luajit_traps;
    if (!traps->is_attached || traps_is_diverted(traps) ||
        (traps_hook_flags(traps) & ~traps->words.running_bit)) {
        return false;
    }
    for (unsigned index = 0; index < luajit_layout.guarded_opcode_count; index++) {
        unsigned opcode = luajit_layout.guarded_opcodes[index];
        traps->displaced_entries[index] = traps_active_entry(traps, opcode);
        set_entry(traps, opcode, luajit_layout.gates.closed);
    }
    traps->set_call_hook = set_hook;
    traps->has_made_first_call = false;
    return true;
}

void luajit_traps_end_guard(Engine *engine) {
    LuaJitTraps *traps = engine->luajit_traps;
    for (unsigned index = 0; index < luajit_layout.guarded_opcode_count; index++) {
        unsigned opcode = luajit_layout.guarded_opcodes[index];
        if (traps_active_entry(traps, opcode) == luajit_layout.gates.closed) {
            set_entry(traps, opcode, traps->displaced_entries[index]);
        }
    }
}

/* No hook sees a finalizer. */
static void *enter_guarded(LuaJitTraps *traps, unsigned opcode) {
    if (traps->has_made_first_call && !traps_is_state_busy(traps)) {
        luajit_traps_end_guard(traps->engine);
        traps->set_call_hook(traps->engine);
        return traps_active_entry(traps, opcode);
    }
    traps->has_made_first_call = true;
    unsigned entry = opcode - luajit_layout.instruction_opcode_count;
    return luajit_layout
        .handlers[entry < LUA_ENTRY_COUNT ? opcode - entry % ENTRY_FORM_COUNT + 1 : opcode];
}

/* ---- C functions during a recording ---- */

/* LuaJIT rewrites these entries just after it has reported the start, so this is called again. */
void calls_watch_native(LuaJitTraps *traps) {
    void *closed = luajit_layout.gates.closed;
    if (!traps->is_recording ||
        traps_active_entry(traps, luajit_layout.opcode_count - 1) == closed) {
        return;
    }
    for (unsigned opcode = first_native_opcode(); opcode < luajit_layout.opcode_count; opcode++) {
        void *entry = traps_active_entry(traps, opcode);
        traps->displaced[opcode] = entry == closed ? luajit_layout.handlers[opcode] : entry;
        set_entry(traps, opcode, closed);
    }
    traps->watches_native_calls = true;
}

void calls_unwatch_native(LuaJitTraps *traps) {
    for (unsigned opcode = first_native_opcode();
         traps->watches_native_calls && opcode < luajit_layout.opcode_count; opcode++) {
        if (traps_active_entry(traps, opcode) == luajit_layout.gates.closed) {
            set_entry(traps, opcode, traps->displaced[opcode]);
        }
    }
    traps->watches_native_calls = false;
}

/* To report a failed recording to a handler, LuaJIT looks for the nearest Lua function, and older
 * releases crash if the coroutine has none. So the compiler does not see such a call, and its
 * recording fails at the next Lua instruction. A muted engine has lowered the barriers already. */
static void *enter_native(LuaJitTraps *traps, unsigned opcode, const uint64_t *base) {
    if ((traps_hook_flags(traps) & HOOK_INTERNAL_BITS) || layout_has_lua_caller(base)) {
        return traps->displaced[opcode];
    }
    gates_set_hook_again(traps, 0);
    traps->has_interfered = true;
    if (!traps->engine->is_muted) {
        compiler_lower_barriers(traps, traps->engine->base.spare_thread);
    }
    return luajit_layout.handlers[opcode];
}

void *calls_keep_gate(LuaJitTraps *traps, unsigned opcode, const uint64_t *base) {
    bool is_native = traps->watches_native_calls && opcode >= first_native_opcode();
    return is_native ? enter_native(traps, opcode, base) : enter_guarded(traps, opcode);
}
