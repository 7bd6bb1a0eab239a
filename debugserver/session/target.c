#include "session/target.h"

#include "control/event.h"
#include "control/trap.h"
#include "evaluate/budget.h"
#include "inspect/inspector.h"
#include "rewind/rewind.h"
#include "session/client.h"
#include "session/dispatch.h"
#include "session/output.h"
#include "session/session.h"

/* Their addresses are keys in the registry. */
static const char target_key, spare_thread_key, main_thread_key;

Target *target_of(lua_State *thread) {
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &target_key);
    Target *target = lua_touserdata(thread, -1);
    lua_pop(thread, 1);
    return target;
}

static void announce(const Target *target, const char *reason) {
    if (!session.attached) {
        return;
    }
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "reason", reason);
    cJSON_AddNumberToObject(body, "threadId", target->id);
    client_send_event("thread", body);
}

static void on_event(void *target, const Event *event) {
    event_deliver(target, event);
}

static void on_closing(void *context, lua_State *thread);

static Chunk *acquire_chunk(void *target, const ChunkDescription *description) {
    (void)target;
    return sources_register(session.sources, description);
}

static void release_chunk(void *target, Chunk *chunk) {
    (void)target;
    sources_release(session.sources, chunk);
}

static void on_code_added(void *target, Unit *unit) {
    bindings_place_in_unit(target, unit);
}

static void on_code_leaving(void *target, Code *code) {
    traps_forget(target, code);
}

static const char *interruption(void *target) {
    return budget_interruption(target);
}

static const EngineCallbacks engine_callbacks = {
    .event = on_event,
    .closing = on_closing,
    .acquire_chunk = acquire_chunk,
    .release_chunk = release_chunk,
    .code_added = on_code_added,
    .code_leaving = on_code_leaving,
    .wants_output = output_is_wanted,
    .output = output_send,
    .interruption = interruption,
};

/* The engine comes last, since from then on the state's closing frees the target. */
static int set_up(lua_State *thread) {
    Target *target = lua_touserdata(thread, 1);
    /* Lua 5.1 does not name it, and on LuaJIT any coroutine can stand in. */
    target->main_thread = compat_main_thread(thread) ? compat_main_thread(thread) : thread;
    compat_push_thread(thread, target->main_thread);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &main_thread_key);
    target->spare_thread = lua_newthread(thread);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &spare_thread_key);
    compat_clear_host_context(target->spare_thread);
    if (!compat_is_luajit(thread)) {
        lua_sethook(target->spare_thread, NULL, 0, 0);
    }
    lua_pushboolean(thread, false);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &target_key);
    EngineSetup setup = {&engine_callbacks, target, target->main_thread, target->spare_thread};
    target->engine = engine_open(&setup, thread);
    lua_pushlightuserdata(thread, target->engine ? target : NULL);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &target_key);
    return 0;
}

static void join_session(Target *target) {
    static int last_thread_id;
    session_lock();
    target->id = ++last_thread_id;
    if (ARRAY_PUSH(&session.targets, target)) {
        announce(target, "started");
    }
    session_unlock();
}

Target *target_open(lua_State *thread) {
    Target *target = target_of(thread);
    if (target || !session_prepare() || !(target = calloc(1, sizeof *target))) {
        return target;
    }
    target->inspector = inspector_create(thread);
    if (target->inspector && compat_protect(thread, set_up, target) != LUA_OK) {
        lua_pop(thread, 1);
    }
    if (!target->engine) {
        inspector_destroy(target->inspector);
        free(target);
        return NULL;
    }
    pthread_cond_init(&target->woken, NULL);
    join_session(target);
    engine_inject(target->engine, thread, EVENT_JOIN);
    return target;
}

static void leave_session(Target *target) {
    session_lock();
    for (size_t index = 0; index < session.targets.count; index++) {
        if (session.targets.items[index] == target) {
            ARRAY_REMOVE(&session.targets, index);
            break;
        }
    }
    dispatch_fail_queue(target, "the Lua state has closed");
    dispatch_answer_due();
    announce(target, "exited");
    session_unlock();
}

