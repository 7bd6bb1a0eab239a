/* LuaJIT's opcodes, dispatch table and objects, as far as traps need them.
 *
 * All of it is learned or proved on a scratch state, and does not change afterwards. Only the OS
 * thread that is running a state may pass its objects here.
 */
#ifndef MOONSTEP_ENGINE_STOCK_LAYOUT_LUAJIT_LAYOUT_H
#define MOONSTEP_ENGINE_STOCK_LAYOUT_LUAJIT_LAYOUT_H

#include <string.h>

#include "engine/stock/layout/tripwire.h"
#include "platform/opcode_gate.h"

/* The table in the registry that holds the handlers of jit.attach. */
#define LUAJIT_HANDLERS_NAME "_VMEVENTS"

typedef enum OpcodeKind {
    OP_OTHER,
    OP_TEST, /* It takes or skips the jump after it. */
    OP_JUMP,
    OP_CLOSE_AND_JUMP,
    OP_FOR_START, /* The next opcode is its form for a compiled loop. */
    OP_PAIRS_START,
    OP_PAIRS_STEP, /* It also does the work of the OP_ITERATOR_LOOP after it. */
    OP_FOR_LOOP,   /* After each of these three comes its form that is never compiled. */
    OP_ITERATOR_LOOP,
    OP_LOOP,
    OP_CLOSURE, /* The compiler gives up at it. */
    OP_NUMBER,
    OP_VARARGS,
    OP_RETURN,
    OP_OPEN_RETURN, /* These two take any number of values from the instruction before. */
    OP_OPEN,
    OP_KIND_COUNT,
} OpcodeKind;

typedef enum CompilerEvent {
    COMPILER_EVENT_LOAD,
    COMPILER_EVENT_TRACE,
    COMPILER_EVENT_RECORD,
    COMPILER_EVENT_COUNT,
} CompilerEvent;

enum {
    /* The opcodes that start a function follow those of instructions: three for fixed parameters,
     * three for varargs, and two for C. The second of each three is never compiled. */
    ENTRY_FORM_COUNT = 3,
    LUA_ENTRY_COUNT = 2 * ENTRY_FORM_COUNT,
    ENTRY_OPCODE_COUNT = LUA_ENTRY_COUNT + 2,

    ALL_COMPILER_EVENTS = UINT8_MAX,

    STACK_SLOT_LIMIT = 65500,
    /* Above a frame: enough for a hook, and for what the debugger pushes without protection. */
    STOP_SLOT_COUNT = 100,
    /* In bytes. The events of one recorded instruction fit between this and the limit. */
    DEEP_STACK_SIZE = (STACK_SLOT_LIMIT - 1000) * sizeof(uint64_t),
    STACK_SIZE_LIMIT = (STACK_SLOT_LIMIT + 1000) * sizeof(uint64_t),
};

typedef struct LuaJitLayout {
    unsigned char kinds[OPCODE_LIMIT];
    unsigned char opcodes[OP_KIND_COUNT]; /* One of each kind. */
    unsigned instruction_opcode_count;
    unsigned opcode_count; /* With those that start a function. Each built-in one has its own. */
    /* Those that start any function, and those of the built-in ones that read FFI values. */
    unsigned char guarded_opcodes[OPCODE_LIMIT];
    unsigned guarded_opcode_count;

    /* The interpreter dispatches through the active table. LuaJIT fills that from the plain one,
     * unless a hook or the compiler must see each instruction first. These offsets count from the
     * hook's word. */
    ptrdiff_t active_offset;
    ptrdiff_t plain_offset;
    ptrdiff_t penalties_offset;
    ptrdiff_t event_mask_offset;
    ptrdiff_t traces_offset;      /* 0 if the list of traces was not found. */
    void *handlers[OPCODE_LIMIT]; /* As they are with the compiler off. */
    void *hook_entry;             /* It runs the hook, and then the plain table's entry. */
    OpcodeGates gates;
    bool can_force_exits;

    size_t top_offset; /* In a coroutine. */
    size_t stack_offset;
    size_t limit_offset;
    size_t bytecode_offset;  /* In a closure. */
    size_t function_offset;  /* In a closure of a C function. */
    size_t prototype_size;   /* Its bytecode follows it. */
    size_t loop_flag_offset; /* In a prototype: the flag that has lua_dump restore its loops. */
    unsigned char loop_flag;
    unsigned char function_tag;
    unsigned char thread_tag;

    /* jit.attach, jit.flush, jit.on, jit.off and jit.util.funck, which a state may have hidden. */
    lua_CFunction attach;
    lua_CFunction flush;
    lua_CFunction turn_on;
    lua_CFunction turn_off;
    lua_CFunction get_constant;
    int event_keys[COMPILER_EVENT_COUNT];
} LuaJitLayout;

extern LuaJitLayout luajit_layout __attribute__((visibility("hidden")));
extern const char *const compiler_event_names[COMPILER_EVENT_COUNT];

/* For one thread, once, after tripwires have been learned. Gives what could not be proved, or NULL,
 * and then the gates lead to `keeper`. */
const char *luajit_layout_learn(GateKeeper keeper);

static inline void **layout_table_at(HookWords words, ptrdiff_t offset) {
    return (void **)((char *)words.hook + offset);
}

/* LuaJIT looks for the handlers of the events that have a bit here, and clears the others' bits. */
static inline unsigned char *layout_event_mask(HookWords words) {
    return (unsigned char *)layout_table_at(words, luajit_layout.event_mask_offset);
}

/* Keeps the compiler's count of failures at a loop or a function from rising above `limit`. Each
 * failure doubles it, and at about 60,000 LuaJIT never tries there again. */
