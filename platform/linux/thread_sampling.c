#include "platform/thread_sampling.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>
#include <uv.h>

#include "platform/alarm.h"
#include "platform/linux/proc_files.h"

enum {
    THREAD_LIMIT = 1024,
    NANOSECONDS_PER_SECOND = 1000 * 1000 * 1000,
    /* Just under 4 ms, so that every tick of a kernel at 250 Hz counts. */
    SHORTEST_INTERVAL_NANOSECONDS = 3500 * 1000,
    INTERVAL_PER_COST = 100,
    /* The cost is averaged, so that how long a sample counts for hardly depends on the last one. */
    COST_SMOOTHING = 8,
    STOP_LIMIT_MILLISECONDS = 200,
    /* A thread's CPU clock is the complement of its id, above these bits. */
    CLOCK_KIND_BITS = 3,
    CLOCK_OF_ONE_THREAD = 6,
    TASK_FILE_CAPACITY = 4096,
};

/* ---- The threads in /proc ---- */

static int visit_ids(int pid, void (*visit)(void *context, int id), void *context) {
    int descriptor = proc_open(pid, "task", O_RDONLY | O_DIRECTORY);
    DIR *directory = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!directory) {
        int status = uv_translate_sys_error(errno);
        if (descriptor >= 0) {
            close(descriptor);
        }
        return status;
    }
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_name[0] != '.') {
            visit(context, (int)strtol(entry->d_name, NULL, 10));
        }
    }
    closedir(directory);
    return 0;
}

static const char *read_task_file(int pid, int id, const char *name,
                                  char text[TASK_FILE_CAPACITY]) {
    char path[sizeof "task/-2147483648/schedstat"];
    (void)snprintf(path, sizeof path, "task/%d/%s", id, name);
    proc_read(pid, path, text, TASK_FILE_CAPACITY);
    return text;
}

typedef struct ActivityVisit {
    int pid;
    void (*visit)(void *context, const ThreadActivity *thread);
    void *context;
    bool is_any_alive;
} ActivityVisit;

/* The C library keeps a thread's list of robust locks just above its stack. The first thread's
 * stack is above all others. */
static void report_activity(void *context, int id) {
    ActivityVisit *activity = context;
    char text[TASK_FILE_CAPACITY];
    ThreadActivity thread = {.id = id};
    thread.nanoseconds = strtoull(read_task_file(activity->pid, id, "schedstat", text), NULL, 10);
    const char *name_end = strrchr(read_task_file(activity->pid, id, "stat", text), ')');
    if (!name_end || strncmp(name_end, ") Z", strlen(") Z")) == 0) {
        return;
    }
    void *locks = NULL;
    if (id != activity->pid) {
        syscall(SYS_get_robust_list, id, &locks, &(size_t){0});
    }
    thread.stack_limit = locks ? (uintptr_t)locks : UINT64_MAX;
    thread.is_running = strncmp(name_end, ") R", strlen(") R")) == 0;
    activity->is_any_alive = true;
    activity->visit(activity->context, &thread);
}

int threads_visit(int pid, void (*visit)(void *context, const ThreadActivity *thread),
                  void *context) {
    ActivityVisit activity = {pid, visit, context, false};
    int status = visit_ids(pid, report_activity, &activity);
    return status == 0 && !activity.is_any_alive ? UV_ESRCH : status;
}

/* ---- This process ---- */

/* Invariant: while its alarm is set, only the thread itself uses `counted` and `cost`. */
typedef struct SampledThread {
    atomic_int id; /* 0 for a free place. */
    Alarm alarm;
    uint64_t counted; /* On its CPU clock: the time before this needs no sample. */
    uint64_t cost;
    bool is_listed;
} SampledThread;

/* An alarm's handler has no context, and a signal may come after its alarm has been cleared. */
static struct {
    SampleHandler *_Atomic handler;
    void *context;
    atomic_int running_count;
    uint64_t used;
    SampledThread threads[THREAD_LIMIT];
} sampling;

