/* A signal makes the call fail with EINTR. Most callers of a wait then just try again, as `system`
 * and LuaSocket do, so the handler gives those calls a result that ends them. */
#include "platform/blocking.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "platform/command_pipes.h"

enum {
    PATH_CAPACITY = 64,
    SYSCALL_ARGUMENT_COUNT = 6,
    SYSCALL_TEXT_CAPACITY = 256,
    GENERATION_LIMIT = 16,
    /* A thread's CPU clock is the complement of its id, above three bits that give the kind. */
    CLOCK_KIND_BITS = 3,
};

/* Gives whether all of it has fitted. */
static bool read_text(const char *path, char *text, size_t capacity) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = descriptor < 0 ? -1 : read(descriptor, text, capacity - 1);
    if (descriptor >= 0) {
        close(descriptor);
    }
    text[length > 0 ? length : 0] = '\0';
    return length >= 0 && (size_t)length < capacity - 1;
}

static int id_of(const BlockingWork *work) {
    clockid_t clock = 0;
    pthread_getcpuclockid((pthread_t)work->thread, &clock);
    return (int)(~(unsigned)clock >> CLOCK_KIND_BITS);
}

/* ---- Children ---- */

static bool list_children(int pid, int thread, char list[BLOCKING_CHILDREN_CAPACITY]) {
    char path[PATH_CAPACITY];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, thread);
    list[0] = ' ';
    return read_text(path, list + 1, BLOCKING_CHILDREN_CAPACITY - 1);
}

/* Gives 0 at the end of the list. */
static int next_child(char **cursor) {
    return (int)strtol(*cursor, cursor, 10);
}

void blocking_begin(BlockingWork *work, bool lists_children) {
    work->thread = (uintptr_t)pthread_self();
    work->knows_children =
        lists_children && list_children(getpid(), id_of(work), work->older_children);
}

/* It is stopped first, so that it starts and reaps nothing meanwhile. */
static void kill_tree(int pid, int generation) {
    char list[BLOCKING_CHILDREN_CAPACITY];
    kill(pid, SIGSTOP);
    list_children(pid, pid, list);
    char *cursor = list;
    for (int child; generation < GENERATION_LIMIT && (child = next_child(&cursor)) > 0;) {
        kill_tree(child, generation + 1);
    }
    kill(pid, SIGKILL);
}

static bool is_older_child(const BlockingWork *work, int pid) {
    char word[sizeof " -2147483648 "];
    snprintf(word, sizeof word, " %d ", pid);
    return strstr(work->older_children, word) != NULL;
}

static bool stat_descriptor(int thread, long descriptor, struct stat *status) {
    char path[PATH_CAPACITY];
    snprintf(path, sizeof path, "/proc/%d/fd/%ld", thread, descriptor);
    return stat(path, status) == 0;
}

