/* The requests that begin, steer and end a client's visit. All run on the network thread. */
#include <stdio.h>
#include <string.h>

#include "dap/breakpoints.h"
#include "dap/dispatch.h"
#include "dap/handlers.h"
#include "dap/pending_pause.h"
#include "platform/host.h"
#include "platform/loop_thread.h"

static void send_initialized(Request *request) {
    client_send_event(request->client, "initialized", NULL);
}

static void add_filters(cJSON *list) {
    for (const Filter *filter = filters; filter < filters + FILTER_COUNT; filter++) {
        if (!engine_may_have(filter->needs)) {
            continue;
        }
        cJSON *description = json_append_object(list);
        cJSON_AddStringToObject(description, "filter", filter->name);
        cJSON_AddStringToObject(description, "label", filter->label);
        cJSON_AddStringToObject(description, "description", filter->description);
        cJSON_AddBoolToObject(description, "default", filter->is_default);
        cJSON_AddTrueToObject(description, "supportsCondition");
        cJSON_AddStringToObject(description, "conditionDescription",
                                "A Lua expression, in which `error` is the error.");
    }
}

static void add_capabilities(const Server *server, cJSON *body) {
    for (const RequestRow *row = request_table; row->command; row++) {
        if (row->capability && engine_may_have(row->needs) &&
            !(server->shows_snapshot && request_needs_program(row, server->shows_history))) {
            cJSON_AddTrueToObject(body, row->capability);
        }
    }
    for (const Capability *extra = request_refinements; extra->name; extra++) {
        if (engine_may_have(extra->needs)) {
            cJSON_AddTrueToObject(body, extra->name);
        }
    }
    json_add(body, "completionTriggerCharacters",
             cJSON_CreateStringArray((const char *const[]){".", ":"}, 2));
    add_filters(cJSON_AddArrayToObject(body, "exceptionBreakpointFilters"));
}

bool handle_initialize(Request *request) {
    Arguments arguments = request_arguments(request);
    bool lines_from_one = argument_boolean(arguments, "linesStartAt1", true);
    bool columns_from_one = argument_boolean(arguments, "columnsStartAt1", true);
    if (arguments_failed(arguments)) {
        return false;
    }
    Client *client = request->client;
    server_lock(request->server);
    client->line_offset = lines_from_one ? 0 : -1;
    client->column_offset = columns_from_one ? 0 : -1;
    client->pages_variables = json_is_true(request->arguments, "supportsVariablePaging");
    /* Others use VS Code's id too, but they lose nothing by what is done for it. */
    client->acts_like_vscode =
        strcmp(json_string(request->arguments, "clientID", ""), "vscode") == 0;
    client->takes_types = json_is_true(request->arguments, "supportsVariableType");
    client->takes_invalidated_events = json_is_true(request->arguments, "supportsInvalidatedEvent");
    client->source_style = dap_sources_style(request->arguments);
    server_unlock(request->server);
    add_capabilities(request->server, request->body);
    request->after_response = send_initialized;
    return true;
}

/* The client has both attached and finished configuring. */
static void start_debugging(Request *request) {
    Server *server = request->server;
    for (size_t index = 0; request->client->stops_on_entry && index < server->targets.count;
         index++) {
        Target *target = server->targets.items[index];
        target->wanted_stop = target->wanted_stop == STOP_PAUSE ? STOP_PAUSE : STOP_ENTRY;
    }
    server_settings_changed(server);
}

static void add_default_filters(Client *client) {
    BreakpointSetting settings[FILTER_COUNT];
    size_t count = 0;
    for (const Filter *filter = filters; filter < filters + FILTER_COUNT; filter++) {
        if (filter->is_default && engine_may_have(filter->needs)) {
            settings[count++] = (BreakpointSetting){.kind = BREAKPOINT_ERROR, .name = filter->name};
        }
    }
    breakpoints_replace(client, BREAKPOINT_ERROR, 0, settings, count, NULL);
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
    host_unbuffer_output();
}

