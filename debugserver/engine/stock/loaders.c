/* As in output.c, a wrapper runs the original's C code in its own frame. */
#include "engine/stock/loaders.h"

#include <string.h>

#include "engine/loaded_files.h"
#include "engine/stock/functions.h"
#include "engine/stock/hook_guard.h"
#include "engine/stock/host_loaders.h"
#include "engine/stock/wrappers.h"

static void add_file(lua_State *thread, int index, ChunkDescription description) {
    Engine *engine = engine_of(thread);
    if (engine) {
        loaded_files_add_callers(&engine->base, thread);
        functions_add_load(engine, thread, index, description);
    }
}

static const char *find_name(lua_State *thread, int index) {
    lua_Debug function;
    lua_pushvalue(thread, index);
    lua_getinfo(thread, ">S", &function);
    return function.source;
}

/* Bytecode has the name of another file than the one that was read. */
static int add_result_of_file(lua_State *thread, int count, int path) {
    if (count > 0 && lua_isfunction(thread, -count)) {
        const char *name = find_name(thread, -count);
        bool is_exact = lua_type(thread, path) == LUA_TSTRING && name[0] == '@' &&
                        strcmp(lua_tostring(thread, path), name + 1) == 0;
        add_file(thread, -count, (ChunkDescription){name, .is_exact = is_exact});
    }
    return count;
}

/* The searcher leaves the path under its results. */
static int search(lua_State *thread) {
    int count = wrappers_original(thread, search)(thread);
    return add_result_of_file(thread, count, -count - 1);
}

static int load_file(lua_State *thread) {
    return add_result_of_file(thread, wrappers_original(thread, load_file)(thread), 1);
}

static int do_file(lua_State *thread) {
    if (lua_type(thread, 1) == LUA_TSTRING) {
        const char *name = lua_pushfstring(thread, "@%s", lua_tostring(thread, 1));
        add_file(thread, 0, (ChunkDescription){name, .is_exact = true});
        lua_pop(thread, 1);
    }
    return wrappers_original(thread, do_file)(thread);
}

/* A loader that is written in Lua reads the file itself, and names the chunk after it. */
static int load_with(lua_State *thread, lua_CFunction original) {
    bool names_file = lua_type(thread, 2) == LUA_TSTRING && lua_tostring(thread, 2)[0] == '@';
    int count = original(thread);
    if (!names_file || count == 0 || !lua_isfunction(thread, -count)) {
        return count;
    }
    size_t length = 0;
    const char *text =
        lua_type(thread, 1) == LUA_TSTRING ? lua_tolstring(thread, 1, &length) : NULL;
    add_file(thread, -count,
             (ChunkDescription){find_name(thread, -count), .text = text, .text_length = length});
    return count;
}

static int load(lua_State *thread) {
    return load_with(thread, wrappers_original(thread, load));
}

lua_CFunction loaders_code_of_load(lua_State *thread, lua_CFunction original) {
    return wrappers_original(thread, load) == original ? load : original;
}

static int load_string(lua_State *thread) {
    return load_with(thread, wrappers_original(thread, load_string));
}

/* A host's own searcher may load the module by calls that cannot be redirected. */
static int require(lua_State *thread) {
    int top = lua_gettop(thread);
    bool is_new = lua_type(thread, 1) == LUA_TSTRING &&
                  loaded_files_push_module(thread, lua_tostring(thread, 1)) == LUA_TNIL;
    lua_settop(thread, top);
    int count = wrappers_original(thread, require)(thread);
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
    return redirect_imports(thread, wrappers_original(thread, search_library)(thread));
}

static int load_library(lua_State *thread) {
    return redirect_imports(thread, wrappers_original(thread, load_library)(thread));
}

static void wrap_searcher(lua_State *thread, int number, lua_CFunction wrapper) {
    if (wrappers_original(thread, wrapper) ||
        compat_push_library_field(thread, "package", COMPAT_SEARCHERS) != LUA_TTABLE) {
        return;
    }
    lua_rawgeti(thread, -1, number);
    if (lua_tocfunction(thread, -1)) {
        wrappers_push(thread, -1, NULL, wrapper);
        lua_rawseti(thread, -3, number);
    }
}

static int install(lua_State *thread) {
    compat_push_globals(thread);
    wrappers_wrap(thread, "loadfile", load_file);
    wrappers_wrap(thread, "dofile", do_file);
    wrappers_wrap(thread, "load", load);
    wrappers_wrap(thread, "loadstring", load_string);
    wrappers_wrap(thread, "require", require);
    wrap_searcher(thread, 2, search);
    return 0;
}

static int install_for_libraries(lua_State *thread) {
    wrap_searcher(thread, 3, search_library);
    wrappers_wrap_field(thread, "package", "loadlib", load_library);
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
