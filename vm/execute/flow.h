/* What portable instructions do to the flow of control and to registers. */
#ifndef MOONSTEP_EXECUTE_FLOW_H
#define MOONSTEP_EXECUTE_FLOW_H

#include "object/prototype.h"

/* How far an instruction goes on when it does not jump: some take the next one with them. */
int flow_width(Instruction instruction);

/* Whether the instruction is really the second half of the one before it, and so has no events. */
bool flow_is_second_half(const Prototype *prototype, int position);

/* Where control can go next, passing over second halves. -1 is nowhere. */
void flow_successors(const Prototype *prototype, int position, int successors[2]);

/* A generic loop's first call of its iterator is part of its preparation, and has no events. */
ALWAYS_INLINE bool flow_enters_iteration(const Prototype *prototype, int from) {
    return from >= 0 && instruction_opcode(prototype->instructions[from]) == OP_TFORPREP;
}

/* Whether going from one position to the next is a line event. `from` is -1 at the entry. */
ALWAYS_INLINE bool flow_starts_line(const Prototype *prototype, int from, int to) {
    return from < 0 || to <= from ||
           (prototype_line(prototype, from) != prototype_line(prototype, to) &&
            !flow_enters_iteration(prototype, from));
}

/* Visits each step from an instruction to the next, and first the entry. */
void flow_each_edge(const Prototype *prototype, void (*visit)(void *context, int from, int to),
                    void *context);

bool flow_writes(Instruction instruction, int index);

/* The last instruction before `position` to write the register, or -1 if a jump could avoid it. */
int flow_find_writer(const Prototype *prototype, int position, int index);

/* Whether the instruction makes a closure that can assign to the register. */
bool flow_captures(const Prototype *prototype, int position, int index);

#endif
