#include "platform/life_cycle.h"

#include <pthread.h>
#include <stdlib.h>

void life_cycle_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    pthread_atfork(before, in_parent, in_child);
}

void life_cycle_on_exit(void (*handler)(int status, void *context), void *context) {
    on_exit(handler, context);
}
