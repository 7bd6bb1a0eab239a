/* Our VM finds any level at once, and never shows a function that is half loaded. */
#include "engine/compat/frames.h"

#include "engine/engine.h"
#include "moonstep_snapshot.h"

bool compat_next_frame(lua_State *thread, int level, lua_Debug *frame) {
    return lua_getstack(thread, level, frame);
}

const char *compat_get_local(lua_State *thread, const lua_Debug *frame, int number) {
    return lua_getlocal(thread, frame, number);
}

bool engine_is_local_in_doubt(const Engine *engine, const lua_State *owner, const lua_Debug *record,
                              int number) {
    (void)engine;
    (void)owner;
    (void)record;
    (void)number;
    return false;
}

bool engine_is_local_dropped(lua_State *thread, lua_State *owner, const lua_Debug *record,
                             int number) {
    (void)thread;
    return frozen_is_unknown(owner, record, number);
}
