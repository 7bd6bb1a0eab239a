#include "execute/flow.h"

#include "execute/loop.h"

int flow_width(Instruction instruction) {
    Opcode opcode = instruction_opcode(instruction);
    bool is_binary = opcode >= OP_ADDI && opcode <= OP_SHR;
    bool has_extra = opcode == OP_LOADKX || opcode == OP_NEWTABLE ||
                     (opcode == OP_SETLIST && instruction_k(instruction));
    return is_binary || has_extra || opcode == OP_LFALSESKIP || opcode_is_test(opcode) ? 2 : 1;
}

bool flow_is_second_half(const Prototype *prototype, int position) {
    const Instruction *instruction = &prototype->instructions[position];
    switch (instruction_opcode(*instruction)) {
    case OP_JMP:
        return position > 0 && opcode_is_test(instruction_opcode(instruction[-1]));
    case OP_RETURN:
        return position > 0 && instruction_opcode(instruction[-1]) == OP_TAILCALL;
    case OP_MMBIN ... OP_MMBINK:
    case OP_TFORLOOP:
    case OP_VARARGPREP:
    case OP_EXTRAARG:
        return true;
    default:
        return false;
    }
}

void flow_successors(const Prototype *prototype, int position, int successors[2]) {
    Instruction instruction = prototype->instructions[position];
    Opcode opcode = instruction_opcode(instruction);
    bool jumps_by_next = opcode_is_test(opcode) || opcode == OP_TFORCALL;
    bool falls_through =
        opcode != OP_JMP && opcode != OP_TFORPREP && (opcode < OP_TAILCALL || opcode > OP_RETURN1);
    int jump = position + jumps_by_next;
    successors[0] = falls_through ? position + (jumps_by_next ? 2 : flow_width(instruction)) : -1;
    successors[1] = instruction_target(prototype->instructions[jump], jump);
}

void flow_each_edge(const Prototype *prototype, void (*visit)(void *context, int from, int to),
                    void *context) {
    visit(context, -1, prototype->is_vararg);
    for (int position = 0; position < prototype->instruction_count; position++) {
        int next[2] = {-1, -1};
        if (!flow_is_second_half(prototype, position)) {
            flow_successors(prototype, position, next);
        }
        for (int which = 0; which < 2; which++) {
            if (next[which] >= 0) {
                visit(context, position, next[which]);
            }
        }
    }
}

bool flow_writes(Instruction instruction, int index) {
    int a = instruction_a(instruction);
    switch (instruction_opcode(instruction)) {
    case OP_LOADNIL:
        return a <= index && index <= a + instruction_b(instruction);
    case OP_TFORCALL:
        return index >= a + ITERATION_CONTROL;
    case OP_CALL:
    case OP_TAILCALL:
        return index >= a;
    default:
        return a == index && opcode_writes_a(instruction_opcode(instruction));
    }
}

int flow_find_writer(const Prototype *prototype, int position, int index) {
    const Instruction *instructions = prototype->instructions;
    position -= opcode_is_fallback(instruction_opcode(instructions[position]));
    int writer = -1;
    for (int earlier = position - 1; earlier >= 0; earlier--) {
        int target = instruction_target(instructions[earlier], earlier);
        if (writer < 0) {
            writer = flow_writes(instructions[earlier], index) ? earlier : -1;
        } else if (instruction_opcode(instructions[earlier]) == OP_JMP && writer < target &&
                   target <= position) {
            return -1;
        }
    }
    return writer;
}

/* Whether the function, or one inside it, assigns to what it captures from `index`. */
static bool assigns_captured(const Prototype *prototype, bool is_local, int index) {
    int upvalue = prototype->upvalue_count - 1;
    while (upvalue >= 0 && (prototype->upvalues[upvalue].is_local != is_local ||
                            prototype->upvalues[upvalue].index != index)) {
        upvalue--;
    }
    for (int position = 0; upvalue >= 0 && position < prototype->instruction_count; position++) {
        Instruction instruction = prototype->instructions[position];
        Opcode opcode = instruction_opcode(instruction);
        if ((opcode == OP_SETUPVAL && instruction_b(instruction) == upvalue) ||
            (opcode == OP_CLOSURE &&
             assigns_captured(prototype->children[instruction_bx(instruction)], false, upvalue))) {
            return true;
        }
    }
    return false;
}

bool flow_captures(const Prototype *prototype, int position, int index) {
    Instruction instruction = prototype->instructions[position];
    return instruction_opcode(instruction) == OP_CLOSURE &&
           assigns_captured(prototype->children[instruction_bx(instruction)], true, index);
}
