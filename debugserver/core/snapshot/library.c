/* A file chooses its own metamethods, so any function here may be called with any arguments. None
 * can reach a file, a process or the debugger's own tables, or load code. */
#include <inttypes.h>
#include <string.h>

#include "core/snapshot/rebuild.h"
#include "engine/compat/compat.h"

static const char *const libraries[][2] = {
    {"_G", "assert error getmetatable ipairs next pairs pcall print rawequal rawget rawlen rawset "
           "require select setmetatable tonumber tostring type unpack xpcall"},
    {"string", "byte char find format gmatch gsub len lower match pack packsize rep reverse sub "
               "unpack upper"},
    {"table", "concat insert move pack remove sort unpack"},
    {"math", "abs acos asin atan ceil cos deg exp floor fmod log max min modf rad sin sqrt tan "
             "tointeger type ult"},
    {"utf8", "char codepoint codes len offset"},
    {"os", "date difftime"},
    {"debug", "traceback"},
};

/* An address is the one that the program would have printed. */
static int saved_tostring(lua_State *thread) {
    luaL_checkany(thread, 1);
    uint32_t number;
    if (luaL_getmetafield(thread, 1, "__tostring") != LUA_TNIL ||
        !rebuilt_find(thread, 1, &number)) {
        luaL_tolstring(thread, 1, NULL);
        return 1;
    }
    const Snapshot *snapshot = rebuilt_of(thread)->snapshot;
    SavedObject object = snapshot_object(snapshot, number);
    if (object.kind == SAVED_CDATA) {
        SavedText description = snapshot_text(snapshot, object.description);
        lua_pushlstring(thread, description.bytes, description.length);
        return 1;
    }
    char address[sizeof "0x0123456789abcdef"];
    snprintf(address, sizeof address, "0x%" PRIx64, object.address);
    bool is_named = luaL_getmetafield(thread, 1, "__name") == LUA_TSTRING;
    lua_pushfstring(thread, "%s: %s",
                    is_named ? lua_tostring(thread, -1) : luaL_typename(thread, 1), address);
    return 1;
}

static int saved_require(lua_State *thread) {
    const char *name = luaL_checkstring(thread, 1);
    rebuilt_push_registry(thread);
    if (compat_raw_get_field(thread, -1, LUA_LOADED_TABLE) != LUA_TTABLE ||
        compat_raw_get_field(thread, -1, name) == LUA_TNIL) {
        return luaL_error(thread, "the program had not loaded the module '%s'", name);
    }
    return 1;
}

/* Hovers may call what the state's own libraries hold, so these go there. */
static void adapt_globals(lua_State *thread) {
    lua_register(thread, "tostring", saved_tostring);
    lua_register(thread, "require", saved_require);
    compat_push_library_field(thread, "table", "unpack");
    lua_setglobal(thread, "unpack");
}

static SavedValue find_library(const Snapshot *snapshot, const char *name) {
    SavedValue loaded =
        snapshot_find_field(snapshot, snapshot_find_fact(snapshot, "registry"), LUA_LOADED_TABLE);
    SavedValue library = snapshot_find_field(snapshot, loaded, name);
    SavedValue globals = snapshot_find_fact(snapshot, "globals");
    if (library.type != SAVED_NIL) {
        return library;
    }
    return strcmp(name, "_G") == 0 ? globals : snapshot_find_field(snapshot, globals, name);
}

void library_substitute(lua_State *thread, const Snapshot *snapshot, int objects) {
    adapt_globals(thread);
    int top = lua_gettop(thread);
    for (size_t row = 0; row < COUNT_OF(libraries); row++) {
        SavedValue library = find_library(snapshot, libraries[row][0]);
        for (const char *next = libraries[row][1]; *next; next += strspn(next, " ")) {
            const char *name = lua_pushlstring(thread, next, strcspn(next, " "));
            next += strlen(name);
            SavedValue function = snapshot_find_field(snapshot, library, name);
            if (snapshot_is(snapshot, function, SAVED_C_FUNCTION) &&
                compat_push_library_field(thread, libraries[row][0], name) == LUA_TFUNCTION) {
                lua_rawseti(thread, objects, (lua_Integer)function.index + 1);
            }
            lua_settop(thread, top);
        }
    }
}
