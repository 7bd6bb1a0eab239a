/* As in output.c, a wrapper runs the original's C code in its own frame. */
#include "engine/stock/loaders.h"

#include "engine/loaded_files.h"
#include "engine/stock/hook_guard.h"
#include "engine/stock/host_loaders.h"
#include "engine/stock/wrappers.h"

typedef struct Loaders {
    lua_CFunction search;
    lua_CFunction load_file;
    lua_CFunction do_file;
    lua_CFunction load;
    lua_CFunction load_string;
    lua_CFunction require;
    lua_CFunction search_library;
    lua_CFunction load_library;
} Loaders;

static const char loaders_key;

static Loaders *loaders_of(lua_State *thread) {
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &loaders_key);
    Loaders *loaders = lua_touserdata(thread, -1);
    lua_pop(thread, 1);
    return loaders;
}

static void add_file(lua_State *thread, const char *name) {
    const Engine *engine = engine_of(thread);
    if (engine) {
        loaded_files_add_callers(&engine->base, thread);
        loaded_files_add(&engine->base, name, true);
    }
}

static int add_first_result(lua_State *thread, int count) {
    if (count > 0 && lua_isfunction(thread, -count)) {
        lua_Debug function;
        lua_pushvalue(thread, -count);
        lua_getinfo(thread, ">S", &function);
        add_file(thread, function.source);
    }
    return count;
}

static int search(lua_State *thread) {
    return add_first_result(thread, loaders_of(thread)->search(thread));
}

static int load_file(lua_State *thread) {
    return add_first_result(thread, loaders_of(thread)->load_file(thread));
}

static int do_file(lua_State *thread) {
    if (lua_type(thread, 1) == LUA_TSTRING) {
        add_file(thread, lua_pushfstring(thread, "@%s", lua_tostring(thread, 1)));
        lua_pop(thread, 1);
    }
    return loaders_of(thread)->do_file(thread);
}

/* A loader that is written in Lua reads the file itself, and names the chunk after it. */
static int load_with(lua_State *thread, lua_CFunction original) {
    bool names_file = lua_type(thread, 2) == LUA_TSTRING && lua_tostring(thread, 2)[0] == '@';
    int count = original(thread);
    return names_file ? add_first_result(thread, count) : count;
}

static int load(lua_State *thread) {
    return load_with(thread, loaders_of(thread)->load);
}

lua_CFunction loaders_code_of_load(lua_State *thread, lua_CFunction original) {
    const Loaders *loaders = loaders_of(thread);
    return loaders && loaders->load == original ? load : original;
}

static int load_string(lua_State *thread) {
    return load_with(thread, loaders_of(thread)->load_string);
}

/* A host's own searcher may load the module by calls that cannot be redirected. */
static int require(lua_State *thread) {
    int top = lua_gettop(thread);
    bool is_new = lua_type(thread, 1) == LUA_TSTRING &&
                  loaded_files_push_module(thread, lua_tostring(thread, 1)) == LUA_TNIL;
    lua_settop(thread, top);
    int count = loaders_of(thread)->require(thread);
    const Engine *engine = is_new ? engine_of(thread) : NULL;
    if (engine && lua_type(thread, 1) == LUA_TSTRING && lua_checkstack(thread, LUA_MINSTACK)) {
        loaded_files_add_callers(&engine->base, thread);
        loaded_files_add_module(&engine->base, thread, lua_tostring(thread, 1));
    }
    return count;
}

/* A C module may set a hook as soon as it is opened. */
static int redirect_imports(lua_State *thread, int count) {
    const Engine *engine = engine_of(thread);
    if (engine) {
        hook_guard_redirect(engine);
    }
    return count;
}

static int search_library(lua_State *thread) {
    return redirect_imports(thread, loaders_of(thread)->search_library(thread));
}

static int load_library(lua_State *thread) {
    return redirect_imports(thread, loaders_of(thread)->load_library(thread));
}

/* Pops a key of the table under it. */
static void wrap(lua_State *thread, lua_CFunction *original, lua_CFunction wrapper) {
    int table = lua_gettop(thread) - 1;
    lua_pushvalue(thread, -1);
    lua_rawget(thread, table);
    *original = lua_tocfunction(thread, -1);
    if (*original) {
        wrappers_push(thread, -1, wrapper);
        lua_remove(thread, -2);
        lua_rawset(thread, table);
    }
    lua_settop(thread, table);
}

static int install(lua_State *thread) {
    if (loaders_of(thread)) {
        return 0;
    }
    Loaders *loaders = lua_newuserdata(thread, sizeof *loaders);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &loaders_key);
    compat_push_globals(thread);
    lua_pushliteral(thread, "loadfile");
    wrap(thread, &loaders->load_file, load_file);
    lua_pushliteral(thread, "dofile");
    wrap(thread, &loaders->do_file, do_file);
    lua_pushliteral(thread, "load");
    wrap(thread, &loaders->load, load);
    lua_pushliteral(thread, "loadstring");
    wrap(thread, &loaders->load_string, load_string);
    lua_pushliteral(thread, "require");
    wrap(thread, &loaders->require, require);
    if (compat_push_library_field(thread, "package", COMPAT_SEARCHERS) == LUA_TTABLE) {
        lua_pushinteger(thread, 2);
        wrap(thread, &loaders->search, search);
    }
    return 0;
}

static int install_for_libraries(lua_State *thread) {
    Loaders *loaders = loaders_of(thread);
    if (loaders && compat_push_library_field(thread, "package", COMPAT_SEARCHERS) == LUA_TTABLE) {
        lua_pushinteger(thread, 3);
        wrap(thread, &loaders->search_library, search_library);
    }
    if (loaders && compat_raw_get_field(thread, LUA_REGISTRYINDEX, "_LOADED") == LUA_TTABLE &&
        compat_raw_get_field(thread, -1, "package") == LUA_TTABLE) {
        lua_pushliteral(thread, "loadlib");
        wrap(thread, &loaders->load_library, load_library);
    }
    return 0;
}

static void run_protected(lua_State *thread, lua_CFunction function) {
    if (compat_protect(thread, function, NULL) != LUA_OK) {
        lua_pop(thread, 1);
    }
}

void loaders_install_wrappers(lua_State *thread) {
    run_protected(thread, install);
    host_loaders_redirect(thread);
}

void loaders_install_library_wrappers(lua_State *thread) {
    run_protected(thread, install_for_libraries);
}
