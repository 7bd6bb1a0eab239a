/* string.pack, unpack and packsize: section 6.4.2 of the manual.
 *
 * A Layout turns the format into fields, each with its size and the padding before it.
 */
#include <stdalign.h>
#include <stdint.h>
#include <string.h>

#include "library/parts.h"
#include "library/support.h"

enum {
    WIDEST_INTEGER = 16,
    NATIVE_ALIGNMENT = alignof(lua_Number),
    LARGEST_SIZE = INT_MAX, /* Of a fixed string, and of what packsize reports. */
};

#define NATIVE_IS_LITTLE (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

typedef enum FieldKind {
    FIELD_INVALID,
    FIELD_SIGNED,
    FIELD_UNSIGNED,
    FIELD_FLOAT,
    FIELD_FIXED_STRING,
    FIELD_COUNTED_STRING, /* Its size is that of the count. */
    FIELD_TERMINATED_STRING,
    FIELD_PADDING, /* Has no value. Settings are padding of size 0. */
} FieldKind;

typedef struct Option {
    uint8_t kind;
    uint8_t size;
    bool is_resizable; /* A numeral may follow it. */
} Option;

static const Option options[UCHAR_MAX + 1] = {
    ['b'] = {FIELD_SIGNED, sizeof(char), false},
    ['B'] = {FIELD_UNSIGNED, sizeof(char), false},
    ['h'] = {FIELD_SIGNED, sizeof(short), false},
    ['H'] = {FIELD_UNSIGNED, sizeof(short), false},
    ['i'] = {FIELD_SIGNED, sizeof(int), true},
    ['I'] = {FIELD_UNSIGNED, sizeof(int), true},
    ['l'] = {FIELD_SIGNED, sizeof(long), false},
    ['L'] = {FIELD_UNSIGNED, sizeof(long), false},
    ['j'] = {FIELD_SIGNED, sizeof(lua_Integer), false},
    ['J'] = {FIELD_UNSIGNED, sizeof(lua_Integer), false},
    ['T'] = {FIELD_UNSIGNED, sizeof(size_t), false},
    ['f'] = {FIELD_FLOAT, sizeof(float), false},
    ['d'] = {FIELD_FLOAT, sizeof(double), false},
    ['n'] = {FIELD_FLOAT, sizeof(lua_Number), false},
    ['c'] = {FIELD_FIXED_STRING, 0, true},
    ['s'] = {FIELD_COUNTED_STRING, sizeof(size_t), true},
    ['z'] = {FIELD_TERMINATED_STRING, 0, false},
    ['x'] = {FIELD_PADDING, 1, false},
    ['X'] = {FIELD_PADDING, 0, false},
    [' '] = {FIELD_PADDING, 0, false},
    ['<'] = {FIELD_PADDING, 0, false},
    ['>'] = {FIELD_PADDING, 0, false},
    ['='] = {FIELD_PADDING, 0, false},
    ['!'] = {FIELD_PADDING, NATIVE_ALIGNMENT, true},
};

typedef struct PackLayout {
    lua_State *state;
    const char *format; /* What is left of it. */
    bool is_little;
    size_t maximum_alignment;
} PackLayout;

typedef struct Field {
    FieldKind kind;
    size_t size;
    size_t padding;
} Field;

static PackLayout start_layout(lua_State *state) {
    return (PackLayout){state, luaL_checkstring(state, 1), NATIVE_IS_LITTLE, 1};
}

static bool is_at_digit(const PackLayout *layout) {
    return *layout->format >= '0' && *layout->format <= '9';
}

/* A digit that would overflow is left over, and so is refused as an option. */
static size_t parse_size(PackLayout *layout, Option option) {
    bool is_integral = option.kind != FIELD_FIXED_STRING;
    if (!is_at_digit(layout)) {
        if (!is_integral) {
            luaL_error(layout->state, "missing size for format option 'c'");
        }
        return option.size;
    }
    int size = 0;
    while (is_at_digit(layout) && size <= (LARGEST_SIZE - 9) / 10) {
        size = size * 10 + (*layout->format++ - '0');
    }
    if (is_integral && (size < 1 || size > WIDEST_INTEGER)) {
        luaL_error(layout->state, "integral size (%d) out of limits [1,%d]", size, WIDEST_INTEGER);
    }
    return (size_t)size;
}

