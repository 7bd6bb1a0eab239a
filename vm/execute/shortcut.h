/* Library functions whose common cases run without a call frame.
 *
 * A shortcut is found by the address of the function being called, so it follows the function under
 * any name. It is not used while a hook or a step could see the call. To add one, write it in
 * shortcut.c and give it a row there.
 */
#ifndef MOONSTEP_EXECUTE_SHORTCUT_H
#define MOONSTEP_EXECUTE_SHORTCUT_H

#include "execute/operation.h"

enum {
    SHORTCUT_DECLINED = -2
};

typedef struct Shortcut {
    lua_CFunction function;
    /* The arguments are call[1] to call[count]. It puts the results from call[0] on and gives their
     * number, or changes nothing and declines. It may allocate, but moves no stack and calls no
     * function. NULL for the functions that the general path does. */
    int (*run)(lua_State *thread, Value *call, int count);
} Shortcut;

/* Index 0 means that a function has no shortcut. */
extern const Shortcut shortcuts[];

void shortcut_learn(Operation *operation, lua_CFunction function);

#endif
