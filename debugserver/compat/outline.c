#include "compat/outline.h"

#include <stdint.h>
#include <string.h>

#include "sources/hash.h"
#include "text/array.h"

typedef struct Reader {
    const unsigned char *start;
    const unsigned char *next;
    const unsigned char *end;
    bool failed; /* Then every read gives 0. */
    ARRAY(int) lines;
    ARRAY(Word) words;       /* Of the function that is being read, after those around it. */
    ARRAY(uint64_t) strings; /* The hash of each so far, since Lua 5.5 writes a string once. */
    uint64_t hash;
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

static void add_hash(Reader *reader, uint64_t hash) {
    reader->hash = hash_bytes((const char *)&reader->hash, sizeof reader->hash) + hash;
}

static uint64_t take_hash(Reader *reader, size_t size) {
    const char *bytes = (const char *)take(reader, size);
    return bytes ? hash_bytes(bytes, size) : 0;
}

static void add_word(Reader *reader, uint64_t hash, WordKind kind) {
    add_hash(reader, hash);
    reader->failed |= !ARRAY_PUSH(&reader->words, (Word){hash, kind});
}

static void finish_function(Reader *reader, Outline outline, size_t first_word) {
    outline.lines = reader->lines.items;
    outline.line_count = reader->lines.count;
    outline.word_count = reader->words.count - first_word;
    outline.words = outline.word_count > 0 ? reader->words.items + first_word : NULL;
    outline.hash = reader->hash;
    if (!reader->failed) {
        reader->visit(reader->context, &outline);
    }
    reader->words.count = first_word;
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
        add_word(reader, read_string(reader), WORD_OTHER);
    } else if (type == LUA_TNUMBER && is_integer && LUA_VERSION_NUM >= 505) {
        add_hash(reader, read_number(reader));
    } else if (type == LUA_TNUMBER) {
        add_hash(reader, take_hash(reader, is_integer ? sizeof(lua_Integer) : sizeof(lua_Number)));
    } else if (type == LUA_TBOOLEAN && LUA_VERSION_NUM < 504) {
        add_hash(reader, read_byte(reader));
    }
}

static void read_local(Reader *reader) {
    add_word(reader, read_string(reader), WORD_LOCAL);
    read_number(reader);
    read_number(reader);
}

static void read_upvalue(Reader *reader) {
    add_word(reader, read_string(reader), WORD_UPVALUE);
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
    size_t first_word = reader->words.count;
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
    finish_function(reader, (Outline){first_line, last_line, .child_count = child_count},
                    first_word);
}

/* ---- LuaJIT ---- */

static const char luajit_signature[] = "\033LJ";

enum {
    LUAJIT_STRIPPED = 2,
    /* What a constant is. A string has its length added. */
    LUAJIT_CHILD = 0,
    LUAJIT_TABLE = 1,
    LUAJIT_COMPLEX = 4,
    LUAJIT_STRING = 5,
    /* What a key or a value in a constant table is, if it is no string. */
    LUAJIT_INTEGER = 3,
    LUAJIT_FLOAT = 4,
    /* A lower byte stands for the name of a loop's hidden variable. */
    LUAJIT_FIRST_NAME_BYTE = 7,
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

/* The rest of a constant of this kind, which may have several numbers. */
static uint64_t read_luajit_value(Reader *reader, size_t kind, int number_count) {
    if (kind >= LUAJIT_STRING) {
        uint64_t hash = take_hash(reader, kind - LUAJIT_STRING);
        reader->failed |= !ARRAY_PUSH(&reader->words, (Word){hash, WORD_OTHER});
        return hash;
    }
    uint64_t numbers[4] = {kind};
    for (int index = 0; index < number_count; index++) {
        numbers[index] += read_luajit_number(reader) << 3;
    }
    return hash_bytes((const char *)numbers, sizeof numbers);
}

static uint64_t read_luajit_item(Reader *reader) {
    size_t kind = read_luajit_number(reader);
    return read_luajit_value(reader, kind, kind == LUAJIT_FLOAT ? 2 : kind == LUAJIT_INTEGER);
}

/* Says whether it is an inner function. The fields of a table come in any order. */
static bool read_luajit_constant(Reader *reader) {
    size_t kind = read_luajit_number(reader);
    if (kind == LUAJIT_TABLE) {
        size_t item_count = read_luajit_number(reader);
        size_t field_count = read_luajit_number(reader);
        for (; item_count > 0 && !reader->failed; item_count--) {
            add_hash(reader, read_luajit_item(reader));
        }
        for (; field_count > 0 && !reader->failed; field_count--) {
            uint64_t key = read_luajit_item(reader);
            reader->hash += (key | 1) * read_luajit_item(reader);
        }
    } else if (kind != LUAJIT_CHILD) {
        add_hash(reader, read_luajit_value(reader, kind, kind == LUAJIT_COMPLEX ? 4 : 2));
    }
    return kind == LUAJIT_CHILD;
}

static void read_luajit_name(Reader *reader, WordKind kind) {
    size_t length = strnlen((const char *)reader->next, (size_t)(reader->end - reader->next));
    add_word(reader, take_hash(reader, length), kind);
    take(reader, 1);
}

static void read_luajit_names(Reader *reader, unsigned upvalue_count) {
    for (; upvalue_count > 0; upvalue_count--) {
        read_luajit_name(reader, WORD_UPVALUE);
    }
    while (!reader->failed && reader->next < reader->end && *reader->next != 0) {
        if (*reader->next < LUAJIT_FIRST_NAME_BYTE) {
            take(reader, 1);
        } else {
            read_luajit_name(reader, WORD_LOCAL);
        }
        read_luajit_number(reader);
        read_luajit_number(reader);
    }
}

static void read_luajit_function(Reader *reader, size_t size, bool is_stripped) {
    const unsigned char *start = reader->next;
    take(reader, 1);
    reader->hash = take_hash(reader, 2); /* The number of parameters, and of registers. */
    unsigned upvalue_count = read_byte(reader);
    size_t constant_count = read_luajit_number(reader);
    read_luajit_number(reader);
    size_t instruction_count = read_luajit_number(reader);
    size_t debug_size = is_stripped ? 0 : read_luajit_number(reader);
    Outline outline = {.first_line = debug_size ? (int)read_luajit_number(reader) : 0};
    size_t span = debug_size ? read_luajit_number(reader) : 0;
    outline.last_line = outline.first_line + (int)span;

    add_hash(reader, take_hash(reader, instruction_count * INSTRUCTION_SIZE));
    take(reader, upvalue_count * sizeof(uint16_t));
    for (; constant_count > 0 && !reader->failed; constant_count--) {
        outline.child_count += read_luajit_constant(reader);
    }
    /* After the numbers comes the debug information, which starts with the lines. */
    add_hash(reader, take_hash(reader, size - debug_size - (size_t)(reader->next - start)));
    for (; debug_size > 0 && instruction_count > 0 && !reader->failed; instruction_count--) {
        add_line(reader, outline.first_line + read_luajit_line(reader, span));
    }
    if (debug_size > 0) {
        read_luajit_names(reader, upvalue_count);
    }
    take(reader, size - (size_t)(reader->next - start));
    finish_function(reader, outline, 0);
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
    ARRAY_FREE(&reader.words);
    ARRAY_FREE(&reader.strings);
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
