#include "platform/quiet_child.h"

#include <stdlib.h>

struct QuietChild {
    uv_loop_t loop; /* It runs only at the end. */
    uv_process_t process;
};

static void on_exited(uv_process_t *process, int64_t code, int signal_number) {
    (void)code;
    (void)signal_number;
    uv_close((uv_handle_t *)process, NULL);
}

static void release(QuietChild *child) {
    uv_run(&child->loop, UV_RUN_DEFAULT);
    uv_loop_close(&child->loop);
    free(child);
}

int quiet_child_start(QuietChild **child, char *const *words, uv_file errors) {
    QuietChild *started = malloc(sizeof *started);
    if (!started || uv_loop_init(&started->loop) < 0) {
        free(started);
        return UV_ENOMEM;
    }
    uv_stdio_container_t streams[] = {
        {UV_IGNORE, {0}},
        {UV_IGNORE, {0}},
        {UV_INHERIT_FD, {.fd = errors}},
    };
    uv_process_options_t options = {
        .exit_cb = on_exited,
        .file = words[0],
        .args = (char **)words,
        .flags = UV_PROCESS_WINDOWS_HIDE,
        .stdio = streams,
        .stdio_count = sizeof streams / sizeof *streams,
    };
    int status = uv_spawn(&started->loop, &started->process, &options);
    if (status < 0) {
        uv_close((uv_handle_t *)&started->process, NULL);
        release(started);
        return status;
    }
    *child = started;
    return started->process.pid;
}

void quiet_child_end(QuietChild *child) {
    if (child) {
        uv_process_kill(&child->process, SIGKILL);
        release(child);
    }
}
