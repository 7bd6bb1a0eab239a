/* The wrappers serve every state of the process, on any OS thread. Each looks for the engine before
 * the load, when the caller has left a free slot on the stack. */
#include "engine/stock/host_loaders.h"

#include "engine/stock/functions.h"
#include "engine/stock/state.h"
#include "platform/imports.h"
#include "text/text.h"

/* What the debugger compiles for itself is no file of the program's. */
static Engine *find_listener(lua_State *thread) {
    Engine *engine = engine_look_up(thread);
    return engine && !engine->is_muted ? engine : NULL;
}

static int add_chunk(Engine *engine, lua_State *thread, const char *name, const char *text,
                     size_t length, int status) {
    if (engine && name && status == LUA_OK) {
        functions_add_load(engine, thread, -1,
                           (ChunkDescription){name, .text = text, .text_length = length});
    }
    return status;
}

static int add_file(Engine *engine, lua_State *thread, const char *path, int status) {
    Text name = {0};
    if (engine && path && status == LUA_OK) {
        text_format(&name, "@%s", path);
    }
    if (name.bytes && !name.failed) {
        functions_add_load(engine, thread, -1, (ChunkDescription){name.bytes, .is_exact = true});
    }
    text_free(&name);
    return status;
}

#define REDIRECT(name, wrapper) \
    imports_replace_bound(#name, (AnyFunction)(name), (AnyFunction)(wrapper))

#if LUA_VERSION_NUM == 501

static int load(lua_State *thread, lua_Reader read, void *data, const char *name) {
    Engine *engine = find_listener(thread);
    return add_chunk(engine, thread, name, NULL, 0, lua_load(thread, read, data, name));
}

static int load_buffer(lua_State *thread, const char *bytes, size_t size, const char *name) {
    Engine *engine = find_listener(thread);
    return add_chunk(engine, thread, name, bytes, size, luaL_loadbuffer(thread, bytes, size, name));
}

static int load_file(lua_State *thread, const char *path) {
    Engine *engine = find_listener(thread);
    return add_file(engine, thread, path, luaL_loadfile(thread, path));
}

/* Only LuaJIT has this one, so it is found by name. */
typedef int LoadBufferInMode(lua_State *thread, const char *bytes, size_t size, const char *name,
                             const char *mode);
static _Atomic AnyFunction original_in_mode;

static int load_buffer_in_mode(lua_State *thread, const char *bytes, size_t size, const char *name,
                               const char *mode) {
    Engine *engine = find_listener(thread);
    LoadBufferInMode *original = (LoadBufferInMode *)atomic_load(&original_in_mode);
    return add_chunk(engine, thread, name, bytes, size, original(thread, bytes, size, name, mode));
}

void host_loaders_redirect(lua_State *thread) {
    AnyFunction in_mode = imports_original("luaL_loadbufferx");
    if (in_mode && compat_is_luajit(thread) &&
        imports_original("lua_load") == (AnyFunction)lua_load) {
        atomic_store(&original_in_mode, in_mode);
        imports_replace_bound("luaL_loadbufferx", in_mode, (AnyFunction)load_buffer_in_mode);
    }
    REDIRECT(lua_load, load);
    REDIRECT(luaL_loadbuffer, load_buffer);
    REDIRECT(luaL_loadfile, load_file);
}

#else

static int load(lua_State *thread, lua_Reader read, void *data, const char *name,
                const char *mode) {
    Engine *engine = find_listener(thread);
    return add_chunk(engine, thread, name, NULL, 0, lua_load(thread, read, data, name, mode));
}

static int load_buffer(lua_State *thread, const char *bytes, size_t size, const char *name,
                       const char *mode) {
    Engine *engine = find_listener(thread);
    return add_chunk(engine, thread, name, bytes, size,
                     luaL_loadbufferx(thread, bytes, size, name, mode));
}

static int load_file(lua_State *thread, const char *path, const char *mode) {
    Engine *engine = find_listener(thread);
    return add_file(engine, thread, path, luaL_loadfilex(thread, path, mode));
}

void host_loaders_redirect(lua_State *thread) {
    (void)thread;
    REDIRECT(lua_load, load);
    REDIRECT(luaL_loadbufferx, load_buffer);
    REDIRECT(luaL_loadfilex, load_file);
}

#endif
