#include <string.h>

#include "engine/callbacks.h"
#include "engine/compat/hooks.h"
#include "engine/heap.h"
#include "engine/loaded_files.h"
#include "engine/stock/allocator.h"
#include "engine/stock/call.h"
#include "engine/stock/coroutines.h"
#include "engine/stock/errors.h"
#include "engine/stock/functions.h"
#include "engine/stock/hook_guard.h"
#include "engine/stock/hooks.h"
#include "engine/stock/layout/puc_room.h"
#include "engine/stock/layout/tripwire.h"
#include "engine/stock/loaders.h"
#include "engine/stock/luajit_dropped.h"
#include "engine/stock/luajit_traps.h"
#include "engine/stock/output.h"
#include "engine/stock/puc_traps.h"
#include "engine/stock/tracker.h"
#include "platform/environment.h"

/* Their addresses are keys in the registry. */
static const char sentinel_key, followed_key, running_key;

bool engine_may_have(EngineFeature feature) {
    return feature == FEATURE_NONE || (feature == FEATURE_ERRORS && errors_prepare());
}

/* ---- Lifetime ---- */

/* A new state can get the addresses of one that has closed. */
static atomic_uint closed_count;

Engine *_Atomic engine_alone;

Engine *engine_look_up(lua_State *thread) {
    static _Thread_local struct {
        const void *registry;
        unsigned closed_count;
        Engine *engine;
    } last;

    const void *registry = lua_topointer(thread, LUA_REGISTRYINDEX);
    unsigned count = atomic_load_explicit(&closed_count, memory_order_relaxed);
    if (last.registry != registry || last.closed_count != count || !last.engine) {
        compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &sentinel_key);
        Engine **sentinel = lua_touserdata(thread, -1);
        lua_pop(thread, 1);
        last.registry = registry;
        last.closed_count = count;
        last.engine = sentinel ? *sentinel : NULL;
    }
    return last.engine;
}

/* The finalizer of a value that only the registry holds, so it runs in lua_close. */
static int close_engine(lua_State *thread) {
    Engine **sentinel = lua_touserdata(thread, 1);
    Engine *engine = *sentinel;
    if (!engine) {
        return 0;
    }
    *sentinel = NULL;
    engine_alone = NULL;
    closed_count++;
    hook_guard_review(engine, true);
    engine_mute(engine);
    errors_select(engine, false);
    functions_destroy(engine);
    engine->is_closing = true;
    engine->base.callbacks->closing(engine->base.context, thread);
    tracker_remove_engine(engine);
    puc_traps_close(engine);
    if (engine->luajit_traps) {
        luajit_traps_close(engine, thread);
    }
    allocator_unwatch(thread);
    luajit_destroy(engine->luajit);
    word_map_free(&engine->doubted_locals);
    free(engine);
    return 0;
}

static Engine **create_sentinel(lua_State *thread) {
    Engine **sentinel = lua_newuserdata(thread, sizeof(Engine *));
    *sentinel = NULL;
    lua_newtable(thread);
    lua_pushcfunction(thread, close_engine);
    lua_setfield(thread, -2, "__gc");
    lua_setmetatable(thread, -2);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &sentinel_key);
    return sentinel;
}

/* Keeps a coroutine alive, or none. Once the key has been used, this allocates nothing. */
static void anchor(lua_State *thread, const void *key, lua_State *coroutine) {
    if (coroutine) {
        compat_push_thread(thread, coroutine);
    } else {
        lua_pushboolean(thread, false);
    }
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, key);
}

static int track_older_coroutines(lua_State *thread) {
    heap_push_all(thread, LUA_TTHREAD);
    for (int index = (int)compat_raw_length(thread, -1); index > 0; index--) {
        lua_rawgeti(thread, -1, index);
        tracker_add_coroutine(lua_tothread(thread, -1));
        lua_pop(thread, 1);
    }
    return 0;
}

bool engine_allows_traps(void) {
    const char *choice = environment_get("MOONSTEP_TRAPS");
    return !choice || strcmp(choice, "off") != 0;
}

static bool allows_traps(Engine *engine) {
    if (!engine_allows_traps()) {
        engine->base.notice = HOOKS_NOTICE("MOONSTEP_TRAPS is off");
        return false;
    }
    return true;
}

