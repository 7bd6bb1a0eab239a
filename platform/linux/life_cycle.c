#include "platform/life_cycle.h"

#include <pthread.h>
#include <stdlib.h>

void life_cycle_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    pthread_atfork(before, in_parent, in_child);
}

#ifdef __GLIBC__

void life_cycle_on_exit(void (*handler)(int status, void *context), void *context) {
    on_exit(handler, context);
}

bool life_cycle_exit_code(int status, int *code) {
    *code = status & 0xff;
    return true;
}

#else

typedef struct ExitHandler {
    void (*function)(int status, void *context);
    void *context;
} ExitHandler;

/* The form of atexit that takes an argument, from the C++ ABI. */
int __cxa_atexit(void (*function)(void *argument), void *argument, void *library);

static void run_exit_handler(void *argument) {
    const ExitHandler *handler = argument;
    handler->function(0, handler->context);
}

void life_cycle_on_exit(void (*handler)(int status, void *context), void *context) {
    ExitHandler *kept = malloc(sizeof *kept);
    if (kept) {
        *kept = (ExitHandler){handler, context};
        __cxa_atexit(run_exit_handler, kept, NULL);
    }
}

bool life_cycle_exit_code(int status, int *code) {
    *code = status;
    return false;
}

#endif
