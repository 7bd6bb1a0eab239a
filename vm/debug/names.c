#include "debug/names.h"

#include "execute/flow.h"
#include "object/string.h"

static const Name unknown = {NULL, NULL};

/* The last instruction before `position` to write the register, or -1 if a jump could avoid it. */
static int find_writer(const Prototype *prototype, int position, int index) {
    const Instruction *instructions = prototype->instructions;
    position -= opcode_is_fallback(instruction_opcode(instructions[position]));
    int writer = position - 1;
    while (writer >= 0 && !flow_writes(instructions[writer], index)) {
        writer--;
    }
    for (int earlier = 0; earlier < writer; earlier++) {
        int target = instruction_target(instructions[earlier], earlier);
        if (instruction_opcode(instructions[earlier]) == OP_JMP && writer < target &&
            target <= position) {
            return -1;
        }
    }
    return writer;
}

static Name name_of_constant(const Prototype *prototype, int index) {
    const Value *constant = &prototype->constants[index];
    return value_is_string(constant) ? (Name){"constant", constant->as.string->bytes} : unknown;
}

Name name_of_upvalue(const Prototype *prototype, int index) {
    const String *name = prototype->upvalues[index].name;
    return (Name){"upvalue", name ? name->bytes : "?"};
}

/* Names a variable or a constant, looking through moves. For anything else it leaves the writer in
 * `*position`. */
static Name name_of_simple_value(const Prototype *prototype, int *position, int index) {
    for (;;) {
        const char *local = prototype_local_name(prototype, index, *position);
        if (local) {
            return (Name){"local", local};
        }
        *position = find_writer(prototype, *position, index);
        if (*position < 0) {
            return unknown;
        }
        const Instruction *writer = &prototype->instructions[*position];
        Opcode opcode = instruction_opcode(*writer);
        if (opcode == OP_GETUPVAL) {
            return name_of_upvalue(prototype, instruction_b(*writer));
        }
        if (opcode == OP_LOADK || opcode == OP_LOADKX) {
            return name_of_constant(prototype, opcode == OP_LOADK ? instruction_bx(writer[0])
                                                                  : instruction_ax(writer[1]));
        }
        if (opcode != OP_MOVE || instruction_b(*writer) >= index) {
            return unknown;
        }
        index = instruction_b(*writer);
    }
}

static bool is_constant(Name name) {
    return name.kind && strcmp(name.kind, "constant") == 0;
}

static Name name_of_field(Name table, Name key) {
    bool is_global = table.kind && !is_constant(table) && strcmp(table.text, "_ENV") == 0;
    return (Name){is_global ? "global" : "field", is_constant(key) ? key.text : "?"};
}

static Name name_of_operand(const Prototype *prototype, int position, int index) {
    return name_of_simple_value(prototype, &position, index);
}

Name name_of_register(const Prototype *prototype, int position, int index) {
    Name name = name_of_simple_value(prototype, &position, index);
    if (name.kind || position < 0) {
        return name;
    }
    Instruction writer = prototype->instructions[position];
    int b = instruction_b(writer);
    int c = instruction_c(writer);
    switch (instruction_opcode(writer)) {
    case OP_GETTABUP:
        return name_of_field(name_of_upvalue(prototype, b), name_of_constant(prototype, c));
    case OP_GETFIELD:
        return name_of_field(name_of_operand(prototype, position, b),
                             name_of_constant(prototype, c));
    case OP_GETTABLE:
        return name_of_field(name_of_operand(prototype, position, b),
                             name_of_operand(prototype, position, c));
    case OP_GETI:
        return (Name){"field", "integer index"};
    case OP_SELF:
        name = instruction_k(writer) ? name_of_constant(prototype, c)
                                     : name_of_operand(prototype, position, c);
        return (Name){"method", name_of_field(unknown, name).text};
    default:
        return unknown;
    }
}

static Metamethod metamethod_of(Instruction instruction) {
    switch (instruction_opcode(instruction)) {
    case OP_GETTABUP ... OP_GETFIELD:
    case OP_SELF:
        return METAMETHOD_INDEX;
    case OP_SETTABUP ... OP_SETFIELD:
        return METAMETHOD_NEW_INDEX;
    case OP_MMBIN ... OP_MMBINK:
        return instruction_c(instruction);
    case OP_UNM:
        return METAMETHOD_NEGATE;
    case OP_BNOT:
        return METAMETHOD_BIT_NOT;
    case OP_LEN:
        return METAMETHOD_LENGTH;
    case OP_CONCAT:
        return METAMETHOD_CONCATENATE;
    case OP_EQ:
        return METAMETHOD_EQUAL;
    case OP_LT:
    case OP_LTI:
    case OP_GTI:
        return METAMETHOD_LESS;
    case OP_LE:
    case OP_LEI:
    case OP_GEI:
        return METAMETHOD_LESS_EQUAL;
    case OP_CLOSE:
    case OP_RETURN:
        return METAMETHOD_CLOSE;
    default:
        return METAMETHOD_COUNT;
    }
}

Name name_of_called(const Prototype *prototype, int position) {
    Instruction instruction = prototype->instructions[position];
    Opcode opcode = instruction_opcode(instruction);
    if (opcode == OP_CALL || opcode == OP_TAILCALL) {
        return name_of_register(prototype, position, instruction_a(instruction));
    }
    if (opcode == OP_TFORCALL) {
        return (Name){"for iterator", "for iterator"};
    }
    Metamethod method = metamethod_of(instruction);
    return method < METAMETHOD_COUNT ? (Name){"metamethod", metamethod_text(method) + strlen("__")}
                                     : unknown;
}

Name name_of_callee(const Frame *caller) {
    if (caller->kind.flags & FRAME_IN_HOOK) {
        return (Name){"hook", "?"};
    }
    if (caller->kind.flags & FRAME_FINALIZING) {
        return (Name){"metamethod", "__gc"};
    }
    return frame_is_lua(caller) ? name_of_called(frame_prototype(caller), frame_position(caller))
                                : unknown;
}
