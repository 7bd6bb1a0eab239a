#include "engine/stock/hooks.h"

#include "engine/compat/hooks.h"
#include "engine/stock/call.h"
#include "engine/stock/events.h"
#include "engine/stock/hook_guard.h"
#include "engine/stock/layout/tripwire.h"
#include "engine/stock/luajit_traps.h"
#include "engine/stock/puc_traps.h"
#include "engine/stock/tracker.h"
#include "engine/stock/wrappers.h"

enum {
    /* Lua ignores it. It keeps a tripwire from taking the program's mask for a settled one. */
    MASK_SETTLED = 1 << 7,
    MASK_EVENTS = MASK_EVERYTHING | LUA_MASKCOUNT,
};

/* A coroutine's hook function says which state it is in. */
static void hook_woken(lua_State *thread, lua_Debug *frame);   /* Every event, for now. */
static void hook_settled(lua_State *thread, lua_Debug *frame); /* Only those that it needs. */
static void hook_shared(lua_State *thread, lua_Debug *frame);  /* Every event, and the program's. */

/* Tripwires: the first stands for none or ours, and the second for the program's own. */
static void hook_tripped(lua_State *thread, lua_Debug *frame);
static void hook_tripped_shared(lua_State *thread, lua_Debug *frame);

static _Atomic lua_Hook disregarded_hook = hook_woken;

void engine_disregard_hook(uintptr_t hook) {
    disregarded_hook = (lua_Hook)hook;
}

static bool is_ours_alone(lua_Hook hook) {
    return hook == hook_woken || hook == hook_settled || hook == hook_tripped ||
           hook == disregarded_hook;
}

static bool is_ours(lua_Hook hook) {
    return is_ours_alone(hook) || hook == hook_shared || hook == hook_tripped_shared;
}

bool hooks_are_ours(lua_Hook hook) {
    return is_ours(hook) || call_owns_hook(hook) || puc_traps_owns_hook(hook) ||
           luajit_traps_owns_hook(hook);
}

bool hooks_has_another(lua_State *thread) {
    lua_Hook hook = lua_gethook(thread);
    return hook && !is_ours_alone(hook);
}

bool hooks_are_reporting(lua_Hook hook) {
    return hook == hook_woken || hook == hook_shared;
}

static ProgramHook program_hook_of(const Coroutine *coroutine) {
    return coroutine->program_hook.function ? coroutine->program_hook
                                            : coroutine->engine->inherited_hook;
}

ProgramHook hooks_as_program_sees(const Coroutine *coroutine, ProgramHook current) {
    if (is_ours_alone(current.function)) {
        return (ProgramHook){0};
    }
    return is_ours(current.function) ? program_hook_of(coroutine) : current;
}

bool hooks_must_cancel(const Engine *engine) {
    return engine->is_muted && !engine->luajit && !engine->is_closing && call_interruption(engine);
}

/* lua_sethook restarts the count, so what was left of it is put back. */
static void set_hook_keeping_count(const Coroutine *coroutine, lua_Hook hook, int mask) {
    lua_State *thread = coroutine->thread;
    if (!coroutine->engine->has_tripwires) {
        lua_sethook(thread, hook, mask, lua_gethookcount(thread));
        return;
    }
    HookWords words = tripwire_words(thread);
    int counts[] = {*words.counts[0], *words.counts[1]};
    lua_sethook(thread, hook, mask, lua_gethookcount(thread));
    *words.counts[0] = counts[0];
    *words.counts[1] = counts[1];
}

/* For hook_woken and hook_settled. A count event, if the mask has them, comes at once. */
static void set_sealed_hook(const Engine *engine, lua_State *thread, lua_Hook hook, int mask) {
    lua_sethook(thread, hook, mask, 1);
    if (engine && engine->has_tripwires) {
        tripwire_seal(thread);
    }
}

