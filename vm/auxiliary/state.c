/* A state with the usual allocator, panic function and warning function. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "lauxlib.h"
#include "moonstep_probe.h"

const char lua_ident[] = "$LuaVersion: " LUA_COPYRIGHT " $";

static void *allocate(void *context, void *block, size_t old_size, size_t new_size) {
    (void)context;
    (void)old_size;
    if (new_size > 0) {
        return realloc(block, new_size);
    }
    free(block);
    return NULL;
}

int probe_default_panic(lua_State *state) {
    bool is_text = lua_type(state, -1) == LUA_TSTRING;
    fprintf(stderr, "PANIC: unprotected error in call to Lua API (%s)\n",
            is_text ? lua_tostring(state, -1) : "error object is not a string");
    fflush(stderr);
    return 0;
}

/* The warning function's context is the main thread, with these flags in the address's low bits:
 * its state then needs no memory, which could fail to arrive or be freed before the last warning.
 */
enum {
    WARNINGS_ON = 1 << 0,
    WARNING_UNFINISHED = 1 << 1,
    WARNING_FLAGS = WARNINGS_ON | WARNING_UNFINISHED,
};

static void warn(void *context, const char *piece, int continues) {
    unsigned flags = (uintptr_t)context & WARNING_FLAGS;
    char *main_thread = (char *)context - flags;
    bool is_on = flags & WARNINGS_ON;
    bool is_first = !(flags & WARNING_UNFINISHED);

    if (is_first && !continues && piece[0] == '@') {
        is_on = strcmp(piece, "@on") == 0 || (is_on && strcmp(piece, "@off") != 0);
    } else if (is_on) {
        fprintf(stderr, "%s%s%s", is_first ? "Lua warning: " : "", piece, continues ? "" : "\n");
        fflush(stderr);
    }
    flags = (is_on ? WARNINGS_ON : 0) | (continues ? WARNING_UNFINISHED : 0);
    lua_setwarnf((lua_State *)main_thread, warn, main_thread + flags);
}

lua_State *luaL_newstate(void) {
    lua_State *state = lua_newstate(allocate, NULL);
    if (state != NULL) {
        lua_atpanic(state, probe_default_panic);
        lua_setwarnf(state, warn, state);
    }
    return state;
}

void luaL_checkversion_(lua_State *state, lua_Number version, size_t number_sizes) {
    if (number_sizes != LUAL_NUMSIZES) {
        luaL_error(state, "core and library have incompatible numeric types");
    }
    if (version != lua_version(state)) {
        luaL_error(state, "version mismatch: app. needs %f, Lua core provides %f", version,
                   lua_version(state));
    }
}
