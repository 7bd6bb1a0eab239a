#include "platform/life_cycle.h"

#include <pthread.h>
#include <stdlib.h>

#include "platform/call_sites.h"
#include "platform/imports.h"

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

/* musl does not tell a handler the status. So the calls of `exit` are led through a wrapper. */

enum {
    /* How far from __libc_start_main the code that calls `main` may be. */
    START_CODE_REACH = 256,
};

typedef struct ExitHandler {
    void (*function)(int status, void *context);
    void *context;
} ExitHandler;

/* The form of atexit that takes an argument, from the C++ ABI. */
int __cxa_atexit(void (*function)(void *argument), void *argument, void *library);

static _Thread_local bool has_status;
static _Thread_local int exit_status;

static void exit_with_status(int status) {
    has_status = true;
    exit_status = status;
    exit(status);
}

/* When `main` returns, the library calls `exit` directly, and through no import. */
static void wrap_exit(void) {
    AnyFunction original = imports_original("exit");
    const char *start = (const char *)imports_original("__libc_start_main");
    if (!original || !start) {
        return;
    }
    imports_replace_bound("exit", original, (AnyFunction)exit_with_status);
    for (int offset = -START_CODE_REACH; offset < START_CODE_REACH; offset++) {
        const void *site = start + offset;
        if (call_site_target(site) == original) {
            call_sites_redirect(&site, 1, (AnyFunction)exit_with_status);
        }
    }
}

static void run_exit_handler(void *argument) {
    const ExitHandler *handler = argument;
    handler->function(exit_status, handler->context);
}

void life_cycle_on_exit(void (*handler)(int status, void *context), void *context) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, wrap_exit);
    ExitHandler *kept = malloc(sizeof *kept);
    if (kept) {
        *kept = (ExitHandler){handler, context};
        __cxa_atexit(run_exit_handler, kept, NULL);
    }
}

bool life_cycle_exit_code(int status, int *code) {
    *code = status & 0xff;
    return has_status;
}

#endif
