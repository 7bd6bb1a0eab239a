/* The requests that only our VM serves: watching, recording, going back, restarting and jumping. */
#include <string.h>

#include "dap/handlers.h"

bool handle_data_breakpoint_info(Request *request) {
    Arguments arguments = request_arguments(request);
    int container = argument_integer(arguments, "variablesReference", 0);
    const char *name = argument_required_string(arguments, "name");
    int frame_id = request_frame_id(request, NO_FRAME);
    if (request_has_failed(request)) {
        return false;
    }
    const char *id = rewind_name_place(state_rewind(request->state), container, frame_id, name);
    if (!id) {
        cJSON_AddNullToObject(request->body, "dataId");
        cJSON_AddStringToObject(request->body, "description",
                                "Only a named variable or a field of a table can be watched.");
        return true;
    }
    cJSON_AddStringToObject(request->body, "dataId", id);
    cJSON_AddStringToObject(request->body, "description", name);
    json_add(request->body, "accessTypes", cJSON_CreateStringArray(&(const char *){"write"}, 1));
    cJSON_AddFalseToObject(request->body, "canPersist");
    return true;
}

bool handle_record(Request *request) {
    bool is_enabled = argument_boolean(request_arguments(request), "enabled", true);
    int megabytes = request_history_megabytes(request);
    if (request_has_failed(request)) {
        return false;
    }
    server_lock(request->server);
    request->client->history_megabytes = is_enabled ? megabytes : 0;
    server_settings_changed(request->server);
    server_unlock(request->server);
    return true;
}

bool handle_step_back(Request *request) {
    const char *granularity = argument_string(request_arguments(request), "granularity", "");
    rewind_step_back(state_rewind(request->state),
                     strcmp(granularity, "instruction") == 0 ? STEP_IN : STEP_OVER);
    return true;
}

bool handle_reverse_continue(Request *request) {
    rewind_step_back(state_rewind(request->state), STEP_NONE);
    return true;
}

bool handle_restart_frame(Request *request) {
    rewind_restart_frame(state_rewind(request->state), request_frame_id(request, TOP_FRAME));
    return true;
}

/* The id of a target is its position, counted from 1. */
bool handle_goto_targets(Request *request) {
    DocumentId document = request_document(request);
    int line = request_line(request, argument_required_integer(request_arguments(request), "line"));
    if (request_has_failed(request)) {
        return false;
    }
    SourcePosition place = {line, 0};
    int position = rewind_find_jump(state_rewind(request->state), document, &place);
    cJSON *targets = cJSON_AddArrayToObject(request->body, "targets");
    if (position >= 0) {
        cJSON *target = json_append_object(targets);
        json_add_integer(target, "id", position + 1);
        cJSON_AddStringToObject(target, "label", "Jump here");
        client_add_position(request->client, target, place);
    }
    return true;
}

bool handle_goto(Request *request) {
    int id = argument_count(request_arguments(request), "targetId", 0);
    if (request_has_failed(request)) {
        return false;
    }
    rewind_jump(state_rewind(request->state), id - 1);
    return true;
}
