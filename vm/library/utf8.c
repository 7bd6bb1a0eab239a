/* The utf8 library: section 6.5 of the manual. */
#include <stdint.h>

#include "library/support.h"
#include "lualib.h"

enum {
    LARGEST_UNICODE = 0x10FFFF,
    FIRST_SURROGATE = 0xD800,
    LAST_SURROGATE = 0xDFFF,
    LARGEST_CODE = 0x7FFFFFFF, /* Lua keeps the original UTF-8, of up to six bytes. */
    LONGEST_SEQUENCE = 6,
    PAYLOAD_BITS = 6, /* In each continuation byte. */
    PAYLOAD_MASK = (1 << PAYLOAD_BITS) - 1,
};

#define INVALID_CODE "invalid UTF-8 code"

static bool is_continuation(char byte) {
    return (byte & 0xC0) == 0x80;
}

/* The bytes in the shortest encoding of `code`: 2 hold 11 bits, and each further one 5 more. */
static int encoded_length(uint32_t code) {
    int bits = 32 - __builtin_clz(code | 1);
    return code < 0x80 ? 1 : (bits + 3) / 5;
}

/* Returns the length of the sequence, or 0 if it is invalid. The string's terminator ends one that
 * is cut short. */
static inline int decode(const char *text, bool is_lax, uint32_t *code) {
    uint32_t lead = (uint8_t)text[0];
    *code = lead;
    if (lead < 0x80) {
        return 1;
    }
    int length = __builtin_clz(~(lead << 24));
    if (length == 1 || length > LONGEST_SEQUENCE) {
        return 0;
    }
    uint32_t value = lead & 0x7FU >> length;
    for (int index = 1; index < length; index++) {
        if (!is_continuation(text[index])) {
            return 0;
        }
        value = value << PAYLOAD_BITS | (text[index] & PAYLOAD_MASK);
    }
    *code = value;
    bool is_unicode =
        value <= LARGEST_UNICODE && (value < FIRST_SURROGATE || value > LAST_SURROGATE);
    return encoded_length(value) == length && (is_lax || is_unicode) ? length : 0;
}

static void add_encoded(luaL_Buffer *text, uint32_t code) {
    int length = encoded_length(code);
    char *bytes = luaL_prepbuffsize(text, LONGEST_SEQUENCE);
    for (int index = length - 1; index > 0; index--) {
        bytes[index] = (char)(0x80 | (code & PAYLOAD_MASK));
        code >>= PAYLOAD_BITS;
    }
    bytes[0] = (char)(length == 1 ? code : 0xFF00U >> length | code);
    luaL_addsize(text, length);
}

static int utf8_char(lua_State *state) {
    int count = lua_gettop(state);
    luaL_Buffer text;
    luaL_buffinit(state, &text);
    for (int argument = 1; argument <= count; argument++) {
        lua_Unsigned code = (lua_Unsigned)luaL_checkinteger(state, argument);
        luaL_argcheck(state, code <= LARGEST_CODE, argument, "value out of range");
        add_encoded(&text, (uint32_t)code);
    }
    luaL_pushresult(&text);
    return 1;
}

static lua_Unsigned optional_position(lua_State *state, int argument, lua_Integer fallback,
                                      size_t length) {
    return absolute_position(luaL_optinteger(state, argument, fallback), length);
}

static int utf8_len(lua_State *state) {
    size_t length;
    const char *text = luaL_checklstring(state, 1, &length);
    lua_Unsigned offset = optional_position(state, 2, 1, length) - 1;
    lua_Unsigned end = optional_position(state, 3, -1, length);
    bool is_lax = lua_toboolean(state, 4);
    luaL_argcheck(state, offset <= length, 2, "initial position out of bounds");
    luaL_argcheck(state, end <= length, 3, "final position out of bounds");

    lua_Integer count = 0;
    for (; offset < end; count++) {
        uint32_t code;
        int size = decode(text + offset, is_lax, &code);
        if (size == 0) {
            lua_pushinteger(state, (lua_Integer)offset + 1);
            return return_failure(state);
        }
        offset += (lua_Unsigned)size;
    }
    return return_integer(state, count);
}

