#include "platform/quiet_child.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct QuietChild {
    pid_t pid;
};

int quiet_child_start(QuietChild **child, char *const *words, uv_file errors) {
    QuietChild *started = malloc(sizeof *started);
    posix_spawn_file_actions_t actions;
    if (!started || posix_spawn_file_actions_init(&actions) != 0) {
        free(started);
        return UV_ENOMEM;
    }
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    int error = posix_spawnp(&started->pid, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
        free(started);
        return -error;
    }
    *child = started;
    return started->pid;
}

/* The program may have reaped it, and then the pid could be another's. */
void quiet_child_end(QuietChild *child) {
    if (child && waitpid(child->pid, NULL, WNOHANG) == 0) {
        kill(child->pid, SIGKILL);
        while (waitpid(child->pid, NULL, 0) < 0 && errno == EINTR) {
        }
    }
    free(child);
}
