#include "platform/windows/interrupt.h"

#include <errno.h>

static SRWLOCK lock = SRWLOCK_INIT;
static _Atomic DWORD handling_thread;
static DWORD suspended_thread;

void interrupt_thread(DWORD id, void (*handler)(int signal), int signal) {
    DWORD rights = THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT | THREAD_QUERY_LIMITED_INFORMATION;
    HANDLE thread = id == GetCurrentThreadId() ? NULL : OpenThread(rights, FALSE, id);
    if (!thread) {
        return;
    }
    /* A thread's first use of errno allocates, and the suspended one may hold the heap's lock. */
    errno = 0;
    AcquireSRWLockExclusive(&lock);
    /* The id of a thread that has ended can go to another process. */
    if (GetProcessIdOfThread(thread) == GetCurrentProcessId() &&
        SuspendThread(thread) != (DWORD)-1) {
        /* Suspension is only asked for. Reading the registers waits until it has happened. */
        CONTEXT registers = {.ContextFlags = CONTEXT_CONTROL};
        if (GetThreadContext(thread, &registers)) {
            suspended_thread = id;
            handling_thread = GetCurrentThreadId();
            handler(signal);
            handling_thread = 0;
        }
        ResumeThread(thread);
    }
    ReleaseSRWLockExclusive(&lock);
    CloseHandle(thread);
}

DWORD interrupt_current_thread(void) {
    DWORD id = GetCurrentThreadId();
    return id == handling_thread ? suspended_thread : id;
}
