/* How PUC Lua's interpreter holds its state as it dispatches an instruction.
 *
 * It is learned by diverting the interpreter's jump table while a sample runs on a scratch state,
 * and then proved there. It depends on the compiler that built Lua, and not only on the version.
 */
#ifndef MOONSTEP_ENGINE_STOCK_LAYOUT_INTERPRETER_H
#define MOONSTEP_ENGINE_STOCK_LAYOUT_INTERPRETER_H

#include "engine/compat/flow.h"
#include "platform/jump_table.h"

/* For one thread, once, after the objects and tripwires have been learned. It opens the jump table
 * with `handler`, and gives whether that and the rest may be used. */
bool interpreter_learn(JumpTableHandler handler);

/* jump_table_watch, for an instruction that holds `word`. */
void interpreter_watch(const uint32_t *instruction, uint32_t word, bool watched);

/* ---- In the handler, where the API may be used only to read ---- */

lua_State *interpreter_thread(const MachineRegisters *registers);
const uint32_t *interpreter_dispatched(const MachineRegisters *registers);

/* Makes the interpreter fetch the instruction again, and so look at the coroutine's hook. Gives
 * what the handler must return. `frame` is level 0. */
unsigned interpreter_fetch_again(MachineRegisters *registers, const lua_Debug *frame);

/* A number other than 0 that tells a frame from all others of its state. */
static inline uint64_t interpreter_frame_key(const lua_State *thread, const lua_Debug *frame) {
    uint64_t record = (uintptr_t)frame->i_ci; /* Lua 5.1 gives an index. */
    return LUA_VERSION_NUM == 501 ? (uintptr_t)thread + (record << 48) : record;
}

/* ---- In a line hook ---- */

const uint32_t *interpreter_hooked(lua_State *thread, const lua_Debug *frame);

#endif