/* A shell that runs a command in a pipeline or a list keeps the pipe as its own output. */
static bool shares_pipe(int child, int its_descriptor, int thread, long descriptor) {
    struct stat theirs;
    struct stat ours;
    return stat_descriptor(child, its_descriptor, &theirs) &&
           stat_descriptor(thread, descriptor, &ours) && S_ISFIFO(ours.st_mode) &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

void blocking_kill_piped_children(const BlockingWork *work) {
    char list[BLOCKING_CHILDREN_CAPACITY];
    int thread = id_of(work);
    if (!work->knows_children || !list_children(getpid(), thread, list)) {
        return;
    }
    char *cursor = list;
    for (int child; (child = next_child(&cursor)) > 0;) {
        struct stat output;
        if (!is_older_child(work, child) && stat_descriptor(child, STDOUT_FILENO, &output) &&
            S_ISFIFO(output.st_mode) && !shares_pipe(child, STDOUT_FILENO, thread, STDOUT_FILENO)) {
            kill_tree(child, 0);
        }
    }
}

/* ---- System calls ---- */

typedef struct SystemCall {
    long number; /* Negative if it is not known. */
    long argument;
    uintptr_t stack;
} SystemCall;

/* False if the thread is not blocked in one. */
static bool find_call(int thread, SystemCall *call) {
    char path[PATH_CAPACITY];
    char text[SYSCALL_TEXT_CAPACITY];
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", thread);
    *call = (SystemCall){.number = -1};
    if (!read_text(path, text, sizeof text)) {
        return true;
    }
    char *cursor;
    call->number = strtol(text, &cursor, 10);
    if (cursor == text || call->number < 0) {
        return false;
    }
    call->argument = (int)strtoul(cursor, &cursor, 0);
    for (int index = 0; index < SYSCALL_ARGUMENT_COUNT; index++) {
        call->stack = strtoul(cursor, &cursor, 0);
    }
    return true;
}

/* Left alive, it would also block the program later, when its pipe is collected. */
static bool kill_awaited_child(const BlockingWork *work, int thread, const SystemCall *call) {
    char list[BLOCKING_CHILDREN_CAPACITY];
    if (!work->knows_children || !list_children(getpid(), thread, list)) {
        return false;
    }
    char *cursor = list;
    for (int child; (child = next_child(&cursor)) > 0;) {
        bool is_awaited = call->number == SYS_read
                              ? shares_pipe(child, STDOUT_FILENO, thread, call->argument)
                              : call->number == SYS_wait4 && call->argument == child;
        if (is_awaited && !is_older_child(work, child)) {
            kill_tree(child, 0);
            return true;
        }
    }
    return false;
}

/* It is killed later, since that would raise SIGPIPE during the write. */
static void abandon_reader(BlockingWork *work, int thread, long descriptor) {
    char list[BLOCKING_CHILDREN_CAPACITY];
    list_children(getpid(), thread, list);
    char *cursor = list;
    for (int child; (child = next_child(&cursor)) > 0;) {
        if (shares_pipe(child, STDIN_FILENO, thread, descriptor)) {
            work->abandoned_child = child;
        }
    }
}

/* Only results that every caller must expect: the time is up, or there is no such child. */
static long result_for(long number) {
    switch (number) {
    case SYS_wait4:
    case SYS_waitid:
        return -ECHILD;
#ifdef SYS_poll
    case SYS_poll:
#endif
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        return 0;
    default:
        return -EINTR;
    }
}

/* The call that is to be ended, by its stack pointer. */
static _Atomic uintptr_t chosen_stack;
static atomic_long chosen_result;
static atomic_int chosen_pipe; /* The descriptor to which it writes, or -1. */

/* The rest of the write goes nowhere. The other thread cannot do this, since it has descriptors of
 * its own. */
static void discard_writes(uintptr_t stack) {
    int descriptor = chosen_pipe;
    if (stack != chosen_stack || !command_pipes_is_own(descriptor)) {
        return;
    }
    int saved_errno = errno;
    int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (sink >= 0) {
        dup3(sink, descriptor, O_CLOEXEC);
        close(sink);
    }
    errno = saved_errno;
}

static void on_signal(int number, siginfo_t *details, void *context) {
    (void)number;
    (void)details;
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
#if defined(__x86_64__)
    discard_writes((uintptr_t)machine->gregs[REG_RSP]);
    if ((uintptr_t)machine->gregs[REG_RSP] == chosen_stack && machine->gregs[REG_RAX] == -EINTR) {
        machine->gregs[REG_RAX] = chosen_result;
    }
#elif defined(__aarch64__)
    discard_writes(machine->sp);
    if (machine->sp == chosen_stack && (long)machine->regs[0] == -EINTR) {
        machine->regs[0] = (unsigned long)chosen_result;
    }
#else
    (void)machine;
    discard_writes(chosen_stack);
#endif
}

/* It takes the highest real-time signal that is unused. Setting it fails if an emulator has it. */
static void send_signal(pthread_t thread) {
    struct sigaction ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    for (int number = SIGRTMAX; number >= SIGRTMIN; number--) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 &&
            (action.sa_sigaction == on_signal || action.sa_handler == SIG_DFL) &&
            sigaction(number, &ours, NULL) == 0 && pthread_kill(thread, number) == 0) {
            return;
        }
    }
}

void blocking_interrupt(BlockingWork *work) {
    int thread = id_of(work);
    SystemCall call;
    if (!find_call(thread, &call)) {
        return;
    }
    bool is_write = call.number == SYS_write || call.number == SYS_writev;
    if (is_write && !command_pipes_is_own(call.argument)) {
        return;
    }
    if (is_write) {
        abandon_reader(work, thread, call.argument);
    }
    /* The wait for a killed child must go on, to reap it. */
    if (kill_awaited_child(work, thread, &call) && call.number == SYS_wait4) {
        return;
    }
    chosen_pipe = is_write ? (int)call.argument : -1;
    chosen_stack = call.stack;
    chosen_result = result_for(call.number);
    send_signal((pthread_t)work->thread);
}

/* A signal that is still on its way is handled as any system call returns. */
void blocking_end(BlockingWork *work) {
    sched_yield();
    /* Its pid is still ours only if it has not been reaped. */
    siginfo_t details;
    int child = work->abandoned_child;
    if (child > 0 && waitid(P_PID, (id_t)child, &details, WEXITED | WNOHANG | WNOWAIT) == 0) {
        kill_tree(child, 0);
    }
    work->abandoned_child = 0;
}