typedef struct AttachOptions {
    bool stops_on_entry;
    bool is_unbuffered;
    bool has_launched;
    bool shows_raw_values;
    bool mirrors_output;
    Encoding encoding;
    Invitation invitation;
    double stop_timeout;
    int history_megabytes; /* 0 to leave recording as it is. */
} AttachOptions;

static AttachOptions read_attach_options(Request *request) {
    Arguments arguments = request_arguments(request);
    AttachOptions options = {.stops_on_entry = argument_boolean(arguments, "stopOnEntry", false)};
    options.is_unbuffered = argument_boolean(arguments, "unbuffered", false);
    options.has_launched = argument_boolean(arguments, "launched", false);
    options.shows_raw_values = argument_boolean(arguments, "rawValues", false);
    options.mirrors_output = argument_boolean(arguments, "mirrorOutput", true);
    options.stop_timeout = read_stop_timeout(arguments);
    const char *encoding = argument_string(arguments, "encoding", "");
    if (!arguments_failed(arguments)) {
        encoding_choose(&options.encoding, encoding, arguments.error);
    }
    const char *invitation = argument_string(arguments, "invitation", NULL);
    if (!arguments_failed(arguments) && invitation &&
        !invitation_set(&options.invitation, invitation)) {
        text_append_string(arguments.error, "'invitation' is not one that moonstep-cli has made");
    }
    int megabytes = request_history_megabytes(request);
    options.history_megabytes = argument_boolean(arguments, "record", false) ? megabytes : 0;
    return options;
}

static void apply_attach_options(Request *request, const AttachOptions *options) {
    Client *client = request->client;
    Server *server = request->server;
    client->is_attached = true;
    client->stops_on_entry = options->stops_on_entry;
    client->has_launched = options->has_launched;
    client->shows_raw_values = options->shows_raw_values;
    client->encoding = options->encoding;
    client->stop_timeout = options->stop_timeout;
    server->mirrors_output = options->mirrors_output;
    server->invitation = options->invitation;
    bool names_limit = argument_is_present(request_arguments(request), "recordLimit");
    if (options->history_megabytes > 0 && (client->history_megabytes == 0 || names_limit)) {
        client->history_megabytes = options->history_megabytes;
    }
    if (!client->has_chosen_filters) {
        add_default_filters(client);
    }
    server_settings_changed(server);
    client->rebind_at = server->settings;
}

static bool can_attach(Request *request, const AttachOptions *options) {
    Client *client = request->client;
    if (request_has_failed(request)) {
        return false;
    }
    if (client->is_attached) {
        return request_fail(request, "this client is already attached");
    }
    if (options->history_megabytes > 0 && request->server->shows_snapshot) {
        return request_fail(request, "a snapshot cannot run, so there is nothing to record");
    }
    if (options->history_megabytes > 0 && !engine_may_have(FEATURE_REWIND)) {
        return request_fail(request, "a stock Lua cannot record: run the program on moonstep");
    }
    const char *problem = dap_sources_attach(request->server->sources, request->arguments,
                                             client->source_style, &client->source_events);
    return !problem || request_fail(request, "%s", problem);
}

bool handle_attach(Request *request) {
    AttachOptions options = read_attach_options(request);
    bool succeeded = can_attach(request, &options);
    if (succeeded && options.has_launched) {
        host_restore_text_streams();
    }
    if (succeeded && options.is_unbuffered) {
        with_host_descriptors(unbuffer_output, NULL);
    }
    server_lock(request->server);
    if (succeeded) {
        apply_attach_options(request, &options);
    }
    request->client->is_refused = !request->client->is_attached;
    server_unlock(request->server);
    request->hold = HOLD_UNTIL_CONFIGURED;
    request->complete = start_debugging;
    return succeeded;
}

