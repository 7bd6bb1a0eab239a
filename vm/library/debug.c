/* The debug library: section 6.10 of the manual. */
#include <string.h>

#include "library/io/read.h"
#include "library/parts.h"
#include "library/support.h"
#include "lualib.h"

/* lua_getinfo takes a function and pushes at most two values. */
enum {
    TARGET_SLOTS = 3
};

lua_State *debug_target_thread(lua_State *state, int *skipped) {
    lua_State *thread = lua_tothread(state, 1);
    *skipped = thread != NULL;
    return thread == NULL ? state : thread;
}

static void reserve_slots(lua_State *state, lua_State *thread) {
    if (!lua_checkstack(thread, TARGET_SLOTS)) {
        luaL_error(state, "stack overflow");
    }
}

static int check_int(lua_State *state, int argument) {
    return clamp_to_int(luaL_checkinteger(state, argument));
}

/* Sets the fields of the table on top that one lua_getinfo option has filled. */
static void set_info_fields(lua_State *state, char option, const lua_Debug *info) {
    switch (option) {
    case 'S':
        lua_pushlstring(state, info->source, info->srclen);
        lua_setfield(state, -2, "source");
        set_string_field(state, "short_src", info->short_src);
        set_string_field(state, "what", info->what);
        set_integer_field(state, "linedefined", info->linedefined);
        set_integer_field(state, "lastlinedefined", info->lastlinedefined);
        break;
    case 'l':
        set_integer_field(state, "currentline", info->currentline);
        break;
    case 'n':
        set_string_field(state, "name", info->name);
        set_string_field(state, "namewhat", info->namewhat);
        break;
    case 'r':
        set_integer_field(state, "ftransfer", info->ftransfer);
        set_integer_field(state, "ntransfer", info->ntransfer);
        break;
    case 't':
        set_boolean_field(state, "istailcall", info->istailcall);
        break;
    case 'u':
        set_integer_field(state, "nups", info->nups);
        set_integer_field(state, "nparams", info->nparams);
        set_boolean_field(state, "isvararg", info->isvararg);
        break;
    default:
        break;
    }
}

/* Moves the value under the table on top into it. */
static void absorb_field(lua_State *state, const char *name) {
    lua_insert(state, -2);
    lua_setfield(state, -2, name);
}

static int debug_getinfo(lua_State *state) {
    int skipped;
    lua_State *thread = debug_target_thread(state, &skipped);
    const char *options = luaL_optstring(state, skipped + 2, "flnSrtu");
    luaL_argcheck(state, options[0] != '>', skipped + 2, "invalid option '>'");
    reserve_slots(state, thread);

    lua_Debug info;
    bool is_valid;
    if (lua_isfunction(state, skipped + 1)) {
        const char *function_options = lua_pushfstring(state, ">%s", options);
        lua_pushvalue(state, skipped + 1);
        thread = state;
        is_valid = lua_getinfo(state, function_options, &info);
    } else if (lua_getstack(thread, check_int(state, skipped + 1), &info)) {
        is_valid = lua_getinfo(thread, options, &info);
    } else {
        return return_fail(state);
    }
    bool has_function = strchr(options, 'f') != NULL;
    bool has_lines = strchr(options, 'L') != NULL;
    lua_xmove(thread, state, has_function + has_lines);
    luaL_argcheck(state, is_valid, skipped + 2, "invalid option");

    lua_newtable(state);
    for (const char *option = options; *option != '\0'; option++) {
        set_info_fields(state, *option, &info);
    }
    if (has_lines) {
        absorb_field(state, "activelines");
    }
    if (has_function) {
        absorb_field(state, "func");
    }
    return 1;
}

static void check_frame(lua_State *state, lua_State *thread, int argument, lua_Debug *frame) {
    luaL_argcheck(state, lua_getstack(thread, check_int(state, argument), frame), argument,
                  "level out of range");
    reserve_slots(state, thread);
}

/* Returns the name, and the value on top. */
static int return_variable(lua_State *state, const char *name) {
    lua_pushstring(state, name);
    lua_insert(state, -2);
    return 2;
}

static int debug_getlocal(lua_State *state) {
    int skipped;
    lua_State *thread = debug_target_thread(state, &skipped);
    int number = check_int(state, skipped + 2);
    if (lua_isfunction(state, skipped + 1)) {
        lua_pushvalue(state, skipped + 1);
        return return_string(state, lua_getlocal(state, NULL, number));
    }
    lua_Debug frame;
    check_frame(state, thread, skipped + 1, &frame);
    const char *name = lua_getlocal(thread, &frame, number);
    if (name == NULL) {
        return return_fail(state);
    }
    lua_xmove(thread, state, 1);
    return return_variable(state, name);
}

static int debug_setlocal(lua_State *state) {
    int skipped;
    lua_State *thread = debug_target_thread(state, &skipped);
    lua_Debug frame;
    check_frame(state, thread, skipped + 1, &frame);
    int number = check_int(state, skipped + 2);
    luaL_checkany(state, skipped + 3);
    lua_settop(state, skipped + 3);
    lua_xmove(state, thread, 1);
    const char *name = lua_setlocal(thread, &frame, number);
    if (name == NULL) {
        lua_pop(thread, 1);
    }
    return return_string(state, name);
}

