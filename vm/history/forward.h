/* Forwarding: how the closures of reloaded code come to run its successor.
 *
 * A frame finds its code through its closure, and a closure has no room for more upvalues, so an
 * old closure is left as it is. A call puts a substitute closure in its place on the stack, which
 * is made on first use and lives as long as the old one.
 */
#ifndef MOONSTEP_HISTORY_FORWARD_H
#define MOONSTEP_HISTORY_FORWARD_H

#include "object/prototype.h"

/* The code that a call of the closure runs. */
ALWAYS_INLINE Prototype *forward_code(const LuaClosure *closure) {
    Prototype *prototype = closure->prototype;
    while (UNLIKELY(prototype->successor)) {
        prototype = prototype->successor->prototype;
    }
    return prototype;
}

/* Replaces a closure whose code has a successor, in a stack slot, with the one that runs for it. */
void forward_closure(lua_State *thread, Value *function);

/* The code whose upvalues the API shows for the closure, and one of those. Neither allocates. */
const Prototype *forward_shown_code(const Global *global, const LuaClosure *closure);
Upvalue *forward_upvalue(const LuaClosure *closure, int index);

#endif
