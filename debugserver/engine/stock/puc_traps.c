#include "engine/stock/puc_traps.h"

#include <string.h>
#include <uv.h>

#include "engine/compat/hooks.h"
#include "engine/stock/allocator.h"
#include "engine/stock/events.h"
#include "engine/stock/hooks.h"
#include "engine/stock/layout/interpreter.h"
#include "engine/stock/layout/objects.h"
#include "engine/stock/layout/puc_room.h"
#include "engine/stock/prototypes.h"
#include "engine/stock/puc_sites.h"
#include "engine/stock/puc_survey.h"
#include "engine/stock/tracker.h"

enum {
    /* Lua reports a line when it jumps back, so at the latest when it fetches for the second time.
     * It skips one more fetch after a hook has yielded. */
    ATTEMPT_LIMIT = 3,
    /* Instructions that other states run slowly for one that is interrupted, and may be idle. */
    CATCH_INSTRUCTION_LIMIT = 20000,
    /* Frames of a stepped coroutine that get traps. Further down, the step relies on the hook. */
    FOLLOWED_FRAME_LIMIT = 200,
};

/* Changed under the tracker's lock. An engine is among the catchers if it has their round. */
static atomic_uint catcher_count;
static atomic_uint catch_round = 1;

bool puc_traps_commit(void) {
    tracker_lock();
    bool is_done = jump_table_commit(catcher_count > 0);
    tracker_unlock();
    return is_done;
}

/* ---- Catching an interrupt ---- */

static bool is_catching(const Engine *engine) {
    return engine->puc->catch_round == atomic_load_explicit(&catch_round, memory_order_relaxed);
}

void puc_traps_catch_interrupt(Engine *engine) {
    if (engine->has_traps && !is_catching(engine) && jump_table_commit(true)) {
        engine->puc->catch_round = catch_round;
        catcher_count++;
    }
}

static void stop_catching(Engine *engine) {
    tracker_lock();
    catcher_count -= is_catching(engine);
    engine->puc->catch_round = 0;
    tracker_unlock();
    puc_traps_commit();
}

static void count_caught_instruction(void) {
    static _Thread_local int count;
    if (++count == CATCH_INSTRUCTION_LIMIT) {
        count = 0;
        tracker_lock();
        catcher_count = 0;
        catch_round += 2; /* It is never 0. */
        tracker_unlock();
        puc_traps_commit();
    }
}

/* ---- In the hook ---- */

static bool is_at_start(lua_State *thread, lua_Debug *frame) {
    lua_getinfo(thread, "f", frame);
    Bytecode code = objects_view_body(objects_body_of(thread, -1)).code;
    lua_pop(thread, 1);
    return code.count > 0 &&
           interpreter_hooked(thread, frame) == code.instructions + flow_start(code);
}

/* Without a site, the instruction has to be watched for as long as the hook is due. */
static inline void watch_forced(const PucTraps *puc, bool watched) {
    if (!puc->starts_line) {
        tracker_lock();
        interpreter_watch(puc->forced, puc->forced_word, watched);
        tracker_unlock();
        puc_traps_commit();
    }
}

static bool is_forced(const PucTraps *puc, const lua_State *thread, const uint32_t *instruction) {
    return puc->forced == instruction && puc->forced_thread == thread;
}

/* The hook has not come, as when Lua overflows the stack in making room for it. The coroutine may
 * have died of that, and been freed. */
static void abandon_forcing(Engine *engine) {
    PucTraps *puc = engine->puc;
    tracker_lock();
    if (tracker_find(engine, puc->forced_thread) &&
        puc_traps_owns_hook(lua_gethook(puc->forced_thread))) {
        tripwire_restore_hook(puc->forced_thread, &puc->saved);
    }
    tracker_unlock();
    watch_forced(puc, false);
    puc->forced = NULL;
}

static void remove_stray_hook(Engine *engine, lua_State *thread) {
    if (engine && engine->puc->forced) {
        abandon_forcing(engine);
    }
    if (puc_traps_owns_hook(lua_gethook(thread))) {
        lua_sethook(thread, NULL, 0, 0); /* It was inherited. */
    }
    if (engine && (engine->is_interrupted || engine_is_armed(engine))) {
        hooks_wake_thread(engine, thread);
    }
}

static void hook_forced(lua_State *thread, lua_Debug *frame) {
    Engine *engine = engine_of(thread);
    if (!engine || !is_forced(engine->puc, thread, interpreter_hooked(thread, frame))) {
        remove_stray_hook(engine, thread);
        return;
    }
    PucTraps *puc = engine->puc;
    tripwire_restore_hook(thread, &puc->saved);
    watch_forced(puc, false);
    if (is_catching(engine)) {
        stop_catching(engine);
    }
    bool reports = puc->starts_line || is_at_start(thread, frame);
    if (reports) {
        events_report(engine, thread, frame);
    }
    if (!reports || (thread == engine->followed && hooks_has_another(thread))) {
        hooks_wake_thread(engine, thread);
    }
    puc->forced = NULL;
}

