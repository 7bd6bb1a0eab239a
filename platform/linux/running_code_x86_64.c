#include "platform/running_code.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "platform/readable.h"

enum {
    PAGE_BYTES = 4096,
    GENERAL_REGISTER_COUNT = 16,

    SHORT_JUMP = 0xeb,
    NEAR_JUMP = 0xe9,
    SHORT_BRANCH = 0x70, /* These two have a condition in their low bits. */
    NEAR_BRANCH = 0x80,
    NEAR_BRANCH_PREFIX = 0x0f,
    CONDITION_BITS = 0x0f,
    IF_UNEQUAL = 0x05,
    IF_UNORDERED = 0x0a,

    CARRY_FLAG = 1 << 0,
    PARITY_FLAG = 1 << 2,
    ZERO_FLAG = 1 << 6,
    SIGN_FLAG = 1 << 7,
    OVERFLOW_FLAG = 1 << 11,

    SHORT_SIZE = 2,
    NEAR_JUMP_SIZE = 5,
    NEAR_BRANCH_SIZE = 6,
};

/* ---- Jumps ---- */

static bool leads_to(Jump jump, const void *target) {
    const unsigned char *end = jump.start + jump.size;
    int32_t distance;
    if (jump.is_short) {
        distance = end[-1] - (end[-1] > INT8_MAX ? UINT8_MAX + 1 : 0);
    } else {
        memcpy(&distance, end - sizeof distance, sizeof distance);
    }
    return distance == -jump.size || distance == (intptr_t)target - (intptr_t)end;
}

/* Gives the condition of the branch that ends at `end`, or -1. A near one has a distance whose high
 * bytes are full, so it never reads as a short one. */
static int find_branch(unsigned char *end, const void *target, Jump *jump) {
    *jump = (Jump){end - SHORT_SIZE, SHORT_SIZE, true};
    if ((jump->start[0] & ~CONDITION_BITS) == SHORT_BRANCH && leads_to(*jump, target)) {
        return jump->start[0] & CONDITION_BITS;
    }
    *jump = (Jump){end - NEAR_BRANCH_SIZE, NEAR_BRANCH_SIZE, false};
    bool is_found = jump->start[0] == NEAR_BRANCH_PREFIX &&
                    (jump->start[1] & ~CONDITION_BITS) == NEAR_BRANCH && leads_to(*jump, target);
    return is_found ? jump->start[1] & CONDITION_BITS : -1;
}

/* The code ends with a jump. If that leaves a loop, the branch just before it goes round again.
 * Reading backwards is ambiguous where the last bytes could be either form of the jump. */
size_t running_code_find_jumps(unsigned char *code, size_t size, const void *target,
                               size_t branch_limit, Jump jumps[CLOSING_JUMP_LIMIT]) {
#ifdef __SANITIZE_THREAD__
    size = 0; /* It delivers a signal only at a call, with stale registers. */
#endif
    if (size < NEAR_JUMP_SIZE + NEAR_BRANCH_SIZE) {
        return 0;
    }
    Jump short_jump = {code + size - SHORT_SIZE, SHORT_SIZE, true};
    Jump near_jump = {code + size - NEAR_JUMP_SIZE, NEAR_JUMP_SIZE, false};
    bool is_short = short_jump.start[0] == SHORT_JUMP && leads_to(short_jump, target);
    if (is_short == (near_jump.start[0] == NEAR_JUMP)) {
        return 0;
    }
    if (is_short || leads_to(near_jump, target)) {
        jumps[0] = is_short ? short_jump : near_jump;
        return 1;
    }
    int condition = branch_limit > 0 ? find_branch(near_jump.start, target, &jumps[0]) : -1;
    if (condition < 0) {
        return 0;
    }
    return 1 + (branch_limit > 1 && condition == IF_UNEQUAL &&
                jumps[0].start - code >= NEAR_BRANCH_SIZE &&
                find_branch(jumps[0].start, target, &jumps[1]) == IF_UNORDERED);
}

bool running_code_aim(Jump jump, const void *target) {
    unsigned char *end = jump.start + jump.size;
    int32_t distance = (int32_t)((intptr_t)target - (intptr_t)end);
    size_t size = jump.is_short ? sizeof(int8_t) : sizeof distance;
    assert(!jump.is_short || distance == (int8_t)distance);
    if (memcmp(end - size, &distance, size) == 0) {
        return true;
    }
    unsigned char *pages = end - size - (uintptr_t)(end - size) % PAGE_BYTES;
    bool is_protected = !memory_is_writable(end - size, size);
    if (is_protected && mprotect(pages, (size_t)(end - pages), PROT_READ | PROT_WRITE) != 0) {
        return false;
    }
    memcpy(end - size, &distance, size);
    return !is_protected || mprotect(pages, (size_t)(end - pages), PROT_READ | PROT_EXEC) == 0;
}

/* ---- Registers ---- */

static void *read_address(const void *registers, int name) {
    void *address;
    memcpy((void *)&address, &((const ucontext_t *)registers)->uc_mcontext.gregs[name],
           sizeof address);
    return address;
}

const void *registers_position(const void *registers) {
    return read_address(registers, REG_RIP);
}

void registers_set_position(void *registers, const void *position) {
    ((ucontext_t *)registers)->uc_mcontext.gregs[REG_RIP] = (greg_t)position;
}

/* The signal may have come just before a branch that ends the loop. Each odd condition is the
 * opposite of the one before it. */
bool running_code_will_jump(const void *registers) {
    const unsigned char *jump = registers_position(registers);
    if (jump[0] == SHORT_JUMP || jump[0] == NEAR_JUMP) {
        return true;
    }
    greg_t flags = ((const ucontext_t *)registers)->uc_mcontext.gregs[REG_EFL];
    bool is_less = !(flags & SIGN_FLAG) != !(flags & OVERFLOW_FLAG);
    const bool holds[] = {
        flags & OVERFLOW_FLAG,
        flags & CARRY_FLAG,
        flags & ZERO_FLAG,
        flags & (CARRY_FLAG | ZERO_FLAG),
        flags & SIGN_FLAG,
        flags & PARITY_FLAG,
        is_less,
        is_less || (flags & ZERO_FLAG),
    };
    unsigned condition = jump[jump[0] == NEAR_BRANCH_PREFIX] & CONDITION_BITS;
    return holds[condition / 2] != condition % 2;
}

char *registers_stack(const void *registers) {
    return read_address(registers, REG_RSP);
}

void *registers_find(void *registers, unsigned number) {
    static const int names[GENERAL_REGISTER_COUNT] = {
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
    };
    assert(number < 2 * GENERAL_REGISTER_COUNT);
    mcontext_t *machine = &((ucontext_t *)registers)->uc_mcontext;
    return number < GENERAL_REGISTER_COUNT
               ? (void *)&machine->gregs[names[number]]
               : (void *)&machine->fpregs->_xmm[number - GENERAL_REGISTER_COUNT];
}
