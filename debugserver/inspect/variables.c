#include <string.h>

#include "evaluate/evaluate.h"
#include "evaluate/variable.h"
#include "inspect/present.h"
#include "inspect/requests.h"
#include "session/client.h"

enum {
    /* A longer run of children is split into range nodes, unless the client names a page. One that
     * can page copes with more, but VS Code pages only indexed children. */
    PLAIN_RUN_LIMIT = 1000,
    PAGING_RUN_LIMIT = 10 * 1000,
    /* The most children in one response, which keeps it to some megabytes. */
    PAGE_LIMIT = 100 * 1000,
    /* A range node has at most this many children. */
    RANGE_WIDTH = 100,
};

typedef struct Scope {
    const char *name;
    Handle handle;
    const char *hint;
    bool is_expensive;
} Scope;

/* Pops the scope's value. */
static void add_scope(Request *request, cJSON *scopes, Scope scope) {
    cJSON *object = json_append_object(scopes);
    cJSON_AddStringToObject(object, "name", scope.name);
    present_integer(object, "variablesReference", inspector_add(request, scope.handle, -1));
    cJSON_AddBoolToObject(object, "expensive", scope.is_expensive);
    if (scope.hint)
        cJSON_AddStringToObject(object, "presentationHint", scope.hint);
    lua_pop(request->thread, 1);
}

bool handle_scopes(Request *request) {
    lua_State *thread = request->thread;
    Frame frame;
    Activation activation;
    if (!request_frame(request, &frame))
        return false;
    if (!activation_open(&activation, frame))
        return request_fail(request, "the frame has ended");

    cJSON *scopes = cJSON_AddArrayToObject(request->body, "scopes");
    lua_pushnil(thread);
    add_scope(request, scopes,
              (Scope){"Locals", {.kind = HANDLE_LOCALS, .frame = frame}, "locals", false});
    activation_push_function(&activation, thread);
    add_scope(request, scopes,
              (Scope){"Upvalues", {.kind = HANDLE_UPVALUES, .frame = frame}, NULL, false});
    variable_push_environment(&activation, thread);
    add_scope(request, scopes,
              (Scope){"Globals", {.kind = HANDLE_GLOBALS, .frame = frame}, NULL, false});
    lua_pushnil(thread);
    add_scope(request, scopes, (Scope){"Coroutines", {.kind = HANDLE_COROUTINES}, NULL, true});
    lua_pushvalue(thread, LUA_REGISTRYINDEX);
    add_scope(request, scopes,
              (Scope){"Registry", {.kind = HANDLE_RAW, .frame = frame}, NULL, true});
    return true;
}

/* Positions in a listing, up to but not including `end`. */
typedef struct Span {
    int start;
    int end;
} Span;

static Span intersect(Span left, Span right) {
    int start = left.start > right.start ? left.start : right.start;
    int end = left.end < right.end ? left.end : right.end;
    return (Span){start, end > start ? end : start};
}

static Span narrow(Span span, Window window, const Listing *listing) {
    if (window.filter == CHILDREN_INDEXED)
        span = intersect(span, (Span){0, listing->indexed});
    if (window.filter == CHILDREN_NAMED)
        span = intersect(span, (Span){listing->indexed, listing_count(listing)});
    span.start += window.start < span.end - span.start ? window.start : span.end - span.start;
    if (window.count > 0 && window.count < span.end - span.start)
        span.end = span.start + window.count;
    return span;
}

static void append_child_name(Text *text, Listing *listing, int position) {
    text_append_string(text, text_string(child_push(listing, position).name));
    lua_pop(listing->thread, 2);
}

static void add_range(cJSON *variables, Listing *listing, Span span) {
    Request *request = listing->request;
    bool is_indexed = span.start < listing->indexed;
    Handle handle = *listing->handle;
    handle.window =
        (Window){is_indexed ? CHILDREN_INDEXED : CHILDREN_NAMED,
                 is_indexed ? span.start : span.start - listing->indexed, span.end - span.start};

    cJSON *variable = json_append_object(variables);
    Text *text = inspector_scratch(request, SCRATCH_RANGE);
    text_format(text, is_indexed ? "[%d..%d]" : "[keys %d..%d]", handle.window.start + 1,
                handle.window.start + handle.window.count);
    cJSON_AddStringToObject(variable, "name", text_string(text));
    text_truncate(text, 0);
    if (!is_indexed) {
        append_child_name(text, listing, span.start);
        text_append_string(text, " … ");
        append_child_name(text, listing, span.end - 1);
    }
    cJSON_AddStringToObject(variable, "value", text_string(text));
    present_integer(variable, "variablesReference", inspector_add(request, handle, listing->value));
    cJSON_AddStringToObject(cJSON_AddObjectToObject(variable, "presentationHint"), "kind",
                            "virtual");
}