bool hooks_was_put_back(const Engine *engine, lua_State *thread) {
    return engine->has_tripwires && !engine->luajit && is_ours_alone(lua_gethook(thread)) &&
           (lua_gethookmask(thread) & MASK_SETTLED) && tripwire_is_seal_broken(thread);
}

/* In hook_woken and hook_settled. */
static void renew_seal(Engine *engine, lua_State *thread, const lua_Debug *frame) {
    if (!engine || !engine->has_tripwires) {
        return;
    }
    bool is_broken = frame->event != LUA_HOOKCOUNT && tripwire_is_seal_broken(thread);
    tripwire_seal(thread);
    if (is_broken) {
        hook_guard_notice_gap(engine, thread);
    }
}

/* A hook that is shared is set once and never narrowed. */
void hooks_wake(Coroutine *coroutine) {
    lua_State *thread = coroutine->thread;
    lua_Hook current = lua_gethook(thread);
    bool is_borrowed = call_owns_hook(current);
    if (is_borrowed && hooks_must_cancel(coroutine->engine)) {
        /* The code may be in a finalizer, where Lua has turned hooks off. */
        if (coroutine->engine->has_tripwires) {
            tripwire_allow_hooks(thread);
        }
        return;
    }
    if (current == hook_shared || puc_traps_owns_hook(current)) {
        return;
    }
    if (current == hook_woken || hooks_was_put_back(coroutine->engine, thread)) {
        set_hook_keeping_count(coroutine, hook_woken,
                               MASK_EVERYTHING); /* The seal stays as it is. */
        return;
    }
    if (!current || is_borrowed || is_ours_alone(current)) {
        set_sealed_hook(coroutine->engine, thread, hook_woken, MASK_EVERYTHING);
        return;
    }
    if (current == hook_tripped_shared) {
        current = program_hook_of(coroutine).function;
    }
    ProgramHook program = {current, lua_gethookmask(thread)};
    coroutine->program_hook = coroutine->engine->inherited_hook = program;
    set_hook_keeping_count(coroutine, hook_shared, program.mask | MASK_EVERYTHING);
}

/* The program's mask is left alone, since it may be changing it at this moment. */
bool hooks_lay_tripwire(Coroutine *coroutine) {
    lua_State *thread = coroutine->thread;
    int mask = tripwire_mask(thread);
    lua_Hook current = tripwire_hook(thread);
    if (!current || current == hook_settled || current == hook_tripped) {
        if (tripwire_replace_hook(thread, current, hook_tripped) &&
            (!(mask & MASK_EVENTS) || (mask & MASK_SETTLED))) {
            tripwire_add_events(thread, mask);
        }
        return true;
    }
    if (!hooks_are_ours(current)) {
        coroutine->program_hook = coroutine->engine->inherited_hook = (ProgramHook){current, mask};
        tripwire_replace_hook(thread, current, hook_tripped_shared);
    }
    return current == hook_woken || current == hook_shared;
}

void hooks_withdraw(Coroutine *coroutine) {
    lua_State *thread = coroutine->thread;
    if (lua_gethook(thread) == hook_tripped || lua_gethook(thread) == hook_tripped_shared) {
        hooks_wake(coroutine);
    }
    lua_Hook current = lua_gethook(thread);
    if (current == hook_shared) {
        ProgramHook program = program_hook_of(coroutine);
        set_hook_keeping_count(coroutine, program.function, program.mask);
    } else if (is_ours_alone(current)) {
        lua_sethook(thread, NULL, 0, 0);
    }
}

/* Gives whether the coroutine is known. */
static bool change_hook(Engine *engine, lua_State *thread, void (*change)(Coroutine *coroutine)) {
    tracker_lock();
    Coroutine *coroutine = tracker_find(engine, thread);
    if (coroutine) {
        change(coroutine);
    }
    tracker_unlock();
    return coroutine != NULL;
}

void hooks_wake_thread(Engine *engine, lua_State *thread) {
    change_hook(engine, thread, hooks_wake);
}