/* Checks a function and an upvalue's number at `argument`, and returns the number. */
static int check_upvalue(lua_State *state, int argument) {
    int number = check_int(state, argument + 1);
    luaL_checktype(state, argument, LUA_TFUNCTION);
    return number;
}

static int debug_getupvalue(lua_State *state) {
    const char *name = lua_getupvalue(state, 1, check_upvalue(state, 1));
    return name == NULL ? 0 : return_variable(state, name);
}

static int debug_setupvalue(lua_State *state) {
    luaL_checkany(state, 3);
    lua_settop(state, 3);
    const char *name = lua_setupvalue(state, 1, check_upvalue(state, 1));
    return name == NULL ? 0 : return_string(state, name);
}

static int debug_upvalueid(lua_State *state) {
    void *identity = lua_upvalueid(state, 1, check_upvalue(state, 1));
    if (identity == NULL) {
        return return_fail(state);
    }
    lua_pushlightuserdata(state, identity);
    return 1;
}

static int check_existing_upvalue(lua_State *state, int argument) {
    int number = check_upvalue(state, argument);
    luaL_argcheck(state, lua_upvalueid(state, argument, number) != NULL, argument + 1,
                  "invalid upvalue index");
    return number;
}

static int debug_upvaluejoin(lua_State *state) {
    int number = check_existing_upvalue(state, 1);
    int source_number = check_existing_upvalue(state, 3);
    luaL_argcheck(state, !lua_iscfunction(state, 1), 1, "Lua function expected");
    luaL_argcheck(state, !lua_iscfunction(state, 3), 3, "Lua function expected");
    lua_upvaluejoin(state, 1, number, 3, source_number);
    return 0;
}

static int debug_getmetatable(lua_State *state) {
    luaL_checkany(state, 1);
    return lua_getmetatable(state, 1) ? 1 : return_fail(state);
}

static int debug_setmetatable(lua_State *state) {
    luaL_argexpected(state, lua_istable(state, 2) || lua_isnil(state, 2), 2, "nil or table");
    lua_settop(state, 2);
    lua_setmetatable(state, 1);
    return 1;
}

static int debug_getregistry(lua_State *state) {
    lua_pushvalue(state, LUA_REGISTRYINDEX);
    return 1;
}

static int debug_getuservalue(lua_State *state) {
    int number = clamp_to_int(luaL_optinteger(state, 2, 1));
    if (lua_type(state, 1) != LUA_TUSERDATA || lua_getiuservalue(state, 1, number) == LUA_TNONE) {
        return return_fail(state);
    }
    lua_pushboolean(state, true);
    return 2;
}

static int debug_setuservalue(lua_State *state) {
    int number = clamp_to_int(luaL_optinteger(state, 3, 1));
    luaL_checktype(state, 1, LUA_TUSERDATA);
    luaL_checkany(state, 2);
    lua_settop(state, 2);
    return lua_setiuservalue(state, 1, number) ? 1 : return_fail(state);
}

static int debug_traceback(lua_State *state) {
    int skipped;
    lua_State *thread = debug_target_thread(state, &skipped);
    if (!lua_isstring(state, skipped + 1) && !lua_isnoneornil(state, skipped + 1)) {
        lua_pushvalue(state, skipped + 1);
        return 1;
    }
    lua_Integer level = luaL_optinteger(state, skipped + 2, thread == state ? 1 : 0);
    luaL_traceback(state, thread, lua_tostring(state, skipped + 1), clamp_to_int(level));
    return 1;
}

static int debug_setcstacklimit(lua_State *state) {
    return return_integer(state, lua_setcstacklimit(state, (unsigned)luaL_checkinteger(state, 1)));
}

/* Pushes the user's next line, and says whether it is a command to run. */
static bool push_command(lua_State *state) {
    fputs("lua_debug> ", stderr);
    fflush(stderr);
    return io_push_line(state, stdin, false) && strcmp(lua_tostring(state, -1), "cont") != 0;
}

static int debug_debug(lua_State *state) {
    for (lua_settop(state, 0); push_command(state); lua_settop(state, 0)) {
        size_t length;
        const char *command = lua_tolstring(state, 1, &length);
        if (luaL_loadbuffer(state, command, length, "=(debug command)") != LUA_OK ||
            lua_pcall(state, 0, 0, 0) != LUA_OK) {
            fprintf(stderr, "%s\n", luaL_tolstring(state, -1, NULL));
        }
    }
    return 0;
}

static const luaL_Reg debug_functions[] = {
    {"debug", debug_debug},
    {"gethook", debug_gethook},
    {"getinfo", debug_getinfo},
    {"getlocal", debug_getlocal},
    {"getmetatable", debug_getmetatable},
    {"getregistry", debug_getregistry},
    {"getupvalue", debug_getupvalue},
    {"getuservalue", debug_getuservalue},
    {"setcstacklimit", debug_setcstacklimit},
    {"sethook", debug_sethook},
    {"setlocal", debug_setlocal},
    {"setmetatable", debug_setmetatable},
    {"setupvalue", debug_setupvalue},
    {"setuservalue", debug_setuservalue},
    {"traceback", debug_traceback},
    {"upvalueid", debug_upvalueid},
    {"upvaluejoin", debug_upvaluejoin},
    {NULL, NULL},
};

int luaopen_debug(lua_State *state) {
    luaL_newlib(state, debug_functions);
    return 1;
}
