/* The general path: any portable instruction, in any case that its handler does not cover.
 *
 * These work on the current Lua frame and the instruction that it has saved. They give the
 * next operation, which may be in another frame, or NULL if the interpreter is to return.
 */
#ifndef MOONSTEP_EXECUTE_GENERAL_H
#define MOONSTEP_EXECUTE_GENERAL_H

#include "object/prototype.h"

Operation *general_execute(lua_State *thread);

/* The same for a call instruction, whose arguments end at the top. */
Operation *general_call(lua_State *thread, Value *function);

/* Finishes the instruction when the function that it called has returned. */
Operation *general_complete(lua_State *thread);

/* The same, but the current frame may also be that of a pcall inside the interpreter. */
Operation *general_resume(lua_State *thread);

/* Whether the instruction takes the values that the one before it left under the top. */
ALWAYS_INLINE bool instruction_reads_top(Instruction instruction) {
    Opcode opcode = instruction_opcode(instruction);
    return ((opcode >= OP_CALL && opcode <= OP_RETURN) || opcode == OP_SETLIST) &&
           instruction_b(instruction) == 0;
}

#endif
