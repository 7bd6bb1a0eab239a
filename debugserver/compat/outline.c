#include "compat/outline.h"

#include <stdint.h>
#include <string.h>

#include "text/array.h"

typedef struct Reader {
    const unsigned char *start;
    const unsigned char *next;
    const unsigned char *end;
    bool failed; /* Then every read gives 0. */
    ARRAY(int) lines;
    void (*visit)(void *context, const Outline *outline);
    void *context;
} Reader;

enum {
    INSTRUCTION_SIZE = 4,
};

static const unsigned char *take(Reader *reader, size_t size) {
    if (reader->failed || size > (size_t)(reader->end - reader->next)) {
        reader->failed = true;
        return NULL;
    }
    reader->next += size;
    return reader->next - size;
}

static void read_raw(Reader *reader, void *value, size_t size) {
    const unsigned char *bytes = take(reader, size);
    if (bytes) {
        memcpy(value, bytes, size);
    }
}

static unsigned read_byte(Reader *reader) {
    const unsigned char *byte = take(reader, 1);
    return byte ? *byte : 0;
}

static void add_line(Reader *reader, int line) {
    reader->failed |= !ARRAY_PUSH(&reader->lines, line);
}

static void finish_function(Reader *reader, int first_line, int last_line) {
    Outline outline = {first_line, last_line, reader->lines.items, reader->lines.count};
    if (!reader->failed) {
        reader->visit(reader->context, &outline);
    }
    reader->lines.count = 0;
}

/* ---- PUC Lua ---- */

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

static void skip_string(Reader *reader) {
    size_t size = LUA_VERSION_NUM >= 504   ? read_number(reader)
                  : LUA_VERSION_NUM == 503 ? read_byte(reader)
                                           : 0;
    if (LUA_VERSION_NUM < 503 || (LUA_VERSION_NUM == 503 && size == 0xff)) {
        read_raw(reader, &size, sizeof size);
    }
    if (size > 0) {
        bool keeps_terminator = LUA_VERSION_NUM < 503 || LUA_VERSION_NUM >= 505;
        take(reader, keeps_terminator ? size : size - 1);
    } else if (LUA_VERSION_NUM >= 505) {
        read_number(reader); /* Which earlier string it repeats. */
    }
}

static void skip_constant(Reader *reader) {
    unsigned tag = read_byte(reader);
    unsigned type = tag & 0x0f;
    bool is_integer = LUA_VERSION_NUM >= 503 && (tag == type) == (LUA_VERSION_NUM >= 504);
    if (type == LUA_TSTRING) {
        skip_string(reader);
    } else if (type == LUA_TNUMBER && is_integer && LUA_VERSION_NUM >= 505) {
        read_number(reader);
    } else if (type == LUA_TNUMBER) {
        take(reader, is_integer ? sizeof(lua_Integer) : sizeof(lua_Number));
    } else if (type == LUA_TBOOLEAN && LUA_VERSION_NUM < 504) {
        take(reader, 1);
    }
}

static void skip_variable(Reader *reader) {
    skip_string(reader);
    read_number(reader);
    read_number(reader);
}

static void read_each(Reader *reader, void (*read_one)(Reader *reader)) {
    for (size_t count = read_number(reader); count > 0 && !reader->failed; count--) {
        read_one(reader);
    }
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
        skip_string(reader);
    }
    int first_line = (int)read_number(reader);
    int last_line = (int)read_number(reader);
    take(reader, LUA_VERSION_NUM == 501 ? 2 : 1);
    bool is_vararg = read_byte(reader) & 3;
    take(reader, 1);

    size_t instruction_count = read_number(reader);
    align(reader);
    take(reader, instruction_count * INSTRUCTION_SIZE);
    read_each(reader, skip_constant);
    if (LUA_VERSION_NUM >= 503) {
        take(reader, read_number(reader) * (LUA_VERSION_NUM == 503 ? 2 : 3)); /* Upvalues. */
    }
    read_each(reader, read_function);
    if (LUA_VERSION_NUM == 502) {
        take(reader, read_number(reader) * 2);
    }
    if (!starts_with_source) {
        skip_string(reader);
    }
    if (LUA_VERSION_NUM >= 504) {
        read_relative_lines(reader, first_line, is_vararg);
    } else {
        read_each(reader, read_line);
    }
    read_each(reader, skip_variable);
    read_each(reader, skip_string);
    finish_function(reader, first_line, last_line);
}

