/* A value is traced back through the instructions that copied it, to its origin: a variable, a
 * constant, or the instruction that computed it. One table says what each opcode contributes. */
#include "debug/names.h"

#include "execute/flow.h"
#include "object/string.h"

typedef enum Derivation {
    DERIVED_OTHERWISE, /* The result has no name. */
    DERIVED_BY_COPY,   /* It is operand B. */
    DERIVED_AS_FIELD,  /* It is B[C]. */
    DERIVED_AS_METHOD,
} Derivation;

/* clang-format off */
static const struct {
    uint8_t derivation;
    uint8_t metamethod; /* The one that it may call, plus one. */
} roles[OPCODE_COUNT] = {
#define CALLS(name) .metamethod = (METAMETHOD_##name + 1)
    [OP_MOVE] = {DERIVED_BY_COPY, 0},      [OP_GETUPVAL] = {DERIVED_BY_COPY, 0},
    [OP_LOADK] = {DERIVED_BY_COPY, 0},     [OP_LOADKX] = {DERIVED_BY_COPY, 0},
    [OP_GETTABUP ... OP_GETFIELD] = {DERIVED_AS_FIELD, CALLS(INDEX)},
    [OP_SELF] = {DERIVED_AS_METHOD, CALLS(INDEX)},
    [OP_SETTABUP ... OP_SETFIELD] = {CALLS(NEW_INDEX)},
    [OP_UNM] = {CALLS(NEGATE)},            [OP_BNOT] = {CALLS(BIT_NOT)},
    [OP_LEN] = {CALLS(LENGTH)},            [OP_CONCAT] = {CALLS(CONCATENATE)},
    [OP_CLOSE] = {CALLS(CLOSE)},           [OP_RETURN] = {CALLS(CLOSE)},
    [OP_EQ] = {CALLS(EQUAL)},
    [OP_LT] = {CALLS(LESS)},               [OP_LE] = {CALLS(LESS_EQUAL)},
    [OP_LTI] = {CALLS(LESS)},              [OP_LEI] = {CALLS(LESS_EQUAL)},
    [OP_GTI] = {CALLS(LESS)},              [OP_GEI] = {CALLS(LESS_EQUAL)},
#undef CALLS
};
/* clang-format on */

/* Where a value is just before the instruction at `position`. OPERAND_NONE means that it is what
 * that instruction computes, or unknown if `position` is -1. */
typedef struct ValueOrigin {
    OperandKind kind;
    int index;
    int position;
} ValueOrigin;

static ValueOrigin first_input(const Prototype *prototype, int position) {
    const Instruction *instruction = &prototype->instructions[position];
    Opcode opcode = instruction_opcode(*instruction);
    if (opcode == OP_LOADK || opcode == OP_LOADKX) {
        int index =
            opcode == OP_LOADK ? instruction_bx(*instruction) : instruction_ax(instruction[1]);
        return (ValueOrigin){OPERAND_CONSTANT, index, position};
    }
    return (ValueOrigin){opcode_info[opcode].b, instruction_b(*instruction), position};
}

static ValueOrigin second_input(const Prototype *prototype, int position) {
    Instruction instruction = prototype->instructions[position];
    OperandKind kind = opcode_info[instruction_opcode(instruction)].c;
    OperandKind either = instruction_k(instruction) ? OPERAND_CONSTANT : OPERAND_REGISTER;
    return (ValueOrigin){kind == OPERAND_EITHER ? either : kind, instruction_c(instruction),
                         position};
}

static Derivation derivation_at(const Prototype *prototype, int position) {
    return position < 0 ? DERIVED_OTHERWISE
                        : roles[instruction_opcode(prototype->instructions[position])].derivation;
}

static ValueOrigin trace(const Prototype *prototype, ValueOrigin value) {
    while (value.kind == OPERAND_REGISTER &&
           !prototype_local_name(prototype, value.index, value.position)) {
        int writer = flow_find_writer(prototype, value.position, value.index);
        if (derivation_at(prototype, writer) != DERIVED_BY_COPY) {
            return (ValueOrigin){OPERAND_NONE, 0, writer};
        }
        ValueOrigin input = first_input(prototype, writer);
        /* A copy from a higher register stores a finished temporary, whose name would mislead. */
        bool is_store = input.kind == OPERAND_REGISTER && input.index >= value.index;
        value = is_store ? (ValueOrigin){OPERAND_NONE, 0, -1} : input;
    }
    return value;
}

/* Only variables and string constants have names of their own. */
static ValueName own_name(const Prototype *prototype, ValueOrigin origin) {
    if (origin.kind == OPERAND_REGISTER) {
        return (ValueName){"local", prototype_local_name(prototype, origin.index, origin.position)};
    }
    if (origin.kind == OPERAND_CONSTANT && value_is_string(&prototype->constants[origin.index])) {
        return (ValueName){"constant", prototype->constants[origin.index].as.string->bytes};
    }
    return origin.kind == OPERAND_UPVALUE ? name_of_upvalue(prototype, origin.index)
                                          : (ValueName){0};
}

ValueName name_of_upvalue(const Prototype *prototype, int index) {
    const String *name = prototype->upvalues[index].name;
    return (ValueName){"upvalue", name ? name->bytes : "?"};
}

ValueName name_of_register(const Prototype *prototype, int position, int index) {
    ValueOrigin origin = trace(prototype, (ValueOrigin){OPERAND_REGISTER, index, position});
    Derivation derivation = derivation_at(prototype, origin.position);
    if (origin.kind != OPERAND_NONE || derivation == DERIVED_OTHERWISE) {
        return own_name(prototype, origin);
    }
    ValueOrigin table = trace(prototype, first_input(prototype, origin.position));
    ValueOrigin key = trace(prototype, second_input(prototype, origin.position));
    if (key.kind == OPERAND_NUMBER) {
        return (ValueName){"field", "integer index"};
    }
    const char *variable = table.kind == OPERAND_CONSTANT ? NULL : own_name(prototype, table).text;
    const char *text = key.kind == OPERAND_CONSTANT ? own_name(prototype, key).text : NULL;
    const char *kind = variable && strcmp(variable, "_ENV") == 0 ? "global" : "field";
    return (ValueName){derivation == DERIVED_AS_METHOD ? "method" : kind, text ? text : "?"};
}

ValueName name_of_called(const Prototype *prototype, int position) {
    Instruction instruction = prototype->instructions[position];
    Opcode opcode = instruction_opcode(instruction);
    int method =
        opcode_is_fallback(opcode) ? instruction_c(instruction) : roles[opcode].metamethod - 1;
    if (method >= 0 && method < METAMETHOD_COUNT) {
        return (ValueName){"metamethod", metamethod_text(method) + strlen("__")};
    }
    if (opcode == OP_CALL || opcode == OP_TAILCALL) {
        return name_of_register(prototype, position, instruction_a(instruction));
    }
    return opcode == OP_TFORCALL ? (ValueName){"for iterator", "for iterator"} : (ValueName){0};
}

ValueName name_of_callee(const CallFrame *caller) {
    if (caller->kind.flags & (FRAME_IN_HOOK | FRAME_FINALIZING)) {
        return caller->kind.flags & FRAME_IN_HOOK ? (ValueName){"hook", "?"}
                                                  : (ValueName){"metamethod", "__gc"};
    }
    return frame_is_lua(caller) ? name_of_called(frame_prototype(caller), frame_position(caller))
                                : (ValueName){0};
}
