#include "platform/opcode_gate.h"

#include <stdatomic.h>
#include <string.h>

enum {
    FILTER_SIZE = (UINT16_MAX + 1) / sizeof(uint32_t),
};

#define SHARED_WITH_GATES __attribute__((used, visibility("hidden")))

/* The filter counts watches by the low 16 bits of the next instruction's address. */
SHARED_WITH_GATES _Atomic uint32_t opcode_gate_filter[FILTER_SIZE];
SHARED_WITH_GATES void *opcode_gate_handlers[OPCODE_LIMIT];
SHARED_WITH_GATES GateKeeper opcode_gate_keeper;

__attribute__((visibility("hidden"))) extern char opcode_gate_closed[], opcode_gate_filtered[];

/* The table is in r14, the position in rbx, the opcode in rbp and the base in rdx. The coroutine is
 * on the stack. Of the registers that a call may change, only rax, rcx and rdx are in use. The
 * stack is aligned for a call, and stays so. */
__asm__(".pushsection .text\n"
        ".p2align 5\n"
        ".globl opcode_gate_filtered, opcode_gate_closed\n"
        ".hidden opcode_gate_filtered, opcode_gate_closed\n"
        "opcode_gate_filtered:\n"
        "    endbr64\n"
        "    movzwl %bx, %r11d\n"
        "    leaq opcode_gate_filter(%rip), %r10\n"
        "    cmpl $0, (%r10, %r11)\n"
        "    jne opcode_gate_closed\n"
        "    leaq opcode_gate_handlers(%rip), %r10\n"
        "    jmp *(%r10, %rbp, 8)\n"
        "opcode_gate_closed:\n"
        "    endbr64\n"
        "    movq 16(%rsp), %r8\n"
        "    pushq %rax\n"
        "    pushq %rcx\n"
        "    pushq %rdx\n"
        "    pushq %rdx\n"
        "    movq %r14, %rdi\n"
        "    movq %rbx, %rsi\n"
        "    movq %rdx, %rcx\n"
        "    movl %ebp, %edx\n"
        "    call *opcode_gate_keeper(%rip)\n"
        "    movq %rax, %r11\n"
        "    popq %rdx\n"
        "    popq %rdx\n"
        "    popq %rcx\n"
        "    popq %rax\n"
        "    jmp *%r11\n"
        ".popsection\n");

OpcodeGates opcode_gates_prepare(GateKeeper keeper, void *const *handlers) {
    opcode_gate_keeper = keeper;
    memcpy(opcode_gate_handlers, handlers, sizeof opcode_gate_handlers);
    return (OpcodeGates){opcode_gate_closed, opcode_gate_filtered};
}

void opcode_gates_watch(const uint32_t *instruction, bool watched) {
    size_t slot = (uint16_t)(uintptr_t)(instruction + 1) / sizeof(uint32_t);
    atomic_fetch_add_explicit(&opcode_gate_filter[slot], watched ? 1 : UINT32_MAX,
                              memory_order_relaxed);
}
