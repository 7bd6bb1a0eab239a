#include "engine/hook/tracker.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

#include "compat/hooks.h"
#include "engine/hook/allocator.h"
#include "engine/hook/hooks.h"
#include "network/network.h"

enum {
    /* A thread that was running when it was interrupted may have gone to sleep since. */
    SECOND_LOOK_MILLISECONDS = 5,
};

static atomic_flag lock = ATOMIC_FLAG_INIT;
static Engine *engines;
static WordMap coroutines;

void tracker_lock(void) {
    while (atomic_flag_test_and_set_explicit(&lock, memory_order_acquire)) {
        sched_yield();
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

void tracker_add_engine(Engine *engine, lua_State *thread, void *allocator_data) {
    tracker_lock();
    engine->registry = lua_topointer(thread, LUA_REGISTRYINDEX);
    engine->allocator_data = allocator_data;
    engine->owner = self();
    engine->next = engines;
    engines = engine;
    tracker_unlock();
}

static void set_notice(Engine *engine, bool wanted) {
    if (engine->wants_notice != wanted) {
        engine->wants_notice = wanted;
        (wanted ? allocator_begin_notice : allocator_end_notice)();
    }
}

static void forget(Coroutine *coroutine) {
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
    while (engine->coroutines) {
        hooks_withdraw(engine->coroutines);
        forget(engine->coroutines);
    }
    alarm_clear(&engine->alarm);
    set_notice(engine, false);
    tracker_unlock();
}

static void remember(Engine *engine, lua_State *thread) {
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
    }
}

void tracker_add_coroutine(lua_State *thread) {
    const void *registry = lua_topointer(thread, LUA_REGISTRYINDEX);
    tracker_lock();
    Engine *engine = engines;
    while (engine && engine->registry != registry) {
        engine = engine->next;
    }
    if (engine && !word_map_get(&coroutines, (uintptr_t)thread)) {
        remember(engine, thread);
    }
    tracker_unlock();
}

void tracker_remove_coroutine(const lua_State *thread) {
    tracker_lock();
    Coroutine *coroutine = word_map_get(&coroutines, (uintptr_t)thread);
    if (coroutine) {
        forget(coroutine);
    }
    tracker_unlock();
}

Coroutine *tracker_find(Engine *engine, const lua_State *thread) {
    return engine->luajit ? engine->coroutines : word_map_get(&coroutines, (uintptr_t)thread);
}

/* ---- Waking ---- */

/* Returns false if it had to pass over a coroutine that Lua is still making. */
static bool wake_all(Engine *engine) {
    bool is_complete = true;
    for (Coroutine *coroutine = engine->coroutines; coroutine; coroutine = coroutine->next) {
        if (compat_can_set_hook(coroutine->thread)) {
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
        set_notice(engine, !engine->is_woken);
    }
}

/* It repeats, so it may give up when the lock is taken, or lose a race with a hook's own change. */
static void on_alarm(int signal) {
    (void)signal;
    if (atomic_flag_test_and_set_explicit(&lock, memory_order_acquire)) {
        return;
    }
    int saved_errno = errno;
    pid_t id = gettid();
    for (Engine *engine = engines; engine; engine = engine->next) {
        if (engine->owner.id == id) {
            wake_if_interrupted(engine);
        }
    }
    errno = saved_errno;
    tracker_unlock();
}

static size_t count_users(const void *allocator_data) {
    size_t count = 0;
    for (const Engine *engine = engines; engine; engine = engine->next) {
        count += engine->allocator_data == allocator_data;
    }
    return count;
}

/* A `ud` that only one state has shows who runs that state, which follows it between threads. */
void tracker_notice_allocation(const void *allocator_data) {
    OsThread caller = self();
    tracker_lock();
    for (Engine *engine = engines; engine; engine = engine->next) {
        if (engine->allocator_data != allocator_data) {
            continue;
        }
        if (engine->owner.id != caller.id && count_users(allocator_data) == 1) {
            engine->owner = caller;
        }
        if (engine->owner.id == caller.id && !engine->is_woken) {
            wake_if_interrupted(engine);
        }
    }
    tracker_unlock();
}

/* A thread that is asleep may later run a few lines and sleep again, with no allocation and no tick
 * of its clock. It is not using the state, so its hooks are set from here. Should it rise at that
 * moment, its next call of the allocator waits for the lock, so that nothing is freed under us.
 * Returns whether the interrupt is on its way. */
static bool reach_owner(Engine *engine) {
    if (!engine->is_interrupted || engine->is_woken) {
        return true;
    }
    if (engine->is_muted) {
        alarm_set(&engine->alarm, engine->owner, on_alarm); /* In case it is to cancel. */
        return true;
    }
    set_notice(engine, true);
    if (os_thread_is_asleep(engine->owner)) {
        wake_if_interrupted(engine);
        return engine->is_woken;
    }
    alarm_set(&engine->alarm, engine->owner, on_alarm);
    return false;
}

static void look_again(void *unused) {
    (void)unused;
    bool all_reached = true;
    tracker_lock();
    for (Engine *engine = engines; engine; engine = engine->next) {
        all_reached &= reach_owner(engine);
    }
    tracker_unlock();
    if (!all_reached) {
        network_post(SECOND_LOOK_MILLISECONDS, look_again, NULL);
    }
}

void engine_interrupt(Engine *engine) {
    tracker_lock();
    bool is_new = !atomic_exchange(&engine->is_interrupted, true);
    bool is_reached = reach_owner(engine);
    tracker_unlock();
    if (is_new && !is_reached) {
        network_post(SECOND_LOOK_MILLISECONDS, look_again, NULL);
    }
}

void tracker_acknowledge(Engine *engine) {
    OsThread caller = self();
    tracker_lock();
    engine->owner = caller;
    engine->is_interrupted = engine->is_woken = false;
    alarm_clear(&engine->alarm);
    set_notice(engine, false);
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
            engine->is_interrupted = engine->is_woken = true;
            wake_if_interrupted(engine);
        }
    }
    tracker_unlock();
}
