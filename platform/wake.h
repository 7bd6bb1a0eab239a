/* A descriptor for the host's event loop, which is readable while there is work for it.
 *
 * It is among the host's descriptors, so the host can close it and reuse the number. Each use first
 * checks that it is still ours, and otherwise does nothing. Callers take turns.
 */
#ifndef MOONSTEP_PLATFORM_WAKE_H
#define MOONSTEP_PLATFORM_WAKE_H

#include <stdbool.h>
#include <stdint.h>

/* It starts as {0}, which is closed. */
typedef struct Wake {
    int descriptor;
    uint64_t identity; /* Of the open file, or 0 if there is none. */
} Wake;

/* Gives the descriptor, or -1. A new one starts readable, for whatever came before it. */
int wake_open(Wake *wake);

/* Makes it readable. This one may be called from a loop thread too. */
void wake_signal(Wake *wake);

void wake_clear(Wake *wake);

/* In a forked child: stops sharing it with the parent, and keeps its number. */
void wake_renew(Wake *wake);

void wake_close(Wake *wake);

#endif
