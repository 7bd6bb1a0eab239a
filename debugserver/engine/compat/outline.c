#include "engine/compat/outline.h"

#include "engine/compat/outline_reader.h"

int outline_luajit_version(const Text *dump) {
    size_t length = strlen(LUAJIT_SIGNATURE);
    const char *bytes = text_string(dump);
    return strncmp(bytes, LUAJIT_SIGNATURE, length) == 0 ? (unsigned char)bytes[length] : 0;
}

bool outline_read(const Text *dump, void (*visit)(void *context, const Outline *outline),
                  void *context) {
    const unsigned char *bytes = (const unsigned char *)text_string(dump);
    Reader reader = {bytes, bytes, bytes + dump->length, .visit = visit, .context = context};
    if (outline_luajit_version(dump)) {
        outline_read_luajit(&reader);
    } else {
        outline_read_puc(&reader);
    }
    ARRAY_FREE(&reader.lines);
    ARRAY_FREE(&reader.locals);
    ARRAY_FREE(&reader.upvalues);
    ARRAY_FREE(&reader.strings);
    return !reader.failed && reader.next == reader.end;
}

/* ---- Dumping ---- */

static int collect(lua_State *thread, const void *bytes, size_t length, void *dump) {
    (void)thread;
    if (length > 0) {
        text_append(dump, bytes, length);
    }
    return 0;
}

#if LUA_VERSION_NUM >= 503
/* Lua 5.5 allocates while it dumps. */
static int dump_protected(lua_State *thread) {
    lua_dump(thread, collect, lua_touserdata(thread, 1), false);
    return 0;
}

bool outline_dump(lua_State *thread, Text *dump) {
    int top = lua_gettop(thread);
    lua_pushcfunction(thread, dump_protected);
    lua_pushlightuserdata(thread, dump);
    lua_pushvalue(thread, top);
    int status = lua_pcall(thread, 2, 0, 0);
    lua_settop(thread, top);
    return status == LUA_OK && !dump->failed;
}
#else
bool outline_dump(lua_State *thread, Text *dump) {
    return lua_dump(thread, collect, dump) == 0 && !dump->failed;
}
#endif
