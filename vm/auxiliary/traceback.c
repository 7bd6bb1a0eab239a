#include "auxiliary/traceback.h"

#include <string.h>

#include "lauxlib.h"

/* A long traceback shows this many frames from each end of the stack. */
enum {
    INNERMOST_FRAMES = 10,
    OUTERMOST_FRAMES = 11,
};

/* The function, the loaded table, a key and a value at two depths, and the name. */
enum {
    NAME_SEARCH_SLOTS = 7
};

/* Pushes a string key under which the table on top holds the value at `target`. */
static bool push_key_of(lua_State *state, int target) {
    for (lua_pushnil(state); lua_next(state, -2); lua_pop(state, 1)) {
        if (lua_type(state, -2) == LUA_TSTRING && lua_rawequal(state, -1, target)) {
            lua_pop(state, 1);
            return true;
        }
    }
    return false;
}

/* With a module's name and value on top, pushes the name that it gives to `function`. */
static bool push_name_in_module(lua_State *state, int function) {
    if (lua_type(state, -2) != LUA_TSTRING) {
        return false;
    }
    if (lua_rawequal(state, -1, function)) {
        lua_pushvalue(state, -2);
        return true;
    }
    const char *module = lua_tostring(state, -2);
    if (!lua_istable(state, -1) || !push_key_of(state, function)) {
        return false;
    }
    if (strcmp(module, LUA_GNAME) != 0) {
        lua_pushfstring(state, "%s.%s", module, lua_tostring(state, -1));
    }
    return true;
}

bool traceback_push_public_name(lua_State *state, lua_State *thread, lua_Debug *frame) {
    luaL_checkstack(state, NAME_SEARCH_SLOTS, "not enough stack");
    if (!lua_checkstack(thread, 1)) {
        return false;
    }
    lua_getinfo(thread, "f", frame);
    lua_xmove(thread, state, 1);
    int function = lua_gettop(state);
    if (lua_getfield(state, LUA_REGISTRYINDEX, LUA_LOADED_TABLE) == LUA_TTABLE) {
        for (lua_pushnil(state); lua_next(state, function + 1); lua_pop(state, 1)) {
            if (push_name_in_module(state, function)) {
                lua_copy(state, -1, function);
                lua_settop(state, function);
                return true;
            }
        }
    }
    lua_settop(state, function - 1);
    return false;
}

static void push_description(lua_State *state, lua_State *thread, lua_Debug *frame) {
    if (traceback_push_public_name(state, thread, frame)) {
        lua_pushfstring(state, "function '%s'", lua_tostring(state, -1));
        lua_replace(state, -2);
    } else if (frame->namewhat[0] != '\0') {
        lua_pushfstring(state, "%s '%s'", frame->namewhat, frame->name);
    } else if (strcmp(frame->what, "Lua") == 0) {
        lua_pushfstring(state, "function <%s:%d>", frame->short_src, frame->linedefined);
    } else {
        lua_pushstring(state, strcmp(frame->what, "main") == 0 ? "main chunk" : "?");
    }
}

/* Describes the levels from `first` up to, but not including, `end`. */
static void add_frames(luaL_Buffer *text, lua_State *thread, int first, int end) {
    lua_State *state = text->L;
    lua_Debug frame;
    for (int level = first; level < end && lua_getstack(thread, level, &frame); level++) {
        lua_getinfo(thread, "Slnt", &frame);
        lua_pushfstring(state, frame.currentline > 0 ? "\n\t%s:%d: in " : "\n\t%s: in ",
                        frame.short_src, frame.currentline);
        luaL_addvalue(text);
        push_description(state, thread, &frame);
        luaL_addvalue(text);
        if (frame.istailcall) {
            luaL_addstring(text, "\n\t(...tail calls...)");
        }
    }
}

/* Every frame takes a stack slot, so the depth has at most this many bits to decide. */
enum {
    DEPTH_BITS = 21
};

static int count_frames(lua_State *thread) {
    lua_Debug frame;
    int count = 0;
    for (int stride = 1 << (DEPTH_BITS - 1); stride > 0; stride /= 2) {
        if (lua_getstack(thread, count + stride - 1, &frame)) {
            count += stride;
        }
    }
    return count;
}

void luaL_traceback(lua_State *state, lua_State *thread, const char *message, int level) {
    luaL_Buffer text;
    luaL_buffinit(state, &text);
    if (message != NULL) {
        luaL_addstring(&text, message);
        luaL_addchar(&text, '\n');
    }
    luaL_addstring(&text, "stack traceback:");

    int end = count_frames(thread);
    int hidden = level < 0 || level > end ? 0 : end - level - INNERMOST_FRAMES - OUTERMOST_FRAMES;
    if (hidden > 1) {
        add_frames(&text, thread, level, level + INNERMOST_FRAMES);
        /* Lua 5.4 does not count the frame whose line this notice takes. */
        lua_pushfstring(state, "\n\t...\t(skipping %d levels)", hidden - 1);
        luaL_addvalue(&text);
        level = end - OUTERMOST_FRAMES;
    }
    add_frames(&text, thread, level, end);
    luaL_pushresult(&text);
}
