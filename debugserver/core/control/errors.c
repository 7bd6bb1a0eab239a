#include "core/control/errors.h"

#include "core/control/error_frames.h"
#include "core/evaluate/error_text.h"
#include "engine/compat/frames.h"
#include "text/hash.h"

/* ---- Who will catch it ---- */

typedef struct Fate {
    FilterId filter; /* The narrowest one that covers the error. */
    Frame catcher;
    bool is_caught_in_c;
    lua_State *rethrower; /* Where coroutine.wrap will raise it again first, or NULL. */
} Fate;

/* Only an error that is known to end the program is uncaught: one that would panic, or that reaches
 * the interpreter's own top level. */
static bool ends_program(const Errors *errors, lua_State *thread, Protection protection) {
    return protection.catcher == CATCHER_EXIT ||
           (errors->is_running_script && thread == errors->debuggee->main_thread &&
            protection.catcher == CATCHER_HOST && protection.level == engine_depth(thread) - 1);
}

/* It looks through coroutine.wrap. */
static Fate find_fate(const Errors *errors, lua_State *thread) {
    Engine *engine = errors->debuggee->engine;
    Protection protection = engine_protection(engine, thread);
    lua_State *resumer = protection.catcher == CATCHER_NONE ? engine_resumer(engine, thread) : NULL;
    Catcher resumption = resumer ? engine_resumption(resumer) : CATCHER_NONE;
    if (resumption == CATCHER_WRAP) {
        Fate fate = find_fate(errors, resumer);
        fate.rethrower = resumer;
        return fate;
    }
    if (resumption == CATCHER_RESUME) {
        return (Fate){.filter = FILTER_COROUTINE, .catcher = {resumer, 0}};
    }
    Frame catcher = {thread, protection.level};
    if (protection.catcher == CATCHER_PCALL) {
        return (Fate){.filter = FILTER_ALL, .catcher = catcher};
    }
    /* No Lua code is cut short when C catches the error of its own callee, as cjson.safe does. */
    bool is_internal = protection.level == 1 && !frame_is_program((Frame){thread, 0});
    FilterId survived = is_internal ? FILTER_ALL : FILTER_HOST;
    bool ends = ends_program(errors, thread, protection);
    return (Fate){ends ? FILTER_UNCAUGHT : survived, catcher, true, NULL};
}

/* The bits of the filters that cover such an error. */
static unsigned covering_filters(const Errors *errors, FilterId narrowest) {
    bool counts_as_uncaught = narrowest == FILTER_HOST && errors->was_awaited;
    return 1U << narrowest | 1U << FILTER_ALL | (counts_as_uncaught ? 1U << FILTER_UNCAUGHT : 0);
}

/* ---- Errors that are raised again ---- */

/* Of the error on top of the stack. A string counts only by its last `length` bytes, since whoever
 * raises it again may have put a position in front. */
static uint64_t fingerprint(lua_State *thread, size_t length) {
    if (lua_type(thread, -1) == LUA_TSTRING) {
        size_t whole;
        const char *text = lua_tolstring(thread, -1, &whole);
        return whole >= length ? hash_bytes(text + whole - length, length) : 0;
    }
    lua_Number number = lua_tonumber(thread, -1);
    return (uintptr_t)lua_topointer(thread, -1) ^ hash_bytes((const char *)&number, sizeof number);
}

/* NULL if there is no such frame. */
static const void *function_at(Frame frame) {
    lua_Debug record;
    if (!lua_getstack(frame.thread, frame.level, &record)) {
        return NULL;
    }
    lua_getinfo(frame.thread, "f", &record);
    const void *function = lua_topointer(frame.thread, -1);
    lua_pop(frame.thread, 1);
    return function;
}

/* The caller of pcall or resume, or the nearest function in C that did not raise the error. */
static Frame find_receiver(const Fate *fate) {
    Frame receiver = {fate->catcher.thread, fate->catcher.level + !fate->is_caught_in_c};
    if (receiver.level > 0 || fate->filter == FILTER_UNCAUGHT) {
        return receiver;
    }
    for (lua_Debug record; compat_next_frame(receiver.thread, receiver.level, &record);
         receiver.level++) {
        if (receiver.level > 0 && lua_getinfo(receiver.thread, "S", &record) &&
            record.what[0] == 'C') {
            break;
        }
    }
    return receiver;
}

static CaughtError remember_error(lua_State *thread, const Fate *fate) {
    Frame receiver = find_receiver(fate);
    size_t length = lua_type(thread, -1) == LUA_TSTRING ? compat_raw_length(thread, -1) : 0;
    return (CaughtError){.thread = receiver.thread,
                         .function = function_at(receiver),
                         .depth = engine_depth(receiver.thread) - receiver.level,
                         .raising_level = !fate->is_caught_in_c,
                         .length = length,
                         .fingerprint = fingerprint(thread, length)};
}

