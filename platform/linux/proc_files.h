/* The files of /proc/PID, for this folder alone. Any thread may call these. */
#ifndef MOONSTEP_PLATFORM_LINUX_PROC_FILES_H
#define MOONSTEP_PLATFORM_LINUX_PROC_FILES_H

#include <stddef.h>

/* Opens a name in that folder, which may lead on through one of its links. A pid of 0 is our own.
 */
int proc_open(int pid, const char *name, int flags);

/* Reads the start of a file, adds a NUL, and gives the length. */
size_t proc_read(int pid, const char *name, char *bytes, size_t capacity);

/* The number in that column of a line of the status, counted from 1, or -1. */
long long proc_status_number(int pid, const char *label, int column);

/* The letter of its state, such as R, S, T or Z, or NUL if there is no such process. */
char proc_state(int pid);

#endif
