#include "session/lifecycle.h"

#include <stdio.h>

#include "control/exception.h"
#include "dap/sources.h"
#include "platform/loop_thread.h"
#include "rewind/rewind.h"
#include "session/client.h"
#include "session/dispatch.h"
#include "session/session.h"

enum {
    /* A pause that has not taken effect by now is worth a word in the console. */
    PAUSE_NOTICE_MILLISECONDS = 500,
};

static void send_initialized(Request *request) {
    (void)request;
    client_send_event("initialized", NULL);
}

static void add_capabilities(cJSON *body) {
    for (const RequestRow *row = request_table; row->command; row++) {
        if (row->capability && engine_may_have(row->needs)) {
            cJSON_AddTrueToObject(body, row->capability);
        }
    }
    for (const Capability *extra = request_refinements; extra->name; extra++) {
        if (engine_may_have(extra->needs)) {
            cJSON_AddTrueToObject(body, extra->name);
        }
    }
    client_add(body, "completionTriggerCharacters",
               cJSON_CreateStringArray((const char *const[]){".", ":"}, 2));
    exception_describe_filters(cJSON_AddArrayToObject(body, "exceptionBreakpointFilters"));
}

bool handle_initialize(Request *request) {
    Arguments arguments = request_arguments(request);
    bool lines_from_one = argument_boolean(arguments, "linesStartAt1", true);
    bool columns_from_one = argument_boolean(arguments, "columnsStartAt1", true);
    if (arguments_failed(arguments)) {
        return false;
    }
    session_lock();
    session.line_offset = lines_from_one ? 0 : -1;
    session.column_offset = columns_from_one ? 0 : -1;
    cJSON_Delete(session.initialize_arguments);
    session.initialize_arguments = cJSON_Duplicate(request->arguments, true);
    session_unlock();
    add_capabilities(request->body);
    request->after_response = send_initialized;
    return true;
}

static void forward_source_event(void *context, const char *event, cJSON *body) {
    (void)context;
    client_send_event(event, body);
}

/* The client has both attached and finished configuring. */
static void start_debugging(Request *request) {
    (void)request;
    bool stops_on_entry = json_is_true(session.attach_arguments, "stopOnEntry");
    for (size_t index = 0; index < session.targets.count; index++) {
        session.targets.items[index]->entry_wanted = stops_on_entry;
    }
    session_settings_changed();
}

static double read_stop_timeout(Arguments arguments) {
    if (!argument_is_present(arguments, "stopTimeout")) {
        return 0;
    }
    double seconds = cJSON_GetNumberValue(json_member(arguments.object, "stopTimeout"));
    if (!stop_timeout_is_valid(seconds) && !arguments_failed(arguments)) {
        text_append_string(arguments.error, "'stopTimeout' must be a number of seconds above 0");
    }
    return seconds;
}

static void unbuffer_output(void *unused) {
    (void)unused;
    setvbuf(stdout, NULL, _IONBF, 0);
}

static bool attach(Request *request) {
    Arguments arguments = request_arguments(request);
    argument_boolean(arguments, "stopOnEntry", false);
    bool records = argument_boolean(arguments, "record", false);
    int history_megabytes = rewind_read_limit(arguments);
    bool is_unbuffered = argument_boolean(arguments, "unbuffered", false);
    bool has_launched = argument_boolean(arguments, "launched", false);
    double stop_timeout = read_stop_timeout(arguments);
    if (arguments_failed(arguments)) {
        return false;
    }
    if (session.attached) {
        return request_fail(request, "this client is already attached");
    }
    if (records && !engine_may_have(FEATURE_REWIND)) {
        return request_fail(request, "a stock Lua cannot record: run the program on moonstep");
    }
    cJSON *settings = cJSON_Duplicate(request->arguments, true);
    cJSON_AddStringToObject(settings, "pathFormat",
                            json_string(session.initialize_arguments, "pathFormat", "path"));
    static SourceEvents events = {.send = forward_source_event};
    const char *problem = dap_sources_attach(session.sources, settings, &events);
    if (problem) {
        cJSON_Delete(settings);
        return request_fail(request, "%s", problem);
    }
    if (is_unbuffered) {
        with_host_descriptors(unbuffer_output, NULL);
    }
    session_lock();
    session.attach_arguments = settings;
    session.attached = true;
    session.has_launched = has_launched;
    session.stop_timeout = stop_timeout;
    if (records &&
        (session.history_megabytes == 0 || argument_is_present(arguments, "recordLimit"))) {
        session.history_megabytes = history_megabytes;
    }
    exception_add_default_filters();
    session_settings_changed();
    session.rebind_at = session.settings;
    session_unlock();
    request->hold = HOLD_UNTIL_CONFIGURED;
    request->complete = start_debugging;
    return true;
}