/* Whether the function that got the last error to stop is now passing that very error on. */
static bool is_passed_on(const CaughtError *caught, lua_State *thread) {
    return caught->function && caught->thread == thread &&
           function_at((Frame){thread, caught->raising_level}) == caught->function &&
           engine_depth(thread) - caught->raising_level == caught->depth &&
           !frame_is_program((Frame){thread, 0}) &&
           fingerprint(thread, caught->length) == caught->fingerprint;
}

/* ---- Stopping ---- */

/* Of several filters that fire, the narrowest names the stop. FILTER_COUNT if none does. */
static FilterId find_firing_filter(const Bindings *bindings, unsigned covering, const Stop *stop) {
    FilterId firing = FILTER_COUNT;
    lua_Debug record;
    lua_getstack(stop->top.thread, stop->top.level, &record);
    lua_getinfo(stop->top.thread, "S", &record);
    for (size_t index = 0; index < bindings->all.count; index++) {
        Binding *binding = bindings->all.items[index];
        FilterId filter = binding->breakpoint->filter;
        if (filter < firing && (covering & 1U << filter) &&
            binding_fires(bindings, binding, &(Hit){stop->top, &record, stop->error_index, 0})) {
            firing = filter;
        }
    }
    return firing;
}

static void log_survived_error(const Errors *errors, FilterId filter, const Stop *stop) {
    const Debuggee *debuggee = errors->debuggee;
    if (!debuggee->frontend->admits_error(debuggee->context)) {
        return;
    }
    Text error = {0};
    error_text_append_raised(errors->bindings->evaluator, stop, &error);
    debuggee_notify(debuggee, location_of_place(debuggee_place(debuggee, stop->top)),
                    "Not stopping for an error, since the filter '%s' is off: %s",
                    filters[filter].name, text_string(&error));
    text_free(&error);
}

/* Gives whether it stops. Otherwise the console may show it. */
static bool apply_filters(Errors *errors, FilterId narrowest, Stop *stop) {
    unsigned chosen = errors->bindings->filters;
    unsigned covering = covering_filters(errors, narrowest) & chosen;
    bool is_logged = narrowest != FILTER_ALL && (chosen & 1U << FILTER_UNCAUGHT);
    stop->error_index = lua_gettop(stop->top.thread);
    if ((!covering && !is_logged) ||
        !error_frames_choose(errors->debuggee, narrowest == FILTER_ALL, &stop->top)) {
        return false;
    }
    if (!covering) {
        log_survived_error(errors, narrowest, stop);
        return false;
    }
    stop->filter = find_firing_filter(errors->bindings, covering, stop);
    if (stop->filter == FILTER_COUNT) {
        return false;
    }
    stop->reason = STOP_ERROR;
    error_text_append_raised(errors->bindings->evaluator, stop, &stop->text);
    return true;
}

static bool check_raised(Errors *errors, lua_State *thread, Stop *stop) {
    bool is_rethrown = thread == errors->rethrower && engine_resumption(thread) == CATCHER_WRAP;
    Fate fate = find_fate(errors, thread);
    errors->rethrower = fate.rethrower;
    if (is_rethrown) {
        return false;
    }
    CatchKind kind =
        fate.filter == FILTER_ALL ? error_frames_judge_catch(thread, fate.catcher) : CATCH_ORDINARY;
    if (kind == CATCH_AS_HOST || kind == CATCH_AS_EXIT) {
        fate.filter = kind == CATCH_AS_HOST ? FILTER_HOST : FILTER_UNCAUGHT;
    }
    bool is_repeat = is_passed_on(&errors->caught, thread);
    bool stops = !is_repeat && kind != CATCH_NO_ERROR && apply_filters(errors, fate.filter, stop);
    if (stops || is_repeat) {
        errors->caught = remember_error(thread, &fate);
    }
    errors->is_judged = stops || is_repeat || fate.filter != FILTER_ALL;
    return stops;
}

bool errors_check(Errors *errors, const Event *event, Stop *stop) {
    if (event->kinds & EVENT_ERROR) {
        return check_raised(errors, event->thread, stop);
    }
    /* A message handler runs only under a protected call, so the program may well survive. */
    bool is_judged = errors->is_judged;
    errors->is_judged = false;
    return !is_judged && apply_filters(errors, FILTER_HOST, stop);
}

void errors_explain_limits(Errors *errors, uint64_t client) {
    if (errors->bindings->filters && errors->informed_client != client &&
        !engine_has(errors->debuggee->engine, FEATURE_ERRORS)) {
        errors->informed_client = client;
        debuggee_notify(errors->debuggee, (Location){0},
                        "In this process the debugger cannot see errors as they are raised. Only "
                        "those that end a launched script, or that reach moonstep.on_error or "
                        "moonstep.guard, can stop it.");
    }
}
