/* The program of `run` has a session of its own, so that Ctrl-C reaches only the debugger. These
 * make it follow the debugger as if both were one job of the shell. */
#ifndef MOONSTEP_PLATFORM_JOB_H
#define MOONSTEP_PLATFORM_JOB_H

#include <stdbool.h>

/* From now on, a signal that ends or suspends this process does the same to that group. */
void job_begin(int group);

/* The same for Ctrl-C, once it no longer pauses the program. */
void job_end_on_interrupt(void);

/* Suspends or resumes a program that shares our terminal, so that it takes no keys meant for the
 * prompt. Does nothing if there is none. */
void job_hold(bool holds);

void job_end(void);

#endif
