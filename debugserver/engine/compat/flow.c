#include "engine/compat/flow.h"

enum {
    ABSENT = -1,
    MOVE = 0,
    GET_UPVALUE = BY_VERSION(4, 5, 5, 9, 9),
    LOAD_FAR_CONSTANT = BY_VERSION(ABSENT, 2, 2, 4, 4),
    LOAD_BOOLEAN_AND_SKIP = BY_VERSION(2, 3, 3, 6, 6),
    NEW_TABLE = BY_VERSION(10, 11, 11, 19, 19),
    FIRST_ARITHMETIC = 21, /* From Lua 5.4 on, these skip the call of a metamethod after them. */
    LAST_ARITHMETIC = 45,
    LAST_TEST = BY_VERSION(27, 28, 35, 67, 67), /* The tests follow the jump. */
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
