/* The Lua 5.4 instruction format: the opcodes, and how their operands are packed into 32 bits.
 *
 *            31       24 23       16 15 14        7 6       0
 *   ABC     |     C     |     B     | k |    A     | opcode |
 *   ABX     |            Bx             |    A     | opcode |
 *   ASBX    |            sBx            |    A     | opcode |
 *   AX      |                  Ax                  | opcode |
 *   SJ      |                  sJ                  | opcode |
 *
 * A signed operand is stored with a bias. Everything here is pure, so any thread may call it.
 */
#ifndef MOONSTEP_BYTECODE_OPCODES_H
#define MOONSTEP_BYTECODE_OPCODES_H

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint32_t Instruction;

typedef enum InstructionFormat {
    FORMAT_ABC,
    FORMAT_ABX,
    FORMAT_ASBX,
    FORMAT_AX,
    FORMAT_SJ,
} InstructionFormat;

typedef enum OperandKind {
    OPERAND_NONE,
    OPERAND_REGISTER,
    OPERAND_CONSTANT,
    OPERAND_EITHER, /* A constant if k is set, or else a register. */
    OPERAND_UPVALUE,
    OPERAND_NUMBER,
    OPERAND_SIGNED,
} OperandKind;

enum {
    OPCODE_WRITES_A = 1 << 0,
    OPCODE_TEST = 1 << 1,     /* The next instruction is a jump, taken if the outcome equals k. */
    OPCODE_FALLBACK = 1 << 2, /* Calls a metamethod; skipped if the operation before it succeeds. */
    OPCODE_USES_K = 1 << 3,
};