static inline Field parse_option(PackLayout *layout) {
    unsigned char letter = (unsigned char)*layout->format++;
    Option option = options[letter];
    if (option.kind == FIELD_INVALID) {
        luaL_error(layout->state, "invalid format option '%c'", letter);
    }
    Field field = {option.kind, option.is_resizable ? parse_size(layout, option) : option.size, 0};
    if (letter == '!') {
        layout->maximum_alignment = field.size;
        field.size = 0;
    } else if (letter >= '<' && letter <= '>') {
        layout->is_little = letter == '=' ? NATIVE_IS_LITTLE : letter == '<';
    }
    return field;
}

static inline size_t alignment_of(Field field) {
    return field.kind == FIELD_FIXED_STRING ? 0 : field.size;
}

/* The next field, for data that has reached `offset`. */
static inline Field next_field(PackLayout *layout, size_t offset) {
    bool borrows_alignment = *layout->format == 'X';
    Field field = parse_option(layout);
    size_t alignment = alignment_of(field);
    if (borrows_alignment) {
        alignment = *layout->format == '\0' ? 0 : alignment_of(parse_option(layout));
        luaL_argcheck(layout->state, alignment > 0, 1, "invalid next option for option 'X'");
    }
    alignment = alignment < layout->maximum_alignment ? alignment : layout->maximum_alignment;
    if (alignment > 1) {
        luaL_argcheck(layout->state, (alignment & (alignment - 1)) == 0, 1,
                      "format asks for alignment not power of 2");
        field.padding = -offset & (alignment - 1);
    }
    return field;
}

/* Where the byte of a given significance lies in a number of `size` bytes. */
static inline size_t byte_place(const PackLayout *layout, size_t significance, size_t size) {
    return layout->is_little ? significance : size - 1 - significance;
}

/* The low `size` bytes of `bits`, extended to all 64 bits. */
static inline uint64_t extend(uint64_t bits, size_t size, bool is_signed) {
    unsigned unused = size < sizeof bits ? (unsigned)(sizeof bits - size) * CHAR_BIT : 0;
    return is_signed ? (uint64_t)((int64_t)(bits << unused) >> unused) : bits << unused >> unused;
}

/* The byte that fills an integer's places beyond 64 bits. */
static inline uint8_t extension_byte(uint64_t bits, bool is_signed) {
    return is_signed && (int64_t)bits < 0 ? UINT8_MAX : 0;
}

typedef union FloatBits {
    float narrow;
    uint32_t narrow_bits;
    double wide;
    uint64_t wide_bits;
} FloatBits;

static void add_bits(luaL_Buffer *data, const PackLayout *layout, Field field, uint64_t bits) {
    uint8_t filler = extension_byte(bits, field.kind == FIELD_SIGNED);
    uint8_t *bytes = (uint8_t *)luaL_prepbuffsize(data, field.size);
    for (size_t index = 0; index < field.size; index++) {
        bytes[byte_place(layout, index, field.size)] =
            index < sizeof bits ? (uint8_t)(bits >> index * CHAR_BIT) : filler;
    }
    luaL_addsize(data, field.size);
}

static uint64_t check_number_bits(lua_State *state, Field field, int argument) {
    if (field.kind == FIELD_FLOAT) {
        lua_Number number = luaL_checknumber(state, argument);
        return field.size == sizeof(float) ? (FloatBits){.narrow = (float)number}.narrow_bits
                                           : (FloatBits){.wide = number}.wide_bits;
    }
    bool is_signed = field.kind == FIELD_SIGNED;
    uint64_t bits = (uint64_t)luaL_checkinteger(state, argument);
    luaL_argcheck(state, extend(bits, field.size, is_signed) == bits, argument,
                  is_signed ? "integer overflow" : "unsigned overflow");
    return bits;
}

static void pack_string(luaL_Buffer *data, const PackLayout *layout, Field field, int argument) {
    lua_State *state = layout->state;
    size_t length;
    const char *text = luaL_checklstring(state, argument, &length);
    size_t trailing_zeros = 0;
    if (field.kind == FIELD_FIXED_STRING) {
        luaL_argcheck(state, length <= field.size, argument, "string longer than given size");
        trailing_zeros = field.size - length;
    } else if (field.kind == FIELD_TERMINATED_STRING) {
        luaL_argcheck(state, strlen(text) == length, argument, "string contains zeros");
        trailing_zeros = 1;
    } else {
        luaL_argcheck(state, extend(length, field.size, false) == length, argument,
                      "string length does not fit in given size");
        add_bits(data, layout, field, length);
    }
    luaL_addlstring(data, text, length);
    add_repeated(data, '\0', trailing_zeros);
}

