#include "engine/compat/flow.h"

enum {
    ABSENT = -1,
    MOVE = 0,
    GET_UPVALUE = BY_VERSION(4, 5, 5, 9, 9),
    LOAD_FAR_CONSTANT = BY_VERSION(ABSENT, 2, 2, 4, 4),
    LOAD_BOOLEAN_AND_SKIP = BY_VERSION(2, 3, 3, 6, 6),
    NEW_TABLE = BY_VERSION(10, 11, 11, 19, 19),
    FIRST_STORE = BY_VERSION(7, 8, 8, 15, 15), /* The stores come just before NEW_TABLE, */
    FIRST_FIELD_STORE = BY_VERSION(9, 10, 10, 16, 16),
    LONE_STORE = BY_VERSION(ABSENT, ABSENT, ABSENT, 10, 10), /* apart from this one. */
    CLOSE = BY_VERSION(35, ABSENT, ABSENT, 54, 54),
    MARK_CLOSING = BY_VERSION(ABSENT, ABSENT, ABSENT, 55, 55),
    LAST_METAMETHOD = BY_VERSION(ABSENT, ABSENT, ABSENT, 48, 48),
    CHECK_GLOBAL = BY_VERSION(ABSENT, ABSENT, ABSENT, ABSENT, 82),
    FIRST_ARITHMETIC = 21, /* From Lua 5.4 on, these skip the call of a metamethod after them. */
    LAST_ARITHMETIC = 45,
    LAST_TEST = BY_VERSION(27, 28, 35, 67, 67), /* The tests follow the jump. */
    CALL = LAST_TEST + 1,
    FIRST_RETURN = BY_VERSION(30, 31, 38, 70, 70),
    NUMERIC_LOOP = BY_VERSION(31, 32, 39, 73, 73), /* It follows the returns. */
    NUMERIC_START = NUMERIC_LOOP + 1,
    GENERIC_START = BY_VERSION(ABSENT, ABSENT, ABSENT, 75, 75),
    GENERIC_CALL = BY_VERSION(33, 34, 41, 76, 76),
    GENERIC_LOOP = BY_VERSION(ABSENT, 35, 42, 77, 77),
    SET_LIST = BY_VERSION(34, 36, 43, 78, 78),
    CLOSURE = BY_VERSION(36, 37, 44, 79, 79),
    VARARG_START = BY_VERSION(ABSENT, ABSENT, ABSENT, 81, 83),

    IS_MODERN = LUA_VERSION_NUM >= 504,
    WIDE_SHIFT = IS_MODERN ? 15 : 14,
    JUMP_SHIFT = IS_MODERN ? 7 : 14,
    JUMP_BIAS = UINT32_MAX >> (JUMP_SHIFT + 1),
};

static int opcode_at(Bytecode code, size_t position) {
    return position < code.count ? (int)flow_opcode(code.instructions[position]) : INT32_MAX;
}

uint32_t flow_endless_jump(void) {
    return (uint32_t)(JUMP_BIAS - 1) << JUMP_SHIFT | FLOW_JUMP;
}

bool flow_is_complete(Bytecode code) {
    int last = opcode_at(code, code.count - 1);
    return FIRST_RETURN <= last && last < NUMERIC_LOOP;
}

size_t flow_start(Bytecode code) {
    return opcode_at(code, 0) == VARARG_START;
}

/* Of a jump, or of an instruction that starts or repeats a loop. A wild one is out of range. */
static size_t target_of(Bytecode code, size_t position) {
    if (position >= code.count) {
        return SIZE_MAX;
    }
    uint32_t instruction = code.instructions[position];
    int opcode = opcode_at(code, position);
    if (!IS_MODERN || opcode == FLOW_JUMP) {
        return position + 1 + (instruction >> JUMP_SHIFT) - JUMP_BIAS;
    }
    size_t distance = instruction >> WIDE_SHIFT;
    if (opcode == NUMERIC_START || opcode == GENERIC_START) {
        return position + 1 + distance + (opcode == NUMERIC_START);
    }
    return position + 1 - distance;
}

size_t flow_origin(Bytecode code, size_t position) {
    bool goes_on = opcode_at(code, position) == GENERIC_START &&
                   opcode_at(code, target_of(code, position)) == GENERIC_CALL;
    return goes_on ? target_of(code, position) : position;
}

/* Whether the operand that says so is set: the flag to skip, or that a count follows. */
static bool skips_next(uint32_t instruction, int opcode) {
    bool has_third = instruction >> 14 & 0x1ff;
    if (opcode == LOAD_BOOLEAN_AND_SKIP) {
        return IS_MODERN || has_third;
    }
    if (opcode == SET_LIST) {
        return IS_MODERN ? instruction >> 15 & 1 : !has_third;
    }
    return opcode == LOAD_FAR_CONSTANT || (IS_MODERN && opcode == NEW_TABLE);
}

typedef struct Visitor {
    Bytecode code;
    size_t position;
    void (*visit)(void *context, size_t position, size_t target);
    void *context;
} Visitor;

static void reach(const Visitor *visitor, size_t target) {
    if (target < visitor->code.count) {
        visitor->visit(visitor->context, visitor->position, target);
    }
}

