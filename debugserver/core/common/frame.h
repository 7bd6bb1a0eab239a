/* One activation of a function. Only the OS thread that is running the state may call these. */
#ifndef MOONSTEP_CORE_COMMON_FRAME_H
#define MOONSTEP_CORE_COMMON_FRAME_H

#include "engine/engine.h"

/* The level is that of lua_getstack, and holds until the state resumes. */
typedef struct Frame {
    lua_State *thread;
    int level;
} Frame;

/* Whether the function is the program's own Lua code, and not C or the adapter's launcher. */
bool frame_is_program(Frame frame);

/* The same for a record that has been filled with "S". */
bool frame_record_is_program(const lua_Debug *record);

/* Finds the first such frame from `start` down. False if there is none. */
bool frame_find_program(Frame start, Frame *found);

/* The address of its function, or NULL if there is no such frame. */
const void *frame_function(Frame frame);

#endif
