#include "core/evaluate/comparison.h"

#include <string.h>

#include "engine/code.h"
#include "syntax/tokens.h"

/* ---- Reading ---- */

static bool is_literal(const Tokens *tokens) {
    static const char *const words[] = {"nil", "true", "false", NULL};
    return tokens->kind == TOKEN_NUMBER || tokens->kind == TOKEN_STRING ||
           (tokens->kind == TOKEN_KEYWORD && tokens_is_among(tokens->start, tokens->length, words));
}

static void add_name(luaL_Buffer *constants, const Tokens *tokens) {
    luaL_addchar(constants, '"');
    luaL_addlstring(constants, tokens->start, tokens->length);
    luaL_addstring(constants, "\",");
}

/* It goes on to the token after the operand. */
static bool read_operand(Tokens *tokens, Operand *operand, int first, luaL_Buffer *constants) {
    tokens_next(tokens);
    const char *start = tokens->start;
    if (tokens_at(tokens, "-") && (!tokens_next(tokens) || tokens->kind != TOKEN_NUMBER)) {
        return false;
    }
    *operand = (Operand){start, (size_t)(tokens->start + tokens->length - start),
                         is_literal(tokens), first, .last = first};
    if (operand->is_literal) {
        luaL_addlstring(constants, start, operand->length);
        luaL_addchar(constants, ',');
    } else if (tokens->kind == TOKEN_VARIABLE && !tokens_at(tokens, "_ENV")) {
        add_name(constants, tokens);
    } else {
        return false;
    }
    for (; tokens_next(tokens) && tokens_at(tokens, "."); operand->last++) {
        tokens_next(tokens);
        add_name(constants, tokens);
    }
    return true;
}

static Relation read_relation(const Tokens *tokens) {
    static const char *const spellings[] = {"==", "~=", "<", "<=", ">", ">=", NULL};
    for (int index = 0; spellings[index]; index++) {
        if (tokens_at(tokens, spellings[index])) {
            return (Relation)(RELATION_EQUAL + index);
        }
    }
    return RELATION_NONE;
}

/* Whether nothing from here on could overrule a false start. The symbols are LuaJIT's. */
static bool keeps_false(Tokens *tokens) {
    bool keeps = tokens->kind == TOKEN_END || tokens_at(tokens, "and");
    while (keeps && tokens_next(tokens)) {
        keeps = !tokens_at(tokens, "or") &&
                !(tokens->kind == TOKEN_SYMBOL && strchr("?|", tokens->start[0]));
    }
    return keeps;
}

/* Lua itself reads the literals. */
Comparison comparison_read(lua_State *thread, const char *text) {
    Comparison comparison = {0};
    Operand *operands = comparison.operands;
    Tokens tokens = tokens_open(text, strlen(text));
    luaL_Buffer constants;
    luaL_buffinit(thread, &constants);
    luaL_addstring(&constants, "return {");
    if (read_operand(&tokens, &operands[0], 1, &constants)) {
        comparison.relation = read_relation(&tokens);
    }
    bool is_read = comparison.relation != RELATION_NONE &&
                   read_operand(&tokens, &operands[1], operands[0].last + 1, &constants) &&
                   keeps_false(&tokens);
    luaL_addchar(&constants, '}');
    luaL_pushresult(&constants);
    const char *code = lua_tostring(thread, -1);
    if (!is_read ||
        compat_load_text(thread, code, strlen(code), "=" EVALUATE_CHUNK_NAME) != LUA_OK) {
        return (Comparison){0};
    }
    lua_call(thread, 0, 1);
    for (size_t side = 0; side < 2; side++) {
        lua_rawgeti(thread, -1, operands[side].first);
        operands[side].type = lua_type(thread, -1);
        lua_pop(thread, 1);
    }
    return comparison;
}

/* ---- Testing ---- */

typedef struct Found {
    int index; /* 0 if only Lua can tell the value. */
    int type;
} Found;

/* Pops a key, pushes its value and gives its type. */
static inline int get_raw(lua_State *thread, int table) {
#if LUA_VERSION_NUM >= 503
    return lua_rawget(thread, table);
#else
    lua_rawget(thread, table);
    return lua_type(thread, -1);
#endif
}

/* `top` follows the stack's. */
static inline Found find_value(const Operand *operand, lua_State *thread, int constants, int *top) {
    if (operand->is_literal) {
        lua_rawgeti(thread, constants, operand->first);
        return (Found){++*top, operand->type};
    }
    Found found = {constants + operand->slot, lua_type(thread, constants + operand->slot)};
    for (int key = operand->first + !operand->is_global; key <= operand->last; key++) {
        if (found.type != LUA_TTABLE) {
            return (Found){0};
        }
        lua_rawgeti(thread, constants, key);
        int type = get_raw(thread, found.index);
        if (type == LUA_TNIL && lua_getmetatable(thread, found.index)) {
            return (Found){0};
        }
        found = (Found){++*top, type};
    }
    return found;
}

/* Only numbers, for which no metamethod can apply. */
static bool is_below(lua_State *thread, int left, int right, bool or_equal) {
#if LUA_VERSION_NUM >= 502
    return lua_compare(thread, left, right, or_equal ? LUA_OPLE : LUA_OPLT);
#else
    return or_equal ? lua_tonumber(thread, left) <= lua_tonumber(thread, right)
                    : lua_tonumber(thread, left) < lua_tonumber(thread, right);
#endif
}

/* Two tables or two userdata may have __eq, and LuaJIT compares an FFI value with anything. */
static bool is_equality_raw(Found left, Found right) {
    return left.type <= LUA_TTHREAD && right.type <= LUA_TTHREAD &&
           (left.type != right.type || (left.type != LUA_TTABLE && left.type != LUA_TUSERDATA));
}

bool comparison_is_false(const Comparison *comparison, lua_State *thread, int constants) {
    int top = lua_gettop(thread);
    Found left = find_value(&comparison->operands[0], thread, constants, &top);
    Found right = left.index ? find_value(&comparison->operands[1], thread, constants, &top) : left;
    if (!right.index) {
        return false;
    }
    Relation relation = comparison->relation;
    if (relation == RELATION_EQUAL || relation == RELATION_UNEQUAL) {
        return is_equality_raw(left, right) &&
               lua_rawequal(thread, left.index, right.index) == (relation == RELATION_UNEQUAL);
    }
    if (left.type != LUA_TNUMBER || right.type != LUA_TNUMBER) {
        return false;
    }
    return relation <= RELATION_LESS_OR_EQUAL
               ? !is_below(thread, left.index, right.index, relation != RELATION_LESS)
               : !is_below(thread, right.index, left.index, relation != RELATION_GREATER);
}
