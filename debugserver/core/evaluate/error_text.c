#include "core/evaluate/error_text.h"

#include <assert.h>

#include "core/evaluate/preview.h"
#include "engine/compat/compat.h"
#include "text/encoding.h"

enum {
    /* Editors show an error in a small panel. The variables view has all of it. */
    ERROR_TEXT_LIMIT = 4096,
};

/* Lua's own messages quote paths and typed text, which are UTF-8 in any program. */
static void append_message(const Evaluator *evaluator, Text *text, lua_State *thread, int index) {
    static const Encoding utf8 = {0};
    size_t length;
    const char *bytes = lua_tolstring(thread, index, &length);
    bool is_utf8 = utf8_is_valid(bytes, utf8_prefix_length(bytes, length, ERROR_TEXT_LIMIT));
    const Encoding *encoding = is_utf8 ? &utf8 : &evaluator->encoding;
    text_append_decoded(text, encoding, bytes,
                        encoding_prefix_length(encoding, bytes, length, ERROR_TEXT_LIMIT));
}

/* Test frameworks and class libraries raise tables, and keep the words in `message`. */
void error_text_append(const Evaluator *evaluator, Text *text) {
    lua_State *thread = evaluator->debuggee->spare_thread;
    int error = lua_gettop(thread);
    Preview preview = preview_create(evaluator);
    if (lua_type(thread, error) == LUA_TSTRING || preview_push_formatted(&preview, thread, error) ||
        (lua_istable(thread, error) &&
         compat_raw_get_field(thread, error, "message") == LUA_TSTRING)) {
        append_message(evaluator, text, thread, -1);
    } else {
        preview_value(&preview, text, thread, error);
    }
    lua_settop(thread, error);
}

typedef struct RaisedError {
    const Evaluator *evaluator;
    const Stop *stop;
    Text *text;
} RaisedError;

static int append_protected(lua_State *thread) {
    const RaisedError *error = lua_touserdata(thread, 1);
    lua_pushvalue(error->stop->top.thread, error->stop->error_index);
    lua_xmove(error->stop->top.thread, thread, 1);
    error_text_append(error->evaluator, error->text);
    return 0;
}

void error_text_append_raised(const Evaluator *evaluator, const Stop *stop, Text *text) {
    assert(stop->error_index != 0);
    lua_State *thread = stop->top.thread;
    if (lua_type(thread, stop->error_index) == LUA_TSTRING) {
        append_message(evaluator, text, thread, stop->error_index);
        return;
    }
    lua_State *spare = evaluator->debuggee->spare_thread;
    int top = lua_gettop(spare);
    if (!lua_checkstack(thread, 1) ||
        compat_protect(spare, append_protected, &(RaisedError){evaluator, stop, text}) != LUA_OK) {
        text_format(text, "(error object is a %s value)", luaL_typename(thread, stop->error_index));
    }
    lua_settop(spare, top);
}
