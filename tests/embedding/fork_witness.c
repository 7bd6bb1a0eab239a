/* Preloaded, it is a host with an allocator and handlers of its own. It tells on standard error if
 * a handler runs, and ends any other process that uses its allocator. */
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*): they are glibc's names. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl*) */

void *malloc(size_t size);
void *calloc(size_t count, size_t size);
void *realloc(void *block, size_t size);
void free(void *block);

static pid_t host;

static void check_process(void) {
    if (host != 0 && getpid() != host) {
        __builtin_trap();
    }
}

void *malloc(size_t size) {
    check_process();
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    check_process();
    return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    check_process();
    return __libc_realloc(block, size);
}

void free(void *block) {
    check_process();
    __libc_free(block);
}

static void tell(const char *line) {
    if (write(STDERR_FILENO, line, strlen(line)) < 0) {
        _exit(1);
    }
}

static void on_fork(void) {
    tell("a handler of forks has run\n");
}

static void on_child(int signal) {
    (void)signal;
    tell("SIGCHLD has come\n");
}

__attribute__((constructor)) static void start(void) {
    host = getpid();
    pthread_atfork(on_fork, on_fork, on_fork);
    signal(SIGCHLD, on_child);
}
