/* Windows has no signals. Instead, a handler runs on the calling thread while the thread that it is
 * meant for is suspended. It is bound by the rules of a signal handler, and sees no thread-local
 * variable of that thread's. */
#ifndef MOONSTEP_PLATFORM_WINDOWS_INTERRUPT_H
#define MOONSTEP_PLATFORM_WINDOWS_INTERRUPT_H

#include <windows.h>

/* Does nothing if that thread has ended. */
void interrupt_thread(DWORD id, void (*handler)(int signal), int signal);

/* The id of the calling thread, or within a handler that of the suspended one. */
DWORD interrupt_current_thread(void);

#endif
