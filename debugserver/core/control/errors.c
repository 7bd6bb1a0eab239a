#include "core/control/errors.h"

#include "core/evaluate/error_text.h"
#include "engine/compat/compat.h"

/* ---- Who will catch it ---- */

/* What ends the error's way down one coroutine's own stack, or CATCHER_NONE. Gives its level. */
static Catcher find_protection(lua_State *thread, int *level) {
    int depth = engine_depth(thread);
    for (*level = 0; *level < depth; ++*level) {
        Catcher catcher = engine_catcher(thread, *level);
        if (catcher == CATCHER_HOST || catcher == CATCHER_PCALL || catcher == CATCHER_FINALIZER) {
            return catcher;
        }
    }
    return CATCHER_NONE;
}

/* The resumer in which coroutine.wrap will raise this coroutine's error again, or NULL. */
static lua_State *find_rethrower(Engine *engine, lua_State *thread) {
    lua_State *resumer = engine_resumer(engine, thread);
    bool is_wrapped = resumer && engine_catcher(resumer, 0) == CATCHER_WRAP;
    return is_wrapped && find_protection(thread, &(int){0}) == CATCHER_NONE ? resumer : NULL;
}

/* The narrowest filter that covers an error raised now. Only an error that is known to end the
 * program is uncaught: one that would panic, or that reaches the interpreter's own top level. */
static FilterId classify(const Errors *errors, lua_State *thread) {
    for (lua_State *next; (next = find_rethrower(errors->debuggee->engine, thread));) {
        thread = next;
    }
    int level;
    Catcher catcher = find_protection(thread, &level);
    if (catcher == CATCHER_PCALL) {
        return FILTER_ALL;
    }
    lua_State *resumer = engine_resumer(errors->debuggee->engine, thread);
    if (catcher == CATCHER_NONE && resumer && engine_catcher(resumer, 0) == CATCHER_RESUME) {
        return FILTER_COROUTINE;
    }
    bool reaches_top_level = errors->is_running_script && thread == errors->debuggee->main_thread &&
                             catcher == CATCHER_HOST && level == engine_depth(thread) - 1;
    return reaches_top_level || !engine_is_protected(thread) ? FILTER_UNCAUGHT : FILTER_HOST;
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
            binding_fires(bindings, binding, stop->top, &record, stop->error_index)) {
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

/* One error can be reported twice: again by coroutine.wrap, or by moonstep.on_error. */
static bool is_repeat(Errors *errors, const Event *event) {
    if (event->kinds & EVENT_UNHANDLED) {
        return errors->is_shown;
    }
    bool is_rethrown =
        event->thread == errors->rethrower && engine_catcher(event->thread, 0) == CATCHER_WRAP;
    errors->rethrower = find_rethrower(errors->debuggee->engine, event->thread);
    errors->is_shown &= is_rethrown;
    return is_rethrown;
}

bool errors_check(Errors *errors, const Event *event, Stop *stop) {
    if (is_repeat(errors, event)) {
        return false;
    }
    /* A message handler runs only under a protected call, so the program may well survive. */
    bool is_raised = event->kinds & EVENT_ERROR;
    FilterId narrowest = is_raised ? classify(errors, event->thread) : FILTER_HOST;
    unsigned chosen = errors->bindings->filters;
    unsigned covering = covering_filters(errors, narrowest) & chosen;
    bool is_logged = narrowest != FILTER_ALL && (chosen & 1U << FILTER_UNCAUGHT);
    stop->error_index = lua_gettop(event->thread);
    if ((!covering && !is_logged) || !frame_find_program((Frame){event->thread, 0}, &stop->top)) {
        return false;
    }
    if (!covering) {
        errors->is_shown = is_raised;
        log_survived_error(errors, narrowest, stop);
        return false;
    }
    stop->filter = find_firing_filter(errors->bindings, covering, stop);
    if (stop->filter == FILTER_COUNT) {
        return false;
    }
    errors->is_shown = is_raised;
    stop->reason = STOP_ERROR;
    error_text_append_raised(errors->bindings->evaluator, stop, &stop->text);
    return true;
}
