/* Diverts the jump table through which an interpreter in this process dispatches its opcodes.
 *
 * A diverted opcode goes to a few generated instructions that look for a watched position, and on
 * to its own handler if it is at none. The interpreted code is never written to. There is one table
 * for the process. Any thread may call these, but only one at a time; others may be interpreting.
 */
#ifndef MOONSTEP_PLATFORM_JUMP_TABLE_H
#define MOONSTEP_PLATFORM_JUMP_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    JUMP_TABLE_LIMIT = 128,
    MACHINE_REGISTER_COUNT = 16,
};

/* The interpreter's general registers as it dispatches. */
typedef struct MachineRegisters {
    uintptr_t values[MACHINE_REGISTER_COUNT];
} MachineRegisters;

/* Where the interpreter keeps a value: in a register, or in memory at an offset from one. */
typedef struct MachinePlace {
    int base;
    bool is_indirect;
    int offset;
} MachinePlace;

/* The number of the stack pointer, and whether a register keeps its value across a call. */
int machine_stack_register(void);
bool machine_register_is_preserved(int number);

/* Runs on the interpreter's thread before an opcode's handler, and must return. It may change the
 * registers, and gives the opcode whose handler goes on. It can come at positions that nobody
 * watches. */
typedef unsigned (*JumpTableHandler)(MachineRegisters *registers, unsigned opcode);

/* Finds the table in the nearest caller that has one, so the interpreter must have called this.
 * False on a system or processor where that cannot be done, and then nothing else may be called. */
bool jump_table_open(size_t opcode_count, JumpTableHandler handler);

/* Says, once, which register holds the instruction, and what tells one position from another. */
bool jump_table_set_filter(int instruction_register, MachinePlace position);

/* Each watch is counted. `position` is the value that its place has there. */
void jump_table_watch(unsigned opcode, uint32_t instruction, uintptr_t position, bool watched);

/* Puts the watches into effect, or with `diverts_all` sends every instruction to the handler. False
 * if the system refuses, and then the table is as it was. */
bool jump_table_commit(bool diverts_all);

#endif