static uint64_t read_clock(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static SampledThread *find_thread(int id) {
    for (size_t index = 0; index < THREAD_LIMIT; index++) {
        if (sampling.threads[index].id == id) {
            return &sampling.threads[index];
        }
    }
    return NULL;
}

/* The C library's record of a thread is just above its stack, unless it is the first thread. */
static InterruptedThread describe_self(const ucontext_t *interruption) {
    InterruptedThread thread = {.stack_pointer = (uintptr_t)interruption};
#if defined(__x86_64__)
    static const int names[SAMPLED_REGISTER_COUNT] = {
        REG_RBX, REG_RBP, REG_R12, REG_R13, REG_R14, REG_R15, REG_RDX, REG_RAX,
        REG_RCX, REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
    };
    for (size_t index = 0; index < SAMPLED_REGISTER_COUNT; index++) {
        thread.registers[index] = (uint64_t)interruption->uc_mcontext.gregs[names[index]];
    }
    thread.stack_pointer = (uint64_t)interruption->uc_mcontext.gregs[REG_RSP];
#elif defined(__aarch64__)
    static const int numbers[SAMPLED_REGISTER_COUNT] = {21, 19, 20, 22, 23, 24, 25, 26,
                                                        27, 28, 0,  1,  2,  3,  4};
    for (size_t index = 0; index < SAMPLED_REGISTER_COUNT; index++) {
        thread.registers[index] = interruption->uc_mcontext.regs[numbers[index]];
    }
    thread.stack_pointer = interruption->uc_mcontext.sp;
#endif
    uint64_t record = (uintptr_t)pthread_self();
    thread.stack_limit = record > thread.stack_pointer ? record : UINT64_MAX;
    return thread;
}

static void sample_if_due(SampleHandler *handler, SampledThread *thread, void *registers) {
    uint64_t start = read_clock(CLOCK_THREAD_CPUTIME_ID);
    uint64_t used = start - thread->counted;
    if (used < SHORTEST_INTERVAL_NANOSECONDS || used < thread->cost * INTERVAL_PER_COST) {
        return;
    }
    InterruptedThread interrupted = describe_self(registers);
    if (handler(sampling.context, &interrupted, used)) {
        thread->counted = read_clock(CLOCK_THREAD_CPUTIME_ID);
        thread->cost =
            (thread->cost * (COST_SMOOTHING - 1) + (thread->counted - start)) / COST_SMOOTHING;
    }
}

static void on_alarm(void *registers) {
    int saved_errno = errno;
    sampling.running_count++;
    SampleHandler *handler = sampling.handler;
    SampledThread *thread = handler ? find_thread(gettid()) : NULL;
    if (thread) {
        sample_if_due(handler, thread, registers);
    }
    sampling.running_count--;
    errno = saved_errno;
}

/* A thread that blocks a signal may collect it later, and one in sigwait shows none as blocked.
 * Either would take ours for one that is meant for the host. */
static bool takes_signals(int id) {
    static const char label[] = "\nSigBlk:";
    char text[TASK_FILE_CAPACITY];
    const char *line = strstr(read_task_file(0, id, "status", text), label);
    return line && strtoull(line + strlen(label), NULL, 16) >> (SIGRTMIN - 1) == 0 &&
           !strstr(read_task_file(0, id, "wchan", text), "sigtimedwait");
}

/* One that could not be sampled is looked at again only when it has run. */
static void take_in(void *context, int id) {
    (void)context;
    SampledThread *known = find_thread(id);
    SampledThread *thread = known ? known : find_thread(0);
    if (!thread || id == gettid()) {
        return;
    }
    thread->is_listed = true;
    if (thread->alarm.is_set) {
        return;
    }
    OsThread target = {id, (int)(~(unsigned)id << CLOCK_KIND_BITS | CLOCK_OF_ONE_THREAD)};
    uint64_t used = read_clock(target.clock);
    if (known && used == thread->counted) {
        return;
    }
    thread->counted = used;
    thread->cost = 0;
    thread->id = id;
    if (takes_signals(id)) {
        alarm_set(&thread->alarm, target, on_alarm);
    }
}

static void release_unlisted(void) {
    for (SampledThread *thread = sampling.threads; thread < sampling.threads + THREAD_LIMIT;
         thread++) {
        if (thread->id != 0 && !thread->is_listed) {
            alarm_clear(&thread->alarm);
            thread->id = 0;
        }
        thread->is_listed = false;
    }
}

static uint64_t take_used_time(void) {
    uint64_t own = read_clock(CLOCK_THREAD_CPUTIME_ID);
    uint64_t used = read_clock(CLOCK_PROCESS_CPUTIME_ID) - own;
    uint64_t more = used > sampling.used ? used - sampling.used : 0;
    sampling.used = used;
    return more;
}

/* A forked child may have the records of its parent's timers, but has none of those timers. */
int thread_sampling_start(SampleHandler *handler, void *context) {
    if (sampling.handler) {
        memset(&sampling, 0, sizeof sampling);
    }
    sampling.context = context;
    sampling.handler = handler;
    take_used_time();
    int status = visit_ids(0, take_in, NULL);
    release_unlisted();
    if (status < 0) {
        sampling.handler = NULL;
    }
    return status;
}

uint64_t thread_sampling_update(void) {
    if (visit_ids(0, take_in, NULL) == 0) {
        release_unlisted();
    }
    return take_used_time();
}

bool thread_sampling_stop(void) {
    sampling.handler = NULL;
    release_unlisted();
    for (int waited = 0; sampling.running_count > 0 && waited < STOP_LIMIT_MILLISECONDS; waited++) {
        uv_sleep(1);
    }
    return sampling.running_count == 0;
}
