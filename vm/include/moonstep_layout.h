/* Where a Lua keeps its stacks, for a reader that can run no code in its process.
 *
 * This VM exports a description of itself, so it is never out of date. stacks/layouts.c describes
 * the stock Luas in the same terms. All of it is constant, and offsets are in bytes.
 */
#ifndef MOONSTEP_LAYOUT_H
#define MOONSTEP_LAYOUT_H

#include <stdint.h>

/* The number changes with this header. */
#define LAYOUT_SYMBOL moonstep_layout_1

typedef enum LayoutFamily {
    FAMILY_MOONSTEP,
    FAMILY_PUC,
    FAMILY_LUAJIT,
} LayoutFamily;

typedef enum LayoutKind {
    KIND_UNKNOWN,
    KIND_NIL,
    KIND_FALSE,
    KIND_TRUE,
    KIND_BOOLEAN, /* Its payload says which. */
    KIND_INTEGER,
    KIND_FLOAT,
    KIND_LIGHT_USERDATA,
    KIND_LIGHT_FUNCTION,
    /* The rest are objects, which have the tag of their value. */
    KIND_SHORT_STRING,
    KIND_LONG_STRING,
    KIND_TABLE,
    KIND_CLOSURE, /* A byte in it says which of the next two it is. */
    KIND_LUA_CLOSURE,
    KIND_C_CLOSURE,
    KIND_USERDATA,
    KIND_CDATA,
    KIND_THREAD,
    KIND_PROTOTYPE,
} LayoutKind;

enum {
    /* Higher bits of a tag say nothing of its kind. */
    LAYOUT_TAG_COUNT = 64,
    LAYOUT_NONE = -1,
};

/* A member that a Lua lacks is 0. */
typedef struct LuaLayout {
    uint8_t family;
    uint8_t minor_version;
    uint8_t kinds[LAYOUT_TAG_COUNT];
    int16_t object_tag;
    int16_t value_size; /* A value starts with its payload of 8 bytes, and then its tag. */

    struct {
        int16_t status;
        int16_t top;
        int16_t stack;
        int16_t global;
        int16_t frame;
        int16_t frames;      /* It points to an array of them, */
        int16_t first_frame; /* or else they are a list that starts inside the coroutine. */
        int16_t position;    /* Of the innermost frame, if that is not in the frame. */
        int16_t catch_point; /* It points into the C stack of the thread that is running it. */
    } thread;

    struct {
        int16_t main_pointer;  /* It points to the main coroutine, */
        int16_t main_distance; /* or else that lies this far from the global state. */
        int16_t running;
        int16_t registry;
        int16_t string_count; /* It is 0 once the state has been closed. */
    } global;

    struct {
        int16_t size;
        int16_t previous;
        int16_t function; /* One of these may be LAYOUT_NONE, and then the two are adjacent. */
        int16_t base;
        int16_t position;
        int16_t flags; /* 32 bits. */
        uint32_t tail_call_mask;
    } frame;

    struct {
        int16_t is_c;
        int16_t upvalue_count;
        int16_t prototype;
        int16_t upvalues;
        int16_t c_upvalues;
        int16_t upvalue_location; /* In an upvalue. */
    } closure;

    struct {
        int16_t code;
        int16_t code_count;
        int16_t instruction_size;
        int16_t lines;
        int16_t narrow_lines; /* A byte whose top bit says that a line is one byte. */
        int16_t anchors;      /* Lines are distances, with now and then a position and its line. */
        int16_t anchor_count;
        int16_t locals; /* Each is a name, and its first and last positions: 16 bytes. */
        int16_t local_count;
        int16_t upvalues; /* Each starts with its name. */
        int16_t upvalue_size;
        int16_t source;
        int16_t first_line;
        int16_t last_line;
    } prototype;

    struct {
        int16_t short_length; /* One byte, where a short string has no `length`. */
        int16_t length;
        int16_t bytes;
        int16_t has_long_pointer; /* A long string has a pointer in place of its bytes. */
    } string;

    struct {
        int16_t nodes;
        int16_t node_bits; /* One byte, */
        int16_t node_mask; /* or else 32 bits. */
        int16_t node_size; /* A node starts with its value. */
        int16_t key;
        int16_t key_tag;
        int16_t metatable;
        int16_t userdata_metatable;
    } table;
} LuaLayout;

#endif