static bool is_muted(const Engine *engine) {
    return atomic_load_explicit(&engine->is_muted, memory_order_relaxed);
}

static bool is_needed(const Engine *engine) {
    return engine_is_armed(engine) || engine->is_interrupted;
}

void hooks_take_back(Coroutine *coroutine) {
    coroutine->failed_checks = 0;
    if (is_needed(coroutine->engine)) {
        hooks_wake(coroutine);
    }
}

/* An interrupt may have changed the hook since this mask was chosen. */
static void settle(Engine *engine, lua_State *thread, int mask) {
    if (mask) {
        set_sealed_hook(engine, thread, hook_settled, mask | MASK_SETTLED);
    } else {
        lua_sethook(thread, NULL, 0, 0);
    }
    if (engine->is_interrupted) {
        set_sealed_hook(engine, thread, hook_woken, MASK_EVERYTHING);
    }
}

__attribute__((noinline)) static void report_settled(Engine *engine, lua_State *thread,
                                                     lua_Debug *frame) {
    renew_seal(engine, thread, frame);
    if (!engine || !engine_is_armed(engine) || is_muted(engine)) {
        /* What runs unseen may leave the coroutine anywhere. */
        set_sealed_hook(engine, thread, hook_woken, MASK_EVERYTHING);
        hook_woken(thread, frame);
        return;
    }
    int mask = events_report_and_narrow(engine, thread, frame);
    if (mask && (mask | MASK_SETTLED) != lua_gethookmask(thread) &&
        lua_gethook(thread) == hook_settled) {
        settle(engine, thread, mask);
    }
}

static void hook_settled(lua_State *thread, lua_Debug *frame) {
    Engine *engine = engine_of(thread);
    if (!engine || !(events_is_plain_line(engine, frame) ||
                     (events_is_plain_call(engine, thread, frame) &&
                      (!engine->has_tripwires || tripwire_is_sealed(thread))))) {
        report_settled(engine, thread, frame);
    }
}

/* LuaJIT never settles: it reports no return from a C function, which is where an error lands. */
static void report_on_luajit(Engine *engine, lua_State *thread, lua_Debug *frame) {
    if (frame->event == LUA_HOOKCOUNT) {
        luajit_count(engine->luajit, thread, frame);
    }
    events_report(engine, thread, frame);
    int mask = MASK_EVERYTHING | (luajit_needs_count(engine->luajit) ? LUA_MASKCOUNT : 0);
    if (lua_gethook(thread) == hook_woken && lua_gethookmask(thread) != mask) {
        set_sealed_hook(engine, thread, hook_woken, mask);
    }
}

static void hook_woken(lua_State *thread, lua_Debug *frame) {
    Engine *engine = engine_of(thread);
    renew_seal(engine, thread, frame);
    if (engine && engine->is_interrupted) {
        tracker_claim(engine);
    }
    if (engine && hooks_must_cancel(engine)) {
        call_interrupt(engine, thread, call_interruption(engine));
    } else if (!engine || (thread == engine->base.spare_thread && !engine->luajit)) {
        lua_sethook(thread, NULL, 0, 0);
    } else if (is_muted(engine)) {
        return;
    } else if (!is_needed(engine)) {
        settle(engine, thread, 0);
    } else if (engine->luajit) {
        report_on_luajit(engine, thread, frame);
    } else if (engine->is_interrupted || engine->selected) {
        events_report(engine, thread, frame);
    } else {
        settle(engine, thread, events_first_mask(engine, thread));
        if (lua_gethook(thread) == hook_settled) {
            hook_settled(thread, frame);
        } else {
            events_report(engine, thread, frame);
        }
    }
}

/* If a count hook yields, LuaJIT never reports the line that starts there. So on an armed line, the
 * program's count event waits for the next line event. */
