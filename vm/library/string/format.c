/* string.format. A table gives each conversion letter its writer and the flags that it allows. */
#include "library/string/format.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "library/parts.h"
#include "library/support.h"
#include "number/text.h"
#include "platform/c_locale.h"

typedef void Writer(luaL_Buffer *result, const Conversion *conversion, int argument);

static void write_integer(luaL_Buffer *result, const Conversion *conversion, int argument) {
    format_add_integer(result, conversion, luaL_checkinteger(result->L, argument));
}

static void write_float(luaL_Buffer *result, const Conversion *conversion, int argument) {
    format_add_float(result, conversion, luaL_checknumber(result->L, argument));
}

static void write_byte(luaL_Buffer *result, const Conversion *conversion, int argument) {
    char byte = (char)luaL_checkinteger(result->L, argument);
    format_add_padded(result, conversion, "", &byte, 1);
}

static void write_pointer(luaL_Buffer *result, const Conversion *conversion, int argument) {
    const void *pointer = lua_topointer(result->L, argument);
    char text[NUMBER_TEXT_CAPACITY] = "(null)";
    if (pointer != NULL) {
        snprintf(text, sizeof text, "%p", pointer);
    }
    format_add_padded(result, conversion, "", text, strlen(text));
}

static void write_string(luaL_Buffer *result, const Conversion *conversion, int argument) {
    lua_State *state = result->L;
    size_t length;
    const char *text = luaL_tolstring(state, argument, &length);
    if (conversion->length == strlen("%s")) {
        luaL_addvalue(result);
        return;
    }
    lua_replace(state, argument);
    luaL_argcheck(state, strlen(text) == length, argument, "string contains zeros");
    bool is_cut = conversion->flags & FLAG_PRECISION && conversion->precision < length;
    format_add_padded(result, conversion, "", text, is_cut ? conversion->precision : length);
}

static void add_escaped(luaL_Buffer *result, const unsigned char *byte) {
    luaL_addchar(result, '\\');
    if (*byte == '"' || *byte == '\\' || *byte == '\n') {
        luaL_addchar(result, (char)*byte);
    } else {
        /* A short escape would swallow a digit that follows it. */
        Conversion code = {.letter = 'd', .flags = FLAG_ZERO, .width = isdigit(byte[1]) ? 3 : 0};
        format_add_integer(result, &code, *byte);
    }
}

static void add_string_literal(luaL_Buffer *result, const char *text, size_t length) {
    const unsigned char *bytes = (const unsigned char *)text;
    luaL_addchar(result, '"');
    for (size_t index = 0; index < length; index++) {
        size_t start = index;
        while (!iscntrl(bytes[index]) && bytes[index] != '"' && bytes[index] != '\\') {
            index++; /* The terminator is a control character. */
        }
        add_short_text(result, text + start, index - start);
        if (index < length) {
            add_escaped(result, bytes + index);
        }
    }
    luaL_addchar(result, '"');
}

/* A numeral that reads back as exactly this number, in any locale. */
static const char *number_literal(lua_State *state, int argument, char text[NUMBER_TEXT_CAPACITY]) {
    if (lua_isinteger(state, argument)) {
        lua_Integer integer = lua_tointeger(state, argument);
        number_format_integer(integer, text);
        /* In decimal, the smallest integer would read as a float that is then negated. */
        return integer == LUA_MININTEGER ? "0x8000000000000000" : text;
    }
    lua_Number number = lua_tonumber(state, argument);
    if (isnan(number)) {
        return "(0/0)";
    }
    if (isinf(number)) {
        return number > 0 ? "1e9999" : "-1e9999";
    }
    snprintf(text, NUMBER_TEXT_CAPACITY, "%a", number);
    char *point = strchr(text, locale_decimal_point()[0]);
    if (point != NULL) {
        *point = '.';
    }
    return text;
}

static void write_literal(luaL_Buffer *result, const Conversion *conversion, int argument) {
    lua_State *state = result->L;
    if (conversion->length != strlen("%q")) {
        luaL_error(state, "specifier '%%q' cannot have modifiers");
    }
    int type = lua_type(state, argument);
    if (type == LUA_TSTRING) {
        add_string_literal(result, lua_tostring(state, argument), lua_rawlen(state, argument));
    } else if (type == LUA_TNUMBER) {
        char text[NUMBER_TEXT_CAPACITY];
        luaL_addstring(result, number_literal(state, argument, text));
    } else {
        luaL_argcheck(state, type == LUA_TNIL || type == LUA_TBOOLEAN, argument,
                      "value has no literal form");
        write_string(result, conversion, argument);
    }
}

enum {
    UNSIGNED_FLAGS = FLAG_LEFT | FLAG_ZERO | FLAG_PRECISION,
    SIGNED_FLAGS = UNSIGNED_FLAGS | FLAG_PLUS | FLAG_SPACE,
    ALL_FLAGS = SIGNED_FLAGS | FLAG_ALTERNATE,
};

