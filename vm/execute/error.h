/* Raising errors, which leave by longjmp, or as C++ exceptions. The error value is on top of the
 * stack. */
#ifndef MOONSTEP_EXECUTE_ERROR_H
#define MOONSTEP_EXECUTE_ERROR_H

#include <setjmp.h>

#include "object/state.h"

/* Thrown in place of an error that a debugger has cancelled by redirecting the thread. */
enum {
    STATUS_REDIRECTED = LUA_ERRERR + 2
};

/* A place on the C stack that errors and yields jump to, with what they must restore.
 * Invariant: catch points end in the reverse of the order in which they began. */
typedef struct Catch {
    jmp_buf jump;
    lua_State *thread;
    struct Catch *outer_on_os_thread; /* Only for execute/unwind.h. */
    volatile int status;
    uint16_t c_depth;
    uint16_t yield_blocks;
    bool hooks_allowed;
    bool recovers; /* It can carry on from a frame with FRAME_PROTECTS. */
} Catch;

/* Shows the error to the debugger and the message handler, and then throws it. */
NORETURN void error_raise(lua_State *thread);

NORETURN void error_throw(lua_State *thread, int status);
NORETURN void error_out_of_memory(lua_State *thread);
NORETURN void error_in_handler(lua_State *thread);

#endif
