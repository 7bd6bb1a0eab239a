#include "platform/linux/tracing.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <uv.h>

#include "platform/linux/proc_files.h"

enum {
    /* Older C libraries lack these. */
    REQUEST_SEIZE = 0x4206,
    REQUEST_INTERRUPT = 0x4207,
    EVENT_STOP = 128,
    CALL_EPOLL_PWAIT2 = 441,
    FUTEX_OPERATION_MASK = 0x7f,
    FUTEX_WAIT_FOR_EVENT = 9, /* As conditions, semaphores and joins do, and locks do not. */

    /* The results with which the kernel marks a call that it will restart. */
    RESTART_IF_ALLOWED = -512,
    RESTART_ALWAYS = -513,
    RESTART_UNLESS_HANDLED = -514,
    RESTART_FROM_BLOCK = -516,

    SYSTEM_CALL_SIZE = 2,
    RED_ZONE = 128,
    /* A thread that has not stopped by then is in the kernel, and will stop before it leaves it. */
    STOP_LIMIT_NANOSECONDS = 100 * 1000 * 1000,
    LOOK_NANOSECONDS = 20 * 1000,
};

static long trace(int request, int id, uint64_t address, uint64_t data) {
    return ptrace(request, id, (void *)address, (void *)data);
}

/* ---- Stopping ---- */

static bool is_traced(const Tracing *tracing, int id) {
    for (size_t index = 0; index < tracing->count; index++) {
        if (tracing->threads[index].id == id) {
            return true;
        }
    }
    return false;
}

/* One that is ending cannot be traced, and runs no more. */
static int seize(Tracing *tracing, int id) {
    StoppedThread *threads = reallocarray(tracing->threads, tracing->count + 1, sizeof *threads);
    if (!threads) {
        return UV_ENOMEM;
    }
    tracing->threads = threads;
    if (trace(REQUEST_SEIZE, id, 0, 0) != 0) {
        int status = uv_translate_sys_error(errno);
        tracing->has_other_tracer = proc_status_number(id, "\nTracerPid:", 1) > 0;
        char state = proc_state(id);
        return state == '\0' || state == 'Z' || state == 'X' ? 0 : status;
    }
    threads[tracing->count++] = (StoppedThread){.id = id};
    trace(REQUEST_INTERRUPT, id, 0, 0);
    return 0;
}

static int seize_new_threads(Tracing *tracing) {
    int descriptor = proc_open(tracing->pid, "task", O_RDONLY | O_DIRECTORY);
    DIR *directory = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!directory) {
        return descriptor < 0 || close(descriptor) != 0 ? UV_ESRCH : UV_ENOMEM;
    }
    int status = 0;
    for (const struct dirent *entry; status == 0 && (entry = readdir(directory));) {
        int id = (int)strtol(entry->d_name, NULL, 10);
        if (id > 0 && !is_traced(tracing, id)) {
            status = seize(tracing, id);
        }
    }
    closedir(directory);
    return status;
}

static bool is_epoll(const struct user_regs_struct *registers) {
    return registers->orig_rax == SYS_epoll_wait || registers->orig_rax == SYS_epoll_pwait ||
           registers->orig_rax == CALL_EPOLL_PWAIT2;
}

/* Any stop makes these fail, where others are restarted. An epoll with a time limit is left to
 * fail, since a restart would make its loop's timers late. */
static bool has_failed_needlessly(const struct user_regs_struct *registers) {
    static const long calls[] = {
        SYS_read,    SYS_readv,    SYS_write,      SYS_writev,          SYS_recvfrom,
        SYS_recvmsg, SYS_recvmmsg, SYS_sendto,     SYS_sendmsg,         SYS_accept,
        SYS_accept4, SYS_semop,    SYS_semtimedop, SYS_rt_sigtimedwait, SYS_io_getevents,
    };
    bool can_restart = registers->orig_rax == CALL_EPOLL_PWAIT2
                           ? registers->r10 == 0
                           : is_epoll(registers) && (int)registers->r10 < 0;
    for (size_t index = 0; index < sizeof calls / sizeof *calls; index++) {
        can_restart |= (long)registers->orig_rax == calls[index];
    }
    return can_restart && (long)registers->rax == -EINTR;
}

/* The report is left with the kernel, which then still delivers its signal if we are killed. */
static bool look_for_stop(StoppedThread *thread) {
    siginfo_t report = {0};
    if (waitid(P_PID, (id_t)thread->id, &report, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) !=
        0) {
        return true;
    }
    if (report.si_pid == 0 || report.si_code != CLD_TRAPPED) {
        return report.si_pid != 0;
    }
    thread->is_stopped = true;
    thread->signal = report.si_status >> CHAR_BIT == EVENT_STOP ? 0 : report.si_status;
    thread->is_plain = report.si_status == (EVENT_STOP << CHAR_BIT | SIGTRAP) &&
                       trace(PTRACE_GETREGS, thread->id, 0, (uintptr_t)&thread->registers) == 0;
    if (thread->is_plain && has_failed_needlessly(&thread->registers)) {
        thread->registers.rax = (uint64_t)RESTART_UNLESS_HANDLED;
        trace(PTRACE_SETREGS, thread->id, 0, (uintptr_t)&thread->registers);
    }
    return true;
}

