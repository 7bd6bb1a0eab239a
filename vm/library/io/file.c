#include "library/io/file.h"

#include <errno.h>

#include "library/io/read.h"
#include "library/output.h"
#include "library/support.h"
#include "number/text.h"
#include "platform/streams.h"

/* The upvalues of a `lines` iterator. */
enum {
    LINES_HANDLE = 1,
    LINES_CLOSES,
    LINES_FORMAT_COUNT,
    LINES_FIRST_FORMAT,
};

/* A closure holds at most 255 upvalues. */
enum {
    MAXIMUM_LINES_FORMATS = 250
};

static luaL_Stream *check_handle(lua_State *state) {
    return luaL_checkudata(state, 1, LUA_FILEHANDLE);
}

luaL_Stream *file_push(lua_State *state) {
    luaL_Stream *handle = lua_newuserdatauv(state, sizeof *handle, 0);
    *handle = (luaL_Stream){NULL, NULL};
    luaL_setmetatable(state, LUA_FILEHANDLE);
    return handle;
}

FILE *file_check(lua_State *state) {
    luaL_Stream *handle = check_handle(state);
    if (handle->closef == NULL) {
        luaL_error(state, "attempt to use a closed file");
    }
    return handle->f;
}

int file_close_handle(lua_State *state) {
    file_check(state);
    luaL_Stream *handle = lua_touserdata(state, 1);
    lua_CFunction close = handle->closef;
    handle->closef = NULL;
    return close(state);
}

static int file_release(lua_State *state) {
    luaL_Stream *handle = check_handle(state);
    if (handle->closef != NULL && handle->f != NULL) {
        file_close_handle(state);
    }
    return 0;
}

static int file_tostring(lua_State *state) {
    luaL_Stream *handle = check_handle(state);
    lua_pushfstring(state, handle->closef == NULL ? "file (closed)" : "file (%p)", handle->f);
    return 1;
}

static int file_read(lua_State *state) {
    return io_read_formats(state, file_check(state), 2, lua_gettop(state) - 1);
}

static bool write_argument(lua_State *state, FILE *stream, int argument) {
    size_t length;
    if (lua_type(state, argument) != LUA_TNUMBER) {
        const char *text = luaL_checklstring(state, argument, &length);
        return output_write(state, stream, text, length);
    }
    char text[NUMBER_TEXT_CAPACITY];
    if (lua_isinteger(state, argument)) {
        length = number_format_integer(lua_tointeger(state, argument), text);
    } else {
        length = format_bare_float(lua_tonumber(state, argument), text);
    }
    return output_write(state, stream, text, length);
}

int file_write_arguments(lua_State *state, FILE *stream, int handle, int first, int last) {
    errno = 0;
    int argument = first;
    while (argument <= last && write_argument(state, stream, argument)) {
        argument++;
    }
    int result_count = 1;
    if (argument <= last) {
        result_count = luaL_fileresult(state, false, NULL);
    } else {
        lua_pushvalue(state, handle);
    }
    output_finish(state, stream);
    return result_count;
}

static int file_write(lua_State *state) {
    return file_write_arguments(state, file_check(state), 1, 2, lua_gettop(state));
}

static int next_line(lua_State *state) {
    luaL_Stream *handle = lua_touserdata(state, lua_upvalueindex(LINES_HANDLE));
    if (handle->closef == NULL) {
        return luaL_error(state, "file is already closed");
    }
    /* The formats follow the handle, as in a call of file:read. */
    int format_count = (int)lua_tointeger(state, lua_upvalueindex(LINES_FORMAT_COUNT));
    lua_settop(state, 0);
    luaL_checkstack(state, format_count + 1, "too many arguments");
    lua_pushvalue(state, lua_upvalueindex(LINES_HANDLE));
    for (int format = 0; format < format_count; format++) {
        lua_pushvalue(state, lua_upvalueindex(LINES_FIRST_FORMAT + format));
    }
    int count = io_read_formats(state, handle->f, 2, format_count);
    if (lua_toboolean(state, -count)) {
        return count;
    }
    if (count > 1) {
        return luaL_error(state, "%s", lua_tostring(state, 1 - count));
    }
    if (lua_toboolean(state, lua_upvalueindex(LINES_CLOSES))) {
        file_close_handle(state);
    }
    return 0;
}

void file_push_lines(lua_State *state, bool closes_at_end) {
    int format_count = lua_gettop(state) - 1;
    luaL_argcheck(state, format_count <= MAXIMUM_LINES_FORMATS, MAXIMUM_LINES_FORMATS + 2,
                  "too many arguments");
    lua_pushvalue(state, 1);
    lua_pushboolean(state, closes_at_end);
    lua_pushinteger(state, format_count);
    lua_rotate(state, 2, LINES_FORMAT_COUNT);
    lua_pushcclosure(state, next_line, LINES_FORMAT_COUNT + format_count);
}

static int file_lines(lua_State *state) {
    file_check(state);
    file_push_lines(state, false);
    return 1;
}

static int file_flush(lua_State *state) {
    return luaL_fileresult(state, fflush(file_check(state)) == 0, NULL);
}

static int file_seek(lua_State *state) {
    static const char *const names[] = {"set", "cur", "end", NULL};
    static const int origins[] = {SEEK_SET, SEEK_CUR, SEEK_END};
    FILE *stream = file_check(state);
    int origin = origins[luaL_checkoption(state, 2, "cur", names)];
    int64_t position = stream_seek(stream, luaL_optinteger(state, 3, 0), origin);
    if (position < 0) {
        return luaL_fileresult(state, false, NULL);
    }
    return return_integer(state, position);
}

static int file_setvbuf(lua_State *state) {
    static const char *const names[] = {"no", "full", "line", NULL};
    static const int modes[] = {_IONBF, _IOFBF, _IOLBF};
    FILE *stream = file_check(state);
    int mode = modes[luaL_checkoption(state, 2, NULL, names)];
    size_t size = (size_t)luaL_optinteger(state, 3, LUAL_BUFFERSIZE);
    return luaL_fileresult(state, setvbuf(stream, NULL, mode, size) == 0, NULL);
}

static const luaL_Reg methods[] = {
    {"close", file_close_handle}, {"flush", file_flush}, {"lines", file_lines},
    {"read", file_read},          {"seek", file_seek},   {"setvbuf", file_setvbuf},
    {"write", file_write},        {NULL, NULL},
};

static const luaL_Reg metamethods[] = {
    {"__close", file_release},
    {"__gc", file_release},
    {"__tostring", file_tostring},
    {NULL, NULL},
};

void file_register_metatable(lua_State *state) {
    luaL_newmetatable(state, LUA_FILEHANDLE);
    luaL_setfuncs(state, metamethods, 0);
    luaL_newlib(state, methods);
    lua_setfield(state, -2, "__index");
    lua_pop(state, 1);
}
