/* What rebuild.c and rebuild_history.c share. The rules of rebuild.h apply. */
#ifndef MOONSTEP_CORE_SNAPSHOT_REBUILDING_H
#define MOONSTEP_CORE_SNAPSHOT_REBUILDING_H

#include "core/snapshot/rebuild.h"
#include "engine/compat/compat.h"

enum {
    /* Each takes a slot of a stack. The outermost frames of a deeper one are left out. */
    FRAME_LIMIT = LUAI_MAXSTACK - 1000,
};

/* The first closure to have an upvalue, which the others then share. */
typedef struct UpvalueHolder {
    uint32_t object;
    int position; /* 0 until there is one. */
} UpvalueHolder;

typedef struct Rebuilding {
    lua_State *thread;
    Engine *engine;
    const Snapshot *snapshot;
    UpvalueHolder *holders;

    /* The slots of arrays, each by the snapshot's numbers plus 1. */
    int objects;
    int strings;
    int codes;
    int frames; /* This one has all frames, in any order. */
} Rebuilding;

static inline int rebuild_status(SavedStatus status) {
    return status == SAVED_ACTIVE ? LUA_OK : status == SAVED_SUSPENDED ? LUA_YIELD : LUA_ERRRUN;
}

void rebuild_push_value(const Rebuilding *work, SavedValue value);
void rebuild_push_code(const Rebuilding *work, SavedCode code, bool has_environment);

/* After all else has been rebuilt, and before it is sealed. */
void rebuild_history(const Rebuilding *work);

#endif
