#include "core/common/frame.h"

#include <string.h>

#include "engine/compat/frames.h"

bool frame_record_is_program(const lua_Debug *record) {
    return record->what[0] != 'C' && !compat_is_lost_frame(record) &&
           strcmp(record->source, "=" LAUNCHER_CHUNK_NAME) != 0;
}

static bool is_program_code(lua_State *thread, lua_Debug *record) {
    return lua_getinfo(thread, "S", record) && frame_record_is_program(record);
}

bool frame_is_program(Frame frame) {
    lua_Debug record;
    return lua_getstack(frame.thread, frame.level, &record) &&
           is_program_code(frame.thread, &record);
}

bool frame_find_program(Frame start, Frame *found) {
    lua_Debug record;
    for (int level = 0; compat_next_frame(start.thread, level, &record); level++) {
        if (level >= start.level && is_program_code(start.thread, &record)) {
            *found = (Frame){start.thread, level};
            return true;
        }
    }
    return false;
}

const void *frame_function(Frame frame) {
    lua_Debug record;
    if (frame.level < 0 || !lua_getstack(frame.thread, frame.level, &record) ||
        !lua_checkstack(frame.thread, 1)) {
        return NULL;
    }
    lua_getinfo(frame.thread, "f", &record);
    const void *function = lua_topointer(frame.thread, -1);
    lua_pop(frame.thread, 1);
    return function;
}
