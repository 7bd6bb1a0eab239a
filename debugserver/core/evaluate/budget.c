#include "core/evaluate/budget.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

#include "engine/callbacks.h"
#include "engine/compat/compat.h"
#include "engine/compat/frames.h"
#include "platform/alarm.h"
#include "platform/command_pipes.h"

static bool is_running(unsigned run) {
    return run % 2 == 1;
}

/* A tick passes between the announcement and the deed, so the end of a run needs no fence. */
static void unblock(Budget *budget, unsigned run) {
    Unblocking expected = UNBLOCKING_NONE;
    if (atomic_compare_exchange_strong(&budget->unblocking, &expected, UNBLOCKING_ANNOUNCED) ||
        !atomic_compare_exchange_strong(&budget->unblocking, &expected, UNBLOCKING_UNDER_WAY)) {
        return;
    }
    if (budget->run == run && !engine_is_in_callback(budget->debuggee->engine)) {
        blocking_interrupt(&budget->work);
    }
    budget->unblocking = UNBLOCKING_ANNOUNCED;
}

__attribute__((noinline)) static void end_unblocking(Budget *budget) {
    while (!atomic_compare_exchange_strong(&budget->unblocking, &(Unblocking){UNBLOCKING_ANNOUNCED},
                                           UNBLOCKING_NONE)) {
        os_thread_yield();
    }
    blocking_end(&budget->work);
}

/* The timer ends after a tick in which nothing ran, and one last look. */
bool budget_tick(Budget *budget) {
    unsigned run = budget->run;
    if (atomic_exchange(&budget->is_timer_ending, false)) {
        /* If a run has started a second timer meanwhile, whichever ticks first ends here. */
        return run != budget->seen_run && !atomic_exchange(&budget->has_timer, true);
    }
    int limit = budget->milliseconds;
    if (run != budget->seen_run) {
        budget->seen_run = run;
        budget->seen_milliseconds = 0;
        return true;
    }
    if (is_running(run)) {
        budget->seen_milliseconds += limit > 0 ? BUDGET_TICK_MILLISECONDS : 0;
        if (limit > 0 && budget->seen_milliseconds >= limit) {
            budget->expired_run = run;
            engine_interrupt(budget->debuggee->engine);
        }
        if (budget_interruption(budget)) {
            unblock(budget, run);
        }
        return true;
    }
    /* A run that begins now either sees this store, or is seen a tick later. That wait spares each
     * run a locked instruction, which would be a tenth of a condition's cost. */
    budget->is_timer_ending = true;
    budget->has_timer = false;
    return true;
}

static void advance_run(Budget *budget) {
    unsigned run = atomic_load_explicit(&budget->run, memory_order_relaxed);
    atomic_store_explicit(&budget->run, run + 1, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
}

static void begin_run(Budget *budget, int milliseconds, CallKind kind) {
    blocking_begin(&budget->work, kind == CALL_CHUNK);
    atomic_store_explicit(&budget->milliseconds, milliseconds, memory_order_relaxed);
    assert(!budget_is_running(budget));
    advance_run(budget);
    if (!budget->has_timer && !atomic_exchange(&budget->has_timer, true) &&
        !budget->debuggee->frontend->start_timer(budget->debuggee->context)) {
        budget->has_timer = false;
    }
    errno = budget->event_errno;
}

static void end_run(Budget *budget) {
    assert(budget_is_running(budget));
    advance_run(budget);
    if (budget->unblocking != UNBLOCKING_NONE) {
        end_unblocking(budget);
    }
}

/* Moves the call to `runner`, and its results or its error back. */
static int call_on(Engine *engine, lua_State *runner, lua_State *thread, int argument_count,
                   CallKind kind) {
    if (runner == thread) {
        return engine_call(engine, thread, argument_count, kind);
    }
    int top = lua_gettop(runner);
    lua_xmove(thread, runner, argument_count + 1);
    int status = engine_call(engine, runner, argument_count, kind);
    int result_count = lua_gettop(runner) - top;
    if (!lua_checkstack(thread, result_count)) {
        lua_settop(runner, top);
        lua_pushliteral(thread, "too many results");
        return LUA_ERRRUN;
    }
    lua_xmove(runner, thread, result_count);
    return status;
}

typedef struct CallBase {
    lua_State *thread;
    int depth; /* Before the call. */
} CallBase;

/* Whether the newest Lua function was typed. A tail call may have left none. */
static bool is_typed_call(void *context) {
    const CallBase *base = context;
    int count = engine_depth(base->thread) - base->depth;
    lua_Debug frame;
    for (int level = 0; level < count && compat_next_frame(base->thread, level, &frame); level++) {
        lua_getinfo(base->thread, "S", &frame);
        if (frame.what[0] != 'C') {
            return strcmp(frame.source, "=" EVALUATE_CHUNK_NAME) == 0;
        }
    }
    return true;
}

int budget_call(Budget *budget, int argument_count, int milliseconds) {
    const Debuggee *debuggee = budget->debuggee;
    lua_State *runner = budget->event_thread;
    if (!engine_can_call_on(debuggee->engine, runner) ||
        !lua_checkstack(runner, argument_count + LUA_MINSTACK)) {
        runner = debuggee->spare_thread;
    }
    int base = lua_gettop(debuggee->spare_thread) - argument_count - 1;
    CallBase call_base = {runner, engine_depth(runner)};
    command_pipes_watch(is_typed_call, &call_base);
    begin_run(budget, milliseconds, CALL_CHUNK);
    int status =
        budget->is_unattended && !budget->has_timer
            ? LUA_ERRRUN
            : call_on(debuggee->engine, runner, debuggee->spare_thread, argument_count, CALL_CHUNK);
    const char *interruption = budget_interruption(budget);
    end_run(budget);
    command_pipes_watch(NULL, NULL);
    /* The code may have caught it, or its message handler may have failed on it. */
    if (interruption) {
        lua_settop(debuggee->spare_thread, base);
        /* Where callbacks may have run meanwhile, a new child could be the program's. */
        if (!callbacks_prepare(debuggee->spare_thread)) {
            blocking_kill_piped_children(&budget->work);
        }
        lua_pushstring(debuggee->spare_thread, interruption);
        return LUA_ERRRUN;
    }
    return status;
}

int budget_call_unattended(Budget *budget, int argument_count, int milliseconds) {
    budget->is_unattended = true;
    int status = budget_call(budget, argument_count, milliseconds);
    budget->is_unattended = false;
    return status;
}

int budget_call_expression(Budget *budget, lua_State *thread, int argument_count,
                           int milliseconds) {
    const Debuggee *debuggee = budget->debuggee;
    lua_State *runner = thread;
    if (!engine_can_call_on(debuggee->engine, thread) &&
        lua_checkstack(debuggee->spare_thread, argument_count + 1)) {
        runner = debuggee->spare_thread;
    }
    begin_run(budget, milliseconds, CALL_EXPRESSION);
    int status = call_on(debuggee->engine, runner, thread, argument_count, CALL_EXPRESSION);
    end_run(budget);
    return status;
}

const char *budget_interruption(const Budget *budget) {
    unsigned run = budget->run;
    if (!is_running(run)) {
        return NULL;
    }
    if (budget->expired_run == run) {
        return "stopped, since it ran too long";
    }
    if (budget->is_unattended) {
        return budget->has_timer ? NULL : "cancelled";
    }
    return budget->debuggee->frontend->is_cancelled(budget->debuggee->context) ? "cancelled" : NULL;
}

bool budget_has_expired(const Budget *budget) {
    return budget->expired_run + 1 == budget->run;
}