bool puc_traps_owns_hook(lua_Hook hook) {
    return hook == hook_forced;
}

static bool awaits_call(const PucSite *site) {
    return site && site->prototype->is_new;
}

unsigned puc_traps_before_line(Engine *engine, lua_State *thread, lua_Debug *frame) {
    const uint32_t *instruction = interpreter_hooked(thread, frame);
    const PucSite *site = puc_sites_at(engine->puc, instruction);
    if (awaits_call(site)) {
        PucPrototype *prototype = site->prototype;
        prototype->is_new = false;
        puc_sites_find(prototype);
        lua_getinfo(thread, "S", frame);
        compat_protect_frame(thread);
        functions_learn_call(engine, thread, frame);
        puc_sites_commit(engine);
        site = puc_sites_at(engine->puc, instruction);
    }
    if (site && site->code && site->line > 0) {
        engine->puc->hit_thread = thread;
        engine->puc->hit_frame = interpreter_frame_key(thread, frame);
        engine->puc->hit_place = (CodePlace){site->code, site->line, -1, site->serial};
    }
    unsigned kinds = 0;
    if (site && engine->armed_entries > 0) {
        kinds = puc_sites_events(engine->puc, site, interpreter_frame_key(thread, frame));
    }
    bool has_returned = engine->puc->forced && engine->puc->has_followed &&
                        thread == engine->followed && (engine->followed_kinds & EVENT_RETURN) &&
                        engine_depth(thread) < engine->followed_depth;
    return (kinds & EVENT_ENTRY) | (has_returned ? EVENT_RETURNED : 0);
}

const CodePlace *puc_traps_hit_place(const Engine *engine, lua_State *thread, int level) {
    const PucTraps *puc = engine->puc;
    lua_Debug frame;
    bool is_hit = thread == puc->hit_thread && !puc->is_stale &&
                  lua_getstack(thread, level, &frame) &&
                  interpreter_frame_key(thread, &frame) == puc->hit_frame;
    return is_hit ? &puc->hit_place : NULL;
}

/* After any hook but ours, the program's own may yield and let another coroutine come first. */
void puc_traps_after_line(Engine *engine, lua_State *thread, const lua_Debug *frame) {
    PucTraps *puc = engine->puc;
    const uint32_t *instruction = interpreter_hooked(thread, frame);
    const PucSite *site = puc_sites_at(puc, instruction);
    puc->hit_thread = NULL;
    if (site && is_forced(puc, thread, instruction)) {
        puc->reported = instruction;
        puc_sites_pass(puc, site, interpreter_frame_key(thread, frame));
    } else if (site) {
        puc_sites_set_reported(puc, site, interpreter_frame_key(thread, frame));
    }
}

/* ---- In the interpreter ---- */

/* New code that runs where no hook can is learned afterwards. */
static void arrive_unseen(Engine *engine, const uint32_t *instruction) {
    const PucSite *site = puc_sites_at(engine->puc, instruction);
    if (!awaits_call(site)) {
        return;
    }
    site->prototype->is_new = false;
    engine->puc->has_missed = engine->puc->is_stale = true;
    prototypes_mark_missed(site->prototype);
    if (!engine->is_muted) {
        engine_interrupt(engine);
    }
}

/* A hook would overflow the stack early, and so change the program's error. */
static void pass_unchecked(Engine *engine, PucSite *site) {
    if (!engine->puc->is_stale && site->code && !site->was_passed) {
        site->was_passed = true;
        engine->base.callbacks->passed(engine->base.context, site->code, site->line,
                                       NO_ROOM_REASON);
    }
    arrive_unseen(engine, site->instruction);
}

/* Gives whether a hook must run before the instruction. */
static bool arrive(Engine *engine, lua_State *thread, const lua_Debug *frame,
                   const uint32_t *instruction) {
    PucTraps *puc = engine->puc;
    PucSite *site = puc_sites_at(puc, instruction);
    uint64_t key = interpreter_frame_key(thread, frame);
    bool is_over = false;
    if (puc->forced) {
        is_over = is_forced(puc, thread, instruction) && puc->forced_frame == key;
        if (is_over && ++puc->attempts < ATTEMPT_LIMIT) {
            return true;
        }
        abandon_forcing(engine);
    }
    if (!is_over && !(site && puc_sites_is_reported(puc, site, key))) {
        puc->starts_line = site && (awaits_call(site) || puc_sites_events(puc, site, key));
        bool is_due = puc->starts_line ||
                      (is_catching(engine) && flow_start((Bytecode){instruction, 1}) == 0);
        if (is_due && puc_has_room(thread, frame)) {
            puc->forced = instruction;
            puc->forced_word = *instruction;
            puc->forced_thread = thread;
            puc->forced_frame = key;
            puc->attempts = 0;
            watch_forced(puc, true);
            tripwire_force_line_hook(thread, hook_forced, &puc->saved);
            return true;
        }
        if (puc->starts_line) {
            pass_unchecked(engine, site);
        }
    }
    if (site) {
        puc_sites_pass(puc, site, key);
    }
    return false;
}

