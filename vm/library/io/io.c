/* The functions of the io table: section 6.8 of the manual. */
#include <errno.h>
#include <string.h>

#include "library/io/file.h"
#include "library/io/read.h"
#include "library/support.h"
#include "lualib.h"
#include "platform/streams.h"

typedef struct DefaultFile {
    const char *key; /* In the registry. Hosts redirect a script's files by these names. */
    const char *name;
    const char *mode;
} DefaultFile;

static const DefaultFile default_input = {"_IO_input", "input", "r"};
static const DefaultFile default_output = {"_IO_output", "output", "w"};

static FILE *stream_of(lua_State *state) {
    return ((luaL_Stream *)lua_touserdata(state, 1))->f;
}

static int close_regular(lua_State *state) {
    return luaL_fileresult(state, fclose(stream_of(state)) == 0, NULL);
}

static int close_pipe(lua_State *state) {
    errno = 0;
    return luaL_execresult(state, stream_close_command(stream_of(state)));
}

static int close_standard(lua_State *state) {
    file_attach(lua_touserdata(state, 1), stream_of(state), close_standard);
    lua_pushliteral(state, "cannot close standard file");
    return return_failure(state);
}

static bool push_opened(lua_State *state, const char *name, const char *mode) {
    luaL_Stream *handle = file_push(state);
    return file_attach(handle, fopen(name, mode), close_regular);
}

static void push_opened_or_raise(lua_State *state, const char *name, const char *mode) {
    if (!push_opened(state, name, mode)) {
        luaL_error(state, "cannot open file '%s' (%s)", name, strerror(errno));
    }
}

/* The modes are [rwa]+?b*. */
static bool is_valid_mode(const char *mode) {
    if (mode[0] != 'r' && mode[0] != 'w' && mode[0] != 'a') {
        return false;
    }
    const char *rest = mode + (mode[1] == '+' ? 2 : 1);
    return rest[strspn(rest, "b")] == '\0';
}

static int io_open(lua_State *state) {
    const char *name = luaL_checkstring(state, 1);
    const char *mode = luaL_optstring(state, 2, "r");
    luaL_argcheck(state, is_valid_mode(mode), 2, "invalid mode");
    return push_opened(state, name, mode) ? 1 : luaL_fileresult(state, false, name);
}

static int io_popen(lua_State *state) {
    const char *command = luaL_checkstring(state, 1);
    const char *mode = luaL_optstring(state, 2, "r");
    luaL_argcheck(state, strcmp(mode, "r") == 0 || strcmp(mode, "w") == 0, 2, "invalid mode");
    luaL_Stream *handle = file_push(state);
    fflush(NULL); /* What was written so far must come before the command's output. */
    return file_attach(handle, stream_open_command(command, mode), close_pipe)
               ? 1
               : luaL_fileresult(state, false, command);
}

static int io_tmpfile(lua_State *state) {
    luaL_Stream *handle = file_push(state);
    return file_attach(handle, stream_open_temporary(), close_regular)
               ? 1
               : luaL_fileresult(state, false, NULL);
}

static int io_type(lua_State *state) {
    luaL_checkany(state, 1);
    const luaL_Stream *handle = luaL_testudata(state, 1, LUA_FILEHANDLE);
    if (handle == NULL) {
        return return_fail(state);
    }
    return return_string(state, handle->closef == NULL ? "closed file" : "file");
}

static luaL_Stream *push_default(lua_State *state, const DefaultFile *which) {
    lua_getfield(state, LUA_REGISTRYINDEX, which->key);
    return lua_touserdata(state, -1);
}

static FILE *push_open_default(lua_State *state, const DefaultFile *which) {
    const luaL_Stream *handle = push_default(state, which);
    if (handle == NULL || handle->closef == NULL) {
        luaL_error(state, "default %s file is closed", which->name);
    }
    return handle->f;
}

static int choose_default(lua_State *state, const DefaultFile *which) {
    if (lua_isnoneornil(state, 1)) {
        push_default(state, which);
        return 1;
    }
    lua_settop(state, 1);
    if (lua_isstring(state, 1)) {
        push_opened_or_raise(state, lua_tostring(state, 1), which->mode);
    } else {
        file_check(state);
    }
    lua_pushvalue(state, -1);
    lua_setfield(state, LUA_REGISTRYINDEX, which->key);
    return 1;
}

static int io_input(lua_State *state) {
    return choose_default(state, &default_input);
}

static int io_output(lua_State *state) {
    return choose_default(state, &default_output);
}

static int io_close(lua_State *state) {
    if (lua_isnone(state, 1)) {
        push_default(state, &default_output);
    }
    return file_close_handle(state);
}

static int io_flush(lua_State *state) {
    return luaL_fileresult(state, fflush(push_open_default(state, &default_output)) == 0, NULL);
}

static int io_read(lua_State *state) {
    int count = lua_gettop(state);
    return io_read_formats(state, push_open_default(state, &default_input), 1, count);
}

static int io_write(lua_State *state) {
    int count = lua_gettop(state);
    return file_write_arguments(state, push_open_default(state, &default_output), count + 1, 1,
                                count);
}

static int io_lines(lua_State *state) {
    if (lua_isnone(state, 1)) {
        lua_pushnil(state);
    }
    bool is_named = !lua_isnil(state, 1);
    if (is_named) {
        push_opened_or_raise(state, luaL_checkstring(state, 1), "r");
    } else {
        push_default(state, &default_input);
    }
    lua_replace(state, 1);
    file_check(state);
    file_push_lines(state, is_named);
    if (!is_named) {
        return 1;
    }
    /* A generic `for` closes its fourth value however the loop ends. */
    lua_settop(state, 4);
    lua_pushvalue(state, 1);
    return 4;
}

static void add_standard_file(lua_State *state, const char *name, FILE *stream,
                              const DefaultFile *role) {
    file_attach(file_push(state), stream, close_standard);
    if (role != NULL) {
        lua_pushvalue(state, -1);
        lua_setfield(state, LUA_REGISTRYINDEX, role->key);
    }
    lua_setfield(state, -2, name);
}

static const luaL_Reg io_functions[] = {
    {"close", io_close},     {"flush", io_flush},   {"input", io_input}, {"lines", io_lines},
    {"open", io_open},       {"output", io_output}, {"popen", io_popen}, {"read", io_read},
    {"tmpfile", io_tmpfile}, {"type", io_type},     {"write", io_write}, {NULL, NULL},
};

int luaopen_io(lua_State *state) {
    file_register_metatable(state);
    luaL_newlib(state, io_functions);
    add_standard_file(state, "stdin", stdin, &default_input);
    add_standard_file(state, "stdout", stdout, &default_output);
    add_standard_file(state, "stderr", stderr, NULL);
    return 1;
}
