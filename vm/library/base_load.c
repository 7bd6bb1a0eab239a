/* The basic functions that load chunks. */
#include "library/parts.h"
#include "library/support.h"

enum {
    LOAD_CHUNK = 1,
    LOAD_NAME,
    LOAD_MODE,
    LOAD_ENVIRONMENT,
    LOAD_PIECE, /* Keeps the reader's last string alive while the parser reads it. */
};

/* `environment` is the argument that becomes the chunk's first upvalue, or 0. */
static int return_chunk(lua_State *state, int status, int environment) {
    if (status != LUA_OK) {
        return return_failure(state);
    }
    int chunk = lua_gettop(state);
    if (environment != 0) {
        lua_pushvalue(state, environment);
        lua_setupvalue(state, chunk, 1);
        lua_settop(state, chunk); /* A chunk without upvalues leaves the value behind. */
    }
    return 1;
}

static int if_given(lua_State *state, int argument) {
    return lua_isnone(state, argument) ? 0 : argument;
}

static const char *read_piece(lua_State *state, void *context, size_t *size) {
    (void)context;
    luaL_checkstack(state, 2, "too many nested functions");
    lua_pushvalue(state, LOAD_CHUNK);
    lua_call(state, 0, 1);
    lua_replace(state, LOAD_PIECE);
    const char *piece = lua_tolstring(state, LOAD_PIECE, size);
    if (piece == NULL && !lua_isnil(state, LOAD_PIECE)) {
        luaL_error(state, "reader function must return a string");
    }
    return piece;
}

int base_load(lua_State *state) {
    size_t length;
    const char *text = lua_tolstring(state, LOAD_CHUNK, &length);
    const char *mode = luaL_optstring(state, LOAD_MODE, "bt");
    const char *name = luaL_optstring(state, LOAD_NAME, text == NULL ? "=(load)" : text);
    int environment = if_given(state, LOAD_ENVIRONMENT);
    if (text != NULL) {
        return return_chunk(state, luaL_loadbufferx(state, text, length, name, mode), environment);
    }
    luaL_checktype(state, LOAD_CHUNK, LUA_TFUNCTION);
    lua_settop(state, LOAD_PIECE);
    return return_chunk(state, lua_load(state, read_piece, NULL, name, mode), environment);
}

int base_loadfile(lua_State *state) {
    const char *file_name = luaL_optstring(state, 1, NULL);
    const char *mode = luaL_optstring(state, 2, NULL);
    int environment = if_given(state, 3);
    return return_chunk(state, luaL_loadfilex(state, file_name, mode), environment);
}

static int finish_dofile(lua_State *state, int status, lua_KContext argument_count) {
    (void)status;
    return lua_gettop(state) - (int)argument_count;
}

int base_dofile(lua_State *state) {
    int argument_count = lua_gettop(state);
    if (luaL_loadfile(state, luaL_optstring(state, 1, NULL)) != LUA_OK) {
        return lua_error(state);
    }
    lua_callk(state, 0, LUA_MULTRET, argument_count, finish_dofile);
    return finish_dofile(state, LUA_OK, argument_count);
}