typedef struct Specifier {
    Writer *write;
    unsigned allowed_flags;
} Specifier;

static const Specifier specifiers['x' + 1] = {
    ['c'] = {write_byte, FLAG_LEFT},
    ['d'] = {write_integer, SIGNED_FLAGS},
    ['i'] = {write_integer, SIGNED_FLAGS},
    ['u'] = {write_integer, UNSIGNED_FLAGS},
    ['o'] = {write_integer, UNSIGNED_FLAGS | FLAG_ALTERNATE},
    ['x'] = {write_integer, UNSIGNED_FLAGS | FLAG_ALTERNATE},
    ['X'] = {write_integer, UNSIGNED_FLAGS | FLAG_ALTERNATE},
    ['a'] = {write_float, ALL_FLAGS},
    ['A'] = {write_float, ALL_FLAGS},
    ['e'] = {write_float, ALL_FLAGS},
    ['E'] = {write_float, ALL_FLAGS},
    ['f'] = {write_float, ALL_FLAGS},
    ['g'] = {write_float, ALL_FLAGS},
    ['G'] = {write_float, ALL_FLAGS},
    ['p'] = {write_pointer, FLAG_LEFT},
    ['q'] = {write_literal, ALL_FLAGS},
    ['s'] = {write_string, FLAG_LEFT | FLAG_PRECISION},
};

static inline unsigned flag_of(char byte) {
    static const unsigned char flags[UCHAR_MAX + 1] = {['-'] = FLAG_LEFT,
                                                       ['+'] = FLAG_PLUS,
                                                       [' '] = FLAG_SPACE,
                                                       ['#'] = FLAG_ALTERNATE,
                                                       ['0'] = FLAG_ZERO};
    return flags[(unsigned char)byte];
}

static inline const char *parse_two_digits(const char *cursor, size_t *number) {
    for (int digits = 0; digits < 2 && *cursor >= '0' && *cursor <= '9'; digits++) {
        *number = *number * 10 + (size_t)(*cursor++ - '0');
    }
    return cursor;
}

static inline const Specifier *find_specifier(char letter) {
    bool is_known = (unsigned char)letter < sizeof specifiers / sizeof *specifiers &&
                    specifiers[(unsigned char)letter].write != NULL;
    return is_known ? &specifiers[(unsigned char)letter] : NULL;
}

static LUAL_RAISES void refuse_conversion(lua_State *state, const char *text) {
    size_t letter_offset = 1 + strspn(text + 1, "-+ #.0123456789");
    if (letter_offset >= LONGEST_CONVERSION) {
        luaL_error(state, "invalid format (too long)");
    }
    const char *shown = lua_pushlstring(state, text, letter_offset + 1);
    if (find_specifier(text[letter_offset]) == NULL) {
        luaL_error(state, "invalid conversion '%s' to 'format'", shown);
    }
    luaL_error(state, "invalid conversion specification: '%s'", shown);
}

static inline Writer *parse_conversion(lua_State *state, const char *text, Conversion *conversion) {
    *conversion = (Conversion){.text = text};
    const char *cursor = text + 1;
    for (; flag_of(*cursor) != 0; cursor++) {
        conversion->flags |= flag_of(*cursor);
    }
    cursor = parse_two_digits(cursor, &conversion->width);
    if (*cursor == '.') {
        conversion->flags |= FLAG_PRECISION;
        cursor = parse_two_digits(cursor + 1, &conversion->precision);
    }
    conversion->letter = *cursor;
    conversion->length = (size_t)(cursor + 1 - text);

    const Specifier *specifier = find_specifier(*cursor);
    if (specifier == NULL || conversion->flags & ~specifier->allowed_flags ||
        conversion->length > LONGEST_CONVERSION) {
        refuse_conversion(state, text);
    }
    return specifier->write;
}

int string_format(lua_State *state) {
    int argument_count = lua_gettop(state);
    int argument = 1;
    size_t length;
    const char *cursor = luaL_checklstring(state, argument, &length);
    const char *end = cursor + length;
    luaL_Buffer result;
    luaL_buffinit(state, &result);
    while (cursor < end) {
        if (cursor[0] != '%') {
            const char *stop = cursor + 1;
            if (stop < end && *stop != '%') {
                stop = strchrnul(stop, '%');
            }
            add_short_text(&result, cursor, (size_t)(stop - cursor));
            cursor = stop;
        } else if (cursor[1] == '%') {
            luaL_addchar(&result, '%');
            cursor += 2;
        } else {
            argument++;
            luaL_argcheck(state, argument <= argument_count, argument, "no value");
            Conversion conversion;
            parse_conversion(state, cursor, &conversion)(&result, &conversion, argument);
            cursor += conversion.length;
        }
    }
    luaL_pushresult(&result);
    return 1;
}
