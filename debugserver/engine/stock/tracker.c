#include "engine/stock/tracker.h"

#include <errno.h>

#include "engine/stock/allocator.h"
#include "engine/stock/call.h"
#include "engine/stock/hook_guard.h"
#include "engine/stock/hooks.h"
#include "engine/stock/layout/frame_record.h"
#include "engine/stock/layout/objects.h"
#include "engine/stock/luajit_traps.h"
#include "engine/stock/puc_traps.h"

enum {
    LOCK_ATTEMPT_LIMIT = 10000,
};

static atomic_flag lock = ATOMIC_FLAG_INIT;
static Engine *engines;
static WordMap engines_by_registry;
static WordMap engines_by_allocator_data; /* One of those that have it. */
static WordMap coroutines;
static atomic_uint engine_changes; /* A new state can get the addresses of one that has closed. */

static bool try_lock(void) {
    return !atomic_flag_test_and_set_explicit(&lock, memory_order_acquire);
}

void tracker_lock(void) {
    while (!try_lock()) {
        os_thread_yield();
    }
}

void tracker_unlock(void) {
    atomic_flag_clear_explicit(&lock, memory_order_release);
}

static _Thread_local OsThread cached_self;

static OsThread self(void) {
    if (cached_self.id == 0) {
        cached_self = os_thread_self();
    }
    return cached_self;
}

/* ---- Engines and coroutines ---- */

/* When memory is too short to file it, its coroutines or its moves go unseen. */
void tracker_add_engine(Engine *engine, lua_State *thread, void *allocator_data) {
    tracker_lock();
    engine->registry = lua_topointer(thread, LUA_REGISTRYINDEX);
    word_map_set(&engines_by_registry, (uintptr_t)engine->registry, engine);
    engine->allocator_data = allocator_data;
    if (allocator_data) {
        Engine *other = word_map_get(&engines_by_allocator_data, (uintptr_t)allocator_data);
        if (other) {
            other->shares_allocator_data = engine->shares_allocator_data = true;
        }
        word_map_set(&engines_by_allocator_data, (uintptr_t)allocator_data, engine);
    }
    engine->owner = self();
    engine->next = engines;
    engines = engine;
    engine_changes++;
    tracker_unlock();
}

/* Another state with the same `ud` takes its place. */
static void unfile_allocator_data(const Engine *engine) {
    uintptr_t key = (uintptr_t)engine->allocator_data;
    word_map_remove(&engines_by_allocator_data, key);
    for (Engine *other = engines; other && engine->shares_allocator_data; other = other->next) {
        if (other->allocator_data == engine->allocator_data) {
            word_map_set(&engines_by_allocator_data, key, other);
            return;
        }
    }
}

static void forget(Coroutine *coroutine) {
    assert(*coroutine->link == coroutine);
    word_map_remove(&coroutines, (uintptr_t)coroutine->thread);
    *coroutine->link = coroutine->next;
    if (coroutine->next) {
        coroutine->next->link = coroutine->link;
    }
    free(coroutine);
}

void tracker_remove_engine(Engine *engine) {
    tracker_lock();
    Engine **link = &engines;
    while (*link != engine) {
        link = &(*link)->next;
    }
    *link = engine->next;
    engine_changes++;
    while (engine->coroutines) {
        hooks_withdraw(engine->coroutines);
        forget(engine->coroutines);
    }
    alarm_clear(&engine->alarm);
    word_map_remove(&engines_by_registry, (uintptr_t)engine->registry);
    if (engine->allocator_data) {
        unfile_allocator_data(engine);
    }
    tracker_unlock();
}

typedef struct LastEngine {
    const void *registry;
    unsigned changes;
    Engine *engine;
} LastEngine;

__attribute__((noinline)) static Engine *look_up_engine(LastEngine *last, const void *registry) {
    tracker_lock();
    *last = (LastEngine){registry, engine_changes,
                         word_map_get(&engines_by_registry, (uintptr_t)registry)};
    tracker_unlock();
    return last->engine;
}