/* X(name, format, A, B, C, flags). The wide operand of a format stands in B's column. */
/* clang-format off */
#define OPCODES(X) \
    X(MOVE,       ABC,  REGISTER, REGISTER, NONE,     OPCODE_WRITES_A) \
    X(LOADI,      ASBX, REGISTER, SIGNED,   NONE,     OPCODE_WRITES_A) \
    X(LOADF,      ASBX, REGISTER, SIGNED,   NONE,     OPCODE_WRITES_A) \
    X(LOADK,      ABX,  REGISTER, CONSTANT, NONE,     OPCODE_WRITES_A) \
    X(LOADKX,     ABX,  REGISTER, NONE,     NONE,     OPCODE_WRITES_A) \
    X(LOADFALSE,  ABC,  REGISTER, NONE,     NONE,     OPCODE_WRITES_A) \
    X(LFALSESKIP, ABC,  REGISTER, NONE,     NONE,     OPCODE_WRITES_A) \
    X(LOADTRUE,   ABC,  REGISTER, NONE,     NONE,     OPCODE_WRITES_A) \
    X(LOADNIL,    ABC,  REGISTER, NUMBER,   NONE,     OPCODE_WRITES_A) \
    X(GETUPVAL,   ABC,  REGISTER, UPVALUE,  NONE,     OPCODE_WRITES_A) \
    X(SETUPVAL,   ABC,  REGISTER, UPVALUE,  NONE,     0) \
    X(GETTABUP,   ABC,  REGISTER, UPVALUE,  CONSTANT, OPCODE_WRITES_A) \
    X(GETTABLE,   ABC,  REGISTER, REGISTER, REGISTER, OPCODE_WRITES_A) \
    X(GETI,       ABC,  REGISTER, REGISTER, NUMBER,   OPCODE_WRITES_A) \
    X(GETFIELD,   ABC,  REGISTER, REGISTER, CONSTANT, OPCODE_WRITES_A) \
    X(SETTABUP,   ABC,  UPVALUE,  CONSTANT, EITHER,   0) \
    X(SETTABLE,   ABC,  REGISTER, REGISTER, EITHER,   0) \
    X(SETI,       ABC,  REGISTER, NUMBER,   EITHER,   0) \
    X(SETFIELD,   ABC,  REGISTER, CONSTANT, EITHER,   0) \
    X(NEWTABLE,   ABC,  REGISTER, NUMBER,   NUMBER,   OPCODE_WRITES_A | OPCODE_USES_K) \
    X(SELF,       ABC,  REGISTER, REGISTER, EITHER,   OPCODE_WRITES_A) \
    X(ADDI,       ABC,  REGISTER, REGISTER, SIGNED,   OPCODE_WRITES_A) \
    X(ADDK,       ABC,  REGISTER, REGISTER, CONSTANT, OPCODE_WRITES_A) \
    X(SUBK,       ABC,  REGISTER, REGISTER, CONSTANT, OPCODE_WRITES_A) \
    X(MULK,       ABC,  REGISTER, REGISTER, CONSTANT, OPCODE_WRITES_A) \
    X(MODK,       ABC,  REGISTER, REGISTER, CONSTANT, OPCODE_WRITES_A) \
    X(POWK,       ABC,  REGISTER, REGISTER, CONSTANT, OPCODE_WRITES_A) \
    X(DIVK,       ABC,  REGISTER, REGISTER, CONSTANT, OPCODE_WRITES_A) \
    X(IDIVK,      ABC,  REGISTER, REGISTER, CONSTANT, OPCODE_WRITES_A) \
    X(BANDK,      ABC,  REGISTER, REGISTER, CONSTANT, OPCODE_WRITES_A) \
    X(BORK,       ABC,  REGISTER, REGISTER, CONSTANT, OPCODE_WRITES_A) \
    X(BXORK,      ABC,  REGISTER, REGISTER, CONSTANT, OPCODE_WRITES_A) \
    X(SHRI,       ABC,  REGISTER, REGISTER, SIGNED,   OPCODE_WRITES_A) \
    X(SHLI,       ABC,  REGISTER, REGISTER, SIGNED,   OPCODE_WRITES_A) \
    X(ADD,        ABC,  REGISTER, REGISTER, REGISTER, OPCODE_WRITES_A) \
    X(SUB,        ABC,  REGISTER, REGISTER, REGISTER, OPCODE_WRITES_A) \
    X(MUL,        ABC,  REGISTER, REGISTER, REGISTER, OPCODE_WRITES_A) \
    X(MOD,        ABC,  REGISTER, REGISTER, REGISTER, OPCODE_WRITES_A) \
    X(POW,        ABC,  REGISTER, REGISTER, REGISTER, OPCODE_WRITES_A) \
    X(DIV,        ABC,  REGISTER, REGISTER, REGISTER, OPCODE_WRITES_A) \
    X(IDIV,       ABC,  REGISTER, REGISTER, REGISTER, OPCODE_WRITES_A) \
    X(BAND,       ABC,  REGISTER, REGISTER, REGISTER, OPCODE_WRITES_A) \
    X(BOR,        ABC,  REGISTER, REGISTER, REGISTER, OPCODE_WRITES_A) \
    X(BXOR,       ABC,  REGISTER, REGISTER, REGISTER, OPCODE_WRITES_A) \
    X(SHL,        ABC,  REGISTER, REGISTER, REGISTER, OPCODE_WRITES_A) \
    X(SHR,        ABC,  REGISTER, REGISTER, REGISTER, OPCODE_WRITES_A) \
    X(MMBIN,      ABC,  REGISTER, REGISTER, NUMBER,   OPCODE_FALLBACK) \
    X(MMBINI,     ABC,  REGISTER, SIGNED,   NUMBER,   OPCODE_FALLBACK | OPCODE_USES_K) \
    X(MMBINK,     ABC,  REGISTER, CONSTANT, NUMBER,   OPCODE_FALLBACK | OPCODE_USES_K) \
    X(UNM,        ABC,  REGISTER, REGISTER, NONE,     OPCODE_WRITES_A) \
    X(BNOT,       ABC,  REGISTER, REGISTER, NONE,     OPCODE_WRITES_A) \
    X(NOT,        ABC,  REGISTER, REGISTER, NONE,     OPCODE_WRITES_A) \
    X(LEN,        ABC,  REGISTER, REGISTER, NONE,     OPCODE_WRITES_A) \
    X(CONCAT,     ABC,  REGISTER, NUMBER,   NONE,     OPCODE_WRITES_A) \
    X(CLOSE,      ABC,  REGISTER, NONE,     NONE,     0) \
    X(TBC,        ABC,  REGISTER, NONE,     NONE,     0) \
    X(JMP,        SJ,   NONE,     SIGNED,   NONE,     0) \
    X(EQ,         ABC,  REGISTER, REGISTER, NONE,     OPCODE_TEST | OPCODE_USES_K) \
    X(LT,         ABC,  REGISTER, REGISTER, NONE,     OPCODE_TEST | OPCODE_USES_K) \
    X(LE,         ABC,  REGISTER, REGISTER, NONE,     OPCODE_TEST | OPCODE_USES_K) \
    X(EQK,        ABC,  REGISTER, CONSTANT, NONE,     OPCODE_TEST | OPCODE_USES_K) \
    X(EQI,        ABC,  REGISTER, SIGNED,   NUMBER,   OPCODE_TEST | OPCODE_USES_K) \
    X(LTI,        ABC,  REGISTER, SIGNED,   NUMBER,   OPCODE_TEST | OPCODE_USES_K) \
    X(LEI,        ABC,  REGISTER, SIGNED,   NUMBER,   OPCODE_TEST | OPCODE_USES_K) \
    X(GTI,        ABC,  REGISTER, SIGNED,   NUMBER,   OPCODE_TEST | OPCODE_USES_K) \
    X(GEI,        ABC,  REGISTER, SIGNED,   NUMBER,   OPCODE_TEST | OPCODE_USES_K) \
    X(TEST,       ABC,  REGISTER, NONE,     NONE,     OPCODE_TEST | OPCODE_USES_K) \
    X(TESTSET,    ABC,  REGISTER, REGISTER, NONE,     OPCODE_TEST | OPCODE_USES_K | OPCODE_WRITES_A) \
    X(CALL,       ABC,  REGISTER, NUMBER,   NUMBER,   OPCODE_WRITES_A) \
    X(TAILCALL,   ABC,  REGISTER, NUMBER,   NUMBER,   OPCODE_WRITES_A | OPCODE_USES_K) \
    X(RETURN,     ABC,  REGISTER, NUMBER,   NUMBER,   OPCODE_USES_K) \
    X(RETURN0,    ABC,  NONE,     NONE,     NONE,     0) \
    X(RETURN1,    ABC,  REGISTER, NONE,     NONE,     0) \
    X(FORLOOP,    ABX,  REGISTER, NUMBER,   NONE,     OPCODE_WRITES_A) \
    X(FORPREP,    ABX,  REGISTER, NUMBER,   NONE,     OPCODE_WRITES_A) \
    X(TFORPREP,   ABX,  REGISTER, NUMBER,   NONE,     0) \
    X(TFORCALL,   ABC,  REGISTER, NONE,     NUMBER,   0) \
    X(TFORLOOP,   ABX,  REGISTER, NUMBER,   NONE,     OPCODE_WRITES_A) \
    X(SETLIST,    ABC,  REGISTER, NUMBER,   NUMBER,   OPCODE_USES_K) \
    X(CLOSURE,    ABX,  REGISTER, NUMBER,   NONE,     OPCODE_WRITES_A) \
    X(VARARG,     ABC,  REGISTER, NONE,     NUMBER,   OPCODE_WRITES_A) \
    X(VARARGPREP, ABC,  NUMBER,   NONE,     NONE,     OPCODE_WRITES_A) \
    X(EXTRAARG,   AX,   NONE,     NUMBER,   NONE,     0)

