/* The requests that set breakpoints, and the one that asks where they can go. */
#include <limits.h>
#include <string.h>

#include "core/control/locations.h"
#include "dap/breakpoints.h"
#include "dap/handlers.h"

typedef ARRAY(BreakpointSetting) SettingList;

/* Reads what is particular to one kind of breakpoint. */
typedef void ReadPlace(Request *request, Arguments item, BreakpointSetting *setting);

static BreakpointSetting read_common(Arguments item, BreakpointKind kind, DocumentId document) {
    return (BreakpointSetting){
        .kind = kind,
        .document = document,
        .condition = argument_string(item, "condition", ""),
        .hit_condition = argument_string(item, "hitCondition", ""),
        .log_message = argument_string(item, "logMessage", ""),
        .is_capture = argument_boolean(item, "capture", false),
    };
}

static void add_setting(Request *request, SettingList *settings, BreakpointSetting setting) {
    if (!ARRAY_PUSH(settings, setting)) {
        request_fail(request, "not enough memory");
    }
}

static void read_settings(Request *request, const char *member, BreakpointKind kind,
                          DocumentId document, ReadPlace *read_place, SettingList *settings) {
    Arguments arguments = request_arguments(request);
    const cJSON *items = argument_objects(arguments, member);
    const cJSON *item;
    cJSON_ArrayForEach(item, items) {
        BreakpointSetting setting = read_common(argument_item(arguments, item), kind, document);
        read_place(request, argument_item(arguments, item), &setting);
        add_setting(request, settings, setting);
    }
}

static void describe_breakpoints(Request *request) {
    breakpoints_describe(request->client,
                         cJSON_GetObjectItemCaseSensitive(request->body, "breakpoints"));
}

/* Frees `settings`. After a mistake in the arguments it changes nothing. */
static bool replace(Request *request, BreakpointKind kind, DocumentId document,
                    SettingList *settings) {
    bool succeeded = !request_has_failed(request);
    if (succeeded) {
        cJSON *described = cJSON_AddArrayToObject(request->body, "breakpoints");
        server_lock(request->server);
        request->client->has_chosen_filters |= kind == BREAKPOINT_ERROR;
        succeeded = breakpoints_replace(request->client, kind, document, settings->items,
                                        settings->count, described) ||
                    request_fail(request, "not enough memory");
        server_unlock(request->server);
    }
    ARRAY_FREE(settings);
    request->hold = HOLD_UNTIL_APPLIED;
    request->complete = describe_breakpoints;
    return succeeded;
}

static void read_position(Request *request, Arguments item, BreakpointSetting *setting) {
    setting->position = request_position(request, item, "line", "column");
}

/* `lines` is the protocol's older form. */
static void read_bare_lines(Request *request, DocumentId document, SettingList *settings) {
    const cJSON *line;
    cJSON_ArrayForEach(line, json_member(request->arguments, "lines")) {
        BreakpointSetting setting =
            read_common((Arguments){NULL, &request->error}, BREAKPOINT_SOURCE, document);
        setting.position.line = request_line(request, line->valueint);
        add_setting(request, settings, setting);
        if (!cJSON_IsNumber(line)) {
            request_fail(request, "'lines' must hold numbers");
        }
    }
}

bool handle_set_breakpoints(Request *request) {
    DocumentId document = request_document(request);
    sources_claim(request->server->sources, document);
    SettingList settings = {0};
    if (argument_is_present(request_arguments(request), "breakpoints")) {
        read_settings(request, "breakpoints", BREAKPOINT_SOURCE, document, read_position,
                      &settings);
    } else {
        read_bare_lines(request, document, &settings);
    }
    return replace(request, BREAKPOINT_SOURCE, document, &settings);
}

static void read_function(Request *request, Arguments item, BreakpointSetting *setting) {
    (void)request;
    setting->name = argument_required_string(item, "name");
}

bool handle_set_function_breakpoints(Request *request) {
    SettingList settings = {0};
    read_settings(request, "breakpoints", BREAKPOINT_FUNCTION, 0, read_function, &settings);
    return replace(request, BREAKPOINT_FUNCTION, 0, &settings);
}

static void read_address(Request *request, Arguments item, BreakpointSetting *setting) {
    (void)request;
    setting->address = strtoull(argument_required_string(item, "instructionReference"), NULL, 0) +
                       (uint64_t)argument_integer(item, "offset", 0);
}

bool handle_set_instruction_breakpoints(Request *request) {
    SettingList settings = {0};
    read_settings(request, "breakpoints", BREAKPOINT_INSTRUCTION, 0, read_address, &settings);
    return replace(request, BREAKPOINT_INSTRUCTION, 0, &settings);
}

static void read_data(Request *request, Arguments item, BreakpointSetting *setting) {
    setting->name = argument_required_string(item, "dataId");
    if (strcmp(argument_string(item, "accessType", "write"), "write") != 0 &&
        !request_has_failed(request)) {
        request_fail(request, "a data breakpoint can watch only for writes");
    }
}

bool handle_set_data_breakpoints(Request *request) {
    SettingList settings = {0};
    read_settings(request, "breakpoints", BREAKPOINT_DATA, 0, read_data, &settings);
    return replace(request, BREAKPOINT_DATA, 0, &settings);
}

static void read_filter(Request *request, Arguments item, BreakpointSetting *setting) {
    (void)request;
    setting->name = argument_required_string(item, "filterId");
}

bool handle_set_exception_breakpoints(Request *request) {
    SettingList settings = {0};
    const cJSON *names = argument_strings(request_arguments(request), "filters");
    const cJSON *filter;
    cJSON_ArrayForEach(filter, names) {
        BreakpointSetting setting =
            read_common((Arguments){NULL, &request->error}, BREAKPOINT_ERROR, 0);
        setting.name = filter->valuestring;
        add_setting(request, &settings, setting);
    }
    read_settings(request, "filterOptions", BREAKPOINT_ERROR, 0, read_filter, &settings);
    return replace(request, BREAKPOINT_ERROR, 0, &settings);
}

bool handle_breakpoint_locations(Request *request) {
    Arguments arguments = request_arguments(request);
    DocumentId document = request_document(request);
    SourcePosition first = request_position(request, arguments, "line", "column");
    SourcePosition last = request_position(
        request, arguments, argument_is_present(arguments, "endLine") ? "endLine" : "line",
        "endColumn");
    if (request_has_failed(request)) {
        return false;
    }
    last.column = last.column > 0 ? last.column : INT_MAX / 2;
    SourcePositions found = locations_find(state_debuggee(request->state), document, first, last);
    cJSON *locations = cJSON_AddArrayToObject(request->body, "breakpoints");
    for (size_t index = 0; index < found.count; index++) {
        client_add_position(request->client, json_append_object(locations), found.items[index]);
    }
    ARRAY_FREE(&found);
    return true;
}