/* A thread may start another before it stops. */
int tracing_stop(Tracing *tracing, int pid) {
    *tracing = (Tracing){.pid = pid};
    uint64_t deadline = uv_hrtime() + STOP_LIMIT_NANOSECONDS;
    for (size_t done = 0;;) {
        int status = seize_new_threads(tracing);
        bool has_all = done == tracing->count;
        for (; done < tracing->count; done++) {
            while (!look_for_stop(&tracing->threads[done]) && uv_hrtime() < deadline) {
                nanosleep(&(struct timespec){.tv_nsec = LOOK_NANOSECONDS}, NULL);
            }
        }
        if (status < 0 || has_all) {
            return status;
        }
    }
}

void tracing_let_go(StoppedThread *thread) {
    if (thread->is_stopped) {
        trace(PTRACE_DETACH, thread->id, 0, (uint64_t)thread->signal);
    }
    thread->id = 0;
    thread->is_stopped = thread->is_plain = false;
}

void tracing_finish(Tracing *tracing) {
    for (size_t index = 0; index < tracing->count; index++) {
        StoppedThread *thread = &tracing->threads[index];
        if (thread->id != 0 && !thread->is_stopped) {
            look_for_stop(thread);
        }
        tracing_let_go(thread);
    }
    free(tracing->threads);
    *tracing = (Tracing){0};
}

/* ---- Diverting ---- */

static bool will_restart(const struct user_regs_struct *registers) {
    long result = (long)registers->rax;
    return (long)registers->orig_rax >= 0 &&
           (result == RESTART_IF_ALLOWED || result == RESTART_ALWAYS ||
            result == RESTART_UNLESS_HANDLED || result == RESTART_FROM_BLOCK);
}

/* A call that had not blocked may be one that the allocator or the loader makes. */
ThreadPlace tracing_wait_place(const StoppedThread *thread) {
    const struct user_regs_struct *registers = &thread->registers;
    if (!will_restart(registers) && (long)registers->rax != -EINTR) {
        return PLACE_UNSAFE;
    }
    if (is_epoll(registers) || registers->orig_rax == SYS_rt_sigsuspend) {
        return PLACE_WAITING_FOR_EVENTS;
    }
    static const long calls[] = {
        SYS_read,
        SYS_readv,
        SYS_write,
        SYS_writev,
        SYS_recvfrom,
        SYS_recvmsg,
        SYS_accept,
        SYS_accept4,
        SYS_connect,
        SYS_poll,
        SYS_ppoll,
        SYS_select,
        SYS_pselect6,
        SYS_nanosleep,
        SYS_clock_nanosleep,
        SYS_restart_syscall,
        SYS_wait4,
        SYS_waitid,
        SYS_pause,
        SYS_flock,
        SYS_rt_sigtimedwait,
    };
    bool is_wait = registers->orig_rax == SYS_futex &&
                   (registers->rsi & FUTEX_OPERATION_MASK) == FUTEX_WAIT_FOR_EVENT;
    for (size_t index = 0; index < sizeof calls / sizeof *calls; index++) {
        is_wait |= (long)registers->orig_rax == calls[index];
    }
    return is_wait ? PLACE_WAITING : PLACE_UNSAFE;
}

/* The kernel would restart the call at the trampoline's address, so that is done here instead. */
void tracing_divert(const Tracing *tracing, StoppedThread *thread, uint64_t trampoline) {
    struct user_regs_struct registers = thread->registers;
    if (thread->leaves_its_wait && is_epoll(&registers)) {
        registers.rax = (uint64_t)-EINTR;
    } else if (will_restart(&registers)) {
        bool has_block = (long)registers.rax == RESTART_FROM_BLOCK;
        registers.rax = has_block ? SYS_restart_syscall : registers.orig_rax;
        registers.rip -= SYSTEM_CALL_SIZE;
    }
    struct {
        ThreadCall calls[THREAD_CALL_LIMIT + 1];
        uint64_t return_address;
    } frame = {.return_address = registers.rip};
    memcpy(frame.calls, thread->calls, sizeof frame.calls);
    registers.orig_rax = (uint64_t)-1;
    registers.rsp -= RED_ZONE + sizeof frame;
    registers.rip = trampoline;
    thread->is_diverted =
        tracing_write_data(tracing->pid, registers.rsp, &frame, sizeof frame) == 0 &&
        trace(PTRACE_SETREGS, thread->id, 0, (uintptr_t)&registers) == 0;
}

/* ---- Writing ---- */

int tracing_write_code(const Tracing *tracing, uint64_t address, const void *bytes, size_t size) {
    const StoppedThread *thread = tracing->threads;
    while (thread + 1 < tracing->threads + tracing->count && !thread->is_stopped) {
        thread++;
    }
    for (size_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + offset, sizeof word);
        if (trace(PTRACE_POKETEXT, thread->id, address + offset, word) != 0) {
            return uv_translate_sys_error(errno);
        }
    }
    return 0;
}

int tracing_write_data(int pid, uint64_t address, const void *bytes, size_t size) {
    struct iovec here = {(void *)bytes, size};
    struct iovec there = {(void *)address, size};
    ssize_t count = process_vm_writev(pid, &here, 1, &there, 1, 0);
    if (count < 0) {
        return uv_translate_sys_error(errno);
    }
    return (size_t)count == size ? 0 : UV_EFAULT;
}