typedef enum Opcode {
#define X(name, format, a, b, c, flags) OP_##name,
    OPCODES(X)
#undef X
} Opcode;
/* clang-format on */

enum {
    OPCODE_COUNT = OP_EXTRAARG + 1,

    OPERAND_MAX = 0xFF, /* A, B and C. */
    OPERAND_MAX_BX = (1 << 17) - 1,
    OPERAND_MAX_AX = (1 << 25) - 1,
    OPERAND_BIAS = OPERAND_MAX / 2,
    OPERAND_BIAS_BX = OPERAND_MAX_BX / 2,
    OPERAND_BIAS_J = OPERAND_MAX_AX / 2,

    /* Operand C of the MMBIN family is this plus the operator, numbered as lua_arith does. */
    FALLBACK_FIRST_EVENT = 6,
};

typedef struct OpcodeInfo {
    const char *name;
    uint8_t format;  /* An InstructionFormat. */
    uint8_t a, b, c; /* Each an OperandKind. */
    uint8_t flags;
} OpcodeInfo;

extern const OpcodeInfo opcode_info[OPCODE_COUNT];

static inline bool opcode_writes_a(Opcode opcode) {
    return opcode_info[opcode].flags & OPCODE_WRITES_A;
}

static inline bool opcode_is_test(Opcode opcode) {
    return opcode_info[opcode].flags & OPCODE_TEST;
}

