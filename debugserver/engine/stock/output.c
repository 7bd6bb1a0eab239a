/* A wrapper runs the original's C code in its own frame. Results, error messages, tracebacks and
 * the events that the program's hook sees are therefore those of the original. */
#include "engine/stock/output.h"

#include <string.h>

#include "engine/heap.h"
#include "engine/output.h"
#include "engine/stock/state.h"
#include "engine/stock/wrappers.h"
#include "platform/host.h"

typedef struct Originals {
    lua_CFunction io_output;
    bool is_print_standard; /* It is Lua's own, and writes to our stdout. */
} Originals;

static const char originals_key;

static const Originals *originals_of(lua_State *thread) {
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &originals_key);
    const Originals *originals = lua_touserdata(thread, -1);
    lua_pop(thread, 1);
    return originals;
}

static bool is_wanted(lua_State *thread) {
    const Engine *engine = engine_of(thread);
    return engine && engine->base.callbacks->wants_output(engine->base.context);
}

static void mirror(lua_State *thread, FILE *stream, const char *bytes, size_t length) {
    const Engine *engine = engine_of(thread);
    if (engine) {
        output_mirror(&engine->base, thread, stream, bytes, length);
    }
}

static void write_string(lua_State *thread, FILE *stream, int index) {
    size_t length = 0;
    const char *bytes = lua_tolstring(thread, index, &length);
    if (bytes) {
        mirror(thread, stream, bytes, length);
    }
}

/* ---- print ---- */

/* The __tostring of a proxy. Its upvalues are an object, and the text after and before it. */
static int proxy_tostring(lua_State *thread) {
    if (!luaL_callmeta(thread, lua_upvalueindex(1), "__tostring")) {
        compat_push_printed(thread, lua_upvalueindex(1));
    }
    lua_pushvalue(thread, -1);
    write_string(thread, stdout, lua_upvalueindex(3));
    write_string(thread, stdout, -1);
    write_string(thread, stdout, lua_upvalueindex(2));
    lua_pop(thread, 1);
    return 1;
}

/* Pops the text after an argument, and replaces the argument by a proxy. Its __tostring then runs
 * once, when print wants it, and both print and the client get the result. */
static void insert_proxy(lua_State *thread, int index) {
    lua_pushvalue(thread, index);
    lua_insert(thread, -2);
    lua_pushstring(thread, index > 1 ? "\t" : "");
    lua_pushcclosure(thread, proxy_tostring, 3);
    lua_createtable(thread, 0, 1);
    lua_insert(thread, -2);
    lua_setfield(thread, -2, "__tostring");
    lua_pushvalue(thread, -1);
    lua_setmetatable(thread, -2);
    lua_replace(thread, index);
}

/* A `tostring` of the program's own must see the real arguments. */
static bool can_proxy(lua_State *thread) {
    if (!COMPAT_PRINT_CALLS_TOSTRING) {
        return true;
    }
    compat_push_globals(thread);
    bool is_replaced =
        compat_raw_get_field(thread, -1, "tostring") != LUA_TNIL && !lua_iscfunction(thread, -1);
    lua_pop(thread, 2);
    return !is_replaced;
}

static bool needs_proxy(lua_State *thread, int index) {
    if (!luaL_getmetafield(thread, index, "__tostring")) {
        return false;
    }
    lua_pop(thread, 1);
    return can_proxy(thread);
}

/* Pushes the text of the arguments from `first` up to the next that needs a proxy, and gives the
 * index of that one. */
static int push_plain_run(lua_State *thread, int first, int count) {
    luaL_Buffer text;
    luaL_buffinit(thread, &text);
    int index = first;
    for (; index <= count && !needs_proxy(thread, index); index++) {
        if (index > 1) {
            luaL_addchar(&text, '\t');
        }
        compat_push_printed(thread, index);
        luaL_addvalue(&text);
    }
    luaL_pushresult(&text);
    return index;
}

/* Pushes an argument's text through the same calls that print makes. */
static void push_converted(lua_State *thread, int index) {
#if COMPAT_PRINT_CALLS_TOSTRING
    if (compat_is_luajit(thread) && lua_isstring(thread, index) && !needs_proxy(thread, index)) {
        lua_pushvalue(thread, index);
        return;
    }
    lua_getglobal(thread, "tostring");
    lua_pushvalue(thread, index);
    lua_call(thread, 1, 1);
    if (!lua_isstring(thread, -1)) {
        luaL_error(thread, "'tostring' must return a string to 'print'");
    }
#else
    luaL_tolstring(thread, index, NULL);
#endif
}

static void write_and_mirror(lua_State *thread, const char *bytes, size_t length) {
    (void)fwrite(bytes, 1, length, stdout);
    mirror(thread, stdout, bytes, length);
}

/* Writes the arguments and removes them, which leaves the end of the line to the original. */
static void write_arguments(lua_State *thread, int count) {
    bool ends_at_zero = LUA_VERSION_NUM == 501 && !compat_is_luajit(thread);
    for (int index = 1; index <= count; index++) {
        push_converted(thread, index);
        size_t length = 0;
        const char *bytes = lua_tolstring(thread, -1, &length);
        if (index > 1) {
            write_and_mirror(thread, "\t", 1);
        }
        write_and_mirror(thread, bytes, ends_at_zero ? strlen(bytes) : length);
        lua_pop(thread, 1);
    }
    lua_settop(thread, 0);
}