bool handle_attach(Request *request) {
    bool succeeded = attach(request);
    session_lock();
    session.refused = !session.attached;
    session_unlock();
    return succeeded;
}

static void finish_configuring(Request *request) {
    (void)request;
    session_lock();
    session.configured = true;
    session.releases += !session.refused;
    for (size_t index = 0; index < session.targets.count; index++) {
        if (session.targets.items[index]->awaits_client) {
            session.was_awaited = true;
        }
    }
    dispatch_answer_due();
    session_settings_changed();
    session_unlock();
}

bool handle_configuration_done(Request *request) {
    request->after_response = finish_configuring;
    return true;
}

static void hang_up(Request *request) {
    network_disconnect(session.network, request->client);
}

/* `terminateDebuggee` is not honoured: the program is not ours to end, and editors send it to
 * restart. */
bool handle_disconnect(Request *request) {
    request->after_response = hang_up;
    return true;
}

bool handle_threads(Request *request) {
    cJSON *threads = cJSON_AddArrayToObject(request->body, "threads");
    session_lock();
    for (size_t index = 0; index < session.targets.count; index++) {
        int id = session.targets.items[index]->id;
        char name[sizeof "Lua state -2147483648"];
        snprintf(name, sizeof name, "Lua state %d", id);
        cJSON *thread = json_append_object(threads);
        cJSON_AddNumberToObject(thread, "id", id);
        cJSON_AddStringToObject(thread, "name", name);
    }
    session_unlock();
    return true;
}

static bool is_stopped_for_good(const Target *target) {
    bool resuming = target->current && target->current->row->place == REQUEST_RESUMING;
    for (const Request *queued = target->queue; queued; queued = queued->next) {
        resuming = resuming || queued->row->place == REQUEST_RESUMING;
    }
    return target_is_stopped_for(target, session.client) && !resuming;
}

static void explain_pending_pauses(void *unused) {
    (void)unused;
    session_lock();
    for (size_t index = 0; index < session.targets.count; index++) {
        const Target *target = session.targets.items[index];
        const char *obstacle = engine_interrupt_obstacle(target->engine);
        if (target->pause_wanted) {
            client_notify("The pause is pending: thread %d will stop when it next runs Lua.%s%s",
                          target->id, obstacle ? " " : "", obstacle ? obstacle : "");
        }
    }
    session_unlock();
}

static void pause_targets(Request *request) {
    int64_t id = json_integer(request->arguments, "threadId", 0);
    for (size_t index = 0; index < session.targets.count; index++) {
        Target *target = session.targets.items[index];
        if ((id == 0 || id == target->id) && !is_stopped_for_good(target)) {
            target->pause_wanted = true;
            target_wake(target);
        }
    }
    network_post(session.network, PAUSE_NOTICE_MILLISECONDS, explain_pending_pauses, NULL);
}

bool handle_pause(Request *request) {
    Arguments arguments = request_arguments(request);
    int id = argument_integer(arguments, "threadId", 0);
    session_lock();
    bool exists = id == 0 || dispatch_find_thread(id);
    session_unlock();
    request->hold = HOLD_FOR_LOCK;
    request->complete = pause_targets;
    return !arguments_failed(arguments) &&
           (exists || request_fail(request, "there is no thread %d", id));
}

bool handle_cancel(Request *request) {
    Arguments arguments = request_arguments(request);
    int64_t sequence = argument_wide_integer(arguments, "requestId", -1);
    if (arguments_failed(arguments)) {
        return false;
    }
    session_lock();
    dispatch_cancel(sequence);
    session_unlock();
    return true;
}

static void replace_body(Request *request, cJSON *body) {
    cJSON_Delete(request->body);
    request->body = body;
}

bool handle_source(Request *request) {
    const char *problem = "not enough memory";
    replace_body(request, dap_sources_content(session.sources, request->arguments, &problem));
    return request->body || request_fail(request, "%s", problem);
}

static void list_sources(Request *request) {
    replace_body(request, dap_sources_loaded(session.sources));
}

bool handle_loaded_sources(Request *request) {
    session_lock();
    session_settings_changed();
    session.survey_at = session.settings;
    session_unlock();
    request->hold = HOLD_UNTIL_APPLIED;
    request->complete = list_sources;
    return true;
}
