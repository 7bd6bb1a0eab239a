#include "engine/loaded_files.h"

#include <stdio.h>
#include <string.h>

enum {
    CALLER_LIMIT = 16,
};

void loaded_files_add(const EngineBase *base, const char *name, bool just_loaded) {
    ChunkDescription description = {name, strlen(name), .just_loaded = just_loaded};
    Chunk *chunk =
        name[0] == '@' ? base->callbacks->acquire_chunk(base->context, &description) : NULL;
    if (chunk) {
        base->callbacks->release_chunk(base->context, chunk);
    }
}

void loaded_files_add_callers(const EngineBase *base, lua_State *thread) {
    lua_Debug frame;
    for (int level = 0; level < CALLER_LIMIT && lua_getstack(thread, level, &frame); level++) {
        if (lua_getinfo(thread, "S", &frame) && frame.linedefined == 0) {
            loaded_files_add(base, frame.source, false);
        }
    }
}

/* Takes the first file that the path leads to, as `require` did. */
static void add_module(const EngineBase *base, lua_State *thread, const char *path,
                       const char *module) {
    const char *files = luaL_gsub(thread, path, "?", luaL_gsub(thread, module, ".", LUA_DIRSEP));
    for (bool is_found = false; *files && !is_found; files += *files == ';') {
        size_t length = strcspn(files, ";");
        lua_pushliteral(thread, "@");
        lua_pushlstring(thread, files, length);
        lua_concat(thread, 2);
        FILE *file = fopen(lua_tostring(thread, -1) + 1, "r");
        if (file) {
            is_found = true;
            (void)fclose(file);
            loaded_files_add(base, lua_tostring(thread, -1), false);
        }
        lua_pop(thread, 1);
        files += length;
    }
}

static int add_modules(lua_State *thread) {
    const EngineBase *base = lua_touserdata(thread, 1);
    if (compat_push_library_field(thread, "package", "path") != LUA_TSTRING ||
        compat_raw_get_field(thread, LUA_REGISTRYINDEX, "_LOADED") != LUA_TTABLE) {
        return 0;
    }
    for (lua_pushnil(thread); lua_next(thread, 3); lua_settop(thread, 4)) {
        if (lua_type(thread, 4) == LUA_TSTRING) {
            add_module(base, thread, lua_tostring(thread, 2), lua_tostring(thread, 4));
        }
    }
    return 0;
}

void loaded_files_add_modules(const EngineBase *base, lua_State *thread) {
    if (compat_protect(thread, add_modules, (void *)base) != LUA_OK) {
        lua_pop(thread, 1);
    }
}