/* A proxy would show in a traceback, so it serves only where the text cannot be written here. */
static int print(lua_State *thread) {
    lua_CFunction original = wrappers_original(thread, print);
    if (!is_wanted(thread)) {
        return original(thread);
    }

    int count = lua_gettop(thread);
    int object = push_plain_run(thread, 1, count);
    if (object <= count && originals_of(thread)->is_print_standard) {
        lua_pop(thread, 1);
        write_arguments(thread, count);
        object = count + 1;
    } else {
        write_string(thread, stdout, -1);
        lua_pop(thread, 1);
    }
    while (object <= count) {
        int next = push_plain_run(thread, object + 1, count);
        insert_proxy(thread, object);
        object = next;
    }
    int result_count = original(thread);
    mirror(thread, stdout, "\n", 1);
    mirror(thread, stdout, NULL, 0);
    return result_count;
}

/* ---- io.write and file:write ---- */

/* In every Lua, a file handle begins with its FILE. */
static FILE *stream_of(lua_State *thread, int index) {
    if (lua_type(thread, index) != LUA_TUSERDATA || !lua_getmetatable(thread, index)) {
        return NULL;
    }
    luaL_getmetatable(thread, LUA_FILEHANDLE);
    bool is_file = lua_rawequal(thread, -1, -2);
    lua_pop(thread, 2);
    return is_file ? host_translate_stream(*(FILE **)lua_touserdata(thread, index)) : NULL;
}

static void mirror_arguments(lua_State *thread, FILE *stream, int first) {
    if (stream != stdout && stream != stderr) {
        return;
    }
    for (int index = first; lua_isstring(thread, index); index++) {
        compat_push_written(thread, index);
        write_string(thread, stream, -1);
        lua_pop(thread, 1);
    }
    mirror(thread, stream, NULL, 0);
}

/* io.output takes a first argument of nil as a question. */
static FILE *default_output(lua_State *thread, const Originals *originals) {
    int count = lua_gettop(thread);
    lua_pushnil(thread);
    lua_insert(thread, 1);
    originals->io_output(thread);
    FILE *stream = stream_of(thread, lua_gettop(thread));
    lua_remove(thread, 1);
    lua_settop(thread, count);
    return stream;
}

static int io_write(lua_State *thread) {
    if (is_wanted(thread)) {
        mirror_arguments(thread, default_output(thread, originals_of(thread)), 1);
    }
    return wrappers_original(thread, io_write)(thread);
}

static int file_write(lua_State *thread) {
    if (is_wanted(thread)) {
        mirror_arguments(thread, stream_of(thread, 1), 2);
    }
    return wrappers_original(thread, file_write)(thread);
}

/* ---- Installing ---- */

/* Pushes a field of the value on top of the stack, and gives its code if it is a C function. */
static lua_CFunction push_field(lua_State *thread, const char *name) {
    if (lua_istable(thread, -1)) {
        compat_raw_get_field(thread, -1, name);
    } else {
        lua_pushnil(thread);
    }
    return lua_tocfunction(thread, -1);
}

/* Like wrappers_wrap. */
static lua_CFunction wrap_write(lua_State *thread, const char *name, lua_CFunction wrapper) {
    lua_CFunction function = wrappers_wrap(thread, name, wrapper);
    if (function) {
        push_field(thread, "write");
        wrappers_prevent_inlining(thread);
        lua_pop(thread, 1);
    }
    return function;
}

/* The program has put a function of its own in the place of print, and may call Lua's from that.
 * Only where that is a closure must it be found. */
static void wrap_kept_print(lua_State *thread, lua_CFunction standard) {
    int top = lua_gettop(thread);
    if (LUA_VERSION_NUM >= 502) {
        lua_pushcfunction(thread, standard);
        wrappers_push(thread, -1, "print", print);
        return;
    }
    heap_push_all(thread, LUA_TFUNCTION);
    for (int index = (int)compat_raw_length(thread, -1); index > 0; index--) {
        lua_rawgeti(thread, top + 1, index);
        if (lua_tocfunction(thread, -1) == standard) {
            wrappers_push(thread, -1, "print", print);
        }
        lua_settop(thread, top + 1);
    }
}

static int install(lua_State *thread) {
    if (originals_of(thread)) {
        return 0;
    }
    Originals *originals = lua_newuserdata(thread, sizeof *originals);
    *originals = (Originals){0};
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &originals_key);

    compat_raw_get_field(thread, LUA_REGISTRYINDEX, "_LOADED");
    push_field(thread, LUA_IOLIBNAME);
    push_field(thread, "stdout");
    bool shares_stdout = stream_of(thread, -1) && *(FILE **)lua_touserdata(thread, -1) == stdout;
    lua_pop(thread, 1);
    originals->io_output = push_field(thread, "output");
    lua_pop(thread, 1);
    lua_CFunction write = originals->io_output ? wrap_write(thread, "write", io_write) : NULL;
    luaL_getmetatable(thread, LUA_FILEHANDLE);
    push_field(thread, "__index");
    wrap_write(thread, ":write", file_write);

    /* It comes last, since the program may have set it to io.write. */
    lua_CFunction standard = wrappers_standard("print");
    compat_push_globals(thread);
    lua_CFunction current = push_field(thread, "print");
    lua_pop(thread, 1);
    originals->is_print_standard = shares_stdout && (!current || current == standard);
    if (current && current != write && current != io_write) {
        wrappers_wrap(thread, "print", print);
    } else if (!current && standard) {
        wrap_kept_print(thread, standard);
    }
    return 0;
}

void output_install_wrappers(lua_State *thread) {
    if (compat_protect(thread, install, NULL) != LUA_OK) {
        lua_pop(thread, 1);
    }
}
