/* What a debugger needs to save a state, and to rebuild a saved one.
 *
 * A rebuilt state holds values, frames and the descriptions of functions, and no code. Only the OS
 * thread that is running the state may call these.
 */
#ifndef MOONSTEP_SNAPSHOT_H
#define MOONSTEP_SNAPSHOT_H

#include "moonstep_probe.h"

/* ---- Saving. Sizes are in bytes, without the other objects that one refers to. ---- */

size_t probe_object_size(lua_State *thread, int index);
size_t probe_upvalue_size(void);
size_t probe_code_size(const ProbeCode *code);

/* ---- Rebuilding. These can raise, and the collector must be stopped until the last. ---- */

typedef struct FrozenCode {
    int first_line;
    int last_line;
    int parameter_count;
    int upvalue_count;
    bool is_vararg;
} FrozenCode;

/* Pops a chunk name, and above it the names of the parameters and then of the upvalues. Pushes a
 * function so described, which raises an error when it is called. */
void frozen_push_function(lua_State *thread, const FrozenCode *code);

/* Replaces such a function by another closure of its code, with upvalues of its own. */
void frozen_copy_function(lua_State *thread);

/* Pushes a C closure whose upvalues are nil. Even with none, it equals no other value. */
void frozen_push_c_function(lua_State *thread, lua_CFunction function, int upvalue_count);

/* A frame is a table with these items. Each local then has two, its name and its value, and each
 * vararg one. The table itself stands for a value that is not known. */
enum {
    FROZEN_FUNCTION = 1,
    FROZEN_PLACE, /* The function whose text has the line, if that is another. */
    FROZEN_LINE,  /* -1 when unknown. */
    FROZEN_NAME,  /* This and the next are strings, or nil. */
    FROZEN_NAME_KIND,
    FROZEN_IS_TAIL_CALL,
    FROZEN_LOCAL_COUNT,
    FROZEN_VARARG_COUNT,
    FROZEN_FIRST_LOCAL,
};

/* Makes the table on top of the stack the innermost frame of a coroutine that has never run, and
 * never will. The caller keeps the table alive and unchanged. */
void frozen_add_frame(lua_State *thread, lua_State *coroutine);

/* For a coroutine that has never run. `status` is as lua_status gives it. */
void frozen_set_status(lua_State *coroutine, int status);
void frozen_set_resumer(lua_State *coroutine, lua_State *resumer);

/* From now on, a change to any object in the array on top of the stack raises an error. The
 * collector runs again, once the heap has doubled. */
void frozen_seal(lua_State *thread);

/* ---- In any state ---- */

/* Whether a local of a rebuilt frame has a value that is not known. It then reads as nil. */
bool frozen_is_unknown(const lua_State *coroutine, const lua_Debug *record, int number);

#endif