void layout_limit_penalty(HookWords words, const uint32_t *start, uint16_t limit);

/* A flag for the engine to set, which LuaJIT clears whenever it flushes all traces. */
bool *layout_flush_mark(HookWords words);

/* ---- Instructions ---- */

static inline unsigned layout_opcode(uint32_t instruction) {
    return instruction & UINT8_MAX;
}

static inline OpcodeKind layout_kind(uint32_t instruction) {
    return luajit_layout.kinds[layout_opcode(instruction)];
}

static inline bool layout_is_loop(uint32_t instruction) {
    return layout_kind(instruction) >= OP_FOR_LOOP && layout_kind(instruction) <= OP_LOOP;
}

/* Whether it is what LuaJIT makes of a loop's start or end as it compiles the loop, or gives it up.
 */
static inline bool layout_is_loop_form(uint32_t instruction) {
    unsigned opcode = layout_opcode(instruction);
    return opcode >= 2 && !layout_kind(opcode) &&
           (layout_is_loop(opcode - 1) || layout_is_loop(opcode - 2) ||
            layout_kind(opcode - 1) == OP_FOR_START);
}

/* How far after a jump its target is. */
static inline ptrdiff_t layout_jump_distance(uint32_t instruction) {
    return (ptrdiff_t)(instruction >> 16) - INT16_MAX;
}

static inline void layout_set_opcode(uint32_t *instruction, unsigned opcode) {
    *instruction = (*instruction & ~(uint32_t)UINT8_MAX) | opcode;
}

/* ---- Objects ---- */

/* Every object starts so. They are listed from the newest to the oldest. */
typedef struct ObjectHeader {
    struct ObjectHeader *older;
    unsigned char color;
    unsigned char tag;
    unsigned char builtin_number; /* Of a closure: 0 for a Lua function. */
} ObjectHeader;

enum {
    OBJECT_WHITE_BITS = 3,
    OBJECT_ADDRESS_BITS = 47,
};

/* Whether it only waits to be swept. `newborn` was made since the collector last ran. */
static inline bool layout_is_dead(const ObjectHeader *object, const ObjectHeader *newborn) {
    return object->color & ~newborn->color & OBJECT_WHITE_BITS;
}

static inline uint64_t *layout_top_slot(lua_State *thread) {
    return *(uint64_t **)((char *)thread + luajit_layout.top_offset) - 1;
}

static inline ObjectHeader *layout_object(uint64_t slot) {
    return (ObjectHeader *)(uintptr_t)(slot & (((uint64_t)1 << OBJECT_ADDRESS_BITS) - 1));
}

static inline ObjectHeader *layout_top_object(lua_State *thread) {
    return layout_object(*layout_top_slot(thread));
}

static inline void layout_push_object(lua_State *thread, const ObjectHeader *object) {
    lua_pushnil(thread);
    *layout_top_slot(thread) = ~(uint64_t)object->tag << OBJECT_ADDRESS_BITS | (uintptr_t)object;
}

static inline uint32_t **layout_closure_bytecode(ObjectHeader *closure) {
    return (uint32_t **)((char *)closure + luajit_layout.bytecode_offset);
}

static inline lua_CFunction *layout_closure_function(ObjectHeader *closure) {
    return (lua_CFunction *)((char *)closure + luajit_layout.function_offset);
}

static inline const uint64_t *layout_stack(const lua_State *thread) {
    return *(uint64_t *const *)((const char *)thread + luajit_layout.stack_offset);
}

/* In bytes, without a few slots that LuaJIT keeps beyond it. */
static inline size_t layout_stack_size(const lua_State *thread) {
    return *(const uintptr_t *)((const char *)thread + luajit_layout.limit_offset) -
           (uintptr_t)layout_stack(thread);
}

static inline bool layout_is_deep(lua_State *thread) {
    return (size_t)(layout_top_slot(thread) - layout_stack(thread)) * sizeof(uint64_t) >
           DEEP_STACK_SIZE;
}

/* A stack's first slot holds its coroutine. An array that starts with one is taken for a stack. */
static inline bool layout_is_stack(const uint64_t *block) {
    return ~block[0] >> OBJECT_ADDRESS_BITS == luajit_layout.thread_tag;
}

/* Whether a stop in this frame of a Lua function could overflow the stack. The second byte of a
 * function's bytecode is the size of its frame. */
static inline bool layout_is_near_overflow(const lua_State *thread, const uint64_t *base) {
    ptrdiff_t room = STACK_SLOT_LIMIT - STOP_SLOT_COUNT - (base - layout_stack(thread));
    return room < UINT8_MAX &&
           room < (ptrdiff_t)(**layout_closure_bytecode(layout_object(base[-2])) >> 8 & UINT8_MAX);
}

/* Whether a Lua function is anywhere below the frame that starts at `base`. */
bool layout_has_lua_caller(const uint64_t *base);

/* Position 0 of the bytecode is the function's start, which a dump leaves out. */
static inline uint32_t *layout_bytecode(ObjectHeader *prototype) {
    return (uint32_t *)((char *)prototype + luajit_layout.prototype_size);
}

static inline ObjectHeader *layout_prototype(uint32_t *bytecode) {
    return (ObjectHeader *)((char *)bytecode - luajit_layout.prototype_size);
}

/* Gives a loop the form that is never compiled, as LuaJIT does itself when it gives up on one. */
static inline void layout_interpret_loop(uint32_t *bytecode, uint32_t *loop) {
    if (layout_is_loop(*loop)) {
        layout_set_opcode(loop, layout_opcode(*loop) + 1);
        ((unsigned char *)layout_prototype(bytecode))[luajit_layout.loop_flag_offset] |=
            luajit_layout.loop_flag;
    }
}

#endif
