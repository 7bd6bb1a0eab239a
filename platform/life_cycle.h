/* Handlers for the forking and the exit of this process. They cannot be removed. */
#ifndef MOONSTEP_PLATFORM_LIFE_CYCLE_H
#define MOONSTEP_PLATFORM_LIFE_CYCLE_H

#include <stdbool.h>

/* They run inside every fork, on the thread that forks. */
void life_cycle_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

/* It runs inside `exit`, and is given the status that was passed to that. */
void life_cycle_on_exit(void (*handler)(int status, void *context), void *context);

/* For a handler: the exit code that the parent will see for that status. False if the status is not
 * known, as with musl when the call of `exit` was not seen. */
bool life_cycle_exit_code(int status, int *code);

#endif
