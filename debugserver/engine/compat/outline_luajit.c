/* LuaJIT's dumps. */
#include "engine/compat/outline_reader.h"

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
        return take_hash(reader, kind - LUAJIT_STRING);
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

static uint64_t read_luajit_name(Reader *reader) {
    size_t length = strnlen((const char *)reader->next, (size_t)(reader->end - reader->next));
    uint64_t hash = take_hash(reader, length);
    take(reader, 1);
    return hash;
}

static void read_luajit_names(Reader *reader, unsigned upvalue_count) {
    for (; upvalue_count > 0; upvalue_count--) {
        add_upvalue(reader, read_luajit_name(reader));
    }
    /* Each scope counts from the one before, and the first from a header that a dump lacks. */
    size_t start = 0;
    while (!reader->failed && reader->next < reader->end && *reader->next != 0) {
        OutlineLocal local = {0};
        if (*reader->next < LUAJIT_FIRST_NAME_BYTE) {
            take(reader, 1);
        } else {
            local.name_hash = read_luajit_name(reader);
            add_hash(reader, local.name_hash);
        }
        start += read_luajit_number(reader);
        local.start = start > 0 ? start - 1 : 0;
        local.end = start + read_luajit_number(reader) - 1;
        reader->failed |= !ARRAY_PUSH(&reader->locals, local);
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

    outline.instructions = reader->next;
    outline.instruction_count = instruction_count;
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
    finish_function(reader, outline);
}

void outline_read_luajit(Reader *reader) {
    take(reader, strlen(LUAJIT_SIGNATURE) + 1);
    bool is_stripped = read_luajit_number(reader) & LUAJIT_STRIPPED;
    if (!is_stripped) {
        take(reader, read_luajit_number(reader));
    }
    for (size_t size; (size = read_luajit_number(reader)) > 0;) {
        read_luajit_function(reader, size, is_stripped);
    }
}
