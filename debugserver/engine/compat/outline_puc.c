/* The dumps of PUC Lua 5.1 to 5.5, and of our VM. */
#include "engine/compat/outline_reader.h"

/* Bytes before the first function, with its count of upvalues. */
static const size_t header_size =
    LUA_VERSION_NUM == 501   ? 12
    : LUA_VERSION_NUM == 502 ? 18
    : LUA_VERSION_NUM == 503 ? 18 + sizeof(lua_Integer) + sizeof(lua_Number)
    : LUA_VERSION_NUM == 504 ? 16 + sizeof(lua_Integer) + sizeof(lua_Number)
                             : 25 + sizeof(lua_Integer) + sizeof(lua_Number);

/* A count or a line: an int before 5.4, and then seven bits a byte. The high bit marks the last
 * byte in 5.4, and all but the last in 5.5. */
static size_t read_number(Reader *reader) {
    if (LUA_VERSION_NUM < 504) {
        unsigned number = 0;
        read_raw(reader, &number, sizeof number);
        return number;
    }
    size_t number = 0;
    for (bool is_last = false; !is_last && !reader->failed;) {
        unsigned byte = read_byte(reader);
        number = number << 7 | (byte & 0x7f);
        is_last = (byte >= 0x80) == (LUA_VERSION_NUM == 504);
    }
    return number;
}

static void align(Reader *reader) {
    if (LUA_VERSION_NUM >= 505) {
        take(reader, (size_t)(reader->start - reader->next) % sizeof(int));
    }
}

/* Gives its hash, or 0 if there is none. */
static uint64_t read_string(Reader *reader) {
    size_t size = LUA_VERSION_NUM >= 504   ? read_number(reader)
                  : LUA_VERSION_NUM == 503 ? read_byte(reader)
                                           : 0;
    if (LUA_VERSION_NUM < 503 || (LUA_VERSION_NUM == 503 && size == 0xff)) {
        read_raw(reader, &size, sizeof size);
    }
    if (size == 0) {
        size_t earlier = LUA_VERSION_NUM >= 505 ? read_number(reader) : 0;
        return earlier > 0 && earlier <= reader->strings.count ? reader->strings.items[earlier - 1]
                                                               : 0;
    }
    uint64_t hash = take_hash(reader, size - 1);
    take(reader, LUA_VERSION_NUM < 503 || LUA_VERSION_NUM >= 505); /* The terminator. */
    reader->failed |= LUA_VERSION_NUM >= 505 && !ARRAY_PUSH(&reader->strings, hash);
    return hash;
}

static void read_constant(Reader *reader) {
    unsigned tag = read_byte(reader);
    unsigned type = tag & 0x0f;
    bool is_integer = LUA_VERSION_NUM >= 503 && (tag == type) == (LUA_VERSION_NUM >= 504);
    add_hash(reader, tag);
    if (type == LUA_TSTRING) {
        add_hash(reader, read_string(reader));
    } else if (type == LUA_TNUMBER && is_integer && LUA_VERSION_NUM >= 505) {
        add_hash(reader, read_number(reader));
    } else if (type == LUA_TNUMBER) {
        add_hash(reader, take_hash(reader, is_integer ? sizeof(lua_Integer) : sizeof(lua_Number)));
    } else if (type == LUA_TBOOLEAN && LUA_VERSION_NUM < 504) {
        add_hash(reader, read_byte(reader));
    }
}

static void read_local(Reader *reader) {
    const unsigned char *string = reader->next;
    OutlineLocal local = {.name_hash = read_string(reader)};
    add_hash(reader, local.name_hash);
    local.start = read_number(reader);
    local.end = read_number(reader);
    if (!reader->failed) {
        local.name = LUA_VERSION_NUM == 501 ? (const char *)string + sizeof(size_t) : NULL;
        reader->failed = !ARRAY_PUSH(&reader->locals, local);
    }
}

static void read_upvalue(Reader *reader) {
    add_upvalue(reader, read_string(reader));
}

/* Gives their number. */
static size_t read_each(Reader *reader, void (*read_one)(Reader *reader)) {
    size_t count = read_number(reader);
    for (size_t index = 0; index < count && !reader->failed; index++) {
        read_one(reader);
    }
    return count;
}

static void read_line(Reader *reader) {
    add_line(reader, (int)read_number(reader));
}

static int read_anchor_field(Reader *reader) {
    if (LUA_VERSION_NUM == 504) {
        return (int)read_number(reader);
    }
    int field = 0;
    align(reader);
    read_raw(reader, &field, sizeof field);
    return field;
}

/* Since 5.4, each instruction has the distance from the line before, or a mark that sends it to the
 * next of the absolute lines that follow. A vararg function starts with one that causes no event.
 */
static void read_relative_lines(Reader *reader, int line, bool is_vararg) {
    size_t count = read_number(reader);
    const signed char *distances = (const signed char *)take(reader, count);
    read_number(reader);
    for (size_t position = 0; position < count && !reader->failed; position++) {
        if (distances[position] == INT8_MIN) {
            read_anchor_field(reader);
            line = read_anchor_field(reader);
        } else {
            line += distances[position];
        }
        if (position > 0 || !is_vararg) {
            add_line(reader, line);
        }
    }
}

/* It recurses no deeper than the compiler did. */
static void read_function(Reader *reader) {
    bool starts_with_source = LUA_VERSION_NUM != 502 && LUA_VERSION_NUM < 505;
    if (starts_with_source) {
        read_string(reader);
    }
    int first_line = (int)read_number(reader);
    int last_line = (int)read_number(reader);
    take(reader, LUA_VERSION_NUM == 501);
    reader->hash = read_byte(reader); /* The number of parameters. */
    bool is_vararg = read_byte(reader) & 3;
    take(reader, 1);

    size_t instruction_count = read_number(reader);
    align(reader);
    const unsigned char *instructions = reader->next;
    add_hash(reader, take_hash(reader, instruction_count * INSTRUCTION_SIZE) + is_vararg);
    read_each(reader, read_constant);
    if (LUA_VERSION_NUM >= 503) {
        take(reader, read_number(reader) * (LUA_VERSION_NUM == 503 ? 2 : 3)); /* Upvalues. */
    }
    uint64_t hash = reader->hash;
    size_t child_count = read_each(reader, read_function);
    reader->hash = hash;
    if (LUA_VERSION_NUM == 502) {
        take(reader, read_number(reader) * 2);
    }
    if (!starts_with_source) {
        read_string(reader);
    }
    if (LUA_VERSION_NUM >= 504) {
        read_relative_lines(reader, first_line, is_vararg);
    } else {
        read_each(reader, read_line);
    }
    read_each(reader, read_local);
    read_each(reader, read_upvalue);
    finish_function(reader,
                    (Outline){first_line, last_line, .instructions = instructions,
                              .instruction_count = instruction_count, .child_count = child_count});
}

void outline_read_puc(Reader *reader) {
    take(reader, header_size);
    read_function(reader);
}
