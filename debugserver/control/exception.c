#include "control/exception.h"

#include <string.h>

#include "control/error_log.h"
#include "inspect/inspector.h"
#include "inspect/preview.h"
#include "session/client.h"
#include "session/session.h"
#include "text/encoding.h"

enum {
    /* Editors show an error in a small panel. The variables view has all of it. */
    ERROR_TEXT_LIMIT = 4096,
};

typedef struct Filter {
    const char *name;
    const char *label;
    const char *description;
    const char *break_mode;
    bool is_default;
    EngineFeature needs;
} Filter;

typedef enum FilterId {
    FILTER_UNCAUGHT,
    FILTER_HOST,
    FILTER_COROUTINE,
    FILTER_ALL,
} FilterId;

static const Filter filters[] = {
    [FILTER_UNCAUGHT] = {"uncaught", "Uncaught errors",
                         "Errors that end the program. If it was launched or waited for the "
                         "debugger, also those that only its host catches.",
                         "unhandled", true, FEATURE_NONE},
    [FILTER_HOST] = {"host", "Errors that the host catches",
                     "Errors that reach the host's own lua_pcall or lua_resume, moonstep.on_error "
                     "or moonstep.guard.",
                     "userUnhandled", false, FEATURE_NONE},
    [FILTER_COROUTINE] = {"coroutine", "Errors that coroutine.resume catches",
                          "Errors that end a coroutine, and are returned to its resumer.",
                          "userUnhandled", false, FEATURE_ERRORS},
    [FILTER_ALL] = {"all", "All errors", "Every error, caught or not.", "always", false,
                    FEATURE_ERRORS},
};

static const Filter *find_filter(const char *name) {
    for (size_t index = 0; index < COUNT_OF(filters); index++) {
        if (strcmp(filters[index].name, name) == 0) {
            return &filters[index];
        }
    }
    return NULL;
}

void exception_describe_filters(cJSON *described) {
    for (const Filter *filter = filters; filter < filters + COUNT_OF(filters); filter++) {
        if (!engine_may_have(filter->needs)) {
            continue;
        }
        cJSON *description = json_append_object(described);
        cJSON_AddStringToObject(description, "filter", filter->name);
        cJSON_AddStringToObject(description, "label", filter->label);
        cJSON_AddStringToObject(description, "description", filter->description);
        cJSON_AddBoolToObject(description, "default", filter->is_default);
        cJSON_AddTrueToObject(description, "supportsCondition");
        cJSON_AddStringToObject(description, "conditionDescription",
                                "A Lua expression, in which `error` is the error.");
    }
}

const char *exception_check_filter(const char *name) {
    const Filter *filter = find_filter(name);
    if (!filter) {
        return "The exception filters are uncaught, host, coroutine and all.";
    }
    return engine_may_have(filter->needs)
               ? NULL
               : "A stock Lua does not report caught errors: run the program on moonstep.";
}

unsigned exception_filter_bit(const BreakpointSetting *setting) {
    const Filter *filter =
        setting->kind == BREAKPOINT_EXCEPTION ? find_filter(setting->name) : NULL;
    return filter ? 1U << (filter - filters) : 0;
}

void exception_add_default_filters(void) {
    BreakpointSetting settings[COUNT_OF(filters)];
    size_t count = 0;
    for (const Filter *filter = filters; filter < filters + COUNT_OF(filters); filter++) {
        if (filter->is_default && engine_may_have(filter->needs)) {
            settings[count++] = (BreakpointSetting){.kind = BREAKPOINT_EXCEPTION,
                                                    .name = filter->name,
                                                    .condition = "",
                                                    .hit_condition = "",
                                                    .log_message = ""};
        }
    }
    if (!session.has_chosen_filters) {
        breakpoints_replace(BREAKPOINT_EXCEPTION, 0, settings, count, NULL);
    }
}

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
static FilterId classify(const Target *target, lua_State *thread) {
    for (lua_State *next; (next = find_rethrower(target->engine, thread));) {
        thread = next;
    }
    int level;
    Catcher catcher = find_protection(thread, &level);
    if (catcher == CATCHER_PCALL) {
        return FILTER_ALL;
    }
    lua_State *resumer = engine_resumer(target->engine, thread);
    if (catcher == CATCHER_NONE && resumer && engine_catcher(resumer, 0) == CATCHER_RESUME) {
        return FILTER_COROUTINE;
    }
    bool reaches_top_level = target->is_running_script && thread == target->main_thread &&
                             catcher == CATCHER_HOST && level == engine_depth(thread) - 1;
    return reaches_top_level || !engine_is_protected(thread) ? FILTER_UNCAUGHT : FILTER_HOST;
}

/* The bits of the filters that cover such an error. */
static unsigned covering_filters(FilterId narrowest) {
    bool counts_as_uncaught = narrowest == FILTER_HOST && session.was_awaited;
    return 1U << narrowest | 1U << FILTER_ALL | (counts_as_uncaught ? 1U << FILTER_UNCAUGHT : 0);
}

