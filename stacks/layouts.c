#include "stacks/layouts.h"

/* clang-format off */

#define KINDS_OF_EVERY_PUC \
    [0] = KIND_NIL, [2] = KIND_LIGHT_USERDATA, [5] = KIND_TABLE, [7] = KIND_USERDATA, [8] = KIND_THREAD
#define KINDS_FROM_5_2 KINDS_OF_EVERY_PUC, \
    [4] = KIND_SHORT_STRING, [20] = KIND_LONG_STRING, \
    [6] = KIND_LUA_CLOSURE, [22] = KIND_LIGHT_FUNCTION, [38] = KIND_C_CLOSURE
#define KINDS_FROM_5_4 KINDS_FROM_5_2, \
    [16] = KIND_NIL, [1] = KIND_FALSE, [17] = KIND_TRUE, [3] = KIND_INTEGER, [19] = KIND_FLOAT, \
    [10] = KIND_PROTOTYPE

#define PUC(minor) .family = FAMILY_PUC, .minor_version = (minor), .object_tag = 8, .value_size = 16

#define FUNCTIONS_FROM_5_4 \
    .closure = {.upvalue_count = 10, .prototype = 24, .upvalues = 32, .c_upvalues = 32, \
                .upvalue_location = 16}, \
    .prototype = {.code = 64, .code_count = 24, .instruction_size = 4, .lines = 88, .anchors = 96, \
                  .anchor_count = 40, .locals = 104, .local_count = 36, .upvalues = 80, \
                  .upvalue_size = 16, .source = 112, .first_line = 44, .last_line = 48}

