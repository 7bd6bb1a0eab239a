#include <assert.h>
#include <string.h>

#include "core/control/trap.h"
#include "core/evaluate/guard.h"
#include "core/state/parts.h"
#include "core/state/spread.h"
#include "platform/memory.h"

enum {
    /* A definition that a reload runs may require a module, and so take a while. */
    DEFINITION_MILLISECONDS = 5000,
    MUCH_GARBAGE_KILOBYTES = 1024,
    AMPLE_BYTES = 256 << 20,
};

/* Their addresses are keys in the registry. */
static const char context_key, spare_thread_key, main_thread_key;

void *state_context_of(lua_State *thread) {
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &context_key);
    void *context = lua_touserdata(thread, -1);
    lua_pop(thread, 1);
    return context;
}

const Debuggee *state_debuggee(const State *state) {
    return &state->debuggee;
}

Stack *state_stack(State *state) {
    return &state->stack;
}

Evaluator *state_evaluator(State *state) {
    return &state->evaluator;
}

Budget *state_budget(State *state) {
    return &state->evaluator.budget;
}

Inspector *state_inspector(State *state) {
    return &state->inspector;
}

Stepper *state_stepper(State *state) {
    return &state->stepper;
}

Errors *state_errors(State *state) {
    return &state->errors;
}

Rewind *state_rewind(State *state) {
    return &state->rewind;
}

/* ---- The engine's callbacks ---- */

static void on_closing(void *context, lua_State *thread) {
    State *state = context;
    assert(!state->stack.stop && !state->inspector.has_store);
    /* Finalizers that are still to run may call the module. */
    lua_pushlightuserdata(thread, NULL);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &context_key);
    bindings_report_hook_loss(&state->bindings);
    guard_close(thread);
    state->debuggee.frontend->closing(state->debuggee.context);
    bindings_destroy(&state->bindings);
    rewind_apply_settings(&state->rewind, 0, false);
    state_resume(state);
    free(state);
}

static Chunk *acquire_chunk(void *state, const ChunkDescription *description) {
    return sources_register(state_debuggee(state)->sources, description);
}

static void release_chunk(void *state, Chunk *chunk) {
    sources_release(state_debuggee(state)->sources, chunk);
}

static void on_code_added(void *state, Unit *unit) {
    bindings_place_in_unit(&((State *)state)->bindings, unit);
}

static void on_code_leaving(void *state, Code *code) {
    traps_forget(&((State *)state)->bindings, code);
}

static void on_passed(void *state, const Code *code, int line, const char *reason) {
    debuggee_notify(state_debuggee(state), (Location){code->unit->chunk, {line, 0}},
                    "The breakpoint at line %d was passed unchecked: %s.", line, reason);
}

static const char *interruption(void *state) {
    return budget_interruption(state_budget(state));
}

static const EngineCallbacks engine_callbacks = {
    .event = state_on_event,
    .closing = on_closing,
    .acquire_chunk = acquire_chunk,
    .release_chunk = release_chunk,
    .code_added = on_code_added,
    .code_leaving = on_code_leaving,
    .passed = on_passed,
    .wants_output = state_wants_output,
    .output = state_on_output,
    .interruption = interruption,
};

/* ---- Opening ---- */

static void connect_parts(State *state) {
    const Debuggee *debuggee = &state->debuggee;
    state->stack = (Stack){.debuggee = debuggee};
    state->evaluator = (Evaluator){debuggee, &state->stack, .budget = {.debuggee = debuggee}};
    state->inspector = (Inspector){debuggee, &state->evaluator, .thread = debuggee->spare_thread};
    state->bindings = (Bindings){debuggee, .evaluator = &state->evaluator};
    state->stepper = (Stepper){debuggee, .stack = &state->stack};
    state->errors = (Errors){debuggee, .bindings = &state->bindings};
    state->rewind =
        (Rewind){debuggee, &state->bindings, &state->stepper, .inspector = &state->inspector};
}