/* ---- Stopping ---- */

/* It runs no metamethod, and allocates nothing in the state. */
static void append_plain_error(Text *text, lua_State *thread, int index) {
    if (lua_type(thread, index) != LUA_TSTRING) {
        text_format(text, "(error object is a %s value)", luaL_typename(thread, index));
        return;
    }
    size_t length;
    const char *message = lua_tolstring(thread, index, &length);
    text_append_utf8(text, message, utf8_prefix_length(message, length, ERROR_TEXT_LIMIT));
}

/* Of several filters that fire, the first in the table names the stop. */
static const Filter *find_firing_filter(Target *target, unsigned covering, const Stop *stop) {
    lua_Debug record;
    if (!lua_getstack(stop->top.thread, stop->top.level, &record) ||
        !lua_getinfo(stop->top.thread, "S", &record)) {
        return NULL;
    }
    const Filter *firing = NULL;
    for (size_t index = 0; index < target->bindings.all.count; index++) {
        Binding *binding = target->bindings.all.items[index];
        if (!(exception_filter_bit(&binding->breakpoint->setting) & covering)) {
            continue;
        }
        const Filter *filter = find_filter(binding->breakpoint->setting.name);
        if ((!firing || filter < firing) &&
            binding_fires(target, binding, stop->top, &record, stop->error_index)) {
            firing = filter;
        }
    }
    return firing;
}

static void log_survived_error(Target *target, const Filter *filter, const Stop *stop) {
    if (!error_log_admits()) {
        return;
    }
    Text text = {0};
    text_format(&text, "Not stopping for an error, since the filter '%s' is off: ", filter->name);
    append_plain_error(&text, stop->top.thread, stop->error_index);
    client_notify_at(engine_place(target->engine, stop->top.thread, stop->top.level),
                     text_string(&text));
    text_free(&text);
}

/* One error can be reported twice: again by coroutine.wrap, or by moonstep.on_error. */
static bool is_repeat(Target *target, const Event *event) {
    if (event->kinds & EVENT_UNHANDLED) {
        return target->error_shown;
    }
    bool is_rethrown =
        event->thread == target->rethrower && engine_catcher(event->thread, 0) == CATCHER_WRAP;
    target->rethrower = find_rethrower(target->engine, event->thread);
    target->error_shown &= is_rethrown;
    return is_rethrown;
}

void exception_check(Target *target, const Event *event) {
    if (is_repeat(target, event)) {
        return;
    }
    /* A message handler runs only under a protected call, so the program may well survive. */
    bool is_raised = event->kinds & EVENT_ERROR;
    FilterId narrowest = is_raised ? classify(target, event->thread) : FILTER_HOST;
    unsigned covering = covering_filters(narrowest) & target->bindings.filters;
    bool is_logged = narrowest != FILTER_ALL && (target->bindings.filters & 1U << FILTER_UNCAUGHT);
    Stop stop = {.error_index = lua_gettop(event->thread)};
    if ((!covering && !is_logged) || !stop_find_program_frame(event->thread, 0, &stop.top)) {
        return;
    }
    if (!covering) {
        target->error_shown = is_raised;
        log_survived_error(target, &filters[narrowest], &stop);
        return;
    }
    const Filter *filter = find_firing_filter(target, covering, &stop);
    if (!filter) {
        return;
    }
    stop.filter = filter->name;
    target->error_shown = is_raised;

    Text text = {0};
    append_plain_error(&text, event->thread, stop.error_index);
    cJSON *body = stop_reason("exception");
    cJSON_AddStringToObject(body, "text", text_string(&text));
    text_free(&text);
    stop_run(target, stop, body);
}

bool handle_exception_info(Request *request) {
    Target *target = request->target;
    if (!target_push_error(target, request->thread)) {
        return request_fail(request, "the program is not stopped at an error");
    }
    const Filter *filter = find_filter(target->stop.filter);
    cJSON_AddStringToObject(request->body, "exceptionId", filter->name);
    cJSON_AddStringToObject(request->body, "breakMode", filter->break_mode);

    lua_State *thread = request->thread;
    Text *text = inspector_scratch(request, SCRATCH_VALUE);
    if (lua_type(thread, 1) == LUA_TSTRING) {
        append_plain_error(text, thread, 1);
    } else {
        Preview preview = preview_create(target);
        preview_value(&preview, text, thread, 1);
    }
    cJSON_AddStringToObject(request->body, "description", text_string(text));
    cJSON *details = cJSON_AddObjectToObject(request->body, "details");
    cJSON_AddStringToObject(details, "message", text_string(text));
    cJSON_AddStringToObject(details, "typeName", luaL_typename(thread, 1));
    compat_push_traceback(thread, target->stop.top.thread, NULL, target->stop.top.level);
    cJSON_AddStringToObject(details, "stackTrace", lua_tostring(thread, -1));
    return true;
}