/* Lua 5.1 lists a closure's upvalues after it, in words that look like instructions. */
static void reach_past_upvalues(const Visitor *visitor, size_t next) {
    reach(visitor, next);
    while (opcode_at(visitor->code, next) == MOVE ||
           opcode_at(visitor->code, next) == GET_UPVALUE) {
        reach(visitor, ++next);
    }
}

void flow_visit_successors(Bytecode code, size_t position,
                           void (*visit)(void *context, size_t position, size_t target),
                           void *context) {
    Visitor visitor = {code, position, visit, context};
    size_t origin = flow_origin(code, position);
    size_t next = origin + 1;
    int opcode = opcode_at(code, origin);
    if (opcode >= FLOW_OPCODE_COUNT || opcode == VARARG_START ||
        (FIRST_RETURN <= opcode && opcode < NUMERIC_LOOP)) {
        return;
    }
    if (opcode == FLOW_JUMP || (!IS_MODERN && opcode == NUMERIC_START)) {
        reach(&visitor, target_of(code, origin));
    } else if ((FLOW_JUMP < opcode && opcode <= LAST_TEST) || opcode == GENERIC_CALL) {
        reach(&visitor, next); /* Only after a yield inside it. */
        reach(&visitor, next + 1);
        reach(&visitor, target_of(code, next));
    } else if (opcode == NUMERIC_START || opcode == NUMERIC_LOOP || opcode == GENERIC_LOOP) {
        reach(&visitor, next);
        reach(&visitor, target_of(code, origin));
    } else if (IS_MODERN && FIRST_ARITHMETIC <= opcode && opcode <= LAST_ARITHMETIC) {
        reach(&visitor, next);
        reach(&visitor, next + 1);
    } else if (LUA_VERSION_NUM == 501 && opcode == CLOSURE) {
        reach_past_upvalues(&visitor, next);
    } else {
        reach(&visitor, next + skips_next(code.instructions[origin], opcode));
    }
}

bool flow_enters_numeric_loop(Bytecode code, size_t origin, size_t target) {
    return opcode_at(code, origin) == NUMERIC_START && target == origin + 1;
}

/* ---- Effects ---- */

/* A range is empty in the versions that lack its opcodes. */
static bool is_between(int opcode, int first, int last) {
    return first <= opcode && opcode <= last;
}

static bool is_suffix(uint32_t instruction, int opcode, EffectKind previous) {
    bool is_upvalue = LUA_VERSION_NUM == 501 && previous == EFFECT_CLOSURE &&
                      (opcode == MOVE || opcode == GET_UPVALUE) && (instruction >> 6 & 0xff) == 0;
    return is_upvalue || opcode >= FLOW_OPCODE_COUNT ||
           is_between(opcode, LAST_ARITHMETIC + 1, LAST_METAMETHOD);
}

static EffectKind classify_control(uint32_t instruction, int opcode) {
    if (opcode == FLOW_JUMP || opcode == GENERIC_LOOP) {
        return EFFECT_JUMP;
    }
    if (opcode <= LAST_TEST) {
        return opcode == LAST_TEST ? EFFECT_COPYING_TEST : EFFECT_TEST;
    }
    if (opcode < FIRST_RETURN) {
        unsigned results = IS_MODERN ? instruction >> 24 : instruction >> 14 & 0x1ff;
        return opcode == CALL && results == 1 ? EFFECT_FINAL : EFFECT_VALUE;
    }
    if (opcode <= NUMERIC_LOOP) {
        return opcode == NUMERIC_LOOP ? EFFECT_NUMERIC_LOOP : EFFECT_RETURN;
    }
    return opcode == GENERIC_CALL ? EFFECT_ITERATOR_CALL : EFFECT_FINAL;
}

static EffectKind classify(uint32_t instruction, int opcode) {
    if (FLOW_JUMP <= opcode && opcode < SET_LIST) {
        return classify_control(instruction, opcode);
    }
    if (opcode == SET_LIST || (FIRST_FIELD_STORE <= opcode && opcode < NEW_TABLE)) {
        return EFFECT_FIELD;
    }
    if ((FIRST_STORE <= opcode && opcode < NEW_TABLE) || opcode == LONE_STORE ||
        opcode == VARARG_START) {
        return EFFECT_FINAL;
    }
    if (opcode == CLOSE || opcode == MARK_CLOSING || opcode == CHECK_GLOBAL) {
        return EFFECT_NEUTRAL;
    }
    if (opcode == LOAD_BOOLEAN_AND_SKIP && skips_next(instruction, opcode)) {
        return EFFECT_PREFIX;
    }
    if (opcode == CLOSURE) {
        return EFFECT_CLOSURE;
    }
    return opcode == NEW_TABLE ? EFFECT_CONSTRUCTOR : EFFECT_VALUE;
}

Effect flow_effect(Bytecode code, size_t position, EffectKind previous) {
    uint32_t instruction = code.instructions[position];
    int opcode = opcode_at(code, position);
    return (Effect){is_suffix(instruction, opcode, previous) ? EFFECT_SUFFIX
                                                             : classify(instruction, opcode),
                    (int)(instruction >> FLOW_OPCODE_BITS & 0xff), target_of(code, position)};
}
