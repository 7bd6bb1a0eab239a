/* For a system or a processor that has no gates. */
#include "platform/opcode_gate.h"

#include <stdlib.h>

OpcodeGates opcode_gates_prepare(GateKeeper keeper, void *const *handlers) {
    (void)keeper;
    (void)handlers;
    return (OpcodeGates){NULL, NULL};
}

void opcode_gates_watch(const uint32_t *instruction, bool watched) {
    (void)instruction;
    (void)watched;
    abort();
}
