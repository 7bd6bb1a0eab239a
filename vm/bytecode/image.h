/* Images: compiled functions as plain data, with no tie to a Lua state.
 *
 * The compiler and image_read make them in the caller's arena, and image_write turns them into the
 * binary chunks of Lua 5.4. There is no shared state, so any thread may call these.
 */
#ifndef MOONSTEP_BYTECODE_IMAGE_H
#define MOONSTEP_BYTECODE_IMAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bytecode/arena.h"
#include "bytecode/input.h"
#include "bytecode/opcodes.h"

enum {
    /* The first byte of a binary chunk, which no text chunk starts with. */
    IMAGE_FIRST_BYTE = 0x1B,

    /* Instructions that name a field by a constant need a string of at most this length. */
    IMAGE_SHORT_STRING = 40,

    /* Syntax and functions nest less deeply than this, so recursion over an image is safe. */
    IMAGE_MAX_NESTING = 200,

    /* The two parts of a mark. A column counts bytes from 1; it is 0 if it does not fit. */
    MARK_COLUMN = 0x3FFFFFFF,
    MARK_STARTS_STATEMENT = 0x40000000,
};

/* A loaded chunk has one of these for each distinct string. */
typedef struct ImageString {
    const char *bytes;
    size_t length;
    int index; /* Below the chunk's string_count. Not needed for writing. */
} ImageString;

typedef enum ConstantKind {
    CONSTANT_NIL,
    CONSTANT_FALSE,
    CONSTANT_TRUE,
    CONSTANT_INTEGER,
    CONSTANT_FLOAT,
    CONSTANT_STRING,
} ConstantKind;

typedef struct ImageConstant {
    ConstantKind kind;
    union {
        int64_t integer;
        double real;
        const ImageString *string;
    };
} ImageConstant;

typedef enum LocalAttribute {
    VARIABLE_PLAIN,
    VARIABLE_CONST,
    VARIABLE_CLOSE,
} LocalAttribute;

typedef struct ImageUpvalue {
    const ImageString *name; /* NULL when stripped. */
    bool in_stack;           /* Whether `index` is a register of the parent, or its upvalue. */
    uint8_t index;
    uint8_t kind; /* A VariableKind, which only has to survive a dump. */
} ImageUpvalue;

/* The nth local that is alive at a position lives in register n. */
typedef struct ImageLocal {
    const ImageString *name;
    int start; /* The first position where it is alive. */
    int end;   /* The first where it is dead again. */
} ImageLocal;

typedef struct FunctionImage {
    Instruction *instructions;
    int *lines;      /* One for each instruction; NULL when stripped. */
    uint32_t *marks; /* One for each instruction; NULL in a binary chunk. */
    ImageConstant *constants;
    ImageUpvalue *upvalues;
    ImageLocal *locals;
    struct FunctionImage **children;
    const ImageString *source; /* NULL when stripped. */
    int instruction_count;
    int constant_count;
    int upvalue_count;
    int local_count;
    int child_count;
    int first_line; /* 0 for a main chunk. */
    int last_line;
    uint8_t parameter_count;
    uint8_t frame_size;
    bool is_vararg;
    bool is_block; /* It starts a block of the arena, which also holds its small arrays. */
} FunctionImage;

typedef enum LoadStatus {
    LOAD_OK,
    LOAD_BAD_SYNTAX, /* Also a bad binary chunk. */
    LOAD_OVER_LIMIT, /* Too deep or too large, where Lua raises a run-time error. */
    LOAD_NO_MEMORY,
} LoadStatus;

/* All that it points to lives until the arena is released. An image's instructions, lines and marks
 * are each a piece of exactly their size, which arena_free can take back earlier. */
typedef struct LoadResult {
    LoadStatus status;
    const char *message; /* For any status but LOAD_OK: the whole text, as Lua words it. */
    FunctionImage *main;
    int string_count; /* Not every index is in use, so intern each string when it is first met. */
} LoadResult;

/* Reads a binary chunk from its first byte. `source` is the chunk name given to lua_load. As in
 * Lua, the structure is checked, and what the instructions do is not. */
LoadResult image_read(Arena *arena, Input *input, const char *source);

/* Like lua_Writer: anything but 0 stops the writing. It may leave by longjmp. */
typedef int ImageWriter(void *context, const void *bytes, size_t size);

/* Writes a binary chunk without allocating, and gives the writer's last answer. A child's source is
 * left out if it has the same bytes pointer as its parent's. Marks are not written. */
int image_write(const FunctionImage *image, bool strip, ImageWriter *write, void *context);

/* How image_disassemble learns what operands refer to. Each may give NULL for "unknown". */
typedef struct ImageNames {
    /* Fills `constant`, using `string` as the storage for a string. False if there is none. */
    bool (*constant)(const void *context, int index, ImageConstant *constant, ImageString *string);
    const char *(*upvalue)(const void *context, int index);
    const void *context;
} ImageNames;

/* Writes instructions[position] as one line of printable ASCII, cut to fit `capacity`, such as
 * `GETTABUP 0 0 1 ; _ENV "print"`. Jump targets are shown as positions counted from 1. */
void image_disassemble(const Instruction *instructions, int position, const ImageNames *names,
                       char *text, size_t capacity);

#endif
