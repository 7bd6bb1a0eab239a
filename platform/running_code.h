/* The jumps that end a piece of LuaJIT's machine code, and the registers of a thread that a signal
 * has interrupted there. For the OS thread that runs the code. All are safe in a signal handler.
 */
#ifndef MOONSTEP_PLATFORM_RUNNING_CODE_H
#define MOONSTEP_PLATFORM_RUNNING_CODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CLOSING_JUMP_LIMIT = 2,
};

typedef struct Jump {
    unsigned char *start;
    unsigned char size;
    bool is_short; /* It reaches only what is within some 128 bytes. */
} Jump;

/* Finds the jumps at the end of the code that lead to `target` or to themselves, and gives their
 * number. `branch_limit` is how many may be conditional: a comparison of floating-point numbers has
 * a second, for NaN. It finds none on a system or a processor that is not known, and then the other
 * functions must not be called. */
size_t running_code_find_jumps(unsigned char *code, size_t size, const void *target,
                               size_t branch_limit, Jump jumps[CLOSING_JUMP_LIMIT]);

/* Leaves the page's protection as it was. False if the system refuses. */
bool running_code_aim(Jump jump, const void *target);

/* `registers` is what an alarm's handler is given. */
const void *registers_position(const void *registers);
void registers_set_position(void *registers, const void *position);
bool running_code_will_jump(const void *registers); /* They are at one of those jumps. */
char *registers_stack(const void *registers);

/* A register's lowest 8 bytes. The general ones come first, each kind in the order of its codes. */
void *registers_find(void *registers, unsigned number);

#endif
