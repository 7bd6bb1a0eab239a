/* A function under construction: its code, jumps, registers and constants. */
#ifndef MOONSTEP_COMPILER_FUNCTION_H
#define MOONSTEP_COMPILER_FUNCTION_H

#include "compiler/lexer.h"

enum {
    /* A frame has fewer registers than this, so that each fits an operand. */
    MAX_REGISTERS = 255,
    NO_REGISTER = -1,
    NO_CONSTANT = -1,
    /* As a number of values: all that there are. */
    ALL_VALUES = -1,
};

typedef struct Code {
    VECTOR(Instruction) instructions;
    VECTOR(int) lines;
    VECTOR(uint16_t) marks;
    int newest_label; /* An instruction here must not be merged into the one before it. */
    int frame_size;
} Code;

/* Jumps that wait for their target, linked through their own operands. {0} is the empty list. */
typedef struct Jumps {
    int newest; /* Its position plus one. */
} Jumps;

typedef struct Function {
    Lexer *lexer;
    Loader *loader;
    struct Function *parent;
    struct Function *spare; /* Is reused, with its storage, for each child in turn. */
    Code code;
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
} Function;

Function *function_open(Lexer *lexer, Function *parent, int first_line);
FunctionImage *function_finish(Function *function, const ImageString *source, int last_line);

/* Both fail if `count` is over `limit`, in the two ways that Lua reports its limits. */
void function_check_limit(Function *function, int count, int limit, const char *what);
void function_check_capacity(Function *function, int count, int limit, const char *what);

/* Makes the frame hold `count` registers above the top. */
void function_make_room(Function *function, int count);

/* Takes `count` registers, and gives the first. */
static inline int function_reserve(Function *function, int count) {
    if (function->top + count > function->code.frame_size)
        function_make_room(function, count);
    function->top += count;
    return function->top - count;
}

/* The index of a constant, or NO_CONSTANT if it would be over `limit`. */
int function_constant(Function *function, ImageConstant constant, int limit);

static inline int code_position(const Function *function) {
    return function->code.instructions.count;
}

/* Gives the position of the new instruction. */
int emit(Function *function, Instruction instruction, Location at);

void emit_nil(Function *function, int first, int count, Location at);
void emit_constant(Function *function, int target, ImageConstant constant, Location at);
void emit_return(Function *function, int first, int count, Location at);
void emit_jump(Function *function, Jumps *jumps, Location at);

/* Gives the next position, and notes that jumps may lead there. */
int code_label(Function *function);

void jumps_aim(Function *function, Jumps jumps, int target);

static inline void jumps_land(Function *function, Jumps jumps) {
    jumps_aim(function, jumps, code_label(function));
}

/* Marks the first instruction of a statement whose code began at `start`, if it has any. */
void code_mark_statement(Function *function, int start, Location at);

/* Appends code that was generated apart, with its registers from `base` on raised by `shift`. */
void code_splice(Function *function, Code *code, int base, int shift);

#endif
