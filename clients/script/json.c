#include "script/json.h"

#include <lauxlib.h>
#include <math.h>
#include <string.h>

#if LUA_VERSION_NUM == 501
#define lua_rawlen lua_objlen
#endif

enum {
    /* A container, a key and a value, with one slot to spare. */
    SLOTS_PER_LEVEL = 4,
};

static const double LARGEST_EXACT_INTEGER = 0x1p53;

static void push_number(lua_State *state, double number) {
    if (fabs(number) <= LARGEST_EXACT_INTEGER && number == trunc(number)) {
        lua_pushinteger(state, (lua_Integer)number);
    } else {
        lua_pushnumber(state, number);
    }
}

static JsonNode push_tree(lua_State *state, const JsonTree *value);

static void push_container(lua_State *state, JsonNode container, int count) {
    luaL_checkstack(state, SLOTS_PER_LEVEL, "a message is nested too deeply");
    bool is_array = container.kind == TREE_ARRAY;
    lua_createtable(state, is_array ? count : 0, is_array ? 0 : count);
    int position = 0;
    for (const JsonTree *child = container.first_child; child;) {
        JsonNode node = push_tree(state, child);
        if (is_array) {
            lua_rawseti(state, -2, ++position);
        } else {
            lua_setfield(state, -2, node.key);
        }
        child = node.next_sibling;
    }
}

static JsonNode push_tree(lua_State *state, const JsonTree *value) {
    JsonNode node = tree_read(value);
    switch (node.kind) {
    case TREE_NULL:
        lua_pushnil(state);
        break;
    case TREE_BOOLEAN:
        lua_pushboolean(state, node.boolean);
        break;
    case TREE_NUMBER:
        push_number(state, node.number);
        break;
    case TREE_STRING:
        lua_pushstring(state, node.string);
        break;
    default:
        push_container(state, node, tree_count_children(value));
    }
    return node;
}

void json_push(lua_State *state, const JsonTree *value) {
    push_tree(state, value);
}

/* The address of this is the registry key of the metatable that marks objects. */
static char object_mark;

static void push_object_mark(lua_State *state) {
    lua_pushlightuserdata(state, &object_mark);
    lua_rawget(state, LUA_REGISTRYINDEX);
}

int json_mark_object(lua_State *state) {
    luaL_checktype(state, 1, LUA_TTABLE);
    lua_settop(state, 1);
    push_object_mark(state);
    if (lua_isnil(state, -1)) {
        lua_pushlightuserdata(state, &object_mark);
        lua_newtable(state);
        lua_rawset(state, LUA_REGISTRYINDEX);
        push_object_mark(state);
    }
    lua_setmetatable(state, 1);
    lua_settop(state, 1);
    return 1;
}

typedef struct Converter {
    lua_State *state;
    int depth;
    const char *problem;
} Converter;

static JsonTree *convert_top(Converter *converter);

static JsonTree *refuse(Converter *converter, const char *problem) {
    converter->problem = problem;
    return NULL;
}

static bool top_is_array(lua_State *state) {
    int top = lua_gettop(state);
    bool is_array = lua_rawlen(state, top) > 0;
    if (!is_array) {
        lua_pushnil(state);
        is_array = !lua_next(state, top);
    }
    if (is_array && lua_getmetatable(state, top)) {
        push_object_mark(state);
        is_array = !lua_rawequal(state, -1, -2);
    }
    lua_settop(state, top);
    return is_array;
}

static JsonTree *convert_array(Converter *converter) {
    JsonTree *array = tree_create((JsonNode){.kind = TREE_ARRAY});
    int count = (int)lua_rawlen(converter->state, -1);
    for (int position = 1; position <= count && !converter->problem; position++) {
        lua_rawgeti(converter->state, -1, position);
        tree_add(array, NULL, convert_top(converter));
        lua_pop(converter->state, 1);
    }
    return array;
}

static JsonTree *convert_object(Converter *converter) {
    lua_State *state = converter->state;
    JsonTree *object = tree_create((JsonNode){.kind = TREE_OBJECT});
    int top = lua_gettop(state);
    for (lua_pushnil(state); !converter->problem && lua_next(state, top); lua_pop(state, 1)) {
        if (lua_type(state, -2) == LUA_TSTRING) {
            tree_add(object, lua_tostring(state, -2), convert_top(converter));
        } else {
            refuse(converter, "a table is neither a sequence nor has only strings as keys");
        }
    }
    lua_settop(state, top);
    return object;
}

static JsonTree *convert_table(Converter *converter) {
    if (converter->depth == JSON_DEPTH_LIMIT ||
        !lua_checkstack(converter->state, SLOTS_PER_LEVEL)) {
        return refuse(converter, "a table is nested too deeply, or holds itself");
    }
    converter->depth++;
    JsonTree *json =
        top_is_array(converter->state) ? convert_array(converter) : convert_object(converter);
    converter->depth--;
    return json;
}

static JsonTree *convert_string(Converter *converter) {
    size_t length = 0;
    const char *string = lua_tolstring(converter->state, -1, &length);
    if (strlen(string) != length) {
        return refuse(converter, "a string holds a zero byte");
    }
    return tree_create((JsonNode){TREE_STRING, .string = string});
}

static JsonTree *convert_top(Converter *converter) {
    lua_State *state = converter->state;
    switch (lua_type(state, -1)) {
    case LUA_TBOOLEAN:
        return tree_create((JsonNode){TREE_BOOLEAN, .boolean = lua_toboolean(state, -1)});
    case LUA_TNUMBER:
        return tree_create((JsonNode){TREE_NUMBER, .number = lua_tonumber(state, -1)});
    case LUA_TSTRING:
        return convert_string(converter);
    case LUA_TTABLE:
        return convert_table(converter);
    default:
        if (lua_isnil(state, -1) ||
            (lua_islightuserdata(state, -1) && !lua_touserdata(state, -1))) {
            return tree_create((JsonNode){.kind = TREE_NULL});
        }
        return refuse(converter, "a function, userdata or coroutine has no form in JSON");
    }
}

JsonTree *json_from_lua(lua_State *state, int index, const char **problem) {
    Converter converter = {.state = state};
    lua_pushvalue(state, index);
    JsonTree *json = convert_top(&converter);
    lua_pop(state, 1);
    if (json && !converter.problem) {
        return json;
    }
    tree_free(json);
    *problem = converter.problem ? converter.problem : "out of memory";
    return NULL;
}
