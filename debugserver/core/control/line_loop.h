/* Makes a breakpoint on a one-line loop fire once for each iteration, on every engine.
 *
 * Reaching the line counts as the first iteration, so a loop with none still fires. Lua also
 * reports the line for the first iteration of some loops, and for the test that ends a `while`.
 * Those are left out. A condition or log message that names a variable of the loop waits for it.
 *
 * The same goes for the line on which the header of a longer `for` ends and its body starts.
 *
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_CORE_CONTROL_LINE_LOOP_H
#define MOONSTEP_CORE_CONTROL_LINE_LOOP_H

#include "core/control/trap.h"

/* Once the code's extents are known: fills in the trap's `loop`. */
void line_loop_prepare(Trap *trap, const Code *code, lua_State *thread);

/* Arms the first iterations that the trap needs, and Lua does not report. */
void line_loop_arm(Engine *engine, Code *code, const Trap *trap, bool armed);

/* For any event in the trap's function: whether an iteration begins, and passes the condition. */
bool line_loop_is_hit(const Bindings *bindings, Trap *trap, const Event *event, CodePlace place);

/* Whether a `for` comes to its first iteration by a jump back, as it does to the others. */
bool line_loop_jumps_to_first(const CodeLoop *loop, lua_State *thread);

#endif
