/* The copy's output passes through a ring in shared memory, so it needs no descriptor and no disk.
 */
#include "platform/process_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "platform/linux/copy_arena.h"

enum {
    RING_SIZE = 8 << 20,
    FAILURE_CAPACITY = 256,
    /* A copy keeps the old version of every page that the process changes, so it must not linger.
     */
    UNREAD_LIMIT_MILLISECONDS = 60 * 1000,
    /* CLOSE_RANGE_UNSHARE, which older headers lack. */
    UNSHARE_FIRST = 1 << 1,
    LOWER_PRIORITY = 5,
};

/* Invariant: taken <= sent <= taken + RING_SIZE. The copy writes all but `taken`. */
typedef struct CopyChannel {
    atomic_size_t sent;
    atomic_size_t taken;
    atomic_int percentage;
    atomic_bool has_closed_descriptors;
    atomic_bool has_finished;
    char failure[FAILURE_CAPACITY];
    char ring[RING_SIZE];
} CopyChannel;

struct ProcessCopy {
    CopyChannel *channel;
    pid_t owner;
    pid_t pid; /* 0 once it has been reaped. */
};

bool process_copy_forks(void) {
    return true;
}

static void sleep_microseconds(long count) {
    nanosleep(&(struct timespec){.tv_nsec = count * 1000}, NULL);
}

/* ---- In the copy ---- */

const char *process_copy_send(ProcessCopy *copy, const void *bytes, size_t length) {
    CopyChannel *channel = copy->channel;
    for (int waited = 0; length > 0;) {
        size_t sent = channel->sent;
        size_t count = RING_SIZE - (sent - channel->taken);
        count = count < length ? count : length;
        count = count < RING_SIZE - sent % RING_SIZE ? count : RING_SIZE - sent % RING_SIZE;
        memcpy(channel->ring + sent % RING_SIZE, bytes, count);
        channel->sent = sent + count;
        bytes = (const char *)bytes + count;
        length -= count;
        if (count == 0 && (++waited > UNREAD_LIMIT_MILLISECONDS || getppid() != copy->owner)) {
            return "nothing was read for a minute";
        }
        if (count == 0) {
            sleep_microseconds(1000);
        }
    }
    return NULL;
}

void process_copy_set_progress(ProcessCopy *copy, int percentage) {
    copy->channel->percentage = percentage;
}

static _Noreturn void finish(CopyChannel *channel, const char *failure) {
    if (failure) {
        memcpy(channel->failure, failure, strnlen(failure, FAILURE_CAPACITY - 1));
    }
    channel->has_finished = true;
    for (;;) {
        syscall(SYS_exit_group, 0);
    }
}

static void run_out_of_memory(void *channel) {
    finish(channel, "there is not enough memory");
}

/* opendir would allocate. Gives false if there is no such list. */
static bool close_listed_descriptors(void) {
    struct Entry {
        uint64_t inode;
        int64_t offset;
        unsigned short size;
        unsigned char type;
        char name[];
    };
    _Alignas(struct Entry) char entries[4096];
    int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long offset = 0; offset < size;) {
            const struct Entry *entry = (const struct Entry *)(entries + offset);
            long descriptor = strtol(entry->name, NULL, 10);
            if (descriptor != folder) {
                syscall(SYS_close, descriptor);
            }
            offset += entry->size;
        }
    }
    return syscall(SYS_close, folder) == 0;
}

static void close_copied_descriptors(void) {
    struct rlimit limit = {0};
    if (!close_listed_descriptors()) {
        getrlimit(RLIMIT_NOFILE, &limit);
    }
    for (rlim_t descriptor = 0; descriptor < limit.rlim_cur; descriptor++) {
        syscall(SYS_close, descriptor);
    }
}

/* When memory or processors are scarce the program comes first, and a crash here dumps no core. */
static void give_way(void) {
    int score = open("/proc/self/oom_score_adj", O_WRONLY);
    syscall(SYS_write, score, "1000", strlen("1000"));
    syscall(SYS_close, score);
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + LOWER_PRIORITY);
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_NAME, "moonstep-copy");
}