/* Code that was compiled before io.write was wrapped would go on writing unseen. */
static void drop_inlined_writes(Engine *engine) {
    engine_mute(engine);
    luajit_set_interpreting(engine->luajit, engine->base.spare_thread, true);
    luajit_set_interpreting(engine->luajit, engine->base.spare_thread, false);
    engine_unmute(engine, engine->base.spare_thread);
}

Engine *engine_open(const EngineSetup *setup, lua_State *thread) {
    Engine **sentinel = create_sentinel(thread);
    anchor(thread, &followed_key, NULL);
    anchor(thread, &running_key, thread);
    hooks_install_wrappers(thread);
    call_install_wrappers(thread);
    output_install_wrappers(thread);
    loaders_install_wrappers(thread);
    bool has_tripwires = tripwire_prepare(thread);
    /* LuaJIT has one hook for all coroutines, and setting it reads none of their frames. */
    bool is_luajit = compat_is_luajit(thread);
    if (is_luajit) {
        luajit_prepare(thread);
    } else {
        puc_room_prepare();
    }
    void *allocator_data = is_luajit ? NULL : allocator_watch(thread);
    Engine *engine = is_luajit || allocator_data ? calloc(1, sizeof *engine) : NULL;
    if (!engine || (is_luajit && !(engine->luajit = luajit_create()))) {
        allocator_unwatch(thread);
        free(engine);
        return NULL;
    }
    engine->base = engine_base_create(setup, errors_prepare() ? FEATURE_ERRORS : FEATURE_NONE);
    engine->has_tripwires = has_tripwires;
    engine->has_callbacks = callbacks_prepare(setup->spare_thread);
    engine->collector =
        collector_create_hold(has_tripwires ? pacing_of(thread) : (Pacing){0}, thread);
    tracker_add_engine(engine, thread, allocator_data);
    if (engine->luajit) {
        tracker_add_coroutine(setup->spare_thread);
        if (allows_traps(engine)) {
            luajit_traps_open(engine);
        }
        if (compat_protect(setup->spare_thread, dropped_prepare, engine) != LUA_OK) {
            lua_pop(setup->spare_thread, 1);
        }
    } else if (!(allows_traps(engine) && puc_traps_open(engine)) &&
               compat_protect(setup->spare_thread, track_older_coroutines, NULL) != LUA_OK) {
        lua_pop(setup->spare_thread, 1);
    }
    if (!engine->has_traps) {
        loaders_install_library_wrappers(thread);
        hook_guard_redirect(engine);
    }
    anchor(thread, &running_key, NULL);
    loaded_files_add_callers(&engine->base, thread);
    loaded_files_add_modules(&engine->base, setup->spare_thread);

    static atomic_uint opened_count;
    tracker_lock();
    engine_alone = ++opened_count == 1 ? engine : NULL;
    tracker_unlock();
    *sentinel = engine;
    if (engine->luajit) {
        drop_inlined_writes(engine);
    }
    return engine;
}

const char *engine_interrupt_obstacle(const Engine *engine) {
    return engine->luajit && !(engine->luajit_traps && luajit_traps_can_force_exit(engine))
               ? "LuaJIT runs no hook in compiled code, so a loop that it has compiled must end or "
                 "leave its trace first."
               : NULL;
}

/* ---- Events ---- */

/* A followed coroutine's resumers must be awake to notice when it has ended. */
static void wake_with_resumers(Engine *engine, lua_State *thread) {
    for (; thread; thread = engine_resumer(engine, thread)) {
        hooks_wake_thread(engine, thread);
    }
}

static void apply_change(Engine *engine, lua_State *thread) {
    if (engine->luajit) {
        luajit_update_compiler(engine);
    }
    if (engine->change == CHANGE_EVERYWHERE) {
        tracker_wake_all(engine);
    } else {
        hooks_wake_thread(engine, thread);
        wake_with_resumers(engine, engine->followed);
    }
    engine->change = CHANGE_NONE;
    engine->relies_on_hooks = engine_watches_calls(engine);
}

void engine_unmute(Engine *engine, lua_State *thread) {
    assert(engine->is_muted);
    if (engine->puc) {
        puc_traps_apply(engine);
    } else if (engine->luajit_traps) {
        luajit_traps_apply(engine);
    }
    if (engine->change != CHANGE_NONE) {
        apply_change(engine, thread);
    }
    engine->is_muted = false;
    if (engine->is_interrupted) {
        tracker_wake_all(engine);
    }
}