static void add_run(Presenter *presenter, cJSON *variables, Listing *listing, Span run, int limit) {
    int count = run.end - run.start;
    if (count <= limit) {
        for (int position = run.start; position < run.end; position++)
            present_child(presenter, variables, listing, position);
        return;
    }
    int width = RANGE_WIDTH;
    while ((count - 1) / width >= RANGE_WIDTH)
        width *= RANGE_WIDTH;
    for (int start = run.start; start < run.end; start += width)
        add_range(variables, listing, intersect(run, (Span){start, start + width}));
}

static Window read_window(Request *request, Arguments arguments) {
    const char *filter = argument_string(arguments, "filter", "");
    Window window = {CHILDREN_ALL, argument_count(arguments, "start", 0),
                     argument_count(arguments, "count", 0)};
    if (strcmp(filter, "indexed") == 0)
        window.filter = CHILDREN_INDEXED;
    else if (strcmp(filter, "named") == 0)
        window.filter = CHILDREN_NAMED;
    else if (filter[0])
        luaL_error(request->thread, "'filter' must be \"indexed\" or \"named\"");
    return window;
}

static int run_limit(Arguments arguments, Window window, const Listing *listing) {
    bool can_page = client_flag("supportsVariablePaging", false);
    if (window.count > 0 || (can_page && argument_is_present(arguments, "count")) ||
        argument_boolean(arguments, "exact", false))
        return PAGE_LIMIT;
    if (listing->handle->window.count > 0)
        return RANGE_WIDTH;
    return can_page ? PAGING_RUN_LIMIT : PLAIN_RUN_LIMIT;
}

bool handle_variables(Request *request) {
    Arguments arguments = request_arguments(request);
    int id = argument_required_integer(arguments, "variablesReference");
    Window window = read_window(request, arguments);
    Presenter presenter = presenter_create(request, arguments);
    inspector_check(request);

    Listing listing;
    listing_open(&listing, request, id, window.filter);
    Span span = narrow((Span){0, listing_count(&listing)}, listing.handle->window, &listing);
    span = narrow(span, window, &listing);

    int limit = run_limit(arguments, window, &listing);
    int rows = listing.indexed + listing.named;
    cJSON *variables = cJSON_AddArrayToObject(request->body, "variables");
    add_run(&presenter, variables, &listing, intersect(span, (Span){0, listing.indexed}), limit);
    add_run(&presenter, variables, &listing, intersect(span, (Span){listing.indexed, rows}), limit);
    add_run(&presenter, variables, &listing, intersect(span, (Span){rows, span.end}), ROW_LIMIT);
    return true;
}

void variables_invalidate(Request *request) {
    (void)request;
    if (client_flag("supportsInvalidatedEvent", false))
        client_send_event("invalidated", cJSON_Parse("{\"areas\": [\"variables\"]}"));
}

bool handle_set_variable(Request *request) {
    lua_State *thread = request->thread;
    Arguments arguments = request_arguments(request);
    int id = argument_required_integer(arguments, "variablesReference");
    const char *name = argument_required_string(arguments, "name");
    const char *value = argument_required_string(arguments, "value");
    Presenter presenter = presenter_create(request, arguments);
    inspector_check(request);

    Listing listing;
    listing_open(&listing, request, id, CHILDREN_ALL);
    Child child = child_push_named(&listing, name);
    if (child.place.kind == PLACE_NONE)
        return request_fail(request, "'%s' cannot be changed", name);

    evaluate_value(request, child.handle.frame.thread ? &child.handle.frame : NULL, value);
    lua_pushvalue(thread, -1);
    place_set(&child.place, thread);
    present_value(&presenter, request->body, "value", child.handle, -1);
    request->after_response = variables_invalidate;
    return true;
}
