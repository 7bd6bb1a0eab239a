/* The names of the facts that both saving and rebuilding need. They are part of the file's format.
 * Only the OS thread that is running a state may pass it here. */
#ifndef MOONSTEP_CORE_SNAPSHOT_FACTS_H
#define MOONSTEP_CORE_SNAPSHOT_FACTS_H

#include "core/common/stop.h"

enum {
    SHARED_METATABLE_COUNT = 7,
};

/* Pushes a value of one of the types that have a single metatable, and gives the name of the fact
 * that holds it. */
const char *facts_push_sample(lua_State *thread, size_t index);

const char *facts_name_reason(StopReason reason);

#endif