/* ---- LuaJIT ---- */

static const char luajit_signature[] = "\033LJ";

enum {
    LUAJIT_STRIPPED = 2,
};

static size_t read_luajit_number(Reader *reader) {
    size_t number = 0;
    unsigned byte = 0x80;
    for (unsigned shift = 0; byte >= 0x80 && shift < 64; shift += 7) {
        byte = read_byte(reader);
        number |= (size_t)(byte & 0x7f) << shift;
    }
    return number;
}

/* Lines count from the function's first, in the narrowest type that holds its last. */
static int read_luajit_line(Reader *reader, size_t span) {
    if (span <= UINT8_MAX) {
        return (int)read_byte(reader);
    }
    uint16_t narrow = 0;
    uint32_t wide = 0;
    if (span <= UINT16_MAX) {
        read_raw(reader, &narrow, sizeof narrow);
    } else {
        read_raw(reader, &wide, sizeof wide);
    }
    return (int)(narrow + wide);
}

static void read_luajit_function(Reader *reader, size_t size, bool is_stripped) {
    const unsigned char *start = reader->next;
    take(reader, 4);
    read_luajit_number(reader);
    read_luajit_number(reader);
    size_t instruction_count = read_luajit_number(reader);
    size_t debug_size = is_stripped ? 0 : read_luajit_number(reader);
    int first_line = debug_size ? (int)read_luajit_number(reader) : 0;
    size_t span = debug_size ? read_luajit_number(reader) : 0;

    /* The debug information comes last, and starts with the lines. */
    take(reader, size - debug_size - (size_t)(reader->next - start));
    for (; debug_size > 0 && instruction_count > 0 && !reader->failed; instruction_count--) {
        add_line(reader, first_line + read_luajit_line(reader, span));
    }
    take(reader, size - (size_t)(reader->next - start));
    finish_function(reader, first_line, first_line + (int)span);
}

static void read_luajit_dump(Reader *reader) {
    take(reader, strlen(luajit_signature) + 1);
    bool is_stripped = read_luajit_number(reader) & LUAJIT_STRIPPED;
    if (!is_stripped) {
        take(reader, read_luajit_number(reader));
    }
    for (size_t size; (size = read_luajit_number(reader)) > 0;) {
        read_luajit_function(reader, size, is_stripped);
    }
}

bool outline_read(const Text *dump, void (*visit)(void *context, const Outline *outline),
                  void *context) {
    const unsigned char *bytes = (const unsigned char *)text_string(dump);
    Reader reader = {bytes, bytes, bytes + dump->length, .visit = visit, .context = context};
    if (strncmp(text_string(dump), luajit_signature, strlen(luajit_signature)) == 0) {
        read_luajit_dump(&reader);
    } else {
        take(&reader, header_size);
        read_function(&reader);
    }
    ARRAY_FREE(&reader.lines);
    return !reader.failed && reader.next == reader.end;
}

/* ---- Dumping ---- */

static int collect(lua_State *thread, const void *bytes, size_t length, void *dump) {
    (void)thread;
    if (length > 0) {
        text_append(dump, bytes, length);
    }
    return 0;
}

#if LUA_VERSION_NUM >= 503
/* Lua 5.5 allocates while it dumps. */
static int dump_protected(lua_State *thread) {
    lua_dump(thread, collect, lua_touserdata(thread, 1), false);
    return 0;
}

bool outline_dump(lua_State *thread, Text *dump) {
    int top = lua_gettop(thread);
    lua_pushcfunction(thread, dump_protected);
    lua_pushlightuserdata(thread, dump);
    lua_pushvalue(thread, top);
    int status = lua_pcall(thread, 2, 0, 0);
    lua_settop(thread, top);
    return status == LUA_OK && !dump->failed;
}
#else
bool outline_dump(lua_State *thread, Text *dump) {
    return lua_dump(thread, collect, dump) == 0 && !dump->failed;
}
#endif
