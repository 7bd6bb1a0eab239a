/* `require` and the package library: section 6.3 of the manual. */
#include <stdlib.h>
#include <string.h>

#include "library/parts.h"
#include "library/support.h"
#include "lualib.h"
#include "platform/system.h"

/* `require` and the searchers have the package table as their upvalue. */
#define PACKAGE_TABLE lua_upvalueindex(1)

/* Ends the part of a module's name that names its open function. */
#define VERSION_MARK "-"

/* Pushes and returns the first readable file that `templates` gives for `name`. If there is none,
 * pushes the list of files tried and returns NULL. */
static const char *push_search(lua_State *state, const char *name, const char *templates) {
    const char *candidates = luaL_gsub(state, templates, LUA_PATH_MARK, name);
    for (const char *start = candidates; *start != '\0';) {
        size_t length = strcspn(start, LUA_PATH_SEP);
        const char *file_name = lua_pushlstring(state, start, length);
        if (system_is_readable(file_name)) {
            return file_name;
        }
        lua_pop(state, 1);
        start += length + (start[length] != '\0');
    }
    lua_pushfstring(state, "no file '%s'",
                    luaL_gsub(state, candidates, LUA_PATH_SEP, "'\n\tno file '"));
    return NULL;
}

static int package_searchpath(lua_State *state) {
    const char *name = luaL_checkstring(state, 1);
    const char *templates = luaL_checkstring(state, 2);
    const char *separator = luaL_optstring(state, 3, ".");
    name = luaL_gsub(state, name, separator, luaL_optstring(state, 4, LUA_DIRSEP));
    return push_search(state, name, templates) != NULL ? 1 : return_failure(state);
}

static int package_loadlib(lua_State *state) {
    const char *path = luaL_checkstring(state, 1);
    NativeStatus status = package_native_load(state, path, luaL_checkstring(state, 2));
    if (status == NATIVE_LOADED) {
        return 1;
    }
    int count = return_failure(state);
    return count + return_string(state, status == NATIVE_NO_LIBRARY ? "open" : "init");
}

/* push_search along package.path or package.cpath. */
static const char *push_module_file(lua_State *state, const char *module, const char *path_field) {
    lua_getfield(state, PACKAGE_TABLE, path_field);
    const char *templates = lua_tostring(state, -1);
    if (templates == NULL) {
        luaL_error(state, "'package.%s' must be a string", path_field);
    }
    return push_search(state, luaL_gsub(state, module, ".", LUA_DIRSEP), templates);
}

/* A searcher's results, given the loader or an error message on top. */
static int return_loader(lua_State *state, bool loaded, const char *file_name) {
    if (!loaded) {
        return luaL_error(state, "error loading module '%s' from file '%s':\n\t%s",
                          lua_tostring(state, 1), file_name, lua_tostring(state, -1));
    }
    lua_pushstring(state, file_name);
    return 2;
}

static NativeStatus load_opener(lua_State *state, const char *file_name, const char *name) {
    return package_native_load(state, file_name, lua_pushfstring(state, "luaopen_%s", name));
}

/* The module "a.b-c" is opened by luaopen_a_b or, as in Lua 5.1, by luaopen_c. */
static NativeStatus load_native_module(lua_State *state, const char *file_name,
                                       const char *module) {
    const char *name = luaL_gsub(state, module, ".", "_");
    size_t length = strcspn(name, VERSION_MARK);
    NativeStatus status = load_opener(state, file_name, lua_pushlstring(state, name, length));
    if (status == NATIVE_NO_FUNCTION && name[length] != '\0') {
        return load_opener(state, file_name, name + length + 1);
    }
    return status;
}