int string_pack(lua_State *state) {
    PackLayout layout = start_layout(state);
    lua_pushnil(state); /* A missing argument finds this, rather than the buffer. */
    luaL_Buffer data;
    luaL_buffinit(state, &data);
    for (int argument = 2; *layout.format != '\0';) {
        Field field = next_field(&layout, luaL_bufflen(&data));
        add_repeated(&data, '\0', field.padding);
        if (field.kind == FIELD_PADDING) {
            add_repeated(&data, '\0', field.size);
        } else if (field.kind >= FIELD_FIXED_STRING) {
            pack_string(&data, &layout, field, argument++);
        } else {
            add_bits(&data, &layout, field, check_number_bits(state, field, argument++));
        }
    }
    luaL_pushresult(&data);
    return 1;
}

int string_packsize(lua_State *state) {
    PackLayout layout = start_layout(state);
    size_t total = 0;
    while (*layout.format != '\0') {
        Field field = next_field(&layout, total);
        luaL_argcheck(state,
                      field.kind != FIELD_COUNTED_STRING && field.kind != FIELD_TERMINATED_STRING,
                      1, "variable-length format");
        total += field.padding + field.size;
        luaL_argcheck(state, total <= LARGEST_SIZE, 1, "format result too large");
    }
    return return_integer(state, (lua_Integer)total);
}

static uint64_t read_bits(const PackLayout *layout, Field field, const char *data) {
    const uint8_t *bytes = (const uint8_t *)data;
    bool is_signed = field.kind == FIELD_SIGNED;
    uint64_t bits = 0;
    for (size_t index = 0; index < field.size; index++) {
        uint64_t byte = bytes[byte_place(layout, index, field.size)];
        if (index < sizeof bits) {
            bits |= byte << index * CHAR_BIT;
        } else if (byte != extension_byte(bits, is_signed)) {
            luaL_error(layout->state, "%d-byte integer does not fit into Lua Integer",
                       (int)field.size);
        }
    }
    return extend(bits, field.size, is_signed);
}

/* Pushes a field's value, given the `available` bytes from its start. Returns how many it used. */
static size_t unpack_value(const PackLayout *layout, Field field, const char *data,
                           size_t available) {
    lua_State *state = layout->state;
    if (field.kind == FIELD_FIXED_STRING) {
        lua_pushlstring(state, data, field.size);
        return field.size;
    }
    if (field.kind == FIELD_TERMINATED_STRING) {
        size_t length = strlen(data);
        luaL_argcheck(state, length < available, 2, "unfinished string for format 'z'");
        lua_pushlstring(state, data, length);
        return length + 1;
    }
    uint64_t bits = read_bits(layout, field, data);
    if (field.kind == FIELD_COUNTED_STRING) {
        luaL_argcheck(state, bits <= available - field.size, 2, "data string too short");
        lua_pushlstring(state, data + field.size, bits);
        return field.size + bits;
    }
    if (field.kind != FIELD_FLOAT) {
        lua_pushinteger(state, (lua_Integer)bits);
    } else if (field.size == sizeof(float)) {
        lua_pushnumber(state, (FloatBits){.narrow_bits = (uint32_t)bits}.narrow);
    } else {
        lua_pushnumber(state, (FloatBits){.wide_bits = bits}.wide);
    }
    return field.size;
}

int string_unpack(lua_State *state) {
    PackLayout layout = start_layout(state);
    size_t length;
    const char *data = luaL_checklstring(state, 2, &length);
    lua_Unsigned offset = start_offset(luaL_optinteger(state, 3, 1), length);
    luaL_argcheck(state, offset <= length, 3, "initial position out of string");
    int count = 0;
    while (*layout.format != '\0') {
        Field field = next_field(&layout, offset);
        luaL_argcheck(state, field.padding + field.size <= length - offset, 2,
                      "data string too short");
        offset += field.padding;
        if (field.kind == FIELD_PADDING) {
            offset += field.size;
            continue;
        }
        luaL_checkstack(state, 2, "too many results");
        offset += unpack_value(&layout, field, data + offset, length - offset);
        count++;
    }
    return count + return_integer(state, (lua_Integer)offset + 1);
}
