#include "engine/stock/luajit_traps.h"

#include <stdio.h>
#include <uv.h>

#include "engine/stock/functions.h"
#include "engine/stock/luajit_dropped.h"
#include "engine/stock/luajit_state.h"
#include "engine/stock/tracker.h"

enum {
    /* Below this, a walk of the heap takes no time that anyone would notice. */
    SMALL_HEAP_KILOBYTES = 4 << 10,
    /* Hooks that serve for a loop look this seldom for whether it has ended. */
    LINES_PER_CHECK = 1 << 16,
    PAUSE_PER_CHECK_TIME = 20,
};

/* ---- The states ---- */

/* Under the tracker's lock. */
static LuaJitTraps *all_traps;
static lua_Alloc original_allocator;

/* A new state can get the addresses of one that has closed. */
static atomic_uint closed_count;

LuaJitTraps *traps_find(const void *table) {
    Engine *alone = atomic_load_explicit(&engine_alone, memory_order_relaxed);
    if (alone) {
        return alone->luajit_traps;
    }
    static _Thread_local struct {
        const void *table;
        unsigned closed_count;
        LuaJitTraps *traps;
    } last;

    unsigned count = atomic_load_explicit(&closed_count, memory_order_relaxed);
    if (last.table != table || last.closed_count != count) {
        tracker_lock();
        for (last.traps = all_traps; last.traps->active != table;) {
            last.traps = last.traps->next;
        }
        tracker_unlock();
        last.table = table;
        last.closed_count = count;
    }
    return last.traps;
}

static LuaJitTraps *find_by_allocator_data(const void *data) {
    LuaJitTraps *traps = all_traps;
    while (traps && traps->allocator_data != data) {
        traps = traps->next;
    }
    return traps;
}

/* ---- Hearing of loads ---- */

void traps_notice_load(LuaJitTraps *traps) {
    if (traps->is_attached && !traps->is_review_due) {
        traps->is_review_due = true;
        gates_refresh(traps);
    }
}

/* LuaJIT has no event for a binary chunk, but its loader ends by freeing buffers that it never had.
 * Any load ends by freeing something, which must do while the engine hears no events. */
__attribute__((noinline)) static void *allocate_noticed(void *data, void *block, size_t old_size,
                                                        size_t new_size) {
    void *result = original_allocator(data, block, old_size, new_size);
    tracker_lock();
    LuaJitTraps *traps = find_by_allocator_data(data);
    tracker_unlock();
    if (traps && traps->is_attached && (result || new_size == 0)) {
        depth_notice_block(traps, block, result, new_size);
        if (new_size == 0 && (!block || traps->is_deaf || traps->has_missed_events)) {
            traps_notice_load(traps);
        }
    }
    return result;
}

/* This is nearly all that an unreached breakpoint costs. Two sizes of 0 wrap around, so one
 * comparison does for all. */
static void *allocate(void *data, void *block, size_t old_size, size_t new_size) {
    size_t limit = atomic_load_explicit(&depth_noticed_size, memory_order_relaxed);
    if (__builtin_expect(old_size + new_size - 1 >= limit, false)) {
        return allocate_noticed(data, block, old_size, new_size);
    }
    return original_allocator(data, block, old_size, new_size);
}

lua_Alloc luajit_traps_unwrap_allocator(lua_Alloc allocator) {
    return allocator == allocate ? original_allocator : allocator;
}

/* The host may have put an allocator of its own in front, which then leads here for good. */
static void unwrap_allocator(LuaJitTraps *traps, lua_State *thread) {
    if (lua_getallocf(thread, NULL) == allocate) {
        lua_setallocf(thread, original_allocator, traps->allocator_data);
        traps->is_allocator_wrapped = false;
    }
}

void traps_attach(LuaJitTraps *traps, lua_State *thread) {
    void *data;
    if (!traps->is_allocator_wrapped) {
        if (lua_getallocf(thread, &data) != original_allocator || data != traps->allocator_data) {
            traps->engine->base.notice = HOOKS_NOTICE("the host has changed LuaJIT's allocator");
            luaL_error(thread, "%s", traps->engine->base.notice);
        }
        lua_setallocf(thread, allocate, data);
        traps->is_allocator_wrapped = true;
    }
    prototypes_push_coroutines(thread);
    dropped_record_coroutines(traps->engine, thread);
    depth_find_stacks(traps, thread);
    lua_pop(thread, 1);
    compiler_attach(traps, thread);
    traps->is_attached = true;
}

