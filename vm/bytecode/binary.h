/* The fixed parts of a Lua 5.4 binary chunk, shared by its reader and its writer.
 *
 * A count is written in groups of seven bits, highest first, with the top bit set on the last. A
 * string is its length plus one, then its bytes; 0 is no string. Numbers are in the machine's
 * order.
 */
#ifndef MOONSTEP_BYTECODE_BINARY_H
#define MOONSTEP_BYTECODE_BINARY_H

#include <stddef.h>
#include <stdint.h>

#include "bytecode/opcodes.h"

typedef struct HeaderField {
    const void *bytes;
    size_t size;
    const char *complaint; /* If a chunk has other bytes here. */
} HeaderField;

static const int64_t sample_integer = 0x5678;
static const double sample_float = 370.5;
static const uint8_t type_sizes[] = {sizeof(Instruction), sizeof(int64_t), sizeof(double)};

static const HeaderField header_fields[] = {
    {"\x1BLua", 4, "not a binary chunk"},
    {"\x54", 1, "version mismatch"},
    {"\0", 1, "format mismatch"},
    {"\x19\x93\r\n\x1A\n", 6, "corrupted chunk"},
    {&type_sizes[0], 1, "Instruction size mismatch"},
    {&type_sizes[1], 1, "lua_Integer size mismatch"},
    {&type_sizes[2], 1, "lua_Number size mismatch"},
    {&sample_integer, sizeof sample_integer, "integer format mismatch"},
    {&sample_float, sizeof sample_float, "float format mismatch"},
};

enum {
    HEADER_FIELD_COUNT = sizeof header_fields / sizeof *header_fields,

    COUNT_GROUP_BITS = 7,
    COUNT_LAST_GROUP = 0x80,

    /* A line is a signed byte, added to the line before. This value sends the reader to the next
     * entry of a second list, of absolute lines, which Lua expects at least every LINE_RUN. */
    LINE_ABSOLUTE = -0x80,
    LINE_RUN = 128,
};

typedef enum ConstantTag {
    TAG_NIL = 0x00,
    TAG_FALSE = 0x01,
    TAG_TRUE = 0x11,
    TAG_INTEGER = 0x03,
    TAG_FLOAT = 0x13,
    TAG_SHORT_STRING = 0x04,
    TAG_LONG_STRING = 0x14,
} ConstantTag;

#endif
