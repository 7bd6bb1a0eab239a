/* Reads and writes the locals of one frame, from another coroutine of its state.
 *
 * Only the OS thread that is running the state may call these. They push on and pop from `thread`,
 * which is in protected mode, and they raise if the frame has gone.
 */
#ifndef MOONSTEP_CORE_STACK_ACTIVATION_H
#define MOONSTEP_CORE_STACK_ACTIVATION_H

#include <string.h>

#include "core/common/frame.h"
#include "engine/compat/compat.h"

typedef struct Activation {
    Frame frame;
    bool suspended;   /* Then evaluated code can resume the coroutine, and free the frame. */
    int depth;        /* The coroutine's when the frame was opened, if it may grow; else 0. */
    lua_Debug record; /* Filled with "Sl". */
} Activation;

/* False when there is no such level. */
bool activation_open(Activation *activation, Frame frame);

/* Pushes a local, or a vararg for a negative index, and gives its name. Pushes nothing and gives
 * NULL when there is none. */
const char *activation_push_local(Activation *activation, lua_State *thread, int index);
const char *activation_local_name(Activation *activation, lua_State *thread, int index);

/* Whether the value that a local seems to have cannot be trusted, and a check that raises if so. */
bool activation_is_dropped(Activation *activation, lua_State *thread, int index);
void activation_check_kept(Activation *activation, lua_State *thread, int index);

/* Pops the value, also when there is no such local. */
const char *activation_set_local(Activation *activation, lua_State *thread, int index);

/* The index of the innermost local of that name, or 0. */
int activation_find_local(Activation *activation, lua_State *thread, const char *name);

int activation_vararg_count(Activation *activation, lua_State *thread);

/* Pushes nil for a frame that was lost to a tail call. */
void activation_push_function(Activation *activation, lua_State *thread);

/* The index of the upvalue of that name in the function at `function`, or 0. */
int activation_find_upvalue(lua_State *thread, int function, const char *name);

/* It starts the names of the variables that the debugger adds to a typed text. */
#define ACTIVATION_HIDDEN_PREFIX "_moonstep_"

/* Lua puts the names of its own slots in parentheses. Temporaries follow all the others. */
static inline bool activation_is_internal(const char *name) {
    return name[0] == '(' ||
           strncmp(name, ACTIVATION_HIDDEN_PREFIX, strlen(ACTIVATION_HIDDEN_PREFIX)) == 0;
}

static inline bool activation_is_temporary(const char *name) {
    return name[0] == '(' && (name[1] == 't' || name[1] == '*' || name[1] == 'C');
}

#endif
