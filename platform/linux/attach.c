/* A process that accepts requests has a thread of a known name, which waits for a signal. The name
 * shows in /proc, and the client sends the signal to that thread alone. */
#include "platform/attach.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <uv.h>

#define THREAD_NAME "moonstep-attach"

#include "platform/imports.h"
#include "platform/linux/malloc_arena.h"
#include "platform/linux/plugin_watch.h"

enum {
    /* It does nothing to a process that has taken over the pid meanwhile. */
    REQUEST_SIGNAL = SIGURG,
    STACK_SIZE = 256 << 10,
};

static void (*on_request)(void);
static MallocArena arena;
static atomic_int waiting_thread; /* Its id, or 0 if there is none or it must end. */

static void *wait_for_requests(void *started) {
    malloc_arena_join(&arena);
    prctl(PR_SET_NAME, THREAD_NAME);
    waiting_thread = (int)syscall(SYS_gettid);
    sem_post(started);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, REQUEST_SIGNAL);
    /* The C library's call hides whether a signal was for this thread. One that was for the whole
     * process is the host's. */
    siginfo_t details;
    long number;
    while ((number = syscall(SYS_rt_sigtimedwait, &signals, &details, NULL, NSIG / CHAR_BIT)) > 0 ||
           errno == EINTR) {
        if (number > 0 && details.si_code == SI_TKILL) {
            if (waiting_thread == 0) {
                break;
            }
            on_request();
        } else if (number > 0) {
            syscall(SYS_tgkill, getpid(), getpid(), REQUEST_SIGNAL);
        }
    }
    return NULL;
}

/* It waits until the thread has its name. Besides, a thread that is still starting can hold a lock
 * in the allocator, which a fork would leave locked. libuv cannot detach a thread. */
static void start_thread(void) {
    waiting_thread = 0;
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sem_t started;
    sem_init(&started, 0, 0);
    arena = malloc_arena_find();
    pthread_t thread;
    if (pthread_create(&thread, &attributes, wait_for_requests, &started) == 0) {
        pthread_detach(thread);
        while (sem_wait(&started) != 0) {
        }
    }
    sem_destroy(&started);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

/* Linux refuses some changes of namespace to a process with two threads, so ours is away for them.
 */
static int call_alone(long number, int first, int second) {
    int thread = atomic_exchange(&waiting_thread, 0);
    for (int signal = REQUEST_SIGNAL; thread && syscall(SYS_tgkill, getpid(), thread, signal) == 0;
         signal = 0) {
        sched_yield();
    }
    /* This sends nothing, but waits for the lock under which the kernel is removing the thread. */
    kill(0, 0);
    int result = (int)syscall(number, first, second);
    int saved_errno = errno;
    if (thread) {
        start_thread();
    }
    errno = saved_errno;
    return result;
}

static int unshare_alone(int flags) {
    return call_alone(SYS_unshare, flags, 0);
}

static int setns_alone(int descriptor, int kind) {
    return call_alone(SYS_setns, descriptor, kind);
}

static void redirect_module(const void *inside) {
    imports_replace(inside, "unshare", (AnyFunction)unshare_alone);
    imports_replace(inside, "setns", (AnyFunction)setns_alone);
}

void attach_accept_requests(void (*callback)(void)) {
    on_request = callback;
    plugin_watch(redirect_module);
    start_thread();
    pthread_atfork(NULL, NULL, start_thread);
}

/* Root could read another user's too. */
static bool is_own_waiting_thread(const char *name_path) {
    struct stat status;
    char name[sizeof THREAD_NAME "\n"] = "";
    FILE *file = fopen(name_path, "re");
    bool is_found = file && fstat(fileno(file), &status) == 0 && status.st_uid == geteuid() &&
                    fgets(name, sizeof name, file) && strcmp(name, THREAD_NAME "\n") == 0;
    if (file) {
        (void)fclose(file);
    }
    return is_found;
}

/* Gives the id of the waiting thread, or 0. */
static int find_thread(int pid) {
    char pattern[sizeof "/proc/-2147483648/task/*/comm"];
    size_t id_offset =
        (size_t)snprintf(pattern, sizeof pattern, "/proc/%d/task/*/comm", pid) - strlen("*/comm");
    glob_t paths = {0};
    int id = 0;
    glob(pattern, GLOB_NOSORT, NULL, &paths);
    for (size_t index = 0; index < paths.gl_pathc && id == 0; index++) {
        if (is_own_waiting_thread(paths.gl_pathv[index])) {
            id = (int)strtol(paths.gl_pathv[index] + id_offset, NULL, 10);
        }
    }
    globfree(&paths);
    return id;
}

bool attach_is_accepted(int pid) {
    return find_thread(pid) != 0;
}

int attach_request(int pid) {
    int id = find_thread(pid);
    if (id == 0) {
        return UV_ENOTSUP;
    }
    return syscall(SYS_tgkill, pid, id, REQUEST_SIGNAL) == 0 ? 0 : uv_translate_sys_error(errno);
}
