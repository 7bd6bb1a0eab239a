/* There are two threads: the loop's, and a helper that stays in the host's table of descriptors and
 * sleeps until it is given a call to make there. */
#include "platform/loop_thread.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "platform/linux/malloc_arena.h"

enum {
    /* Two tables share no descriptor, so a signal wakes the loop. Linux never sends this one. It
     * goes to the one thread, which has it blocked, so no handler is involved. */
    WAKE_SIGNAL = SIGSTKFLT,
    LOOP_STACK_SIZE = 1 << 20,
    HELPER_STACK_SIZE = 256 << 10,
    LARGEST_STACK_SIZE = 64 << 20,
    CLONE_STACK_SIZE = 64 << 10,
    /* CLOSE_RANGE_UNSHARE, which older headers lack. */
    UNSHARE_FIRST = 1 << 1,
};

struct LoopThread {
    const LoopHandlers *handlers;
    void *context;
    void *start_argument;
    MallocArena arena;
    uv_thread_t helper;
    uv_thread_t first; /* It runs the loop, unless it has to start `second` for that. */
    uv_thread_t second;
    int second_status;
    uv_thread_t runner; /* Whichever of those two runs the loop. */
    uv_sem_t started;
    int status; /* Of the start. */

    uv_loop_t loop;
    uv_poll_t wake_poll;
    int wake_descriptor;

    /* The call for the helper. There is at most one, since the loop's thread waits for it. */
    void (*function)(void *argument); /* NULL ends the helper. */
    void *argument;
    uv_sem_t called;
    uv_sem_t returned;
};

/* Not NULL exactly on a thread that runs a loop. */
static _Thread_local LoopThread *current;
static _Thread_local bool is_helper;

bool loop_thread_is_caller(void) {
    return current || is_helper;
}

/* The host's thread-local variables come out of the stack too, and can need a larger one. */
static int create_thread(uv_thread_t *id, size_t size, uv_thread_cb entry, LoopThread *thread) {
    int status = UV_EINVAL;
    for (; status == UV_EINVAL && size <= LARGEST_STACK_SIZE; size *= 2) {
        uv_thread_options_t options = {.flags = UV_THREAD_HAS_STACK_SIZE, .stack_size = size};
        status = uv_thread_create_ex(id, &options, entry, thread);
    }
    return status;
}

/* ---- Calls among the host's descriptors ---- */

static void run_helper(void *argument) {
    LoopThread *thread = argument;
    malloc_arena_join(&thread->arena);
    is_helper = true;
    prctl(PR_SET_NAME, "moonstep-helper");
    for (uv_sem_wait(&thread->called); thread->function; uv_sem_wait(&thread->called)) {
        thread->function(thread->argument);
        uv_sem_post(&thread->returned);
    }
}

static void end_helper(LoopThread *thread) {
    thread->function = NULL;
    uv_sem_post(&thread->called);
    uv_thread_join(&thread->helper);
}

void with_host_descriptors(void (*function)(void *argument), void *argument) {
    assert(function);
    if (!current) {
        function(argument);
        return;
    }
    current->function = function;
    current->argument = argument;
    uv_sem_post(&current->called);
    uv_sem_wait(&current->returned);
}

/* ---- The loop ---- */

static void on_wake_signal(uv_poll_t *poll, int status, int events) {
    (void)status;
    (void)events;
    LoopThread *thread = poll->data;
    struct signalfd_siginfo signal;
    if (read(thread->wake_descriptor, &signal, sizeof signal) > 0) {
        thread->handlers->woken(thread->context);
    }
}

void loop_thread_wake(LoopThread *thread) {
    pthread_kill(thread->runner, WAKE_SIGNAL);
}

/* After a failure, the descriptors go with the thread's table. */
static int open_loop(LoopThread *thread) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, WAKE_SIGNAL);
    thread->wake_descriptor = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    int status = thread->wake_descriptor < 0 ? -errno : uv_loop_init(&thread->loop);
    if (status == 0) {
        status = uv_poll_init(&thread->loop, &thread->wake_poll, thread->wake_descriptor);
    }
    if (status == 0) {
        thread->wake_poll.data = thread;
        uv_poll_start(&thread->wake_poll, UV_READABLE, on_wake_signal);
        uv_unref((uv_handle_t *)&thread->wake_poll);
    }
    return status;
}

static void close_handle(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (!uv_is_closing(handle)) {
        uv_close(handle, NULL);
    }
}

static void fail_start(LoopThread *thread, int status) {
    thread->status = status;
    end_helper(thread);
    uv_sem_post(&thread->started);
}

