#include "core/control/errors.h"

#include <string.h>

#include "core/control/error_frames.h"
#include "core/control/error_hosts.h"
#include "core/evaluate/error_text.h"
#include "engine/compat/frames.h"
#include "text/hash.h"

enum {
    /* The name of a chunk may be its whole text. */
    PLACE_NAME_LIMIT = 4096,
};

/* ---- Who will catch it ---- */

typedef struct Fate {
    FilterId filter; /* The narrowest one that covers the error. */
    Frame catcher;
    Frame receiver;       /* The caller of pcall or resume, or the host's function. */
    lua_State *rethrower; /* Where coroutine.wrap will raise it again first, or NULL. */
} Fate;

/* The catcher returns the error to its caller. */
static Fate returned_by(Frame catcher, FilterId filter) {
    return (Fate){filter, catcher, {catcher.thread, catcher.level + 1}, NULL};
}

/* Where the host's level is not known, it is the nearest function in C that did not raise. */
static Frame find_host(Frame catcher) {
    if (catcher.level > 0) {
        return catcher;
    }
    for (lua_Debug record; compat_next_frame(catcher.thread, catcher.level, &record);
         catcher.level++) {
        if (catcher.level > 0 && lua_getinfo(catcher.thread, "S", &record) &&
            record.what[0] == 'C') {
            break;
        }
    }
    return catcher;
}

/* The collector catches a finalizer's error, whatever function is below. */
static bool is_in_finalizer(Frame host) {
    lua_Debug record;
    for (int level = 0; level <= host.level && compat_next_frame(host.thread, level, &record);
         level++) {
        if (lua_getinfo(host.thread, "n", &record) && record.name &&
            strcmp(record.name, "__gc") == 0) {
            return true;
        }
    }
    return false;
}

/* Only an error that is known to end the program is uncaught: one that would panic, or that reaches
 * the interpreter's own top level. */
static bool ends_program(const Errors *errors, lua_State *thread, Protection protection) {
    return protection.catcher == CATCHER_EXIT ||
           (errors->is_running_script && thread == errors->debuggee->main_thread &&
            protection.catcher == CATCHER_HOST && protection.level == engine_depth(thread) - 1);
}

static Fate find_fate_in_host(const Errors *errors, lua_State *thread, Protection protection) {
    Frame catcher = {thread, protection.level};
    if (ends_program(errors, thread, protection)) {
        return (Fate){FILTER_UNCAUGHT, catcher, {thread, engine_depth(thread)}, NULL};
    }
    Frame host = find_host(catcher);
    if (error_hosts_is_running(thread, host, "_G", "load") && !is_in_finalizer(host)) {
        return returned_by(host, FILTER_ALL);
    }
    if (error_hosts_is_fatal_loop(host) && !is_in_finalizer(host)) {
        return (Fate){FILTER_UNCAUGHT, catcher, host, NULL};
    }
    /* No Lua code is cut short when C catches the error of its own callee, as cjson.safe does. */
    bool is_internal = protection.level == 1 && !frame_is_program((Frame){thread, 0});
    return (Fate){is_internal ? FILTER_ALL : FILTER_HOST, catcher, host, NULL};
}

/* It looks through coroutine.wrap. */
static Fate find_fate(const Errors *errors, lua_State *thread) {
    Engine *engine = errors->debuggee->engine;
    Protection protection = engine_protection(engine, thread);
    if (protection.catcher == CATCHER_PCALL) {
        return returned_by((Frame){thread, protection.level}, FILTER_ALL);
    }
    if (protection.catcher != CATCHER_NONE) {
        return find_fate_in_host(errors, thread, protection);
    }
    lua_State *resumer = engine_resumer(engine, thread);
    Catcher resumption = resumer ? engine_resumption(resumer) : CATCHER_NONE;
    if (resumption == CATCHER_WRAP) {
        Fate fate = find_fate(errors, resumer);
        fate.rethrower = resumer;
        return fate;
    }
    if (resumption == CATCHER_RESUME ||
        (resumer && error_hosts_is_running(thread, (Frame){resumer, 0}, "coroutine", "close"))) {
        return returned_by((Frame){resumer, 0}, FILTER_COROUTINE);
    }
    resumer = engine_suspended_resumer(thread);
    return resumer ? returned_by((Frame){resumer, 0}, FILTER_COROUTINE)
                   : find_fate_in_host(errors, thread, protection);
}