static inline bool opcode_is_fallback(Opcode opcode) {
    return opcode_info[opcode].flags & OPCODE_FALLBACK;
}

static inline Opcode instruction_opcode(Instruction instruction) {
    return (Opcode)(instruction & 0x7F);
}

static inline int instruction_a(Instruction instruction) {
    return (int)(instruction >> 7 & 0xFF);
}

static inline bool instruction_k(Instruction instruction) {
    return instruction >> 15 & 1;
}

static inline int instruction_b(Instruction instruction) {
    return (int)(instruction >> 16 & 0xFF);
}

static inline int instruction_c(Instruction instruction) {
    return (int)(instruction >> 24);
}

static inline int instruction_sb(Instruction instruction) {
    return instruction_b(instruction) - OPERAND_BIAS;
}

static inline int instruction_sc(Instruction instruction) {
    return instruction_c(instruction) - OPERAND_BIAS;
}

static inline int instruction_bx(Instruction instruction) {
    return (int)(instruction >> 15);
}

static inline int instruction_sbx(Instruction instruction) {
    return instruction_bx(instruction) - OPERAND_BIAS_BX;
}

static inline int instruction_ax(Instruction instruction) {
    return (int)(instruction >> 7);
}

static inline int instruction_sj(Instruction instruction) {
    return instruction_ax(instruction) - OPERAND_BIAS_J;
}

static inline Instruction encode_abck(Opcode opcode, int a, int b, int c, bool k) {
    assert((unsigned)a <= OPERAND_MAX && (unsigned)b <= OPERAND_MAX && (unsigned)c <= OPERAND_MAX);
    return (Instruction)opcode | (Instruction)a << 7 | (Instruction)k << 15 | (Instruction)b << 16 |
           (Instruction)c << 24;
}

static inline Instruction encode_abc(Opcode opcode, int a, int b, int c) {
    return encode_abck(opcode, a, b, c, false);
}

static inline Instruction encode_abx(Opcode opcode, int a, int bx) {
    assert((unsigned)a <= OPERAND_MAX && (unsigned)bx <= OPERAND_MAX_BX);
    return (Instruction)opcode | (Instruction)a << 7 | (Instruction)bx << 15;
}

static inline Instruction encode_asbx(Opcode opcode, int a, int sbx) {
    return encode_abx(opcode, a, sbx + OPERAND_BIAS_BX);
}

static inline Instruction encode_ax(Opcode opcode, int ax) {
    assert((unsigned)ax <= OPERAND_MAX_AX);
    return (Instruction)opcode | (Instruction)ax << 7;
}

static inline Instruction encode_sj(Opcode opcode, int sj) {
    return encode_ax(opcode, sj + OPERAND_BIAS_J);
}

/* Where the jump or loop instruction at `position` leads when it is taken; -1 for any other. */
static inline int instruction_target(Instruction instruction, int position) {
    switch (instruction_opcode(instruction)) {
    case OP_JMP:
        return position + 1 + instruction_sj(instruction);
    case OP_FORPREP:
        return position + 2 + instruction_bx(instruction);
    case OP_TFORPREP:
        return position + 1 + instruction_bx(instruction);
    case OP_FORLOOP:
    case OP_TFORLOOP:
        return position + 1 - instruction_bx(instruction);
    default:
        return -1;
    }
}

#endif
