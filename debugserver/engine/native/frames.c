/* Our VM finds any level at once, and never shows a function that is half loaded. */
#include "engine/compat/frames.h"

bool compat_next_frame(lua_State *thread, int level, lua_Debug *frame) {
    return lua_getstack(thread, level, frame);
}

const char *compat_get_local(lua_State *thread, const lua_Debug *frame, int number) {
    return lua_getlocal(thread, frame, number);
}
