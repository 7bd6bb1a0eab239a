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
static bool read_operand(Tokens *tokens, PlainOperand *operand, int first, luaL_Buffer *constants) {
    tokens_next(tokens);
    const char *start = tokens->start;
    if (tokens_at(tokens, "-") && (!tokens_next(tokens) || tokens->kind != TOKEN_NUMBER)) {
        return false;
    }
    *operand = (PlainOperand){start, (size_t)(tokens->start + tokens->length - start),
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
PlainComparison comparison_read(lua_State *thread, const char *text) {
    PlainComparison comparison = {0};
    PlainOperand *operands = comparison.operands;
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
        return (PlainComparison){0};
    }
    lua_call(thread, 0, 1);
    for (size_t side = 0; side < 2; side++) {
        lua_rawgeti(thread, -1, operands[side].first);
        operands[side].type = lua_type(thread, -1);
        operands[side].number = lua_tonumber(thread, -1);
        lua_pop(thread, 1);
    }
    return comparison;
}

/* ---- Testing ---- */

typedef struct Test {
    const PlainComparison *comparison;
    lua_State *thread;
    int base;
    int constants; /* These two are 0 until the constants are pushed. */
    int top;
} Test;

typedef struct RawValue {
    int type; /* LUA_TNONE if only Lua can tell the value. */
    int index;
    lua_Number number;
} RawValue;

static inline void push_constant(Test *test, int number) {
    if (!test->constants) {
        compat_raw_get_pointer(test->thread, LUA_REGISTRYINDEX, test->comparison);
        test->constants = test->top = lua_gettop(test->thread);
    }
    lua_rawgeti(test->thread, test->constants, number);
    test->top++;
}

/* Pops a key, pushes its value and gives its type. */
static inline int get_raw(lua_State *thread, int table) {
#if LUA_VERSION_NUM >= 503
    return lua_rawget(thread, table);
#else
    lua_rawget(thread, table);
    return lua_type(thread, -1);
#endif
}

__attribute__((always_inline)) static inline RawValue find_value(Test *test,
                                                                 const PlainOperand *operand) {
    lua_State *thread = test->thread;
    if (operand->is_literal) {
        if (operand->type != LUA_TNUMBER) {
            push_constant(test, operand->first);
        }
        return (RawValue){operand->type, test->top, operand->number};
    }
    int index = test->base + operand->slot;
    int type = lua_type(thread, index);
    for (int key = operand->first + !operand->is_global; key <= operand->last; key++) {
        if (type != LUA_TTABLE) {
            return (RawValue){.type = LUA_TNONE};
        }
        push_constant(test, key);
        type = get_raw(thread, index);
        if (type == LUA_TNIL && lua_getmetatable(thread, index)) {
            return (RawValue){.type = LUA_TNONE};
        }
        index = test->top;
    }
    return (RawValue){type, index, type == LUA_TNUMBER ? lua_tonumber(thread, index) : 0};
}

/* A large integer is rounded, so that it may seem equal to a neighbour. It keeps any other order.
 */
static bool is_false_for_numbers(Relation relation, lua_Number left, lua_Number right) {
    const lua_Number exact_limit = sizeof left < sizeof(double) ? 0x1p24 : 0x1p53;
    if (left == right && (left >= exact_limit || left <= -exact_limit)) {
        return false;
    }
    switch (relation) {
    case RELATION_EQUAL:
        return left != right;
    case RELATION_UNEQUAL:
        return left == right;
    case RELATION_LESS:
        return !(left < right);
    case RELATION_LESS_OR_EQUAL:
        return !(left <= right);
    case RELATION_GREATER:
        return !(left > right);
    default:
        return !(left >= right);
    }
}

/* Two tables or two userdata may have __eq, and LuaJIT compares an FFI value with anything. */
static bool is_equality_raw(RawValue left, RawValue right) {
    return left.type <= LUA_TTHREAD && right.type <= LUA_TTHREAD &&
           (left.type != right.type || (left.type != LUA_TTABLE && left.type != LUA_TUSERDATA));
}

bool comparison_is_false(const PlainComparison *comparison, lua_State *thread, int base) {
    Test test = {comparison, thread, .base = base};
    RawValue left = find_value(&test, &comparison->operands[0]);
    RawValue right = left.type == LUA_TNONE ? left : find_value(&test, &comparison->operands[1]);
    Relation relation = comparison->relation;
    if (left.type == LUA_TNUMBER && right.type == LUA_TNUMBER) {
        return is_false_for_numbers(relation, left.number, right.number);
    }
    if (right.type == LUA_TNONE || relation > RELATION_UNEQUAL || !is_equality_raw(left, right)) {
        return false;
    }
    bool is_equal = left.type == right.type && lua_rawequal(thread, left.index, right.index);
    return is_equal == (relation == RELATION_UNEQUAL);
}