static void pass_on(Engine *engine, lua_State *thread, ProgramHook program, lua_Debug event) {
    lua_Debug frame = event;
    if (event.event == LUA_HOOKCOUNT && engine->luajit && engine_watches_calls(engine) &&
        lua_getinfo(thread, "l", &frame) &&
        engine->armed_lines[(unsigned)frame.currentline % FILTER_SIZE]) {
        engine->postponed_count = thread;
        return;
    }
    bool is_count_due = event.event == LUA_HOOKLINE && engine->postponed_count == thread;
    if (event.event == LUA_HOOKLINE) {
        engine->postponed_count = NULL;
    }
    if (program.mask & compat_event_mask(event.event)) {
        program.function(thread, &event);
    }
    if (is_count_due && (program.mask & LUA_MASKCOUNT)) {
        frame.event = LUA_HOOKCOUNT;
        frame.currentline = -1;
        program.function(thread, &frame);
    }
}

/* The program's hook comes last, since it may raise or yield. */
static void hook_shared(lua_State *thread, lua_Debug *frame) {
    Engine *engine = engine_of(thread);
    if (!engine) {
        return;
    }
    tracker_lock();
    Coroutine *coroutine = tracker_find(engine, thread);
    ProgramHook program = coroutine ? program_hook_of(coroutine) : engine->inherited_hook;
    /* After any other event, Lua may deliver one more that it has already decided on. */
    if (coroutine && frame->event == LUA_HOOKLINE && !is_needed(engine)) {
        hooks_withdraw(coroutine);
    }
    tracker_unlock();

    if (hooks_must_cancel(engine)) {
        call_interrupt(engine, thread, call_interruption(engine));
    }
    lua_Debug untouched = *frame;
    if (!is_muted(engine)) {
        events_report(engine, thread, frame);
    } else if (engine->luajit) {
        return; /* Its one hook also sees the debugger's own work. */
    }
    pass_on(engine, thread, program, untouched);
}

static void wake_tripped(lua_State *thread) {
    Engine *engine = engine_of(thread);
    if (engine) {
        hooks_wake_thread(engine, thread);
    }
}

static void hook_tripped(lua_State *thread, lua_Debug *frame) {
    wake_tripped(thread);
    hook_woken(thread, frame);
}

static void hook_tripped_shared(lua_State *thread, lua_Debug *frame) {
    wake_tripped(thread);
    hook_shared(thread, frame);
}

/* ---- The debug library's view ---- */

static lua_State *subject_of(lua_State *thread) {
    return lua_isthread(thread, 1) ? lua_tothread(thread, 1) : thread;
}

static void come_back(Engine *engine, lua_State *subject) {
    if (engine && is_needed(engine)) {
        change_hook(engine, subject, hooks_take_back);
    }
}

/* The original runs in the wrapper's own frame, so its errors and events are the usual ones. */
static int wrapped_sethook(lua_State *thread) {
    lua_State *subject = subject_of(thread);
    int result_count = wrappers_original(thread, wrapped_sethook)(thread);
    Engine *engine = engine_of(thread);
    come_back(engine, subject);
    if (engine && (subject == thread || engine->luajit)) {
        call_keep_hook(engine, thread);
    }
    return result_count;
}

/* It asks again if an interrupt has put our hook back in the meantime. */
static int wrapped_gethook(lua_State *thread) {
    Engine *engine = engine_of(thread);
    lua_State *subject = subject_of(thread);
    int argument_count = lua_gettop(thread);
    int result_count;
    bool is_hidden;
    do {
        lua_settop(thread, argument_count);
        is_hidden = engine && change_hook(engine, subject, hooks_withdraw);
        result_count = wrappers_original(thread, wrapped_gethook)(thread);
    } while (is_hidden && is_ours(lua_gethook(subject)));
    come_back(engine, subject);
    return result_count;
}

void hooks_install_wrappers(lua_State *thread) {
    wrappers_wrap_field(thread, LUA_DBLIBNAME, "sethook", wrapped_sethook);
    wrappers_wrap_field(thread, LUA_DBLIBNAME, "gethook", wrapped_gethook);
}