static void run_loop(LoopThread *thread) {
    prctl(PR_SET_NAME, "moonstep");
    current = thread;
    thread->runner = uv_thread_self();
    int status = open_loop(thread);
    if (status != 0) {
        fail_start(thread, status);
        return;
    }
    thread->handlers->opened(thread->context, thread, &thread->loop, thread->start_argument);
    uv_sem_post(&thread->started);
    uv_run(&thread->loop, UV_RUN_DEFAULT);
    uv_walk(&thread->loop, close_handle, NULL);
    uv_run(&thread->loop, UV_RUN_DEFAULT);
    uv_loop_close(&thread->loop);
    thread->handlers->closed(thread->context);
    end_helper(thread);
}

/* ---- A table of its own ---- */

/* A new table starts as a copy, which would keep the host's pipes and sockets open. */
static void close_copied_descriptors(void) {
    struct rlimit limit = {0};
    uv_fs_t listing;
    if (uv_fs_scandir(NULL, &listing, "/proc/thread-self/fd", 0, NULL) < 0) {
        getrlimit(RLIMIT_NOFILE, &limit);
    }
    for (uv_dirent_t entry; uv_fs_scandir_next(&listing, &entry) == 0;) {
        close((int)strtol(entry.name, NULL, 10));
    }
    for (rlim_t descriptor = 0; descriptor < limit.rlim_cur; descriptor++) {
        close((int)descriptor);
    }
    uv_fs_req_cleanup(&listing);
}

/* libuv refuses to close 0 to 2, and a stray message must not reach a socket. */
static void run_in_empty_table(LoopThread *thread) {
    for (int count = 0; count <= STDERR_FILENO; count++) {
        (void)open("/", O_PATH | O_CLOEXEC);
    }
    run_loop(thread);
}

static void run_in_copied_table(void *thread) {
    close_copied_descriptors();
    run_in_empty_table(thread);
}

static void run_second(void *thread) {
    malloc_arena_join(&((LoopThread *)thread)->arena);
    run_in_copied_table(thread);
}

static int create_second(void *argument) {
    LoopThread *thread = argument;
    thread->second_status = create_thread(&thread->second, LOOP_STACK_SIZE, run_second, thread);
    return 0;
}

/* Containers often forbid `unshare`, but never a `clone` that copies the table. The C library knows
 * nothing of the bare thread that results, so it only starts a proper one, which inherits the copy.
 * Meanwhile CLONE_VFORK suspends this thread, whose stack and thread-local variables it borrows. */
static void run_through_clone(LoopThread *thread) {
    _Alignas(max_align_t) char stack[CLONE_STACK_SIZE];
    int flags = CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | CLONE_VFORK;
    if (clone(create_second, stack + sizeof stack, flags, thread) < 0) {
        fail_start(thread, -errno);
    } else if (thread->second_status == 0) {
        uv_thread_join(&thread->second);
    } else {
        fail_start(thread, thread->second_status);
    }
}

static void run_first(void *thread) {
    malloc_arena_join(&((LoopThread *)thread)->arena);
#ifdef __SANITIZE_THREAD__
    /* ThreadSanitizer knows one table, and would see races between descriptors of one number. */
    run_loop(thread);
    return;
#endif
    if (syscall(SYS_close_range, 0U, ~0U, UNSHARE_FIRST) == 0) {
        run_in_empty_table(thread);
    } else if (unshare(CLONE_FILES) == 0) {
        run_in_copied_table(thread);
    } else {
        run_through_clone(thread);
    }
}

/* ---- Starting and ending ---- */

static void destroy(LoopThread *thread) {
    uv_sem_destroy(&thread->started);
    uv_sem_destroy(&thread->called);
    uv_sem_destroy(&thread->returned);
    free(thread);
}

/* With every signal blocked, the host's handlers never run there, and SIGPIPE does no harm. */
static int create_threads(LoopThread *thread) {
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int status = create_thread(&thread->helper, HELPER_STACK_SIZE, run_helper, thread);
    if (status == 0 &&
        (status = create_thread(&thread->first, LOOP_STACK_SIZE, run_first, thread)) != 0) {
        end_helper(thread);
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return status;
}

int loop_thread_start(LoopThread **result, const LoopHandlers *handlers, void *context,
                      void *argument) {
    LoopThread *thread = calloc(1, sizeof *thread);
    if (!thread) {
        return UV_ENOMEM;
    }
    thread->handlers = handlers;
    thread->context = context;
    thread->start_argument = argument;
    uv_sem_init(&thread->started, 0);
    uv_sem_init(&thread->called, 0);
    uv_sem_init(&thread->returned, 0);
    thread->arena = malloc_arena_find();
    int status = create_threads(thread);
    if (status != 0) {
        destroy(thread);
        return status;
    }
    uv_sem_wait(&thread->started);
    status = thread->status;
    if (status == 0) {
        *result = thread;
    } else {
        loop_thread_join(thread);
    }
    return status;
}

void loop_thread_join(LoopThread *thread) {
    assert(current != thread);
    uv_thread_join(&thread->first);
    destroy(thread);
}
