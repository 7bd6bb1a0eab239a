/* The compiled body of a Lua function, in its two forms.
 *
 * The portable form is Lua 5.4 bytecode, and is never patched. The executable form is lowered from
 * it on the first call, with one operation for each instruction, so a position means the same in
 * both.
 */
#ifndef MOONSTEP_OBJECT_PROTOTYPE_H
#define MOONSTEP_OBJECT_PROTOTYPE_H

#include "bytecode/image.h"
#include "execute/operation.h"
#include "object/closure.h"

typedef struct UpvalueSource {
    String *name;  /* NULL when stripped. */
    bool is_local; /* Whether `index` is a register of the enclosing function, or its upvalue. */
    uint8_t index;
    uint8_t kind;
} UpvalueSource;

/* The nth local that is alive at a position lives in register n. */
typedef struct Local {
    String *name;
    int start;
    int end;
} Local;

/* What the probe has armed at a position. */
enum {
    TRAP_LINE = 1 << 0,      /* A line event can happen here, on an armed line. */
    TRAP_POSITION = 1 << 1,  /* This very instruction is armed. */
    TRAP_AMBIGUOUS = 1 << 2, /* On an armed line whose events depend on the path taken. */
    TRAP_ITERATION = 1 << 3, /* It leads to a trap of an armed line, but is no event there. */
    TRAP_WATCH = 1 << 4,     /* It may change a watched local, or end its scope. */
};

/* What is done before the instruction at a position; see execute/instrument.h. */
enum {
    PLAN_LINE = 1 << 0,      /* A line event can happen here. */
    PLAN_AMBIGUOUS = 1 << 1, /* That line event depends on the path taken. */
    PLAN_POSITION = 1 << 2,  /* Only saves the position in the frame. */
    PLAN_SCOPE_END = 1 << 3, /* The registers from `local_count` to `dying_end` were locals. */
    PLAN_WRITE = 1 << 4,     /* It assigns to a local. */
    PLAN_LEAVE = 1 << 5,     /* It ends the frame. */
    PLAN_ARGUMENTS = 1 << 6, /* It may change a parameter. */
    PLAN_UNUSUAL = 1 << 7,   /* It assigns to several locals, or ends a frame that has varargs. */
};

typedef struct RecordPlan {
    uint8_t flags;
    uint8_t local_count;
    uint8_t scope_end;
} RecordPlan;

/* Invariants: the parameters fit in the frame. `entry` is one of `operations`, or both are NULL. A
 * prototype with a `successor` has `substitutes`. */
struct Prototype {
    Object header;
    uint8_t parameter_count;
    uint8_t frame_size;
    uint8_t upvalue_count;
    bool is_vararg;
    bool entry_armed; /* The probe wants its calls. */
    Object *gray_link;

    /* A call tests only the two counts. An impossible count sends it to the general path. */
    Operation *entry;
    uint32_t stack_bytes;   /* What a frame needs; more than any stack if not lowered, or armed. */
    int32_t argument_count; /* Fewer need padding. INT32_MAX for a vararg function. */

    Operation *operations; /* NULL until lowered. */
    RecordPlan *plans;     /* In the same block. */
    Value *constants;      /* The start of the one block that holds all these arrays. */
    Prototype **children;
    Local *locals;
    UpvalueSource *upvalues;
    Instruction *instructions;
    void *lines; /* NULL when stripped. Read them with prototype_line. */
    void *marks; /* NULL in a binary chunk. Read them with prototype_mark. */
    uint8_t *traps;
    size_t block_size : 62;
    bool is_frozen : 1; /* It only describes a function in a snapshot, and cannot be called. */
    /* Each line is a byte above `first_line`, and each mark has 16 bits. Otherwise both are as in a
     * FunctionImage. */
    bool has_narrow_places : 1;
    int constant_count;
    int child_count;
    int local_count;
    int instruction_count;

    String *source; /* NULL when stripped. */
    int first_line;
    int last_line;
    unsigned long chunk;
    void *label;

    /* NULL unless it has been reloaded; see history/forward.h. Only `successor` is recorded. */
    LuaClosure *successor;
    Table *substitutes;
};

/* Makes a prototype of the image, and leaves it on the stack for the collector to find. `strings`
 * has a NULL for each string of the image. The image is freed as it is copied. */
Prototype *prototype_push(lua_State *thread, Arena *arena, FunctionImage *image, String **strings);

/* The image borrows from the prototype. NULL when the arena is out of memory. */
FunctionImage *prototype_to_image(Arena *arena, const Prototype *prototype);
void constant_to_image(const Value *value, ImageConstant *constant, ImageString *string);

void prototype_release(Global *global, Prototype *prototype);

/* -1 when stripped. */
ALWAYS_INLINE int prototype_line(const Prototype *prototype, int position) {
    assert(position >= 0 && position < prototype->instruction_count);
    if (prototype->has_narrow_places) {
        return prototype->first_line + ((const uint8_t *)prototype->lines)[position];
    }
    return prototype->lines ? ((const int *)prototype->lines)[position] : -1;
}

/* As in a FunctionImage, or 0 if there are none. */
uint32_t prototype_mark(const Prototype *prototype, int position);

/* Takes the lines and marks of a prototype with the same instructions, or says that they do not
 * fit. */
bool prototype_copy_places(Prototype *prototype, const Prototype *source);

/* The local in a register at a position, and its name; or NULL. */
const Local *prototype_local(const Prototype *prototype, int index, int position);
const char *prototype_local_name(const Prototype *prototype, int index, int position);

/* These are for Lua frames. */
ALWAYS_INLINE Prototype *frame_prototype(const CallFrame *frame) {
    assert(frame->base[-1].tag == TAG_LUA_CLOSURE);
    return frame->base[-1].as.lua_closure->prototype;
}

ALWAYS_INLINE Value *frame_end(const CallFrame *frame) {
    return frame->base + frame_prototype(frame)->frame_size;
}

ALWAYS_INLINE int frame_position(const CallFrame *frame) {
    const Prototype *prototype = frame_prototype(frame);
    return (int)((frame->pc ? frame->pc : prototype->entry) - prototype->operations);
}

#endif