Engine *tracker_engine_of(lua_State *thread) {
    static _Thread_local LastEngine cache;
    const void *registry = lua_topointer(thread, LUA_REGISTRYINDEX);
    LastEngine last = cache; /* In a module, each use of it would cost a call. */
    bool is_current = last.registry == registry &&
                      last.changes == atomic_load_explicit(&engine_changes, memory_order_relaxed);
    return is_current ? last.engine : look_up_engine(&cache, registry);
}

static bool owns(const Engine *engine, const void *allocator_data, const void *object) {
    return engine->allocator_data == allocator_data &&
           objects_newest(engine->base.main_thread) == object;
}

Engine *tracker_find_owner(const void *allocator_data, const void *object) {
    tracker_lock();
    Engine *engine = word_map_get(&engines_by_allocator_data, (uintptr_t)allocator_data);
    if (engine && !owns(engine, allocator_data, object)) {
        engine = engine->shares_allocator_data ? engines : NULL;
        while (engine && !owns(engine, allocator_data, object)) {
            engine = engine->next;
        }
    }
    tracker_unlock();
    return engine;
}

static void remember(Engine *engine, lua_State *thread) {
    assert(!engine->luajit || !engine->coroutines);
    Coroutine *coroutine = malloc(sizeof *coroutine);
    if (!coroutine || !word_map_set(&coroutines, (uintptr_t)thread, coroutine)) {
        free(coroutine);
        return;
    }
    *coroutine =
        (Coroutine){thread, engine, .next = engine->coroutines, .link = &engine->coroutines};
    if (coroutine->next) {
        coroutine->next->link = &coroutine->next;
    }
    engine->coroutines = coroutine;
    if (engine->is_muted) {
        engine->change = CHANGE_EVERYWHERE; /* Evaluated code has none of our hooks to pass on. */
    } else if (engine->puc && engine->is_interrupted) {
        puc_traps_catch_interrupt(engine); /* A host may be about to give it a hook of its own. */
    }
}

void tracker_add_coroutine(lua_State *thread) {
    const void *registry = lua_topointer(thread, LUA_REGISTRYINDEX);
    tracker_lock();
    Engine *engine = word_map_get(&engines_by_registry, (uintptr_t)registry);
    if (engine && !word_map_get(&coroutines, (uintptr_t)thread)) {
        remember(engine, thread);
    }
    tracker_unlock();
}

void tracker_remove_coroutine(const lua_State *thread) {
    tracker_lock();
    Coroutine *coroutine = word_map_get(&coroutines, (uintptr_t)thread);
    if (coroutine) {
        if (hook_guard_has_lost(coroutine, true)) {
            coroutine->engine->has_lost_hook = true;
        }
        forget(coroutine);
    }
    tracker_unlock();
}

Coroutine *tracker_find(Engine *engine, const lua_State *thread) {
    return engine->luajit ? engine->coroutines : word_map_get(&coroutines, (uintptr_t)thread);
}

Coroutine *tracker_try_lock_coroutine(lua_State *thread) {
    const void *registry = lua_topointer(thread, LUA_REGISTRYINDEX);
    for (int left = LOCK_ATTEMPT_LIMIT; !try_lock(); left--) {
        if (left == 0) {
            return NULL;
        }
        os_thread_yield();
    }
    Engine *engine = word_map_get(&engines_by_registry, (uintptr_t)registry);
    Coroutine *coroutine = engine ? tracker_find(engine, thread) : NULL;
    if (!coroutine) {
        tracker_unlock();
    }
    return coroutine;
}

/* ---- Waking ---- */

/* Returns false if it had to pass over a coroutine that Lua is still making. */
static bool wake_all(Engine *engine) {
    bool is_complete = true;
    for (Coroutine *coroutine = engine->coroutines; coroutine; coroutine = coroutine->next) {
        if (layout_can_set_hook(coroutine->thread)) {
            hooks_wake(coroutine);
        } else {
            is_complete = false;
        }
    }
    return is_complete;
}