/* A program waits for one client only, though it may wake after that one has left again. */
static void finish_configuring(Request *request) {
    Client *client = request->client;
    Server *server = request->server;
    server_lock(server);
    client->is_configured = true;
    server->releases += !client->is_refused;
    client->was_awaited |= server->is_held && client->has_launched;
    server->is_held = false;
    for (size_t index = 0; !client->is_refused && index < server->targets.count; index++) {
        client->was_awaited |= server->targets.items[index]->awaits_client;
        server->targets.items[index]->awaits_client = false;
    }
    dispatch_answer_due(server);
    server_settings_changed(server);
    server_unlock(server);
}

bool handle_configuration_done(Request *request) {
    request->after_response = finish_configuring;
    return true;
}

/* The network has already acted on it, if it was the connection's first request. */
bool handle_observe(Request *request) {
    return request->client->is_observer ||
           request_fail(request, "only a connection's first request can make it an observer");
}

static void hang_up(Request *request) {
    network_disconnect(request->server->network, request->client->id);
}

/* `terminateDebuggee` is not honoured: the program is not ours to end, and editors send it to
 * restart. */
bool handle_disconnect(Request *request) {
    request->after_response = hang_up;
    return true;
}

bool handle_threads(Request *request) {
    Server *server = request->server;
    cJSON *threads = cJSON_AddArrayToObject(request->body, "threads");
    server_lock(request->server);
    for (size_t index = 0; index < server->targets.count; index++) {
        int id = server->targets.items[index]->id;
        char name[sizeof "Lua state -2147483648"];
        snprintf(name, sizeof name, "Lua state %d", id);
        cJSON *thread = json_append_object(threads);
        cJSON_AddNumberToObject(thread, "id", id);
        cJSON_AddStringToObject(thread, "name", name);
    }
    server_unlock(request->server);
    return true;
}

static bool is_stopped_for_good(const Target *target) {
    bool resuming = target->current && target->current->row->place == REQUEST_RESUMING;
    for (const Request *queued = target->queue; queued; queued = queued->next) {
        resuming = resuming || queued->row->place == REQUEST_RESUMING;
    }
    return target_is_stopped(target) && !resuming;
}

static void pause_targets(Request *request) {
    Server *server = request->server;
    int64_t id = json_integer(request->arguments, "threadId", 0);
    for (size_t index = 0; index < server->targets.count; index++) {
        Target *target = server->targets.items[index];
        if ((id == 0 || id == target->id) && !is_stopped_for_good(target)) {
            if (target->wanted_stop != STOP_PAUSE) {
                target->pause_time = uv_hrtime();
            }
            target->wanted_stop = STOP_PAUSE;
            target_wake(target);
        }
    }
    if (!request->client->pauses_first_target) {
        request->client->first_pause_time = uv_hrtime();
    }
    request->client->pauses_first_target = server->targets.count == 0;
    pending_pause_watch(request->client);
}

bool handle_pause(Request *request) {
    Arguments arguments = request_arguments(request);
    int id = argument_integer(arguments, "threadId", 0);
    server_lock(request->server);
    bool exists = id == 0 || server_find_target(request->server, id);
    server_unlock(request->server);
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
    server_lock(request->server);
    dispatch_cancel(request->client, sequence);
    server_unlock(request->server);
    return true;
}

static void replace_body(Request *request, cJSON *body) {
    cJSON_Delete(request->body);
    request->body = body;
}

bool handle_source(Request *request) {
    const char *problem = "not enough memory";
    replace_body(request, dap_sources_content(request->server->sources, request->arguments,
                                              &request->client->encoding, &problem));
    return request->body || request_fail(request, "%s", problem);
}

static void list_sources(Request *request) {
    replace_body(request, dap_sources_loaded(request->server->sources));
}

bool handle_loaded_sources(Request *request) {
    Server *server = request->server;
    server_lock(request->server);
    server_settings_changed(server);
    request->client->survey_at = server->settings;
    server_unlock(request->server);
    request->hold = HOLD_UNTIL_APPLIED;
    request->complete = list_sources;
    return true;
}