void traps_detach(LuaJitTraps *traps, lua_State *thread) {
    if (traps->has_compiled_code) {
        compiler_flush(traps, thread); /* It has kept locals that nobody needs now. */
    }
    depth_detach(traps, thread);
    unwrap_allocator(traps, thread);
    word_map_free(&traps->origins);
    dropped_trust_traces(traps->engine);
    traps->is_attached = traps->is_review_due = false;
}

bool traps_protect(LuaJitTraps *traps, lua_CFunction function) {
    lua_State *spare = traps->engine->base.spare_thread;
    bool succeeded = compat_protect(spare, function, traps) == LUA_OK;
    if (!succeeded) {
        lua_pop(spare, 1);
    }
    return succeeded;
}

/* ---- The engine's side ---- */

bool luajit_traps_can_serve(const Engine *engine) {
    const LuaJitTraps *traps = engine->luajit_traps;
    return traps->is_attached && !traps->needs_hooks && !engine->selected && !engine->followed;
}

bool luajit_traps_is_deaf(const Engine *engine) {
    return engine->luajit_traps->is_deaf;
}

bool luajit_traps_may_be_recording(const Engine *engine) {
    return !engine->luajit_traps->is_attached || engine->luajit_traps->is_recording;
}

/* Hooks hand over only at the start of a line, so that none is reported twice. */
void luajit_traps_apply(Engine *engine) {
    LuaJitTraps *traps = engine->luajit_traps;
    if (engine->is_watching || traps->is_attached || traps->is_review_due) {
        traps->must_review_all |= engine->has_arming_changed;
        engine->has_arming_changed = false;
        if (traps->must_review_all || traps->is_review_due) {
            bool could_serve = luajit_traps_can_serve(engine);
            bool was_deaf = traps->is_deaf;
            traps_review(traps);
            if (could_serve != luajit_traps_can_serve(engine)) {
                engine->change = CHANGE_EVERYWHERE;
            } else if (was_deaf != traps->is_deaf) {
                luajit_update_compiler(engine);
            }
        }
    }
    if (engine->has_traps && !luajit_traps_can_serve(engine)) {
        engine->has_traps = false;
        engine->change = CHANGE_EVERYWHERE;
        traps->is_line_unreported &= !engine->selected && !engine->followed;
    }
}

void luajit_traps_notice_hook(Engine *engine) {
    exits_release_loops(engine->luajit_traps);
    calls_watch_native(engine->luajit_traps);
    compiler_lower_barriers(engine->luajit_traps, engine->base.spare_thread);
}

/* A check reads the whole heap, so the time between two grows with that. */
static void check_need_for_hooks(LuaJitTraps *traps) {
    uint64_t started = uv_hrtime();
    if (started >= traps->next_check_time) {
        traps->must_review_all = true;
        engine_mute(traps->engine);
        engine_unmute(traps->engine, traps->engine->base.spare_thread);
        traps->next_check_time = started + (uv_hrtime() - started) * PAUSE_PER_CHECK_TIME;
    }
}

bool luajit_traps_take_line(Engine *engine) {
    LuaJitTraps *traps = engine->luajit_traps;
    if (traps->needs_hooks && ++traps->hooked_line_count % LINES_PER_CHECK == 0) {
        check_need_for_hooks(traps);
    }
    engine->has_traps = luajit_traps_can_serve(engine);
    if (engine->has_traps) {
        engine->relies_on_hooks = false;
    }
    return traps->is_line_unreported = engine->has_traps;
}

static void index_closure(LuajitPrototype *prototype, lua_State *thread, void *engine) {
    if (!functions_is_own_name(prototype->name)) {
        engine_function_code(engine, thread, -1);
    }
}

static int survey_protected(lua_State *thread) {
    LuaJitTraps *traps = lua_touserdata(thread, 1);
    prototypes_scan(&traps->prototypes, thread, compiler_wrap_function);
    prototypes_push_table(thread);
    for (size_t index = 0; index < traps->prototypes.all.count; index++) {
        LuajitPrototype *prototype = traps->prototypes.all.items[index];
        if (!prototype->is_unlisted) {
            prototype_borrow_closure(prototype, thread, index_closure, traps->engine);
        }
    }
    return 0;
}

