/* A place in the host's own event loop, which the host cannot see.
 *
 * The guest's descriptor is added to the set that the loop waits on, and the host's calls that wait
 * are redirected to take its events out again. So waiting costs no more than before, and the guest
 * keeps no loop alive. To the host, a turn of the guest's looks like a signal.
 */
#ifndef MOONSTEP_PLATFORM_HOST_LOOP_H
#define MOONSTEP_PLATFORM_HOST_LOOP_H

typedef struct LoopGuest LoopGuest;

/* They run on the thread that joined, while the loop has no event in hand. */
typedef struct GuestCallbacks {
    /* Gives what to watch, or -1. It is asked at the first wait, and again in a forked child. */
    int (*descriptor)(void *context);

    /* More has been written to it since the last call. */
    void (*serve)(void *context);

    /* It may be NULL. The loop is about to wait. Gives the milliseconds after which to be called
     * again, or -1. */
    int (*before_wait)(void *context);
} GuestCallbacks;

enum {
    /* The first set on which the program's own code waits, and not that of a library. */
    PROGRAM_LOOP = -1,
};

/* Joins the loop that the calling thread runs with the epoll descriptor `loop`, whose code must be
 * loaded already. NULL if that is not possible. */
LoopGuest *host_loop_join(int loop, const GuestCallbacks *callbacks, void *context);

/* For any thread, while the one that joined is not in the loop. It ignores NULL. */
void host_loop_leave(LoopGuest *guest);

#endif
