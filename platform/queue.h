/* BSD's macros for linked lists, LIST_ and TAILQ_, which not every system has under this name. */
#ifndef MOONSTEP_PLATFORM_QUEUE_H
#define MOONSTEP_PLATFORM_QUEUE_H

#include <sys/queue.h>

#endif
