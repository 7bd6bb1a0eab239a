/* The protected calls that are under way in a coroutine of PUC Lua.
 *
 * Each has a record on the C stack, and the coroutine lists them from the newest. lua_resume has
 * one too, but a pcall that can yield has none. For the OS thread that is running the state.
 */
#ifndef MOONSTEP_ENGINE_STOCK_LAYOUT_PUC_PROTECTION_H
#define MOONSTEP_ENGINE_STOCK_LAYOUT_PUC_PROTECTION_H

#include "engine/compat/compat.h"

/* For one thread, once, inside one protected call and with the base library open. It can raise. */
bool puc_protection_learn(lua_State *scratch);

typedef struct ProtectedCalls {
    int count;
    bool is_newest_pcall; /* It is that of pcall or xpcall. */
} ProtectedCalls;

ProtectedCalls puc_protected_calls(const lua_State *thread);

/* Whether the newest was made near the start of this function's code. */
bool puc_has_protected(const lua_State *thread, lua_CFunction function);

#endif