static void on_closing(void *context, lua_State *thread) {
    Target *target = context;
    /* Finalizers that are still to run may call the module. */
    lua_pushlightuserdata(thread, NULL);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &target_key);
    atomic_compare_exchange_strong(&session.attachable, &(Target *){target}, NULL);
    leave_session(target);
    bindings_destroy(target);
    rewind_apply_settings(target, 0, false);
    inspector_destroy(target->inspector);
    wake_close(&target->wake);
    pthread_cond_destroy(&target->woken);
    ARRAY_FREE(&target->ids);
    free(target);
}

/* ---- Waking ---- */

void target_wake(Target *target) {
    pthread_cond_signal(&target->woken);
    if (!target_is_stopped_for(target, session.client)) {
        engine_interrupt(target->engine);
        wake_signal(&target->wake);
    }
}

int target_descriptor(Target *target) {
    session_lock();
    int descriptor = wake_open(&target->wake);
    session_unlock();
    return descriptor;
}

/* ---- Serving ---- */

/* Called with the lock, which it gives up meanwhile. */
static void apply_settings(Target *target) {
    uint64_t settings = session.settings;
    ClientId client = session.client;
    bool rebinding = session.rebind_at > target->settings_applied;
    bool watching = session.listening && engine_has(target->engine, FEATURE_FREE_LOADS);
    bool surveying = session.survey_at > target->settings_applied;
    int history_megabytes = session.history_megabytes;
    bool is_attached = session.attached;
    BreakpointList wanted = breakpoints_retain_all();
    session_unlock();

    if (client != target->client) {
        target->client = client;
        target->step = (Step){0};
    }
    engine_watch_code(target->engine, watching || breakpoints_need_code(&wanted));
    if (surveying) {
        engine_survey_code(target->engine);
    }
    bindings_update(target, &wanted, rebinding);
    rewind_apply_settings(target, history_megabytes, is_attached);
    step_choose_events(target);
    breakpoints_release_all(&wanted);

    session_lock();
    target->settings_applied = settings;
    if (target->idle) {
        target->idle = false;
        breakpoints_review_later();
    }
    dispatch_answer_due();
}

/* Called with the lock, which it gives up meanwhile. */
static void serve_request(Target *target) {
    Request *request = target->current = target->queue;
    target->queue = request->next;
    session_unlock();

    bool succeeded = dispatch_run(request);
    if (!target_is_stopped(target)) {
        target_release_ids(target);
    }
    session_lock();
    target->current = NULL;
    if (dispatch_pass_on(request, &succeeded)) {
        return;
    }
    session_unlock();

    dispatch_answer(request, succeeded);
    session_lock();
}

void target_serve(Target *target, bool (*is_done)(const Target *target)) {
    session_lock();
    target->is_waiting = is_done != NULL;
    for (;;) {
        if (target->settings_applied != session.settings) {
            apply_settings(target);
        } else if (target->queue) {
            serve_request(target);
        } else if (is_done && !is_done(target)) {
            pthread_cond_wait(&target->woken, &session.lock);
        } else {
            break;
        }
    }
    target->is_waiting = false;
    if (!target->pause_wanted) {
        wake_clear(&target->wake);
    }
    session_unlock();
}

bool target_is_cancelled(const Target *target) {
    return target->stop_timer.has_expired ||
           (target->current ? target->current->cancelled : target->client != session.client);
}

/* ---- Ids ---- */

static int issue_id(Target *target) {
    if (session.last_id == INT32_MAX) {
        return 0;
    }
    int id = ++session.last_id;
    if (target->ids.count > 0 && target->ids.items[target->ids.count - 1].last == id - 1) {
        return target->ids.items[target->ids.count - 1].last = id;
    }
    return ARRAY_PUSH(&target->ids, (IdRange){id, id}) ? id : 0;
}

int target_new_id(Target *target) {
    session_lock();
    int id = issue_id(target);
    session_unlock();
    return id;
}

void target_release_ids(Target *target) {
    session_lock();
    target->ids.count = 0;
    session_unlock();
    inspector_release(target->inspector, target->spare_thread);
}
