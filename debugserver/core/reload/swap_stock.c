/* On a stock Lua. SWAP_SLOT maps each old closure to its successor, and the number of each function
 * to its compiled snippet. */
#include "core/reload/cell.h"
#include "core/reload/proxy.h"
#include "core/reload/rewrite.h"
#include "core/reload/snippet.h"
#include "core/reload/swap.h"
#include "core/reload/undo.h"
#include "core/stack/activation.h"
#include "engine/heap.h"

const bool swap_reaches_future_closures = false;

static const char leftovers_key;

/* Running frames and cells hold on to closures that have been replaced. */
void swap_push_leftovers(Plan *plan) {
    plan_push_weak_table(plan, &leftovers_key, "k");
}

bool swap_push_upvalue(Plan *plan, int index, const char *name) {
    lua_State *thread = plan->thread;
    int number = activation_find_upvalue(thread, index, name);
    if (number > 0) {
        cell_push_upvalue(thread, index, number);
        return true;
    }
    compat_push_default_environment(thread, index);
    proxy_find_cell(thread, name);
    bool is_found = !lua_isnil(thread, -1);
    lua_pop(thread, is_found ? 0 : 1);
    return is_found;
}

void swap_push_globals(Plan *plan, int index) {
    compat_push_default_environment(plan->thread, index);
    proxy_unwrap(plan->thread);
}

static void compile(Plan *plan, const char *text, size_t length) {
    if (compat_load_text(plan->thread, text, length, plan->name.bytes) != LUA_OK) {
        lua_error(plan->thread);
    }
}

void swap_push_function(Plan *plan, int function) {
    lua_State *thread = plan->thread;
    if (function == MAIN_FUNCTION) {
        size_t length;
        const char *code = version_code(&plan->new, &length);
        compile(plan, code, length);
        return;
    }
    lua_rawgeti(thread, SWAP_SLOT, function);
    if (lua_isnil(thread, -1)) {
        lua_pop(thread, 1);
        snippet_write(plan, function);
        compile(plan, plan->scratch.bytes, plan->scratch.length);
    }
    lua_pushvalue(thread, -1);
    lua_call(thread, 0, 1);
    lua_insert(thread, -2);
    /* Lua 5.2 and 5.3 would give the same closure again if it has no upvalues. */
    if (lua_getupvalue(thread, -2, 1)) {
        lua_pop(thread, 1);
        lua_rawseti(thread, SWAP_SLOT, function);
    } else {
        lua_pop(thread, 1);
    }
}

/* ---- Joining ---- */

/* `old` is the index of the closure that is being replaced, or 0. What that has on Lua 5.1 may be a
 * copy. */
static void push_cell(Plan *plan, int variable, int old) {
    int index = variables_index(plan, &plan->new, variable);
    bool prefers_found = !compat_can_join_upvalues(plan->thread) && !plan->has_instances &&
                         plan->variables[index].finding == FOUND_VARIABLE;
    if (prefers_found || !old ||
        !swap_push_upvalue(plan, old, plan_variable(plan, variable)->name)) {
        lua_rawgeti(plan->thread, CELLS_SLOT, index);
    }
}

/* Without that library there is no compiler. */
static void call_luajit(Plan *plan, const char *name, int function) {
    lua_State *thread = plan->thread;
    int top = lua_gettop(thread);
    if (!compat_is_luajit(thread) ||
        compat_push_library_field(thread, "jit", name) != LUA_TFUNCTION) {
        lua_settop(thread, top);
        return;
    }
    if (function) {
        lua_pushvalue(thread, function);
        lua_pushboolean(thread, true);
    }
    if (lua_pcall(thread, function ? 2 : 0, 0, 0) != LUA_OK) {
        plan_refuse(plan, "LuaJIT cannot drop its compiled code now, as happens inside a "
                          "finalizer: reload once that has returned");
    }
    lua_settop(thread, top);
}

/* Pops the table of the cells that are no upvalues. */
static void set_environment(Plan *plan, int new, int old, bool needs_proxy) {
    if (old) {
        swap_push_globals(plan, old);
    } else {
        lua_pushvalue(plan->thread, GLOBALS_SLOT);
    }
    if (needs_proxy) {
        proxy_create(plan->thread);
    }
    compat_set_chunk_environment(plan->thread, new);
}

/* A local that is only declared ahead of its function does not count. */
static bool changes(const Plan *plan, int variable) {
    const SyntaxVariable *declared = plan_variable(plan, variable);
    return declared->is_assigned &&
           word_map_get(&plan->new.top.reassigned, digest_name(declared->name));
}

