#include "engine/compat/effect.h"

/* The opcodes of LuaJIT 2.1. A dump has no form that only the compiler uses. */
enum {
    FIRST_COPYING_TEST = 12,
    LAST_COPYING_TEST = 13,
    LAST_TEST = 15,
    FIRST_TYPE_CHECK = 16,
    FIRST_SET_UPVALUE = 46,
    CLOSE = 50,
    NEW_TABLE = 52,
    COPY_TABLE = 53,
    SET_GLOBAL = 55,
    RAW_GET = 59,
    FIRST_SET_FIELD = 60,
    SET_LIST = 63,
    RAW_SET = 64,
    OPEN_CALL = 65,
    CALL = 66,
    ITERATOR_CALL = 69,
    PAIRS_CALL = 70,
    VARARGS = 71,
    FIRST_RETURN = 73,
    LAST_RETURN = 76,
    NUMERIC_LOOP = 79,
    GENERIC_LOOP = 82,
    LOOP_MARK = 85,
    JUMP = 88,

    JUMP_BIAS = 0x8000,
};

/* LuaJIT 2.0 lacks two checks of types, and the raw ways to get and set. */
static unsigned renumber(unsigned opcode) {
    opcode += opcode >= FIRST_TYPE_CHECK ? 2 : 0;
    opcode += opcode >= RAW_GET;
    return opcode + (opcode >= RAW_SET);
}

static EffectKind classify(unsigned opcode, uint32_t instruction) {
    switch (opcode) {
    case NEW_TABLE:
    case COPY_TABLE:
        return EFFECT_CONSTRUCTOR;
    case OPEN_CALL:
    case CALL:
        return instruction >> 24 == 1 ? EFFECT_FINAL : EFFECT_VALUE;
    case ITERATOR_CALL:
    case PAIRS_CALL:
        return EFFECT_ITERATOR_CALL;
    case NUMERIC_LOOP:
        return EFFECT_NUMERIC_LOOP;
    case CLOSE:
    case GENERIC_LOOP:
    case JUMP:
        return EFFECT_JUMP;
    case LOOP_MARK:
        return EFFECT_NEUTRAL;
    default:
        break;
    }
    if (opcode <= LAST_TEST) {
        return FIRST_COPYING_TEST <= opcode && opcode <= LAST_COPYING_TEST ? EFFECT_COPYING_TEST
                                                                           : EFFECT_TEST;
    }
    /* The tail calls lie between the calls and those of iterators. */
    if ((CALL < opcode && opcode < ITERATOR_CALL) ||
        (FIRST_RETURN <= opcode && opcode <= LAST_RETURN)) {
        return EFFECT_RETURN;
    }
    if (FIRST_SET_FIELD <= opcode && opcode <= SET_LIST) {
        return EFFECT_FIELD;
    }
    return (FIRST_SET_UPVALUE <= opcode && opcode < CLOSE) || opcode == SET_GLOBAL ||
                   (opcode > CALL && opcode != VARARGS)
               ? EFFECT_FINAL
               : EFFECT_VALUE;
}

Effect effect_of_luajit(uint32_t instruction, size_t position, unsigned version) {
    unsigned opcode = version < 2 ? renumber(instruction & 0xff) : instruction & 0xff;
    Effect effect = {classify(opcode, instruction), (int)(instruction >> 8 & 0xff),
                     position + 1 + (instruction >> 16) - JUMP_BIAS};
    if (effect.kind == EFFECT_FIELD) {
        effect.slot = opcode == SET_LIST ? effect.slot - 1 : (int)(instruction >> 24);
    }
    return effect;
}
