/* The moonstep/ requests, which give what Lua's debug library gives. See docs/protocol.md. */
#include "core/inspect/debug_library.h"
#include "dap/handlers.h"
#include "dap/values.h"

static Subject read_subject(Request *request) {
    Arguments arguments = request_arguments(request);
    Subject subject = {.reference = argument_integer(arguments, "reference", 0)};
    subject.expression = argument_string(arguments, "expression", NULL);
    subject.frame_id = request_frame_id(request, NO_FRAME);
    subject.level = argument_count(arguments, "level", 1);
    subject.coroutine = argument_integer(arguments, "coroutine", 0);
    subject.format = values_read_format(request);
    return subject;
}

static void add_field(void *context, const char *name, const ExactValue *value) {
    Request *request = context;
    values_fill_exact(request, cJSON_AddObjectToObject(request->list, name), value);
}

bool handle_getinfo(Request *request) {
    Subject subject = read_subject(request);
    const char *letters = argument_string(request_arguments(request), "what", NULL);
    if (request_has_failed(request)) {
        return false;
    }
    request->list = cJSON_AddObjectToObject(request->body, "info");
    FunctionInfo info =
        debug_get_info(state_inspector(request->state), &subject, letters, add_field, request);
    if (info.lines) {
        json_add(request->list, "activelines",
                 cJSON_CreateIntArray(info.lines, (int)info.line_count));
    }
    if (!info.exists) {
        cJSON_DeleteItemFromObject(request->body, "info");
    }
    return !request_has_failed(request);
}

static bool access_variable(Request *request, DebugAccess *access, bool sets) {
    Arguments arguments = request_arguments(request);
    Subject subject = read_subject(request);
    DebugVariable query = {.name = argument_string(arguments, "name", NULL)};
    query.index = query.name ? 0 : argument_required_integer(arguments, "index");
    query.is_dropped = argument_boolean(arguments, "allowOptimizedAway", false);
    if (sets && argument_require(arguments, "value")) {
        query.value = values_read_exact(request, argument_object(arguments, "value"));
    }
    if (request_has_failed(request)) {
        return false;
    }
    DebugVariable found = access(state_inspector(request->state), &subject, query);
    if (found.name) {
        cJSON_AddStringToObject(request->body, "name", found.name);
        json_add_integer(request->body, "index", found.index);
    }
    if (found.name && !sets && !found.is_dropped) {
        values_fill_exact(request, cJSON_AddObjectToObject(request->body, "value"), &found.value);
    }
    return !request_has_failed(request);
}

bool handle_getlocal(Request *request) {
    return access_variable(request, debug_get_local, false);
}

bool handle_setlocal(Request *request) {
    return access_variable(request, debug_set_local, true);
}

bool handle_getupvalue(Request *request) {
    return access_variable(request, debug_get_upvalue, false);
}

bool handle_setupvalue(Request *request) {
    return access_variable(request, debug_set_upvalue, true);
}

bool handle_traceback(Request *request) {
    Subject subject = read_subject(request);
    const char *message = argument_string(request_arguments(request), "message", NULL);
    if (request_has_failed(request)) {
        return false;
    }
    ExactValue traceback = debug_traceback(state_inspector(request->state), &subject, message);
    values_fill_exact(request, cJSON_AddObjectToObject(request->body, "traceback"), &traceback);
    return !request_has_failed(request);
}
