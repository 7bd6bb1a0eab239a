/* A function under construction: its code, jumps, registers and constants. */
#ifndef MOONSTEP_COMPILER_FUNCTION_H
#define MOONSTEP_COMPILER_FUNCTION_H

#include "compiler/lexer.h"

enum {
    /* A frame has fewer registers than this, so that each fits an operand. */
    MAX_REGISTERS = 255,
    NO_REGISTER = -1,
    NO_CONSTANT = -1,
    /* A count that means every value of a call or `...`. */
    ALL_VALUES = -1,
};

typedef struct CodeBuffer {
    VECTOR(Instruction) instructions;
    VECTOR(int) lines;
    VECTOR(uint32_t) marks;
    int newest_label; /* An instruction here must not be merged into the one before it. */
    int frame_size;
} CodeBuffer;

/* Jumps that wait for their target, linked through their own operands. {0} is the empty list. */
typedef struct Jumps {
    int newest; /* Its position plus one. */
} Jumps;

/* Invariants: at each instruction, 0 <= local_top <= top <= code.frame_size < MAX_REGISTERS. Every
 * instruction has a line and a mark, and in a finished function every jump leads to an instruction.
 */
typedef struct OpenFunction {
    Lexer *lexer;
    Loader *loader;
    struct OpenFunction *parent;
    struct OpenFunction *spare; /* Is reused, with its storage, for each child in turn. */
    CodeBuffer code;
    VECTOR(ImageConstant) constants;
    HashIndex constant_index;
    VECTOR(ImageUpvalue) upvalues;
    VECTOR(int) captured; /* The variable behind each upvalue. */
    VECTOR(ImageLocal) locals;
    VECTOR(FunctionImage *) children;
    int first_line;
    int parameter_count;
    bool is_vararg;
    bool needs_closing; /* Some local is captured, or is to be closed. */
    int local_top;      /* Registers below this hold locals. */
    int top;            /* The first free register. Temporaries lie between the two. */
} OpenFunction;

OpenFunction *function_open(Lexer *lexer, OpenFunction *parent, int first_line);
FunctionImage *function_finish(OpenFunction *function, const ImageString *source, int last_line);

/* Both fail if `count` is over `limit`, in the two ways that Lua reports its limits. */
void function_check_limit(OpenFunction *function, int count, int limit, const char *what);
void function_check_capacity(OpenFunction *function, int count, int limit, const char *what);

/* Makes the frame hold `count` registers above the top. */
void function_make_room(OpenFunction *function, int count);

/* Takes `count` registers, and gives the first. */
static inline int function_reserve(OpenFunction *function, int count) {
    assert(function->local_top >= 0 && function->local_top <= function->top + count);
    if (function->top + count > function->code.frame_size) {
        function_make_room(function, count);
    }
    function->top += count;
    return function->top - count;
}

/* The index of a constant, or NO_CONSTANT if it would be over `limit`. */
int function_constant(OpenFunction *function, ImageConstant constant, int limit);

static inline int code_position(const OpenFunction *function) {
    return function->code.instructions.count;
}

/* Gives the position of the new instruction. */
int emit(OpenFunction *function, Instruction instruction, TextPoint at);

void emit_nil(OpenFunction *function, int first, int count, TextPoint at);
void emit_constant(OpenFunction *function, int target, ImageConstant constant, TextPoint at);
void emit_return(OpenFunction *function, int first, int count, TextPoint at);
void emit_jump(OpenFunction *function, Jumps *jumps, TextPoint at);

/* Gives the next position, and records that jumps may lead there. */
int code_label(OpenFunction *function);

void jumps_aim(OpenFunction *function, Jumps jumps, int target);

static inline void jumps_land(OpenFunction *function, Jumps jumps) {
    jumps_aim(function, jumps, code_label(function));
}

/* Marks the first instruction of a statement whose code began at `start`, if it has any. */
void code_mark_statement(OpenFunction *function, int start, TextPoint at);

/* Appends code that was generated apart, with its registers from `base` on raised by `shift`. */
void code_splice(OpenFunction *function, CodeBuffer *code, int base, int shift);

#endif