/* The engine comes last, since from then on the closing of the Lua state frees this one. */
static int set_up(lua_State *thread) {
    State *state = lua_touserdata(thread, 1);
    Debuggee *debuggee = &state->debuggee;
    compat_prepare(thread);
    /* Lua 5.1 does not name the main coroutine, and on LuaJIT any other serves as well. */
    debuggee->main_thread = compat_main_thread(thread) ? compat_main_thread(thread) : thread;
    compat_push_thread(thread, debuggee->main_thread);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &main_thread_key);
    debuggee->spare_thread = lua_newthread(thread);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &spare_thread_key);
    compat_clear_host_context(debuggee->spare_thread);
    if (!compat_is_luajit(thread)) {
        lua_sethook(debuggee->spare_thread, NULL, 0, 0);
    }
    connect_parts(state);
    /* The key is made now, so that nothing allocates after the engine has opened. */
    lua_pushboolean(thread, false);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &context_key);
    EngineSetup setup = {&engine_callbacks, state, debuggee->main_thread, debuggee->spare_thread};
    debuggee->engine = engine_open(&setup, thread);
    lua_pushlightuserdata(thread, debuggee->engine ? debuggee->context : NULL);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &context_key);
    return 0;
}

State *state_open(lua_State *thread, Sources *sources, const Frontend *frontend, void *context) {
    State *state = calloc(1, sizeof *state);
    if (!state) {
        return NULL;
    }
    state->debuggee = (Debuggee){.sources = sources, .frontend = frontend, .context = context};
    if (compat_protect(thread, set_up, state) != LUA_OK) {
        lua_pop(thread, 1);
    }
    if (!state->debuggee.engine) {
        free(state);
        return NULL;
    }
    state->lacks_wrappers = !spread_wrappers(state->debuggee.spare_thread);
    return state;
}

void state_join(State *state, lua_State *thread, int id) {
    assert(id > 0 && state->debuggee.id == 0);
    state->debuggee.id = id;
    engine_inject(state->debuggee.engine, thread, EVENT_JOIN);
}

/* ---- Serving ---- */

static bool needs_code(const BreakpointList *breakpoints) {
    for (size_t index = 0; index < breakpoints->count; index++) {
        if (breakpoints->items[index]->setting.kind != BREAKPOINT_ERROR) {
            return true;
        }
    }
    return false;
}

void state_apply(State *state, const StateSettings *settings) {
    Engine *engine = state->debuggee.engine;
    if (settings->client != state->client) {
        state->client = settings->client;
        state->stepper.step = (Step){0};
    }
    if (state->lacks_wrappers && settings->is_attached && !state->is_attached) {
        debuggee_notify(&state->debuggee, (Location){0},
                        "The program called listen inside a loop over a table that has library "
                        "functions as keys, so those are not wrapped. If print or io.write is one, "
                        "its output is not copied here.");
    }
    state->is_attached = settings->is_attached;
    state->errors.was_awaited = settings->was_awaited;
    state->errors.saves_crashes = settings->saves_crashes;
    state->evaluator.is_attached = settings->is_attached;
    state->evaluator.shows_raw_values = settings->shows_raw_values || state->saved_stop;
    state->evaluator.encoding = settings->encoding;
    engine_watch_code(engine, (settings->is_listening && engine_has(engine, FEATURE_FREE_LOADS)) ||
                                  needs_code(&settings->breakpoints));
    if (settings->surveys) {
        engine_survey_code(engine);
    }
    state->bindings.has_lost_hook &= needs_code(&settings->breakpoints);
    bindings_update(&state->bindings, &settings->breakpoints, settings->rebinds);
    const char *notice = needs_code(&settings->breakpoints) ? engine_take_notice(engine) : NULL;
    if (notice) {
        debuggee_notify(&state->debuggee, (Location){0}, "%s", notice);
    }
    rewind_apply_settings(&state->rewind, settings->history_megabytes, settings->is_attached);
    errors_explain_limits(&state->errors, state->client);
    state->stepper.wants_errors = state->bindings.filters != 0 || settings->saves_crashes;
    step_choose_events(&state->stepper);
}

