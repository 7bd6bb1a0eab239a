/* The operating system library: section 6.9 of the manual. */
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <time.h>

#include "library/parts.h"
#include "library/support.h"
#include "lualib.h"
#include "platform/system.h"

static int os_clock(lua_State *state) {
    return return_number(state, (lua_Number)clock() / CLOCKS_PER_SEC);
}

static int os_execute(lua_State *state) {
    const char *command = luaL_optstring(state, 1, NULL);
    errno = 0;
    int status = system(command);
    return command == NULL ? return_boolean(state, status != 0) : luaL_execresult(state, status);
}

static int os_exit(lua_State *state) {
    int code;
    if (lua_isboolean(state, 1)) {
        code = lua_toboolean(state, 1) ? EXIT_SUCCESS : EXIT_FAILURE;
    } else {
        code = (int)luaL_optinteger(state, 1, EXIT_SUCCESS);
    }
    if (lua_toboolean(state, 2)) {
        lua_close(state);
    }
    exit(code);
}

static int os_getenv(lua_State *state) {
    return return_string(state, getenv(luaL_checkstring(state, 1)));
}

static int os_remove(lua_State *state) {
    const char *name = luaL_checkstring(state, 1);
    return luaL_fileresult(state, remove(name) == 0, name);
}

static int os_rename(lua_State *state) {
    const char *old_name = luaL_checkstring(state, 1);
    return luaL_fileresult(state, rename(old_name, luaL_checkstring(state, 2)) == 0, NULL);
}

static int os_setlocale(lua_State *state) {
    static const char *const names[] = {"all",     "collate", "ctype", "monetary",
                                        "numeric", "time",    NULL};
    static const int categories[] = {LC_ALL,      LC_COLLATE, LC_CTYPE,
                                     LC_MONETARY, LC_NUMERIC, LC_TIME};
    const char *locale = luaL_optstring(state, 1, NULL);
    return return_string(state,
                         setlocale(categories[luaL_checkoption(state, 2, "all", names)], locale));
}

static int os_tmpname(lua_State *state) {
    char name[TEMPORARY_NAME_CAPACITY];
    if (!system_create_temporary_file(name)) {
        return luaL_error(state, "unable to generate a unique filename");
    }
    return return_string(state, name);
}

static const luaL_Reg os_functions[] = {
    {"clock", os_clock},     {"date", os_date},       {"difftime", os_difftime},
    {"execute", os_execute}, {"exit", os_exit},       {"getenv", os_getenv},
    {"remove", os_remove},   {"rename", os_rename},   {"setlocale", os_setlocale},
    {"time", os_time},       {"tmpname", os_tmpname}, {NULL, NULL},
};

int luaopen_os(lua_State *state) {
    luaL_newlib(state, os_functions);
    return 1;
}
