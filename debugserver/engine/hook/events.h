/* What one of Lua's hook events means to the debugger. For the OS thread that runs the state. */
#ifndef MOONSTEP_ENGINE_HOOK_EVENTS_H
#define MOONSTEP_ENGINE_HOOK_EVENTS_H

#include "engine/hook/state.h"

enum {
    MASK_EVERYTHING = LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE,
};

/* Delivers whatever the debugger has asked for. */
void events_report(Engine *engine, lua_State *thread, lua_Debug *frame);

/* The same, for a coroutine whose mask may be narrowed. Gives the mask that it needs from now on.
 */
int events_report_and_narrow(Engine *engine, lua_State *thread, lua_Debug *frame);

/* The mask that a coroutine needs when nothing is known of its stack. */
int events_first_mask(Engine *engine, lua_State *thread);

#endif
