/* For a system or a processor on which no table is ever opened. */
#include "platform/jump_table.h"

#include <stdlib.h>

bool jump_table_open(size_t opcode_count, JumpTableHandler handler) {
    (void)opcode_count;
    (void)handler;
    return false;
}

int machine_stack_register(void) {
    abort();
}

bool machine_register_is_preserved(int number) {
    (void)number;
    abort();
}

bool jump_table_set_filter(int instruction_register, MachinePlace position) {
    (void)instruction_register;
    (void)position;
    abort();
}

void jump_table_watch(unsigned opcode, uint32_t instruction, uintptr_t position, bool watched) {
    (void)opcode;
    (void)instruction;
    (void)position;
    (void)watched;
    abort();
}

bool jump_table_commit(bool diverts_all) {
    (void)diverts_all;
    abort();
}
