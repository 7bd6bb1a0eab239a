/* Where PUC Lua's bytecode can go from one instruction. For any thread.
 *
 * It counts only the instructions that the interpreter dispatches, which are those at which a hook
 * can fire: a test takes the jump after it by itself. It may name more than can happen, but never
 * fewer, and it reads nothing outside the code, whatever that holds.
 */
#ifndef MOONSTEP_ENGINE_COMPAT_FLOW_H
#define MOONSTEP_ENGINE_COMPAT_FLOW_H

#include <stdint.h>

#include "engine/compat/compat.h"
#include "engine/compat/effect.h"

/* A value of the bytecode format on Lua 5.1, 5.2, 5.3, 5.4 and 5.5. */
#define BY_VERSION(first, second, third, fourth, fifth) \
    (LUA_VERSION_NUM == 501   ? (first)                 \
     : LUA_VERSION_NUM == 502 ? (second)                \
     : LUA_VERSION_NUM == 503 ? (third)                 \
     : LUA_VERSION_NUM == 504 ? (fourth)                \
                              : (fifth))

enum {
    FLOW_OPCODE_BITS = LUA_VERSION_NUM >= 504 ? 7 : 6,
    /* Without the last one from Lua 5.2 on, which only extends the instruction before it. */
    FLOW_OPCODE_COUNT = BY_VERSION(38, 39, 46, 82, 84),
    FLOW_JUMP = BY_VERSION(22, 23, 30, 56, 56),
};

typedef struct Bytecode {
    const uint32_t *instructions;
    size_t count;
} Bytecode;

static inline unsigned flow_opcode(uint32_t instruction) {
    return instruction & ((1U << FLOW_OPCODE_BITS) - 1);
}

/* A jump to itself. */
uint32_t flow_endless_jump(void);

/* Whether it ends as all compiled code does. */
bool flow_is_complete(Bytecode code);

/* The first position at which a call of the function can be stopped. */
size_t flow_start(Bytecode code);

/* A line hook fires at `target` if that has another line than `origin`, or does not come after it.
 * The origin is the instruction itself, unless that goes on to run another. */
size_t flow_origin(Bytecode code, size_t position);

void flow_visit_successors(Bytecode code, size_t position,
                           void (*visit)(void *context, size_t position, size_t target),
                           void *context);

/* Whether the way from one position to the next enters the body of a numeric `for`. */
bool flow_enters_numeric_loop(Bytecode code, size_t origin, size_t target);

/* `previous` is the effect of the instruction before it, or of the one that that completes. */
Effect flow_effect(Bytecode code, size_t position, EffectKind previous);

#endif
