/* No injection can be opened, so nothing else is ever called. */
#include "platform/injection.h"

#include <stdio.h>
#include <stdlib.h>

Injection *injection_open(int pid, char reason[REFUSAL_CAPACITY]) {
    (void)pid;
    (void)snprintf(reason, REFUSAL_CAPACITY,
                   "only on x86-64 Linux can the debugger be loaded into a running process");
    return NULL;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter) */

void injection_close(Injection *injection) {
    abort();
}

bool injection_has_module(const Injection *injection) {
    abort();
}

bool injection_provide_module(Injection *injection, const char *path,
                              char reason[REFUSAL_CAPACITY]) {
    abort();
}

VisitOutcome injection_visit(Injection *injection, AttachRequest request,
                             void (*plan)(void *context), void *context,
                             char reason[REFUSAL_CAPACITY]) {
    abort();
}

StoppedThread *injection_main_thread(Injection *injection) {
    abort();
}

StoppedThread *injection_waiting_thread(Injection *injection) {
    abort();
}

StoppedThread *injection_stack_owner(Injection *injection, uint64_t stack_address) {
    abort();
}

ThreadPlace injection_place(const Injection *injection, const StoppedThread *thread) {
    abort();
}

bool injection_set_hook(Injection *injection, StoppedThread *owner, uint64_t coroutine) {
    abort();
}

bool injection_load(Injection *injection, StoppedThread *thread, uint64_t coroutine) {
    abort();
}

InjectionState injection_poll(Injection *injection, AttachAnswer *answer,
                              char reason[REFUSAL_CAPACITY]) {
    abort();
}

HookProgress injection_hook_progress(const Injection *injection) {
    abort();
}

/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter) */