static unsigned on_dispatch(MachineRegisters *registers, unsigned opcode) {
    if (atomic_load_explicit(&catcher_count, memory_order_relaxed) > 0) {
        count_caught_instruction();
    }
    lua_State *thread = interpreter_thread(registers);
    Engine *engine = tracker_engine_of(thread);
    if (!engine || !engine->puc) {
        return opcode;
    }
    const uint32_t *instruction = interpreter_dispatched(registers);
    bool is_reported = engine->puc->reported == instruction;
    engine->puc->reported = NULL;
    lua_Debug frame;
    if (is_reported || !lua_getstack(thread, 0, &frame)) {
        return opcode;
    }
    if (is_catching(engine) && (!engine->is_interrupted || engine->is_muted)) {
        stop_catching(engine);
    }
    if (engine->is_muted || !tripwire_can_run_hooks(thread)) {
        arrive_unseen(engine, instruction);
    } else if ((engine->has_traps || engine->puc->forced) &&
               arrive(engine, thread, &frame, instruction)) {
        return interpreter_fetch_again(registers, &frame);
    }
    return opcode;
}

/* ---- Lifetime ---- */

static bool is_proved;

static void learn(void) {
    is_proved = objects_learn() && interpreter_learn(on_dispatch);
    if (is_proved) {
        allocator_follow_prototypes(objects_body_size());
    }
}

bool puc_traps_open(Engine *engine) {
    static uv_once_t once = UV_ONCE_INIT;
    if (engine->has_tripwires) {
        uv_once(&once, learn);
    }
    if (!engine->has_tripwires || !is_proved || !(engine->puc = calloc(1, sizeof *engine->puc))) {
        engine->base.notice =
            HOOKS_NOTICE("traps do not work with this build of Lua on this system");
        return false;
    }
    TAILQ_INIT(&engine->puc->prototypes);
    engine->has_traps = true;
    prototypes_open(engine);
    return true;
}

void puc_traps_close(Engine *engine) {
    if (!engine->puc) {
        return;
    }
    stop_catching(engine);
    prototypes_close(engine);
    word_map_free(&engine->puc->sites);
    word_map_free(&engine->puc->last_sites);
    free(engine->puc);
}

void puc_traps_give_up(Engine *engine) {
    if (engine->has_traps) {
        engine->has_traps = false;
        engine->base.notice = HOOKS_NOTICE("the system has refused the memory for traps");
        engine->puc->is_stale = true;
        engine->is_surveyed = false;
        engine->change = CHANGE_EVERYWHERE;
        tracker_wake_all(engine);
    }
}

void puc_traps_invalidate(Engine *engine) {
    engine->puc->is_stale = true;
}

/* A host that sets its own hook before each resume would end a step over a yield. So under any hook
 * but ours, the functions that the step can come back to get a site on every line. */
__attribute__((noinline)) static void follow_frames(Engine *engine) {
    PucTraps *puc = engine->puc;
    if (puc->has_followed) {
        PucPrototype *prototype;
        TAILQ_FOREACH(prototype, &puc->prototypes, link) {
            prototype->is_followed = false;
        }
        puc->has_followed = false;
        puc->is_stale = true;
    }
    lua_State *thread = engine->followed;
    if (!thread || !hooks_has_another(thread) || !lua_checkstack(thread, 1)) {
        return;
    }
    lua_Debug frame;
    for (int level = 0; level < FOLLOWED_FRAME_LIMIT && lua_getstack(thread, level, &frame);
         level++) {
        lua_getinfo(thread, "f", &frame);
        bool is_lua = lua_isfunction(thread, -1) && !lua_iscfunction(thread, -1);
        PucPrototype *prototype = is_lua ? prototypes_of_function(thread, -1) : NULL;
        lua_pop(thread, 1);
        if (prototype) {
            prototype->is_followed = puc->has_followed = puc->is_stale = true;
        }
    }
}

void puc_traps_apply(Engine *engine) {
    if (engine->change != CHANGE_NONE) {
        follow_frames(engine);
    }
    if (engine->puc->has_missed) {
        engine->puc->has_missed = false;
        puc_survey_missed(engine);
    }
    if (engine->puc->is_stale) {
        puc_sites_renew(engine);
    }
}
