#include "engine/loaded_files.h"

#include <stdio.h>
#include <string.h>

#include "text/text.h"

enum {
    CALLER_LIMIT = 16,
    /* How many fields of a module are searched for its functions. */
    FIELD_LIMIT = 64,
};

static bool add(const EngineBase *base, ChunkDescription description) {
    description.name_length = strlen(description.name);
    Chunk *chunk = description.name[0] == '@'
                       ? base->callbacks->acquire_chunk(base->context, &description)
                       : NULL;
    if (chunk) {
        base->callbacks->release_chunk(base->context, chunk);
    }
    return chunk;
}

static void add_found(const EngineBase *base, const char *name) {
    add(base, (ChunkDescription){.name = name});
}

void loaded_files_add_callers(const EngineBase *base, lua_State *thread) {
    lua_Debug frame;
    for (int level = 0; level < CALLER_LIMIT && lua_getstack(thread, level, &frame); level++) {
        if (lua_getinfo(thread, "S", &frame) && frame.linedefined == 0) {
            add_found(base, frame.source);
        }
    }
}

int loaded_files_push_module(lua_State *thread, const char *module) {
    if (compat_raw_get_field(thread, LUA_REGISTRYINDEX, "_LOADED") == LUA_TTABLE) {
        compat_raw_get_field(thread, -1, module);
        lua_remove(thread, -2);
    }
    return lua_type(thread, -1);
}

/* Pops a value. */
static void add_function(const EngineBase *base, lua_State *thread) {
    lua_Debug function;
    if (lua_isfunction(thread, -1)) {
        lua_getinfo(thread, ">S", &function);
        add_found(base, function.source);
    } else {
        lua_pop(thread, 1);
    }
}

/* LOVE looks for a module in the game's folder, and names it from there. */
static void add_from_game(const EngineBase *base, const char *module) {
    static const char *const endings[] = {".lua", "/init.lua", NULL};
    Text name = {0};
    bool is_found = false;
    for (const char *const *ending = endings; *ending && !is_found; ending++) {
        text_truncate(&name, 0);
        text_append_string(&name, "@");
        for (const char *letter = module; *letter; letter++) {
            text_append(&name, *letter == '.' ? "/" : letter, 1);
        }
        text_append_string(&name, *ending);
        is_found = name.failed || add(base, (ChunkDescription){name.bytes, .is_from_game = true});
    }
    text_free(&name);
}

void loaded_files_add_module(const EngineBase *base, lua_State *thread, const char *module) {
    int top = lua_gettop(thread);
    if (loaded_files_push_module(thread, module) == LUA_TTABLE) {
        lua_pushnil(thread);
        for (int count = 0; count < FIELD_LIMIT && lua_next(thread, top + 1); count++) {
            add_function(base, thread);
        }
    } else {
        add_function(base, thread);
    }
    lua_settop(thread, top);
    if (loaded_files_push_module(thread, "love") == LUA_TTABLE) {
        add_from_game(base, module);
    }
    lua_settop(thread, top);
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
            add_found(base, lua_tostring(thread, -1));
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
            loaded_files_add_module(base, thread, lua_tostring(thread, 4));
        }
    }
    return 0;
}

void loaded_files_add_modules(const EngineBase *base, lua_State *thread) {
    if (compat_protect(thread, add_modules, (void *)base) != LUA_OK) {
        lua_pop(thread, 1);
    }
}
