#include "inspect/exact.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "evaluate/evaluate.h"
#include "platform/c_locale.h"
#include "text/encoding.h"

bool exact_is_text(const char *bytes, size_t length) {
    return !memchr(bytes, 0, length) && utf8_is_valid(bytes, length);
}

static void add_text(lua_State *thread, cJSON *object, const char *member, const Text *text) {
    if (text->failed || !cJSON_AddStringToObject(object, member, text_string(text)))
        luaL_error(thread, "not enough memory");
}

static void encode_string(lua_State *thread, cJSON *object, Text *text, int index) {
    size_t length;
    const char *bytes = lua_tolstring(thread, index, &length);
    if (length > WHOLE_STRING_LIMIT)
        luaL_error(thread, "a string of more than %d bytes can only be read with readMemory",
                   WHOLE_STRING_LIMIT);
    bool is_text = exact_is_text(bytes, length);
    if (is_text)
        text_append(text, bytes, length);
    else
        text_append_base64(text, bytes, length);
    add_text(thread, object, is_text ? "value" : "base64", text);
}

static void encode_object(Presenter *presenter, cJSON *object, Text *text, int index) {
    lua_State *thread = presenter->request->thread;
    Handle handle = {.kind = HANDLE_RAW};
    present_integer(object, "reference", inspector_add(presenter->request, handle, index));
    preview_value(&presenter->preview, text, thread, index);
    add_text(thread, object, "display", text);
    text_truncate(text, 0);
    text_format(text, "0x%" PRIxPTR, (uintptr_t)lua_topointer(thread, index));
    add_text(thread, object, "address", text);
}

void exact_encode(Presenter *presenter, cJSON *object, int index) {
    lua_State *thread = presenter->request->thread;
    Text *text = inspector_scratch(presenter->request, SCRATCH_VALUE);
    int type = lua_type(thread, index);
    if (type == LUA_TNUMBER) {
        cJSON_AddStringToObject(object, "type",
                                preview_is_integer(thread, index) ? "integer" : "float");
        preview_number(text, thread, index);
        add_text(thread, object, "value", text);
        return;
    }
    cJSON_AddStringToObject(object, "type", lua_typename(thread, type));
    if (type == LUA_TBOOLEAN)
        cJSON_AddBoolToObject(object, "value", lua_toboolean(thread, index));
    else if (type == LUA_TSTRING)
        encode_string(thread, object, text, index);
    else if (type != LUA_TNIL)
        encode_object(presenter, object, text, index);
}

static void decode_integer(lua_State *thread, const char *digits) {
    char *end;
    errno = 0;
    long long integer = strtoll(digits, &end, 10);
    if (errno || end == digits || *end)
        luaL_error(thread, "'%s' is not a 64-bit integer", digits);
    if (!COMPAT_HAS_INTEGERS && (long double)(double)integer != (long double)integer)
        luaL_error(thread, "this Lua cannot hold the integer %s exactly", digits);
    lua_pushinteger(thread, (lua_Integer)integer);
}

static void decode_float(lua_State *thread, const char *digits) {
    char *end;
    Locale locale = c_locale_enter();
    double number = strtod(digits, &end);
    c_locale_leave(locale);
    if (end == digits || *end)
        luaL_error(thread, "'%s' is not a number", digits);
    lua_pushnumber(thread, number);
}

static void decode_base64(Request *request, const char *base64) {
    Text *bytes = inspector_scratch(request, SCRATCH_VALUE);
    if (!text_decode_base64(bytes, base64, strlen(base64)) || bytes->failed)
        luaL_error(request->thread, "the string is not valid base64");
    lua_pushlstring(request->thread, text_string(bytes), bytes->length);
}

static const char *required_string(Request *request, Arguments value, const char *name) {
    const char *string = argument_required_string(value, name);
    inspector_check(request);
    return string;
}

static void decode_plain(Request *request, Arguments value) {
    lua_State *thread = request->thread;
    const char *type = required_string(request, value, "type");
    if (strcmp(type, "nil") == 0)
        lua_pushnil(thread);
    else if (strcmp(type, "boolean") == 0)
        lua_pushboolean(thread, argument_require(value, "value") &&
                                    argument_boolean(value, "value", false));
    else if (strcmp(type, "integer") == 0)
        decode_integer(thread, required_string(request, value, "value"));
    else if (strcmp(type, "float") == 0)
        decode_float(thread, required_string(request, value, "value"));
    else if (strcmp(type, "string") == 0 && argument_is_present(value, "base64"))
        decode_base64(request, required_string(request, value, "base64"));
    else if (strcmp(type, "string") == 0)
        lua_pushstring(thread, required_string(request, value, "value"));
    else
        luaL_error(thread, "a value of type '%s' needs a reference", type);
}

void exact_decode(Request *request, Arguments value, const Frame *frame) {
    int reference = argument_integer(value, "reference", 0);
    const char *expression = argument_string(value, "expression", NULL);
    inspector_check(request);
    if (reference)
        inspector_find(request, reference);
    else if (expression)
        evaluate_value(request, frame, expression);
    else
        decode_plain(request, value);
    inspector_check(request);
}
