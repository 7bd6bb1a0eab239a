#include "platform/linux/call_filter.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "platform/linux/proc_files.h"

enum {
    /* Older C libraries lack these. */
    REQUEST_GET_FILTER = 0x420c,
    CALL_GETRANDOM = 318,
    CALL_MEMFD_CREATE = 319,
    CALL_RSEQ = 334,
    CALL_CLONE3 = 435,
    CALL_CLOSE_RANGE = 436,
};

/* What the module and the C library call for a session. */
static const int needed_calls[] = {
    SYS_accept4,       SYS_access,          SYS_bind,           SYS_brk,
    SYS_clone,         CALL_CLONE3,         SYS_close,          CALL_CLOSE_RANGE,
    SYS_connect,       SYS_epoll_create1,   SYS_epoll_ctl,      SYS_epoll_pwait,
    SYS_epoll_wait,    SYS_eventfd2,        SYS_exit,           SYS_fcntl,
    SYS_flock,         SYS_futex,           SYS_getcwd,         SYS_getdents64,
    SYS_geteuid,       SYS_getpeername,     SYS_getpid,         CALL_GETRANDOM,
    SYS_getresuid,     SYS_getsockname,     SYS_gettid,         SYS_ioctl,
    SYS_listen,        SYS_madvise,         CALL_MEMFD_CREATE,  SYS_mkdir,
    SYS_mmap,          SYS_mprotect,        SYS_mremap,         SYS_munmap,
    SYS_newfstatat,    SYS_openat,          SYS_pipe2,          SYS_poll,
    SYS_prctl,         SYS_pread64,         SYS_prlimit64,      SYS_process_vm_readv,
    SYS_read,          SYS_recvfrom,        SYS_rename,         CALL_RSEQ,
    SYS_rt_sigaction,  SYS_rt_sigpending,   SYS_rt_sigprocmask, SYS_rt_sigtimedwait,
    SYS_sendto,        SYS_set_robust_list, SYS_setsockopt,     SYS_signalfd4,
    SYS_socket,        SYS_tgkill,          SYS_timer_create,   SYS_timer_delete,
    SYS_timer_settime, SYS_unlink,          SYS_write,
};

typedef struct CallFilter {
    struct sock_filter code[BPF_MAXINSNS];
    size_t count;
} CallFilter;

static bool is_fatal(uint32_t result) {
    uint32_t action = result & SECCOMP_RET_ACTION;
    return action == SECCOMP_RET_KILL || action == SECCOMP_RET_TRAP;
}

static bool holds(struct sock_filter test, uint32_t value) {
    switch (BPF_OP(test.code)) {
    case BPF_JEQ:
        return value == test.k;
    case BPF_JGT:
        return value > test.k;
    case BPF_JGE:
        return value >= test.k;
    default:
        return value & test.k;
    }
}

/* A filter only jumps forward, so one pass follows every path that the call could take. A test of
 * anything but its number and the processor may go either way. */
static bool can_kill(const CallFilter *filter, int call) {
    struct {
        bool is_reached;
        bool is_known;
        uint32_t value;
    } paths[BPF_MAXINSNS] = {{.is_reached = true}};
    for (size_t index = 0; index < filter->count; index++) {
        struct sock_filter step = filter->code[index];
        __typeof__(*paths) path = paths[index];
        size_t next[] = {index + 1, index + 1};
        if (!path.is_reached) {
            continue;
        }
        if (BPF_CLASS(step.code) == BPF_RET) {
            if (BPF_RVAL(step.code) != BPF_K || is_fatal(step.k)) {
                return true;
            }
            continue;
        }
        if (BPF_CLASS(step.code) != BPF_JMP) {
            bool is_number = step.k == offsetof(struct seccomp_data, nr);
            path.is_known = step.code == (BPF_LD | BPF_W | BPF_ABS) &&
                            (is_number || step.k == offsetof(struct seccomp_data, arch));
            path.value = is_number ? (uint32_t)call : AUDIT_ARCH_X86_64;
        } else if (BPF_OP(step.code) == BPF_JA) {
            next[0] = next[1] = index + 1 + step.k;
        } else if (path.is_known && BPF_SRC(step.code) == BPF_K) {
            next[0] = next[1] = index + 1 + (holds(step, path.value) ? step.jt : step.jf);
        } else {
            next[0] += step.jt;
            next[1] += step.jf;
        }
        for (size_t way = 0; way < 2 && next[way] < filter->count; way++) {
            __typeof__(*paths) *other = &paths[next[way]];
            bool agrees = !other->is_reached || (other->is_known && other->value == path.value);
            *other = path;
            other->is_known &= agrees;
        }
    }
    return false;
}

static const char *check_filters(int thread, CallFilter *filter) {
    for (uintptr_t number = 0;; number++) {
        long count = syscall(SYS_ptrace, REQUEST_GET_FILTER, thread, number, filter->code);
        if (count < 0) {
            return errno == ENOENT
                       ? NULL
                       : "its seccomp filter might kill it for loading the debugger, and "
                         "only root outside any such filter can read that";
        }
        filter->count = (size_t)count;
        for (size_t index = 0; index < sizeof needed_calls / sizeof *needed_calls; index++) {
            if (can_kill(filter, needed_calls[index])) {
                return "its seccomp filter could kill it for a system call that the debugger makes";
            }
        }
    }
}

/* With as many filters as we have, it shares our container, in which we make the same calls. */
const char *call_filter_obstacle(int thread) {
    static const char mode[] = "\nSeccomp:";
    static const char count[] = "\nSeccomp_filters:";
    long long own_mode = proc_status_number(0, mode, 1);
    long long its_mode = proc_status_number(thread, mode, 1);
    if (its_mode <= SECCOMP_MODE_DISABLED ||
        (its_mode == own_mode &&
         proc_status_number(thread, count, 1) == proc_status_number(0, count, 1))) {
        return NULL;
    }
    if (its_mode == SECCOMP_MODE_STRICT) {
        return "seccomp lets it make no system calls but reads and writes";
    }
    CallFilter *filter = calloc(1, sizeof *filter);
    const char *obstacle = filter ? check_filters(thread, filter) : "not enough memory";
    free(filter);
    return obstacle;
}
