/* The requests that list and change variables, and that follow a value's other references. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "dap/handlers.h"
#include "dap/values.h"
#include "text/encoding.h"

bool handle_scopes(Request *request) {
    ScopeView scopes[SCOPE_COUNT];
    inspector_list_scopes(state_inspector(request->state), request_frame_id(request, TOP_FRAME),
                          scopes);
    cJSON *list = cJSON_AddArrayToObject(request->body, "scopes");
    for (const ScopeView *scope = scopes; scope < scopes + SCOPE_COUNT; scope++) {
        cJSON *object = json_append_object(list);
        cJSON_AddStringToObject(object, "name", scope->name);
        json_add_integer(object, "variablesReference", scope->reference);
        cJSON_AddBoolToObject(object, "expensive", scope->is_expensive);
        if (scope->is_locals) {
            cJSON_AddStringToObject(object, "presentationHint", "locals");
        }
    }
    return true;
}

static void add_hint(cJSON *variable, const ChildView *child) {
    cJSON *hint = cJSON_AddObjectToObject(variable, "presentationHint");
    if (child->is_read_only) {
        json_add(hint, "attributes", cJSON_CreateStringArray(&(const char *){"readOnly"}, 1));
    }
    if (child->is_virtual) {
        cJSON_AddStringToObject(hint, "kind", "virtual");
    }
    if (child->value.is_lazy) {
        cJSON_AddTrueToObject(hint, "lazy");
    }
}

static void add_child(void *context, const ChildView *child) {
    Request *request = context;
    cJSON *variable = json_append_object(request->list);
    cJSON_AddStringToObject(variable, "name", child->name);
    values_add(request->client, variable, "value", &child->value);
    if (child->path[0]) {
        cJSON_AddStringToObject(variable, "evaluateName", child->path);
    }
    if (child->is_read_only || child->is_virtual) {
        add_hint(variable, child);
    }
    if (child->exact_value) {
        values_fill_exact(request, cJSON_AddObjectToObject(variable, "exactValue"),
                          child->exact_value);
    }
    if (child->exact_key) {
        values_fill_exact(request, cJSON_AddObjectToObject(variable, "exactKey"), child->exact_key);
    }
}

static Window read_window(Request *request) {
    Arguments arguments = request_arguments(request);
    const char *filter = argument_string(arguments, "filter", "");
    Window window = {CHILDREN_ALL, argument_count(arguments, "start", 0),
                     argument_count(arguments, "count", 0)};
    if (strcmp(filter, "indexed") == 0) {
        window.filter = CHILDREN_INDEXED;
    } else if (strcmp(filter, "named") == 0) {
        window.filter = CHILDREN_NAMED;
    } else if (filter[0]) {
        request_fail(request, "'filter' must be \"indexed\" or \"named\"");
    }
    return window;
}

bool handle_variables(Request *request) {
    Arguments arguments = request_arguments(request);
    ChildQuery query = {.reference = argument_required_integer(arguments, "variablesReference")};
    query.window = read_window(request);
    query.format = values_read_format(request);
    if (request_has_failed(request)) {
        return false;
    }
    bool can_page = request->client->pages_variables;
    bool has_asked = query.window.count > 0 || query.format.is_exact ||
                     (can_page && argument_is_present(arguments, "count"));
    bool is_able = can_page && !request->client->acts_like_vscode;
    query.paging = has_asked ? PAGING_ASKED : is_able ? PAGING_ABLE : PAGING_NONE;
    request->list = cJSON_AddArrayToObject(request->body, "variables");
    inspector_list_children(state_inspector(request->state), &query, add_child, request);
    return !request_has_failed(request);
}

bool handle_set_variable(Request *request) {
    Arguments arguments = request_arguments(request);
    int reference = argument_required_integer(arguments, "variablesReference");
    const char *name = argument_required_string(arguments, "name");
    const char *expression = argument_required_string(arguments, "value");
    ValueFormat format = values_read_format(request);
    if (request_has_failed(request)) {
        return false;
    }
    ValueView value =
        inspector_set_child(state_inspector(request->state), reference, name, expression, format);
    values_add(request->client, request->body, "value", &value);
    request->after_response = values_invalidate;
    return true;
}

static bool add_memory(Request *request, const char *bytes, int64_t available, int64_t count) {
    int64_t readable = count < available ? count : available;
    if (readable > WHOLE_STRING_LIMIT) {
        return request_fail(request, "at most %d bytes can be read at once", WHOLE_STRING_LIMIT);
    }
    if (readable < count) {
        json_add_integer(request->body, "unreadableBytes", (int)(count - readable));
    }
    Text data = {0};
    text_append_base64(&data, bytes, (size_t)readable);
    bool is_added =
        !data.failed && cJSON_AddStringToObject(request->body, "data", text_string(&data));
    text_free(&data);
    return is_added || request_fail(request, "not enough memory");
}

/* Only the bytes of the value itself can be read, whatever the offset. */
bool handle_read_memory(Request *request) {
    Arguments arguments = request_arguments(request);
    const char *text = argument_required_string(arguments, "memoryReference");
    int64_t offset = argument_wide_integer(arguments, "offset", 0);
    argument_require(arguments, "count");
    int64_t count = argument_count(arguments, "count", 0);
    char *end;
    long long reference = strtoll(text, &end, 10);
    if (request_has_failed(request)) {
        return false;
    }
    if (*end || reference <= 0 || reference > INT_MAX) {
        return request_fail(request, "'%s' is not a memory reference", text);
    }
    size_t size;
    const char *bytes =
        inspector_find_memory(state_inspector(request->state), (int)reference, &size);
    char address[sizeof "0x0123456789abcdef"];
    snprintf(address, sizeof address, "0x%" PRIxPTR, (uintptr_t)bytes + (uintptr_t)offset);
    cJSON_AddStringToObject(request->body, "address", address);
    if (offset < 0) {
        json_add_integer(request->body, "unreadableBytes",
                         (int)(count < -offset ? count : -offset));
        return true;
    }
    offset = offset < (int64_t)size ? offset : (int64_t)size;
    return add_memory(request, bytes + offset, (int64_t)size - offset, count);
}

bool handle_locations(Request *request) {
    int reference = argument_required_integer(request_arguments(request), "locationReference");
    if (request_has_failed(request)) {
        return false;
    }
    Location location = inspector_find_location(state_inspector(request->state), reference);
    if (!location.chunk) {
        return request_fail(request, "not enough memory");
    }
    client_add_location(request->client, request->body, "source", location);
    sources_release(request->server->sources, location.chunk);
    return true;
}
