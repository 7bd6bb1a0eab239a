/* For a system or a processor whose machine code is not known. */
#include "platform/running_code.h"

#include <stdlib.h>

size_t running_code_find_jumps(unsigned char *code, size_t size, const void *target,
                               size_t branch_limit, Jump jumps[CLOSING_JUMP_LIMIT]) {
    (void)code;
    (void)size;
    (void)target;
    (void)branch_limit;
    (void)jumps;
    return 0;
}

bool running_code_aim(Jump jump, const void *target) {
    (void)jump;
    (void)target;
    abort();
}

const void *registers_position(const void *registers) {
    (void)registers;
    abort();
}

void registers_set_position(void *registers, const void *position) {
    (void)registers;
    (void)position;
    abort();
}

bool running_code_will_jump(const void *registers) {
    (void)registers;
    abort();
}

char *registers_stack(const void *registers) {
    (void)registers;
    abort();
}

void *registers_find(void *registers, unsigned number) {
    (void)registers;
    (void)number;
    abort();
}