/* A host may run a coroutine that only it holds, where no walk of the heap would find it. */
static void deliver_safe_point(Engine *engine, const Event *event) {
    tracker_acknowledge(engine);
    hook_guard_review(engine, false);
    if (engine->calls_since_interrupt > 0 ||
        (engine->luajit && luajit_is_switch_due(engine->luajit))) {
        engine->calls_since_interrupt = 0;
        engine->change = CHANGE_FOLLOWED; /* LuaJIT's compiler may have been stopped for it. */
    }
    anchor(engine->base.spare_thread, &running_key, event->thread);
    Event merged = *event;
    merged.kinds |= engine->postponed_kinds;
    engine->postponed_kinds = 0;
    engine->base.callbacks->event(engine->base.context, &merged);
    anchor(engine->base.spare_thread, &running_key, NULL);
}

void engine_deliver(Engine *engine, const Event *event) {
    assert(!engine->is_muted);
    if (event->frame && !engine->luajit) {
        compat_protect_frame(event->thread);
    }
    engine_mute(engine);
    collector_hold(&engine->collector);
    if (engine->luajit && (!engine->luajit_traps || luajit_traps_may_be_recording(engine))) {
        luajit_finish_recording(engine->base.spare_thread);
    }
    if (event->kinds & SAFE_POINT_EVENTS) {
        deliver_safe_point(engine, event);
    } else {
        engine->base.callbacks->event(engine->base.context, event);
    }
    engine_unmute(engine, event->thread);
    collector_release(&engine->collector, event->thread);
}

void engine_begin_request(Engine *engine) {
    collector_renew_hold(&engine->collector, engine->base.spare_thread);
}

void engine_reclaim(Engine *engine, bool has_run_out) {
    collector_reclaim_garbage(&engine->collector, engine->base.spare_thread, has_run_out);
}

/* The compiler is in the middle of its work while a handler of jit.attach runs. It survives neither
 * a flush nor a call on another coroutine. */
static bool is_in_compiler_event(const Engine *engine, lua_State *thread) {
    return engine->luajit && engine->has_tripwires && (tripwire_mask(thread) & LUAJIT_IN_HANDLER);
}

void engine_inject(Engine *engine, lua_State *thread, unsigned kinds) {
    if (engine->is_muted) {
        return;
    }
    if (is_in_compiler_event(engine, thread)) {
        engine->postponed_kinds |= kinds & (EVENT_JOIN | EVENT_WAIT | EVENT_BREAK);
        engine_interrupt(engine);
        return;
    }
    /* LuaJIT's one hook may be the program's own, which must not see this work. */
    bool hides = engine->luajit && engine->has_tripwires && tripwire_can_run_hooks(thread);
    if (hides) {
        tripwire_forbid_hooks(thread);
    }
    engine_deliver(engine, &(Event){kinds, thread, NULL});
    if (hides) {
        tripwire_allow_hooks(thread);
    }
    if (engine->luajit && engine_is_armed(engine)) {
        luajit_notice_transfer(engine->luajit, thread, false);
    }
}

void engine_select(Engine *engine, unsigned kinds) {
    functions_expect_load(engine); /* The program is about to run. */
    errors_select(engine, kinds & EVENT_ERROR);
    kinds &= EVENT_LINE | EVENT_RETURN;
    if (kinds & ~engine->selected) {
        engine->change = CHANGE_EVERYWHERE;
    } else if (kinds != engine->selected && engine->change == CHANGE_NONE) {
        engine->change = CHANGE_FOLLOWED;
    }
    engine->selected = kinds;
}

void engine_follow(Engine *engine, lua_State *thread, unsigned kinds, int depth) {
    lua_State *followed = kinds ? thread : NULL;
    if (!followed && !engine->followed) {
        return;
    }
    if (engine->followed && engine->followed != followed) {
        hooks_wake_thread(engine, engine->followed);
    }
    anchor(engine->base.spare_thread, &followed_key, followed);
    engine->followed = followed;
    engine->followed_depth = depth;
    engine->followed_record = followed ? coroutines_record_at(followed, depth) : NULL;
    /* On LuaJIT a line may be the only sign that a frame has been left. */
    engine->followed_kinds = kinds | (engine->luajit ? EVENT_LINE : 0);
    if (engine->change == CHANGE_NONE) {
        engine->change = CHANGE_FOLLOWED;
    }
}