void tracker_wake_all(Engine *engine) {
    tracker_lock();
    wake_all(engine);
    tracker_unlock();
}

/* A muted engine looks for an interrupt by itself when its work is done. */
static void wake_if_interrupted(Engine *engine) {
    if (engine->is_interrupted && (!engine->is_muted || hooks_must_cancel(engine))) {
        engine->is_woken = wake_all(engine);
    }
}

/* Returns whether every coroutine has one of full strength. */
static bool lay_tripwires(Engine *engine) {
    if (!engine->has_tripwires || !engine->is_interrupted || engine->is_muted) {
        return false;
    }
    bool is_complete = true;
    for (Coroutine *coroutine = engine->coroutines; coroutine; coroutine = coroutine->next) {
        is_complete &= hooks_lay_tripwire(coroutine);
    }
    return is_complete;
}

/* It repeats, so it may give up when the lock is taken, or lose a race with a hook's own change. */
static void on_alarm(void *registers) {
    if (!try_lock()) {
        return;
    }
    int saved_errno = errno;
    int id = os_thread_self().id;
    for (Engine *engine = engines; engine; engine = engine->next) {
        if (engine->owner.id == id && engine->luajit) {
            call_reach_finalizer(engine);
        }
        /* On LuaJIT a tripwire does all that waking would, and is safe if the state has moved. */
        if (engine->owner.id == id && !(engine->luajit && lay_tripwires(engine))) {
            wake_if_interrupted(engine);
        }
        if (engine->owner.id == id && engine->luajit_traps) {
            luajit_traps_force_exit(engine, registers);
        }
    }
    errno = saved_errno;
    tracker_unlock();
}

/* The thread that it has left must look again, in case the state comes back. */
static void claim(Engine *engine) {
    OsThread caller = self();
    if (engine->owner.id != caller.id) {
        engine->owner = caller;
        allocator_ask_notice();
    }
}

void tracker_claim(Engine *engine) {
    tracker_lock();
    claim(engine);
    tracker_unlock();
}

/* A `ud` that only one state has shows who runs that state, which follows it between threads. */
void tracker_notice_allocation(const void *allocator_data) {
    tracker_lock();
    Engine *engine = word_map_get(&engines_by_allocator_data, (uintptr_t)allocator_data);
    if (engine && !engine->shares_allocator_data) {
        claim(engine);
        if (!engine->is_woken) {
            wake_if_interrupted(engine);
        }
    }
    tracker_unlock();
}

void engine_interrupt(Engine *engine) {
    tracker_lock();
    engine->is_interrupted = true;
    lay_tripwires(engine);
    allocator_ask_notice();
    alarm_set(&engine->alarm, engine->owner, on_alarm);
    tracker_unlock();
}

void tracker_acknowledge(Engine *engine) {
    tracker_lock();
    claim(engine);
    engine->is_interrupted = engine->is_woken = false;
    if (engine->luajit_traps) {
        luajit_traps_cancel_exit(engine);
    }
    alarm_clear(&engine->alarm);
    tracker_unlock();
}

/* ---- Forking ---- */

void engine_before_fork(void) {
    tracker_lock();
}

/* A child has no timers, and must set none: it may be about to reset its signals and exec. It has
 * one thread, so it can wake its states at once. */
void engine_after_fork(bool is_child) {
    if (is_child) {
        cached_self = os_thread_self();
        for (Engine *engine = engines; engine; engine = engine->next) {
            engine->owner = cached_self;
            engine->alarm.is_set = false;
            if (engine->luajit_traps) {
                luajit_traps_cancel_exit(engine);
            }
            engine->is_interrupted = engine->is_woken = true;
            wake_if_interrupted(engine);
        }
    }
    tracker_unlock();
}