/* The bits of the filters that cover such an error. */
static unsigned covering_filters(const Errors *errors, FilterId narrowest) {
    bool counts_as_uncaught = narrowest == FILTER_HOST && errors->was_awaited;
    return 1U << narrowest | 1U << FILTER_ALL | (counts_as_uncaught ? 1U << FILTER_UNCAUGHT : 0);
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

static void save_crash(const Errors *errors, FilterId filter, Stop stop) {
    const Debuggee *debuggee = errors->debuggee;
    lua_Debug record;
    lua_getstack(stop.top.thread, stop.top.level, &record);
    lua_getinfo(stop.top.thread, "Sl", &record);
    uint64_t place = hash_bytes(record.source, strnlen(record.source, PLACE_NAME_LIMIT)) +
                     (uint64_t)record.currentline;
    if (debuggee->frontend->wants_crash(debuggee->context, place, filter == FILTER_UNCAUGHT)) {
        stop.reason = STOP_ERROR;
        stop.filter = filter;
        error_text_append_raised(errors->bindings->evaluator, &stop, &stop.text);
        debuggee->frontend->save_crash(debuggee->context, &stop);
        stop_free(&stop);
    }
}

/* Gives whether it stops. Otherwise the console may show it, and a crash file may keep it. */
static bool apply_filters(Errors *errors, FilterId narrowest, Stop *stop) {
    unsigned chosen = errors->bindings->filters;
    unsigned covering = covering_filters(errors, narrowest) & chosen;
    bool is_logged = narrowest != FILTER_ALL && (chosen & 1U << FILTER_UNCAUGHT);
    bool is_crash = errors->saves_crashes && narrowest <= FILTER_HOST;
    stop->error_index = lua_gettop(stop->top.thread);
    if ((!covering && !is_logged && !is_crash) ||
        !error_frames_choose(errors->debuggee, narrowest == FILTER_ALL, &stop->top)) {
        return false;
    }
    if (!covering && is_logged) {
        log_survived_error(errors, narrowest, stop);
    }
    stop->filter = covering ? find_firing_filter(errors->bindings, covering, stop) : FILTER_COUNT;
    if (stop->filter == FILTER_COUNT) {
        if (is_crash) {
            save_crash(errors, narrowest, *stop);
        }
        return false;
    }
    stop->reason = STOP_ERROR;
    error_text_append_raised(errors->bindings->evaluator, stop, &stop->text);
    return true;
}

/* With only a crash folder set, the program's own errors must cost as little as they can. */
static bool is_of_no_interest(const Errors *errors, lua_State *thread, Fate fate) {
    if (errors->bindings->filters || fate.filter <= FILTER_HOST || lua_gettop(thread) == 0) {
        return false;
    }
    return fate.filter == FILTER_COROUTINE ||
           error_frames_judge_catch(thread, fate.catcher) == CATCH_ORDINARY;
}

static bool check_raised(Errors *errors, lua_State *thread, Stop *stop) {
    bool is_rethrown = thread == errors->rethrower && engine_resumption(thread) == CATCHER_WRAP;
    Fate fate = find_fate(errors, thread);
    errors->rethrower = fate.rethrower;
    if (is_rethrown) {
        return false;
    }
    if (is_of_no_interest(errors, thread, fate)) {
        errors->is_judged = fate.filter != FILTER_ALL;
        return false;
    }
    if (error_hosts_is_leaving(thread)) {
        errors->is_judged = true;
        return false;
    }
    CatchKind kind =
        fate.filter == FILTER_ALL ? error_frames_judge_catch(thread, fate.catcher) : CATCH_ORDINARY;
    if (kind == CATCH_AS_HOST || kind == CATCH_AS_EXIT) {
        fate.filter = kind == CATCH_AS_HOST ? FILTER_HOST : FILTER_UNCAUGHT;
    }
    bool is_repeat =
        errors->bindings->filters && error_repeats_follow(&errors->caught, thread, fate.receiver);
    bool stops = !is_repeat && kind != CATCH_NO_ERROR && apply_filters(errors, fate.filter, stop);
    if (stops) {
        error_repeats_remember(&errors->caught, thread, fate.receiver);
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