static bool is_heap_large(const Engine *engine) {
    return lua_gc(engine->base.spare_thread, LUA_GCCOUNT, 0) > SMALL_HEAP_KILOBYTES;
}

bool luajit_traps_survey(Engine *engine) {
    return is_heap_large(engine) && traps_protect(engine->luajit_traps, survey_protected);
}

bool luajit_traps_push_coroutines(const Engine *engine, lua_State *thread) {
    if (!is_heap_large(engine)) {
        return false;
    }
    prototypes_push_coroutines(thread);
    return true;
}

static int choose_version_protected(lua_State *thread) {
    LuaJitTraps *traps = lua_touserdata(thread, 1);
    prototypes_scan(&traps->prototypes, thread, compiler_wrap_function);
    prototypes_choose_version(&traps->prototypes, thread, lua_toboolean(thread, 2));
    return 0;
}

void luajit_traps_notice_version(Engine *engine, lua_State *thread, bool is_adopted) {
    int top = lua_gettop(thread);
    lua_pushcfunction(thread, choose_version_protected);
    lua_pushlightuserdata(thread, engine->luajit_traps);
    lua_pushboolean(thread, is_adopted);
    lua_pushvalue(thread, top);
    lua_pcall(thread, 3, 0, 0);
    lua_settop(thread, top);
}

/* ---- Lifetime ---- */

static char layout_notice[200];

static void learn_layout(void) {
    const char *unproved = luajit_layout_learn(gates_keep);
    if (unproved) {
        snprintf(layout_notice, sizeof layout_notice,
                 HOOKS_NOTICE("this LuaJIT is not as expected in %s"), unproved);
    }
}

/* The allocator knows a state only by its `ud`. */
static bool enlist(LuaJitTraps *traps, lua_State *thread) {
    lua_Alloc function = lua_getallocf(thread, &traps->allocator_data);
    tracker_lock();
    if (!original_allocator) {
        original_allocator = function;
    }
    bool is_usable =
        function == original_allocator && !find_by_allocator_data(traps->allocator_data);
    if (is_usable) {
        traps->next = all_traps;
        all_traps = traps;
    }
    tracker_unlock();
    return is_usable;
}

void luajit_traps_open(Engine *engine) {
    static uv_once_t once = UV_ONCE_INIT;
    if (!engine->has_tripwires || tripwire_has_short_references()) {
        engine->base.notice = engine->has_tripwires
                                  ? HOOKS_NOTICE("this LuaJIT does not have 64-bit references")
                                  : HOOKS_NOTICE("this LuaJIT keeps its hook in an unknown way");
        return;
    }
    uv_once(&once, learn_layout);
    LuaJitTraps *traps = layout_notice[0] ? NULL : calloc(1, sizeof *traps);
    if (!traps) {
        engine->base.notice = layout_notice[0] ? layout_notice : HOOKS_NOTICE("memory is short");
        return;
    }
    traps->engine = engine;
    traps->words = tripwire_words(engine->base.spare_thread);
    traps->active = (void *_Atomic *)layout_table_at(traps->words, luajit_layout.active_offset);
    traps->plain = layout_table_at(traps->words, luajit_layout.plain_offset);
    traps->forced_opcode = -1;
    if (enlist(traps, engine->base.spare_thread)) {
        engine->luajit_traps = traps;
    } else {
        engine->base.notice = HOOKS_NOTICE("the host's allocators do not tell its states apart");
        free(traps);
    }
}

/* Finalizers that are still to run find no gate. */
void luajit_traps_close(Engine *engine, lua_State *thread) {
    LuaJitTraps *traps = engine->luajit_traps;
    luajit_traps_cancel_exit(engine);
    if (traps->is_attached) {
        compiler_lower_barriers(traps, thread);
        depth_detach(traps, thread);
    }
    traps_remove_all_sites(traps);
    unwrap_allocator(traps, thread);

    tracker_lock();
    LuaJitTraps **link = &all_traps;
    while (*link != traps) {
        link = &(*link)->next;
    }
    *link = traps->next;
    closed_count++;
    tracker_unlock();
    prototypes_free(&traps->prototypes);
    word_map_free(&traps->sites);
    word_map_free(&traps->origins);
    free(traps);
    engine->luajit_traps = NULL;
}
