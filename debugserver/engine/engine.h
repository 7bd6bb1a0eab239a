/* The engine: how the debugger hears from one Lua state, beyond the public Lua API.
 *
 * An engine delivers events and holds no rule of debugging. A build links one of two: native.c for
 * our VM, or hook/ for a stock Lua. Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_ENGINE_ENGINE_H
#define MOONSTEP_ENGINE_ENGINE_H

#include <stdbool.h>

#include "compat/compat.h"

typedef struct Engine Engine;
typedef struct Target Target;

typedef enum EngineFeature {
    FEATURE_NONE = 0,
    FEATURE_ERRORS = 1 << 0,       /* It sees every error as it is raised. */
    FEATURE_INSTRUCTIONS = 1 << 1, /* It can show, arm and step single instructions. */
} EngineFeature;

/* Any OS thread may ask. */
bool engine_has(EngineFeature feature);

/* The number of levels on a coroutine's stack. */
int engine_depth(lua_State *thread);

/* The coroutine that resumed this one and is waiting for it, or NULL. */
lua_State *engine_resumer(Engine *engine, lua_State *thread);

/* Pushes an array of the program's coroutines, without the main one or `thread`. It can raise. */
void engine_push_coroutines(Engine *engine, lua_State *thread);

#endif
