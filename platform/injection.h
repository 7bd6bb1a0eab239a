/* Brings the debugger's module into another process. One thread at a time may use an injection.
 *
 * A few routines are written into the unused end of a page of the process's code, and a mailbox
 * into that of a page of its data. A thread is sent to them by one change of its registers, and
 * finds its own way back. So no step needs a later one, and this process may be killed at any
 * moment.
 *
 * Those that give false have written the reason.
 */
#ifndef MOONSTEP_PLATFORM_INJECTION_H
#define MOONSTEP_PLATFORM_INJECTION_H

#include "platform/process_memory.h"

/* ---- What the module sees ---- */

/* The number changes with the two structs below. */
#define INJECTION_ENTRY moonstep_attach_1

typedef struct AttachRequest {
    uint64_t number; /* 0 once no client waits. */
    int64_t
        deadline; /* As `time` gives it. A client that was killed cannot withdraw its request. */
    /* The way to the main coroutine: where a coroutine points to the global state, and how far from
     * that the main one lies. That is 0 on our VM, where it varies. */
    int32_t global_offset;
    int32_t main_distance;
    uint64_t hook; /* The hook that leads to the module, and that nothing else needs. */
} AttachRequest;

typedef struct AttachAnswer {
    uint64_t number; /* Of the request. It is written last. */
    uint64_t error;  /* The address of a text, or 0. */
    int32_t port;
    int32_t needs_token;
    uint64_t host; /* The address of a text. */
} AttachAnswer;

/* `coroutine` is at a safe point on the calling thread, or is NULL. */
typedef void InjectionEntry(void *coroutine, const volatile AttachRequest *request,
                            volatile AttachAnswer *answer);

/* ---- What the client does ---- */

typedef struct Injection Injection;

/* Only reads the process. NULL if nothing can be brought into it. */
Injection *injection_open(int pid, char reason[REFUSAL_CAPACITY]);

/* Withdraws the request. */
void injection_close(Injection *injection);

/* Whether the process has the module already. If not, it must be given the file, which is copied
 * for the time being if the process could not read it. */
bool injection_has_module(const Injection *injection);
bool injection_provide_module(Injection *injection, const char *path,
                              char reason[REFUSAL_CAPACITY]);

typedef enum ThreadPlace {
    PLACE_UNSAFE,
    /* At these it holds no lock of the allocator's or the loader's. */
    PLACE_WAITING,
    PLACE_WAITING_FOR_EVENTS, /* As an event loop does. */
    PLACE_GENERATED_CODE,     /* In no file. That is safe only if it is known to be LuaJIT's. */
} ThreadPlace;

typedef struct StoppedThread StoppedThread;

typedef enum VisitOutcome {
    VISIT_FAILED,
    VISIT_INCOMPLETE, /* The plan was skipped, or a thread could not do its part. */
    VISIT_COMPLETE,
} VisitOutcome;

/* Stops every thread, calls `plan` on a thread of its own, and lets them all go. It changes nothing
 * unless the plan asks for something. It may skip the plan, if the moment is a bad one. */
VisitOutcome injection_visit(Injection *injection, AttachRequest request,
                             void (*plan)(void *context), void *context,
                             char reason[REFUSAL_CAPACITY]);

/* These are for the plan. The three that find a thread give NULL if there is none. */
StoppedThread *injection_main_thread(Injection *injection);
StoppedThread *injection_waiting_thread(Injection *injection);
StoppedThread *injection_stack_owner(Injection *injection, uint64_t stack_address);
ThreadPlace injection_place(const Injection *injection, const StoppedThread *thread);

/* Gives the coroutine a hook that loads the module, as a signal handler of the thread that runs it
 * could. With no such thread, any could be about to use or close the state. So then one thread sets
 * all the hooks, and the others wait for it, even if this process is killed. False if the visit has
 * no room for more. */
bool injection_set_hook(Injection *injection, StoppedThread *owner, uint64_t coroutine);

/* Has a thread that is at a safe place load the module. `coroutine` may be 0. False if the thread
 * has no room for more. */
bool injection_load(Injection *injection, StoppedThread *thread, uint64_t coroutine);

typedef enum InjectionState {
    INJECTION_WAITING,
    INJECTION_LOADING,
    INJECTION_ANSWERED,
    INJECTION_FAILED,
} InjectionState;

InjectionState injection_poll(Injection *injection, AttachAnswer *answer,
                              char reason[REFUSAL_CAPACITY]);

typedef enum HookProgress {
    HOOKS_PENDING, /* A thread has not run since it was asked to set one. */
    HOOKS_SET,
    HOOKS_DECLINED, /* Only one of the program's own hook functions can be borrowed. */
} HookProgress;

HookProgress injection_hook_progress(const Injection *injection);

#endif