/* Pushes the code at `text`, and returns the length of its sequence. */
static inline int push_code(lua_State *state, const char *text, bool is_lax) {
    uint32_t code;
    int size = decode(text, is_lax, &code);
    if (size == 0) {
        luaL_error(state, INVALID_CODE);
    }
    lua_pushinteger(state, code);
    return size;
}

static int utf8_codepoint(lua_State *state) {
    size_t length;
    const char *text = luaL_checklstring(state, 1, &length);
    lua_Unsigned first = optional_position(state, 2, 1, length);
    lua_Unsigned last = optional_position(state, 3, (lua_Integer)first, length);
    bool is_lax = lua_toboolean(state, 4);
    luaL_argcheck(state, first >= 1, 2, "out of bounds");
    luaL_argcheck(state, last <= length, 3, "out of bounds");
    if (first > last) {
        return 0;
    }
    luaL_checkstack(state, clamp_to_int((lua_Integer)(last - first + 1)), "string slice too long");
    int count = 0;
    for (lua_Unsigned offset = first - 1; offset < last; count++) {
        offset += (lua_Unsigned)push_code(state, text + offset, is_lax);
    }
    return count;
}

/* Both rely on the string's terminator, which is not a continuation byte. */
static size_t skip_continuations(const char *text, size_t offset) {
    while (is_continuation(text[offset])) {
        offset++;
    }
    return offset;
}

static size_t sequence_start(const char *text, size_t offset) {
    while (offset > 0 && is_continuation(text[offset])) {
        offset--;
    }
    return offset;
}

static int utf8_offset(lua_State *state) {
    size_t length;
    const char *text = luaL_checklstring(state, 1, &length);
    lua_Integer number = luaL_checkinteger(state, 2);
    lua_Unsigned offset =
        optional_position(state, 3, number >= 0 ? 1 : (lua_Integer)length + 1, length) - 1;
    luaL_argcheck(state, offset <= length, 3, "position out of bounds");
    if (number == 0) {
        return return_integer(state, (lua_Integer)sequence_start(text, offset) + 1);
    }
    if (is_continuation(text[offset])) {
        return luaL_error(state, "initial position is a continuation byte");
    }
    lua_Integer steps = number > 0 ? number - 1 : number;
    for (; steps > 0 && offset < length; steps--) {
        offset = skip_continuations(text, offset + 1);
    }
    for (; steps < 0 && offset > 0; steps++) {
        offset = sequence_start(text, offset - 1);
    }
    return steps == 0 ? return_integer(state, (lua_Integer)offset + 1) : return_fail(state);
}

static inline int next_code(lua_State *state, bool is_lax) {
    size_t length;
    const char *text = luaL_checklstring(state, 1, &length);
    /* The last sequence's position is the offset of its second byte. */
    lua_Unsigned offset = (lua_Unsigned)lua_tointeger(state, 2);
    offset = offset < length ? skip_continuations(text, offset) : length;
    if (offset == length) {
        return 0;
    }
    lua_pushinteger(state, (lua_Integer)offset + 1);
    if (is_continuation(text[offset + (size_t)push_code(state, text + offset, is_lax)])) {
        return luaL_error(state, INVALID_CODE);
    }
    return 2;
}

static int next_strict_code(lua_State *state) {
    return next_code(state, false);
}

static int next_lax_code(lua_State *state) {
    return next_code(state, true);
}

static int utf8_codes(lua_State *state) {
    luaL_argcheck(state, !is_continuation(luaL_checkstring(state, 1)[0]), 1, INVALID_CODE);
    lua_pushcfunction(state, lua_toboolean(state, 2) ? next_lax_code : next_strict_code);
    lua_pushvalue(state, 1);
    lua_pushinteger(state, 0);
    return 3;
}

static const luaL_Reg utf8_functions[] = {
    {"char", utf8_char}, {"codepoint", utf8_codepoint}, {"codes", utf8_codes},
    {"len", utf8_len},   {"offset", utf8_offset},       {NULL, NULL},
};

int luaopen_utf8(lua_State *state) {
    static const char pattern[] = "[\0-\x7F\xC2-\xFD][\x80-\xBF]*";
    luaL_newlib(state, utf8_functions);
    lua_pushlstring(state, pattern, sizeof pattern - 1);
    lua_setfield(state, -2, "charpattern");
    return 1;
}