const LuaLayout stock_layouts[STOCK_LAYOUT_COUNT] = {
    {
        PUC(1),
        .kinds = {KINDS_OF_EVERY_PUC, [1] = KIND_BOOLEAN, [3] = KIND_FLOAT, [4] = KIND_LONG_STRING,
                  [6] = KIND_CLOSURE, [9] = KIND_PROTOTYPE},
        .thread = {.status = 10, .top = 16, .stack = 64, .global = 32, .frame = 40, .frames = 80,
                   .position = 48, .catch_point = 168},
        .global = {.main_distance = -184, .registry = 160, .string_count = 8},
        .frame = {.size = 40, .function = 8, .base = 0, .position = 24, .flags = 36,
                  .tail_call_mask = UINT32_MAX},
        .closure = {.is_c = 10, .upvalue_count = 11, .prototype = 32, .upvalues = 40,
                    .c_upvalues = 40, .upvalue_location = 16},
        .prototype = {.code = 24, .code_count = 80, .instruction_size = 4, .lines = 40, .locals = 48,
                      .local_count = 92, .upvalues = 56, .upvalue_size = 8, .source = 64,
                      .first_line = 96, .last_line = 100},
        .string = {.length = 16, .bytes = 24},
        .table = {.nodes = 32, .node_bits = 11, .node_size = 40, .key = 16, .key_tag = 24,
                  .metatable = 16, .userdata_metatable = 16},
    },
    {
        PUC(2),
        .kinds = {KINDS_FROM_5_2, [1] = KIND_BOOLEAN, [3] = KIND_FLOAT, [9] = KIND_PROTOTYPE},
        .thread = {.status = 10, .top = 16, .stack = 56, .global = 24, .frame = 32,
                   .first_frame = 128, .catch_point = 112},
        .global = {.main_distance = -208, .registry = 64, .string_count = 56},
        .frame = {.previous = 16, .function = 0, .base = 48, .position = 56, .flags = 34,
                  .tail_call_mask = 1 << 6},
        .closure = {.upvalue_count = 10, .prototype = 24, .upvalues = 32, .c_upvalues = 32,
                    .upvalue_location = 16},
        .prototype = {.code = 24, .code_count = 88, .instruction_size = 4, .lines = 40, .locals = 48,
                      .local_count = 100, .upvalues = 56, .upvalue_size = 16, .source = 72,
                      .first_line = 104, .last_line = 108},
        .string = {.length = 16, .bytes = 24},
        .table = {.nodes = 24, .node_bits = 11, .node_size = 40, .key = 16, .key_tag = 24,
                  .metatable = 40, .userdata_metatable = 16},
    },
    {
        PUC(3),
        .kinds = {KINDS_FROM_5_2, [1] = KIND_BOOLEAN, [3] = KIND_FLOAT, [19] = KIND_INTEGER,
                  [9] = KIND_PROTOTYPE},
        .thread = {.status = 12, .top = 16, .stack = 56, .global = 24, .frame = 32,
                   .first_frame = 96, .catch_point = 88},
        .global = {.main_distance = -208, .registry = 64, .string_count = 56},
        .frame = {.previous = 16, .function = 0, .base = 32, .position = 40, .flags = 66,
                  .tail_call_mask = 1 << 5},
        .closure = {.upvalue_count = 10, .prototype = 24, .upvalues = 32, .c_upvalues = 32,
                    .upvalue_location = 0},
        .prototype = {.code = 56, .code_count = 24, .instruction_size = 4, .lines = 72, .locals = 80,
                      .local_count = 36, .upvalues = 88, .upvalue_size = 16, .source = 104,
                      .first_line = 40, .last_line = 44},
        .string = {.short_length = 11, .length = 16, .bytes = 24},
        .table = {.nodes = 24, .node_bits = 11, .node_size = 32, .key = 16, .key_tag = 24,
                  .metatable = 40, .userdata_metatable = 16},
    },
    {
        PUC(4),
        .kinds = {KINDS_FROM_5_4},
        .thread = {.status = 10, .top = 16, .stack = 48, .global = 24, .frame = 32,
                   .first_frame = 96, .catch_point = 88},
        .global = {.main_distance = -200, .registry = 64, .string_count = 56},
        .frame = {.previous = 16, .function = 0, .base = LAYOUT_NONE, .position = 32, .flags = 62,
                  .tail_call_mask = 1 << 5},
        FUNCTIONS_FROM_5_4,
        .string = {.short_length = 11, .length = 16, .bytes = 24},
        .table = {.nodes = 24, .node_bits = 11, .node_size = 24, .key = 16, .key_tag = 9,
                  .metatable = 40, .userdata_metatable = 24},
    },
    {
        PUC(5),
        .kinds = {KINDS_FROM_5_4},
        .thread = {.status = 11, .top = 16, .stack = 48, .global = 24, .frame = 32,
                   .first_frame = 96, .catch_point = 88},
        .global = {.main_distance = 1416, .registry = 64, .string_count = 56},
        .frame = {.previous = 16, .function = 0, .base = LAYOUT_NONE, .position = 32, .flags = 60,
                  .tail_call_mask = 1 << 22},
        FUNCTIONS_FROM_5_4,
        .string = {.short_length = 11, .length = 16, .bytes = 24, .has_long_pointer = 1},
        .table = {.nodes = 24, .node_bits = 11, .node_size = 24, .key = 16, .key_tag = 9,
                  .metatable = 32, .userdata_metatable = 24},
    },
    {
        /* 2.1 with 64-bit references. In place of a last line it has the number of lines. */
        .family = FAMILY_LUAJIT, .minor_version = 1, .object_tag = 9, .value_size = 8,
        .kinds = {[0] = KIND_NIL, [1] = KIND_FALSE, [2] = KIND_TRUE, [3] = KIND_LIGHT_USERDATA,
                  [4] = KIND_LONG_STRING, [6] = KIND_THREAD, [7] = KIND_PROTOTYPE,
                  [8] = KIND_CLOSURE, [10] = KIND_CDATA, [11] = KIND_TABLE, [12] = KIND_USERDATA},
        .thread = {.status = 11, .top = 40, .stack = 56, .global = 16, .catch_point = 80},
        .global = {.string_count = 164},
        .closure = {.is_c = 10, .upvalue_count = 11, .prototype = 32, .upvalues = 40,
                    .c_upvalues = 48, .upvalue_location = 32},
        .prototype = {.code_count = 12, .instruction_size = 4, .lines = 80, .locals = 96,
                      .source = 64, .first_line = 72, .last_line = 76},
        .string = {.length = 20, .bytes = 24},
        .table = {.nodes = 40, .node_mask = 52, .node_size = 24, .key = 8, .metatable = 32,
                  .userdata_metatable = 32},
    },
};