static void enter_copy(CopyChannel *channel, bool shares_descriptors) {
    if (!shares_descriptors) {
        close_copied_descriptors();
    } else if (syscall(SYS_close_range, 0U, ~0U, UNSHARE_FIRST) != 0) {
        finish(channel, "the copy of the process cannot let go of its descriptors");
    }
    channel->has_closed_descriptors = true;
    /* libuv refuses to close 0 to 2, and a stray message must not reach a file. */
    for (int count = 0; count <= STDERR_FILENO; count++) {
        (void)open("/", O_PATH);
    }
    give_way();
    copy_arena_begin(run_out_of_memory, channel);
}

/* ---- In the process ---- */

/* A child with no signal for its end is seen only by those who ask for such children. */
static bool is_alive(ProcessCopy *copy) {
    if (copy->pid != 0 && waitpid(copy->pid, NULL, WNOHANG | __WCLONE) != 0) {
        copy->pid = 0;
    }
    return copy->pid != 0;
}

/* A socket that the host closes must close at once, and leave its epoll set. So the copy starts
 * with the host's own table, and trades it for an empty one. Where the system cannot do that, the
 * host waits until the copy has closed them all. The copy keeps every signal blocked. */
static bool fork_copy(ProcessCopy *copy, CopyWork *work, void *context) {
    bool shares_descriptors = syscall(SYS_close_range, ~0U, ~0U, 0) == 0;
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    copy->pid = (pid_t)syscall(SYS_clone, shares_descriptors ? CLONE_FILES : 0, 0, 0, 0, 0);
    if (copy->pid == 0) {
        enter_copy(copy->channel, shares_descriptors);
        finish(copy->channel, work(copy, context));
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (copy->pid < 0) {
        return false;
    }
    while (!shares_descriptors && !copy->channel->has_closed_descriptors && is_alive(copy)) {
        sleep_microseconds(20);
    }
    madvise(copy->channel, sizeof *copy->channel, MADV_DONTFORK);
    return true;
}

ProcessCopy *process_copy_start(CopyWork *work, void *context, const char **failure) {
    ProcessCopy *copy = malloc(sizeof *copy);
    void *channel =
        mmap(NULL, sizeof(CopyChannel), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    errno = ENOMEM;
    if (copy && channel != MAP_FAILED) {
        *copy = (ProcessCopy){channel, .owner = getpid()};
        if (fork_copy(copy, work, context)) {
            return copy;
        }
    }
    *failure = errno == ENOMEM   ? "there is not enough memory to fork the process"
               : errno == EAGAIN ? "the limit on processes allows no fork"
                                 : "the system does not let this process fork";
    if (channel != MAP_FAILED) {
        munmap(channel, sizeof(CopyChannel));
    }
    free(copy);
    return NULL;
}

size_t process_copy_receive(ProcessCopy *copy, void *bytes, size_t capacity) {
    CopyChannel *channel = copy->channel;
    size_t taken = channel->taken;
    size_t count = channel->sent - taken;
    count = count < capacity ? count : capacity;
    count = count < RING_SIZE - taken % RING_SIZE ? count : RING_SIZE - taken % RING_SIZE;
    memcpy(bytes, channel->ring + taken % RING_SIZE, count);
    channel->taken = taken + count;
    return count;
}

CopyStatus process_copy_status(ProcessCopy *copy) {
    CopyChannel *channel = copy->channel;
    bool was_alive = is_alive(copy);
    CopyStatus status = {.percentage = channel->percentage};
    if (channel->has_finished) {
        status.failure = channel->failure[0] ? channel->failure : NULL;
        status.has_ended = status.failure || channel->taken == channel->sent;
    } else if (!was_alive) {
        status.failure = "the copy of the process has died, perhaps for want of memory";
        status.has_ended = true;
    }
    return status;
}

void process_copy_free(ProcessCopy *copy) {
    if (copy && copy->owner == getpid()) {
        if (is_alive(copy)) {
            kill(copy->pid, SIGKILL);
            while (waitpid(copy->pid, NULL, __WCLONE) < 0 && errno == EINTR) {
            }
        }
        munmap(copy->channel, sizeof *copy->channel);
    }
    free(copy);
}
