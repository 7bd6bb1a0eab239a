/* Windows has no fork, no signals and no small numbers for a host to close, so this is an ordinary
 * thread. */
#include "platform/loop_thread.h"

#include <stdlib.h>

struct LoopThread {
    const LoopHandlers *handlers;
    void *context;
    void *start_argument;
    uv_thread_t id;
    uv_sem_t started;
    uv_loop_t loop;
    uv_async_t wake;
    bool is_ending;
};

/* Only an injection asks, and Windows has none. */
bool loop_thread_is_caller(void) {
    return false;
}

void with_host_descriptors(void (*function)(void *argument), void *argument) {
    function(argument);
}

static void on_wake(uv_async_t *wake) {
    LoopThread *thread = wake->data;
    if (!thread->is_ending) {
        thread->handlers->woken(thread->context);
    }
}

void loop_thread_wake(LoopThread *thread) {
    uv_async_send(&thread->wake);
}

static void close_other_handle(uv_handle_t *handle, void *wake) {
    if (handle != wake && !uv_is_closing(handle)) {
        uv_close(handle, NULL);
    }
}

static void close_loop(LoopThread *thread) {
    uv_close((uv_handle_t *)&thread->wake, NULL);
    uv_run(&thread->loop, UV_RUN_DEFAULT);
    uv_loop_close(&thread->loop);
}

/* Other threads may wake the loop until `closed` has run. */
static void run_loop(void *argument) {
    LoopThread *thread = argument;
    thread->handlers->opened(thread->context, thread, &thread->loop, thread->start_argument);
    uv_sem_post(&thread->started);
    uv_run(&thread->loop, UV_RUN_DEFAULT);
    thread->is_ending = true;
    uv_walk(&thread->loop, close_other_handle, &thread->wake);
    uv_run(&thread->loop, UV_RUN_DEFAULT);
    thread->handlers->closed(thread->context);
    close_loop(thread);
}

static int start(LoopThread *thread) {
    int status = uv_loop_init(&thread->loop);
    if (status != 0) {
        return status;
    }
    uv_async_init(&thread->loop, &thread->wake, on_wake);
    thread->wake.data = thread;
    uv_unref((uv_handle_t *)&thread->wake);
    status = uv_thread_create(&thread->id, run_loop, thread);
    if (status == 0) {
        uv_sem_wait(&thread->started);
    } else {
        close_loop(thread);
    }
    return status;
}

static void destroy(LoopThread *thread) {
    uv_sem_destroy(&thread->started);
    free(thread);
}

int loop_thread_start(LoopThread **result, const LoopHandlers *handlers, void *context,
                      void *argument) {
    LoopThread *thread = calloc(1, sizeof *thread);
    if (!thread || uv_sem_init(&thread->started, 0) != 0) {
        free(thread);
        return UV_ENOMEM;
    }
    thread->handlers = handlers;
    thread->context = context;
    thread->start_argument = argument;
    int status = start(thread);
    if (status == 0) {
        *result = thread;
    } else {
        destroy(thread);
    }
    return status;
}

void loop_thread_join(LoopThread *thread) {
    uv_thread_join(&thread->id);
    destroy(thread);
}