static int search_preload(lua_State *state) {
    const char *module = luaL_checkstring(state, 1);
    lua_getfield(state, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    if (lua_getfield(state, -1, module) != LUA_TNIL) {
        return return_loader(state, true, ":preload:");
    }
    lua_pushfstring(state, "no field package.preload['%s']", module);
    return 1;
}

static int search_lua(lua_State *state) {
    const char *file_name = push_module_file(state, luaL_checkstring(state, 1), "path");
    if (file_name == NULL) {
        return 1;
    }
    return return_loader(state, luaL_loadfile(state, file_name) == LUA_OK, file_name);
}

static int search_native(lua_State *state) {
    const char *module = luaL_checkstring(state, 1);
    const char *file_name = push_module_file(state, module, "cpath");
    if (file_name == NULL) {
        return 1;
    }
    return return_loader(state, load_native_module(state, file_name, module) == NATIVE_LOADED,
                         file_name);
}

/* Looks for "a.b.c" inside the library of "a". */
static int search_native_root(lua_State *state) {
    const char *module = luaL_checkstring(state, 1);
    size_t root_length = strcspn(module, ".");
    if (module[root_length] == '\0') {
        return 0;
    }
    const char *file_name =
        push_module_file(state, lua_pushlstring(state, module, root_length), "cpath");
    if (file_name == NULL) {
        return 1;
    }
    NativeStatus status = load_native_module(state, file_name, module);
    if (status == NATIVE_NO_FUNCTION) {
        lua_pushfstring(state, "no module '%s' in file '%s'", module, file_name);
        return 1;
    }
    return return_loader(state, status == NATIVE_LOADED, file_name);
}

/* The stack of `require`. */
enum {
    REQUIRE_NAME = 1,
    REQUIRE_LOADED,
    REQUIRE_SEARCHERS,
    REQUIRE_EXCUSES, /* Why each searcher so far has failed. */
    REQUIRE_LOADER,
    REQUIRE_DATA,
};

static void find_loader(lua_State *state, const char *module) {
    if (lua_getfield(state, PACKAGE_TABLE, "searchers") != LUA_TTABLE) {
        luaL_error(state, "'package.searchers' must be a table");
    }
    lua_pushliteral(state, "");
    for (int number = 1; lua_rawgeti(state, REQUIRE_SEARCHERS, number) != LUA_TNIL; number++) {
        lua_pushvalue(state, REQUIRE_NAME);
        lua_call(state, 1, 2);
        if (lua_isfunction(state, REQUIRE_LOADER)) {
            return;
        }
        if (lua_isstring(state, REQUIRE_LOADER)) {
            lua_pushfstring(state, "%s\n\t%s", lua_tostring(state, REQUIRE_EXCUSES),
                            lua_tostring(state, REQUIRE_LOADER));
            lua_replace(state, REQUIRE_EXCUSES);
        }
        lua_settop(state, REQUIRE_EXCUSES);
    }
    luaL_error(state, "module '%s' not found:%s", module, lua_tostring(state, REQUIRE_EXCUSES));
}

static int package_require(lua_State *state) {
    const char *module = luaL_checkstring(state, REQUIRE_NAME);
    lua_settop(state, REQUIRE_NAME);
    lua_getfield(state, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_getfield(state, REQUIRE_LOADED, module);
    if (lua_toboolean(state, -1)) {
        return 1;
    }
    lua_settop(state, REQUIRE_LOADED);
    find_loader(state, module);
    lua_pushvalue(state, REQUIRE_LOADER);
    lua_pushvalue(state, REQUIRE_NAME);
    lua_pushvalue(state, REQUIRE_DATA);
    lua_call(state, 2, 1);

    /* The module is what the loader returned, or else what it stored itself, or else true. */
    if (lua_isnil(state, -1) && lua_getfield(state, REQUIRE_LOADED, module) == LUA_TNIL) {
        lua_pushboolean(state, true);
    }
    lua_pushvalue(state, -1);
    lua_setfield(state, REQUIRE_LOADED, module);
    lua_pushvalue(state, REQUIRE_DATA);
    return 2;
}

/* The first of NAME_5_4 and NAME that is set, unless the host asks to ignore the environment. */
static const char *path_from_environment(lua_State *state, const char *variable) {
    lua_getfield(state, LUA_REGISTRYINDEX, "LUA_NOENV");
    bool is_ignored = lua_toboolean(state, -1);
    const char *path = getenv(lua_pushfstring(state, "%s" LUA_VERSUFFIX, variable));
    lua_pop(state, 2);
    if (is_ignored) {
        return NULL;
    }
    return path != NULL ? path : getenv(variable);
}

/* On Windows, a mark in the path on top stands for the folder of the program. */
static void expand_program_folder(lua_State *state) {
    char folder[FILENAME_MAX];
    if (system_program_folder(folder, sizeof folder)) {
        luaL_gsub(state, lua_tostring(state, -1), LUA_EXEC_DIR, folder);
        lua_replace(state, -2);
    }
}

/* In the environment's path, the first ";;" stands for the default one. */
static void push_path(lua_State *state, const char *variable, const char *default_path) {
    const char *path = path_from_environment(state, variable);
    const char *gap = path == NULL ? NULL : strstr(path, LUA_PATH_SEP LUA_PATH_SEP);
    if (gap == NULL) {
        lua_pushstring(state, path == NULL ? default_path : path);
        return;
    }
    /* Each side keeps one of the two separators, unless it is empty. */
    lua_pushlstring(state, path, gap == path ? 0 : (size_t)(gap - path) + 1);
    lua_pushstring(state, default_path);
    lua_pushstring(state, gap[2] == '\0' ? "" : gap + 1);
    lua_concat(state, 3);
}

static void push_searchers(lua_State *state, int package) {
    static const lua_CFunction searchers[] = {search_preload, search_lua, search_native,
                                              search_native_root};
    int count = sizeof searchers / sizeof searchers[0];
    lua_createtable(state, count, 0);
    for (int index = 0; index < count; index++) {
        lua_pushvalue(state, package);
        lua_pushcclosure(state, searchers[index], 1);
        lua_rawseti(state, -2, index + 1);
    }
}

static const luaL_Reg package_functions[] = {
    {"loadlib", package_loadlib},
    {"searchpath", package_searchpath},
    {NULL, NULL},
};

int luaopen_package(lua_State *state) {
    package_native_open(state);
    luaL_newlib(state, package_functions);
    int package = lua_gettop(state);
    set_string_field(state, "config",
                     LUA_DIRSEP "\n" LUA_PATH_SEP "\n" LUA_PATH_MARK "\n" LUA_EXEC_DIR
                                "\n" VERSION_MARK "\n");
    push_searchers(state, package);
    lua_setfield(state, package, "searchers");
    push_path(state, "LUA_PATH", LUA_PATH_DEFAULT);
    expand_program_folder(state);
    lua_setfield(state, package, "path");
    push_path(state, "LUA_CPATH", LUA_CPATH_DEFAULT);
    expand_program_folder(state);
    lua_setfield(state, package, "cpath");
    luaL_getsubtable(state, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_setfield(state, package, "loaded");
    luaL_getsubtable(state, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_setfield(state, package, "preload");

    lua_pushvalue(state, package);
    lua_pushcclosure(state, package_require, 1);
    lua_setglobal(state, "require");
    return 1;
}
