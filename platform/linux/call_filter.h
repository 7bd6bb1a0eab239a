/* Whether a thread's seccomp filters would let it live through what the module does. It is for
 * x86-64, and for this folder alone. For the thread that has stopped it. */
#ifndef MOONSTEP_PLATFORM_LINUX_CALL_FILTER_H
#define MOONSTEP_PLATFORM_LINUX_CALL_FILTER_H

/* Gives NULL, or why the thread must be left alone. A call that only fails does no harm. */
const char *call_filter_obstacle(int thread);

#endif
