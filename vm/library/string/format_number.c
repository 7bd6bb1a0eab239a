/* Numbers for string.format. The C library can write them all, but it parses the conversion again
 * and uses long arithmetic, so the everyday cases are written here with the same result.
 */
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "library/string/format.h"
#include "library/support.h"
#include "number/text.h"

/* The longest that any conversion can be: a sign, 309 digits, a point and 99 more. */
enum {
    NUMBER_CAPACITY = 420
};

enum {
    DEFAULT_PRECISION = 6
};

void format_add_padded(luaL_Buffer *result, const Conversion *conversion, const char *prefix,
                       const char *body, size_t length) {
    size_t prefix_length = prefix[0] != '\0';
    size_t used = prefix_length + length;
    size_t padding = conversion->width > used ? conversion->width - used : 0;
    unsigned alignment = conversion->flags & (FLAG_LEFT | FLAG_ZERO);
    add_repeated(result, ' ', alignment == 0 ? padding : 0);
    add_short_text(result, prefix, prefix_length);
    add_repeated(result, '0', alignment == FLAG_ZERO ? padding : 0);
    add_short_text(result, body, length);
    add_repeated(result, ' ', alignment & FLAG_LEFT ? padding : 0);
}

static const char *sign_of(const Conversion *conversion, bool is_negative) {
    if (is_negative) {
        return "-";
    }
    if (conversion->flags & FLAG_PLUS) {
        return "+";
    }
    return conversion->flags & FLAG_SPACE ? " " : "";
}

/* The conversion as C spells it, with `modifier` before the letter. */
static const char *spell(const Conversion *conversion, const char *modifier, char *text) {
    char *end = stpcpy(mempcpy(text, conversion->text, conversion->length - 1), modifier);
    end[0] = conversion->letter;
    end[1] = '\0';
    return text;
}

static void add_hexadecimal(luaL_Buffer *result, const Conversion *conversion, uint64_t bits) {
    const char *alphabet = conversion->letter == 'x' ? "0123456789abcdef" : "0123456789ABCDEF";
    char digits[2 * sizeof bits];
    size_t start = sizeof digits;
    do {
        digits[--start] = alphabet[bits % 16];
        bits /= 16;
    } while (bits != 0);
    format_add_padded(result, conversion, "", digits + start, sizeof digits - start);
}

void format_add_integer(luaL_Buffer *result, const Conversion *conversion, lua_Integer integer) {
    bool is_simple = !(conversion->flags & (FLAG_ALTERNATE | FLAG_PRECISION));
    char letter = conversion->letter;
    if (is_simple && (letter == 'd' || letter == 'i')) {
        char digits[NUMBER_TEXT_CAPACITY];
        size_t length = number_format_integer(integer, digits);
        bool is_negative = integer < 0;
        format_add_padded(result, conversion, sign_of(conversion, is_negative),
                          digits + is_negative, length - is_negative);
    } else if (is_simple && (letter == 'x' || letter == 'X')) {
        add_hexadecimal(result, conversion, (uint64_t)integer);
    } else {
        char text[LONGEST_CONVERSION + sizeof LUA_INTEGER_FRMLEN];
        char *space = luaL_prepbuffsize(result, NUMBER_CAPACITY);
        luaL_addsize(result, snprintf(space, NUMBER_CAPACITY,
                                      spell(conversion, LUA_INTEGER_FRMLEN, text), integer));
    }
}

static bool add_fixed(luaL_Buffer *result, const Conversion *conversion, double number) {
    int decimals =
        conversion->flags & FLAG_PRECISION ? (int)conversion->precision : DEFAULT_PRECISION;
    char digits[NUMBER_TEXT_CAPACITY];
    size_t length = number_format_fixed(fabs(number), decimals, digits);
    if (length == 0 || conversion->flags & FLAG_ALTERNATE) {
        return false;
    }
    format_add_padded(result, conversion, sign_of(conversion, signbit(number)), digits, length);
    return true;
}

void format_add_float(luaL_Buffer *result, const Conversion *conversion, lua_Number number) {
    if (conversion->letter == 'g' &&
        strncmp(conversion->text, LUA_NUMBER_FMT, conversion->length) == 0) {
        char *space = luaL_prepbuffsize(result, NUMBER_TEXT_CAPACITY);
        luaL_addsize(result, format_bare_float(number, space));
    } else if (conversion->letter != 'f' || !add_fixed(result, conversion, number)) {
        char text[LONGEST_CONVERSION + 1];
        char *space = luaL_prepbuffsize(result, NUMBER_CAPACITY);
        luaL_addsize(result, snprintf(space, NUMBER_CAPACITY, spell(conversion, "", text), number));
    }
}
