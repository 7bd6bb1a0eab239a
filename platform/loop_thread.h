/* A libuv loop on a thread that the host cannot disturb, and that does not disturb the host.
 *
 * The thread has a table of descriptors of its own. The host may close or reuse any number, and a
 * forked child inherits nothing. In return, a descriptor means nothing on the other side: no other
 * thread may touch the loop, not even through uv_async_send, and this one has no standard streams.
 * It has every signal blocked, and takes little address space.
 */
#ifndef MOONSTEP_PLATFORM_LOOP_THREAD_H
#define MOONSTEP_PLATFORM_LOOP_THREAD_H

#include <stdbool.h>
#include <uv.h>

typedef struct LoopThread LoopThread;

/* They run on the thread. */
typedef struct LoopHandlers {
    /* Opens the first handles. The loop then runs for as long as an active one has a reference. */
    void (*opened)(void *context, LoopThread *thread, uv_loop_t *loop, void *argument);

    /* Follows one or more calls of loop_thread_wake. */
    void (*woken)(void *context);

    /* The last call, once the loop has ended and the remaining handles have been closed. */
    void (*closed)(void *context);
} LoopHandlers;

/* Returns when `opened` has, which is given `argument`. Gives 0, or a libuv error and then no
 * handler has run. */
int loop_thread_start(LoopThread **result, const LoopHandlers *handlers, void *context,
                      void *argument);

/* For any thread, between `opened` and `closed`. */
void loop_thread_wake(LoopThread *thread);

/* Waits for the end of the thread, and frees it. */
void loop_thread_join(LoopThread *thread);

/* Whether the caller is such a thread, or one that serves it. */
bool loop_thread_is_caller(void);

/* For any thread: runs `function` where the host's descriptors are valid, and waits for it. */
void with_host_descriptors(void (*function)(void *argument), void *argument);

#endif
