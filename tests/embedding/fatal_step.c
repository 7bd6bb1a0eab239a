/* Preloaded into the debugger, this kills it just after its Nth act on another process, where N is
 * in FATAL_STEP. Only some of the words of code that it writes count as an act of their own. With
 * FATAL_STEP_STOPS, it is only stopped there. */
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    WORDS_PER_STEP = 50,
};

static void count_step(void) {
    static long steps;
    const char *fatal = getenv("FATAL_STEP");
    if (fatal && ++steps == strtol(fatal, NULL, 10)) {
        /* This thread would run on until another had taken a signal for the whole process. */
        (void)raise(getenv("FATAL_STEP_STOPS") ? SIGSTOP : SIGKILL);
    }
}

long ptrace(enum __ptrace_request request, ...) {
    static int words;
    va_list arguments;
    va_start(arguments, request);
    pid_t id = va_arg(arguments, pid_t);
    void *address = va_arg(arguments, void *);
    void *data = va_arg(arguments, void *);
    va_end(arguments);
    long result = syscall(SYS_ptrace, request, id, address, data);
    if (request != PTRACE_POKETEXT || words++ % WORDS_PER_STEP == 0) {
        count_step();
    }
    return result;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t process_vm_writev(pid_t pid, const struct iovec *here, unsigned long here_count,
                          const struct iovec *there, unsigned long there_count,
                          unsigned long flags) {
    ssize_t result =
        syscall(SYS_process_vm_writev, pid, here, here_count, there, there_count, flags);
    count_step();
    return result;
}
