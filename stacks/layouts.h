/* The layouts of the stock Luas, in their default builds for 64-bit processors. They are constant.
 *
 * The stock engine learns what it needs by running code on a scratch state. A reader of memory can
 * run none, so it starts from these, and checks each structure that they lead to.
 */
#ifndef MOONSTEP_STACKS_LAYOUTS_H
#define MOONSTEP_STACKS_LAYOUTS_H

#include "vm/include/moonstep_layout.h"

enum {
    STOCK_LAYOUT_COUNT = 6,
};

extern const LuaLayout stock_layouts[STOCK_LAYOUT_COUNT];

/* What tells an open state of PUC Lua's from the remains of a closed one. */
enum {
    /* From the number of strings. */
    PUC_STRING_BUCKETS = -8,
    PUC_STRING_BUCKET_COUNT = 4,

    PUC_5_1_MAIN_THREAD = 176, /* In the global state. Later versions have it in the registry. */
    PUC_TABLE_ARRAY = 16,
    PUC_5_5_REGISTERED_MAIN_THREAD = -24, /* From the array's pointer. Earlier it comes first. */
};

/* What only LuaJIT has. Its values are tagged in their top bits, and its frames lie in the stack.
 */
enum {
    LUAJIT_ADDRESS_BITS = 47,
    LUAJIT_INTEGER_TAG = 13, /* Higher tags are the bits of floats. */
    LUAJIT_TRACE_TAG = 9,

    LUAJIT_THREAD_BASE = 32,
    LUAJIT_THREAD_STACK_END = 48,
    /* In the C frame that a coroutine's catch point leads to. */
    LUAJIT_SAVED_POSITION = 24,

    /* The global state. What follows the main coroutine's pointer moves from release to release. */
    LUAJIT_EMPTY_STRING = 120,
    LUAJIT_GLOBAL_EXTENT = 512,
    LUAJIT_COMPILER_EXTENT = 2048,

    LUAJIT_PROTOTYPE_UPVALUE_NAMES = 88,
    LUAJIT_PROTOTYPE_SIZE = 104, /* The bytecode follows. */

    LUAJIT_TRACE_PROTOTYPE = 64,
    LUAJIT_TRACE_START = 72,
};

#endif