/* The new closure is on top of the stack. */
static void join(Plan *plan, int function, int old) {
    lua_State *thread = plan->thread;
    const SyntaxFunction *syntax = plan_function(plan, function);
    int new = lua_gettop(thread);
    bool needs_proxy = false;
    lua_newtable(thread);
    for (size_t capture = 0; capture < syntax->captures.count; capture++) {
        int variable = syntax->captures.items[capture];
        const char *name = plan_variable(plan, variable)->name;
        if (!plan_is_upvalue(plan, function, variable)) {
            continue;
        }
        push_cell(plan, variable, old);
        if (snippet_uses_proxy(plan, variable)) {
            lua_setfield(thread, new + 1, name);
            needs_proxy = true;
        } else {
            cell_join(thread, new, activation_find_upvalue(thread, new, name));
        }
        /* LuaJIT's compiler takes the upvalue for a constant if the old text never assigned it. */
        if (changes(plan, variable)) {
            call_luajit(plan, "off", new);
        }
    }
    if (!COMPAT_HAS_ENV_VARIABLE) {
        set_environment(plan, new, old, needs_proxy);
    } else if (function == MAIN_FUNCTION) {
        push_cell(plan, ENVIRONMENT_VARIABLE, old);
        cell_join(thread, new, 1);
    }
    lua_settop(thread, new);
}

static void append(lua_State *thread, int list) {
    lua_rawseti(thread, list, (int)compat_raw_length(thread, list) + 1);
}

/* New variables and tables may hold old closures, and the state does not refer to all of them yet.
 * Code that has run may have put one anywhere, and so may a metamethod that has yet to run. */
static void list_new_objects(Plan *plan) {
    lua_State *thread = plan->thread;
    if (plan->has_run_code) {
        lua_pushvalue(thread, VALUES_SLOT);
        if (compat_raw_length(thread, DEFERRED_SLOT) > 0) {
            heap_push_all_with_root(thread);
        } else {
            heap_push_holders(thread, NAMES_SLOT);
        }
        lua_replace(thread, OBJECTS_SLOT);
    }
    for (lua_pushnil(thread); lua_next(thread, CELLS_SLOT);) {
        cell_unpack(thread);
        append(thread, OBJECTS_SLOT);
    }
}

void swap_prepare(Plan *plan) {
    lua_State *thread = plan->thread;
    list_new_objects(plan);
    for (size_t closure = 0; closure < plan->closures.count; closure++) {
        int function = plan->closures.items[closure].new;
        if (function != NONE) {
            survey_push_closure(plan, (int)closure);
            swap_push_function(plan, function);
            join(plan, function, lua_gettop(thread) - 1);
            lua_pushvalue(thread, -1);
            append(thread, OBJECTS_SLOT);
            lua_rawset(thread, SWAP_SLOT);
        }
    }
    for (size_t index = 0; index < plan->added.count; index++) {
        lua_rawgeti(thread, ADDED_SLOT, plan->added.items[index]);
        join(plan, plan->added.items[index], 0);
        append(thread, OBJECTS_SLOT);
    }
    call_luajit(plan, "flush", 0);
    if (rewrite_disturbs_loop(thread, LOOPS_SLOT, SWAP_SLOT)) {
        plan_refuse(plan, "a loop is going through a table that has the file's functions as keys, "
                          "which a stock Lua must replace: reload once the loop has ended");
    }
    rewrite_add_keys(thread, OBJECTS_SLOT, SWAP_SLOT, UNDO_SLOT);
    for (size_t closure = 0; closure < plan->closures.count; closure++) {
        if (plan->closures.items[closure].new > MAIN_FUNCTION) {
            lua_pushvalue(thread, LEFTOVERS_SLOT);
            survey_push_closure(plan, (int)closure);
            lua_pushboolean(thread, true);
            undo_set_field(thread, UNDO_SLOT);
        }
    }
}

void swap_push_outcome(Plan *plan, int index) {
    lua_pushvalue(plan->thread, index);
    lua_pushvalue(plan->thread, -1);
    lua_rawget(plan->thread, SWAP_SLOT);
    lua_remove(plan->thread, lua_isnil(plan->thread, -1) ? -1 : -2);
}

void swap_commit(Plan *plan, const ChunkDescription *description) {
    lua_State *thread = plan->thread;
    rewrite_all(thread, OBJECTS_SLOT, SWAP_SLOT);
    lua_pushvalue(thread, NEW_MAIN_SLOT);
    const Unit *new_unit = engine_adopt_code(plan->engine, thread, description);
    lua_pop(thread, 1);
    const CodeIndex *units = engine_units(plan->engine);
    for (size_t index = 0; new_unit && index < units->count; index++) {
        Unit *unit = units->items[index];
        unit->is_replaced |= unit != new_unit && plan_has_unit(plan, unit);
    }
    plan->reload->lift_breakpoints(plan->reload->context);
}
