#include "inspect/present.h"

#include "inspect/exact.h"
#include "inspect/views.h"
#include "session/client.h"
#include "session/session.h"

Presenter presenter_create(Request *request, Arguments arguments) {
    Presenter presenter = {request, preview_create(request->target),
                           argument_boolean(arguments, "exact", false)};
    presenter.preview.hex = argument_boolean(argument_object(arguments, "format"), "hex", false);
    return presenter;
}

static void add_digits(cJSON *object, const char *member, int integer,
                       cJSON *(*create)(const char *)) {
    char digits[16];
    (void)snprintf(digits, sizeof digits, "%d", integer);
    cJSON *item = create(digits);
    if (!cJSON_AddItemToObjectCS(object, member, item))
        cJSON_Delete(item);
}

void present_integer(cJSON *object, const char *member, int integer) {
    add_digits(object, member, integer, cJSON_CreateRaw);
}

static bool is_lua_function(lua_State *thread, int index) {
    return lua_isfunction(thread, index) && !lua_iscfunction(thread, index);
}

static bool has_children(const Preview *preview, lua_State *thread, int index) {
    int top = lua_gettop(thread);
    int type = lua_type(thread, index);
    bool has_any = type == LUA_TTABLE || type == LUA_TTHREAD || type == LUA_TUSERDATA;
    if (type == LUA_TFUNCTION)
        has_any = is_lua_function(thread, index) || lua_getupvalue(thread, index, 1);
    else if (type == LUA_TLIGHTUSERDATA || type == COMPAT_TYPE_CDATA)
        has_any = views_has_metamethod(thread, index, VIEW_METAFIELD) ||
                  (type == COMPAT_TYPE_CDATA && listing_count_rows(thread, index, preview) > 0);
    lua_settop(thread, top);
    return has_any;
}

static bool has_memory(lua_State *thread, int index) {
    if (lua_type(thread, index) != LUA_TSTRING)
        return lua_type(thread, index) == LUA_TUSERDATA;
    size_t length;
    const char *bytes = lua_tolstring(thread, index, &length);
    return length > PREVIEW_STRING_LIMIT || !exact_is_text(bytes, length);
}

/* A client that is told no number asks for all children, and gets range nodes. Once a sequence is
 * announced, VS Code asks for named children only if some are too, so there it is at least 1. */
static void add_counts(const Presenter *presenter, cJSON *object, int table) {
    lua_State *thread = presenter->request->thread;
    const Preview *preview = &presenter->preview;
    if (!preview->raw && views_has_metamethod(thread, table, VIEW_METAFIELD))
        return;
    if (preview->shape.indexed == 0 && !preview->shape.is_complete)
        return;
    int named = preview->shape.named + listing_count_rows(thread, table, preview);
    present_integer(object, "indexedVariables", preview->shape.indexed);
    present_integer(object, "namedVariables",
                    named == 0 && !preview->shape.is_complete ? 1 : named);
}

void present_value(Presenter *presenter, cJSON *object, const char *member, Handle handle,
                   int index) {
    Request *request = presenter->request;
    lua_State *thread = request->thread;
    index = compat_absolute_index(thread, index);
    Text *text = inspector_scratch(request, SCRATCH_VALUE);
    preview_value(&presenter->preview, text, thread, index);
    if (text->failed)
        luaL_error(thread, "not enough memory");
    cJSON_AddStringToObject(object, member, text_string(text));
    cJSON_AddStringToObject(object, "type", luaL_typename(thread, index));

    bool is_parent = has_children(&presenter->preview, thread, index);
    bool is_readable = has_memory(thread, index);
    int id = is_parent || is_readable ? inspector_add(request, handle, index) : 0;
    present_integer(object, "variablesReference", is_parent ? id : 0);
    if (lua_istable(thread, index))
        add_counts(presenter, object, index);
    if (is_readable)
        add_digits(object, "memoryReference", id, cJSON_CreateString);
    if (is_lua_function(thread, index))
        present_integer(object, "valueLocationReference", id);
}

/* A function's source is only a link, and has no children. */
static void present_heading(Request *request, cJSON *variable, const Child *child) {
    bool is_link = child->handle.kind == HANDLE_VALUE;
    cJSON_AddStringToObject(variable, "value", text_string(child->summary));
    int id = inspector_add(request, child->handle, -1);
    present_integer(variable, "variablesReference", is_link ? 0 : id);
    if (is_link || child->handle.kind == HANDLE_FRAME)
        present_integer(variable, "valueLocationReference", id);
}

static void add_hint(cJSON *variable, const Child *child) {
    if (child->place.kind != PLACE_NONE)
        return;
    cJSON *hint = cJSON_AddObjectToObject(variable, "presentationHint");
    cJSON_AddItemToArray(cJSON_AddArrayToObject(hint, "attributes"),
                         cJSON_CreateString("readOnly"));
    if (child->is_virtual)
        cJSON_AddStringToObject(hint, "kind", "virtual");
    if (child->is_lazy)
        cJSON_AddTrueToObject(hint, "lazy");
}

void present_child(Presenter *presenter, cJSON *variables, Listing *listing, int position) {
    Request *request = presenter->request;
    Child child = child_push(listing, position);
    bool is_heading = child.summary->length > 0;
    cJSON *variable = json_append_object(variables);
    cJSON_AddStringToObject(variable, "name", text_string(child.name));
    if (is_heading)
        present_heading(request, variable, &child);
    else
        present_value(presenter, variable, "value", child.handle, -1);
    if (child.handle.path[0])
        cJSON_AddStringToObject(variable, "evaluateName", child.handle.path);
    add_hint(variable, &child);

    if (presenter->exact && !is_heading)
        exact_encode(presenter, cJSON_AddObjectToObject(variable, "exactValue"), -1);
    if (presenter->exact && !lua_isnil(request->thread, -2))
        exact_encode(presenter, cJSON_AddObjectToObject(variable, "exactKey"), -2);
    lua_pop(request->thread, 2);
}

void present_location(cJSON *object, const lua_Debug *record, int line) {
    ChunkDescription description = {.name = record->source,
                                    .name_length = compat_source_length(record)};
    Chunk *chunk = sources_register(session.sources, &description);
    if (!chunk)
        return;
    client_add_location(object, "source", chunk, (SourcePosition){line, 0});
    sources_release(session.sources, chunk);
}
