/* The requests that follow a value's other references: to its bytes, and to its source. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "inspect/present.h"
#include "inspect/requests.h"
#include "text/encoding.h"

static int parse_reference(Request *request, const char *reference) {
    char *end;
    long id = strtol(reference, &end, 10);
    if (*end || id <= 0 || id > INT_MAX)
        luaL_error(request->thread, "'%s' is not a memory reference", reference);
    return (int)id;
}

/* Only the bytes of the value itself can be read, whatever the offset. */
bool handle_read_memory(Request *request) {
    lua_State *thread = request->thread;
    Arguments arguments = request_arguments(request);
    const char *reference = argument_required_string(arguments, "memoryReference");
    int64_t offset = argument_wide_integer(arguments, "offset", 0);
    argument_require(arguments, "count");
    int64_t count = argument_count(arguments, "count", 0);
    inspector_check(request);

    inspector_find(request, parse_reference(request, reference));
    int type = lua_type(thread, -1);
    if (type != LUA_TSTRING && type != LUA_TUSERDATA)
        return request_fail(request, "only a string or a userdata has bytes to read");
    const char *bytes = type == LUA_TSTRING ? lua_tostring(thread, -1) : lua_touserdata(thread, -1);
    int64_t length = (int64_t)compat_raw_length(thread, -1);

    Text *text = inspector_scratch(request, SCRATCH_VALUE);
    text_format(text, "0x%" PRIxPTR, (uintptr_t)bytes + (uintptr_t)offset);
    cJSON_AddStringToObject(request->body, "address", text_string(text));
    if (offset < 0) {
        present_integer(request->body, "unreadableBytes", (int)(count < -offset ? count : -offset));
        return true;
    }
    int64_t available = offset < length ? length - offset : 0;
    int64_t readable = count < available ? count : available;
    if (readable > WHOLE_STRING_LIMIT)
        return request_fail(request, "at most %d bytes can be read at once", WHOLE_STRING_LIMIT);
    text_truncate(text, 0);
    if (readable > 0)
        text_append_base64(text, bytes + offset, (size_t)readable);
    if (text->failed || !cJSON_AddStringToObject(request->body, "data", text_string(text)))
        return request_fail(request, "not enough memory");
    if (readable < count)
        present_integer(request->body, "unreadableBytes", (int)(count - readable));
    return true;
}

bool handle_locations(Request *request) {
    lua_State *thread = request->thread;
    Arguments arguments = request_arguments(request);
    int id = argument_required_integer(arguments, "locationReference");
    inspector_check(request);

    const Handle *handle = inspector_find(request, id);
    Activation activation;
    lua_Debug *record = &activation.record;
    int line = -1;
    if (handle->kind == HANDLE_FRAME && activation_open(&activation, handle->frame))
        line = record->currentline;
    else if (lua_isfunction(thread, -1) && lua_getinfo(thread, ">S", record))
        line = record->linedefined;
    if (line < 0)
        return request_fail(request, "this value has no source");
    present_location(request->body, record, line > 0 ? line : 1);
    return true;
}
