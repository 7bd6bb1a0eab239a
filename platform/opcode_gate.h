/* Machine code that can stand in LuaJIT's dispatch table, in front of an opcode's handler.
 *
 * It knows the registers in which that interpreter keeps its table, its position and the opcode.
 * The gates are the same for every state of the process. Any thread may call these.
 */
#ifndef MOONSTEP_PLATFORM_OPCODE_GATE_H
#define MOONSTEP_PLATFORM_OPCODE_GATE_H

#include <stdbool.h>
#include <stdint.h>

enum {
    OPCODE_LIMIT = 256,
};

/* Runs on the interpreter's thread, and gives the address at which that goes on. `next` is the
 * instruction after the one that is being dispatched, `base` is the first slot of its frame, and
 * `thread` is its coroutine. */
typedef void *(*GateKeeper)(void *table, uint32_t *next, unsigned opcode, const uint64_t *base,
                            void *thread);

typedef struct OpcodeGates {
    void *closed;   /* It always asks the keeper. */
    void *filtered; /* It asks at watched instructions, and at a few others. */
} OpcodeGates;

/* `handlers` has OPCODE_LIMIT entries, for a filtered gate that does not ask. No gate may be in use
 * meanwhile. Both are NULL on a system or a processor that has none. */
OpcodeGates opcode_gates_prepare(GateKeeper keeper, void *const *handlers);

/* Each watch is counted. */
void opcode_gates_watch(const uint32_t *instruction, bool watched);

#endif