typedef struct ProtectedWork {
    void (*run)(void *argument);
    void *argument;
} ProtectedWork;

static int run_work(lua_State *thread) {
    const ProtectedWork *work = lua_touserdata(thread, 1);
    lua_settop(thread, 0);
    work->run(work->argument);
    return 0;
}

bool state_protect(State *state, void (*work)(void *argument), void *argument, Text *error) {
    lua_State *thread = state->debuggee.spare_thread;
    engine_begin_request(state->debuggee.engine);
    int kilobytes = lua_gc(thread, LUA_GCCOUNT, 0);
    int status = compat_protect(thread, run_work, &(ProtectedWork){work, argument});
    int growth = lua_gc(thread, LUA_GCCOUNT, 0) - kilobytes;
    state->request_kilobytes += growth > 0 ? growth : 0;
    bool has_succeeded = status == LUA_OK;
    if (!has_succeeded) {
        const char *message =
            lua_type(thread, -1) == LUA_TSTRING ? lua_tostring(thread, -1) : "the request failed";
        text_append_string(error, message);
        state->was_short_of_memory |= status == LUA_ERRMEM || strstr(message, "not enough memory");
    }
    lua_settop(thread, 0);
    return has_succeeded;
}

/* A program that is near its limit on memory needs all that it had before the stop. */
static void give_memory_back(State *state) {
    if (state->was_short_of_memory || state->request_kilobytes > MUCH_GARBAGE_KILOBYTES) {
        engine_reclaim(state->debuggee.engine, state->was_short_of_memory);
    }
    state->was_short_of_memory = false;
    state->request_kilobytes = 0;
    if (!memory_has_room(AMPLE_BYTES)) {
        memory_trim();
    }
}

void state_resume(State *state) {
    stack_end_stop(&state->stack);
    inspector_release(&state->inspector);
    text_free(&state->evaluator.message);
    give_memory_back(state);
}

bool state_is_past(const State *state) {
    return engine_is_past(state->debuggee.spare_thread);
}

void state_freeze(State *state, const Stop *stop, const char *summary) {
    state->saved_stop = stop;
    state->summary = summary;
}

ProcessCopy *state_snapshot(State *state, SnapshotOrder order, const char **failure) {
    Stop running = {.top = {state->evaluator.budget.event_thread, 0}};
    frame_find_program(running.top, &running.top);
    if (!order.stop) {
        order.stop = state->stack.stop ? state->stack.stop : &running;
    }
    order.hidden_key = &state->inspector;
    return snapshot_take(&state->debuggee, &order, failure);
}

static int call_definition(void *state, lua_State *thread, int argument_count) {
    (void)thread;
    return budget_call(state_budget(state), argument_count, DEFINITION_MILLISECONDS);
}

static void lift_breakpoints(void *state) {
    bindings_lift(&((State *)state)->bindings);
}

ReloadOutcome state_reload(State *state, DocumentId document, ReloadEdit edit,
                           ReloadReport *report) {
    const Debuggee *debuggee = &state->debuggee;
    Reload reload = {
        .thread = debuggee->spare_thread,
        .engine = debuggee->engine,
        .sources = debuggee->sources,
        .document = document,
        .edit = edit,
        .encoding = &state->evaluator.encoding,
        .is_past = engine_is_past(debuggee->spare_thread),
        .call = call_definition,
        .lift_breakpoints = lift_breakpoints,
        .context = state,
    };
    ReloadOutcome outcome = reload_file(&reload, report);
    if (outcome == RELOAD_DONE) {
        bindings_place(&state->bindings);
    }
    return outcome;
}
