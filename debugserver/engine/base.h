/* What the two engines have in common. It is not for use outside engine/. */
#ifndef MOONSTEP_ENGINE_BASE_H
#define MOONSTEP_ENGINE_BASE_H

#include <assert.h>

#include "engine/compat/compat.h"
#include "engine/engine.h"

/* The first member of each engine's `struct Engine`. Only `units` and `notice` ever change. */
struct EngineBase {
    const EngineCallbacks *callbacks;
    void *context;
    lua_State *main_thread;
    lua_State *spare_thread;
    unsigned features; /* Only ones for which engine_may_have holds. */
    CodeIndex units;
    const char *notice; /* For engine_take_notice. A constant, or NULL. */
};

static inline EngineBase engine_base_create(const EngineSetup *setup, unsigned features) {
    assert(engine_may_have(features) && setup->main_thread != setup->spare_thread);
    return (EngineBase){setup->callbacks, setup->context, setup->main_thread, setup->spare_thread,
                        .features = features};
}

#endif
