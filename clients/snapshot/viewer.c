#include "snapshot/viewer.h"

#include <stdlib.h>
#include <string.h>

#include "launch/program.h"
#include "library/files.h"
#include "library/parts.h"
#include "library/processes.h"
#include "platform/quiet_child.h"
#include "snapshots/reader.h"

enum {
    COMPLAINT_LIMIT = 8 << 10,
};

struct ViewerProcess {
    QuietChild *child;
    uv_file errors;
};

void viewer_explain(const Text *output, Text *error) {
    static const char prefix[] = "moonstep: ";
    static const char banner[] = "moonstep: listening on ";
    if (strncmp(text_string(output), prefix, strlen(prefix)) == 0 &&
        strncmp(text_string(output), banner, strlen(banner)) != 0) {
        const char *complaint = output->bytes + strlen(prefix);
        text_truncate(error, 0);
        text_append(error, complaint, strcspn(complaint, "\r\n"));
    }
}

static void explain(ViewerProcess *viewer, Text *error) {
    quiet_child_end(viewer->child);
    viewer->child = NULL;
    Text output = {0};
    file_read_rest(viewer->errors, COMPLAINT_LIMIT, &output);
    viewer_explain(&output, error);
    text_free(&output);
}

/* Gives its pid, or less than 0. It closes `errors`. */
static int spawn(ViewerProcess *viewer, const char *path, uv_file errors, Text *error) {
    Text interpreter = {0};
    parts_find_interpreter(&interpreter);
    char *program = (char *)text_string(&interpreter);
    char *words[] = {program, "--snapshot", (char *)path, "--listen", "0", NULL};
    int pid = quiet_child_start(&viewer->child, words, errors);
    if (pid < 0) {
        text_format(error, "cannot start %s, which opens snapshots: %s", program, uv_strerror(pid));
    }
    file_close(errors);
    text_free(&interpreter);
    return pid;
}

ViewerProcess *viewer_start(const char *path, ServerRecord *server, Text *error) {
    if (!snapshot_check_file(path, error)) {
        return NULL;
    }
    ViewerProcess *viewer = malloc(sizeof *viewer);
    uv_file errors[2];
    if (!viewer || uv_pipe(errors, 0, 0) < 0) {
        text_append_string(error, "cannot make a pipe");
        free(viewer);
        return NULL;
    }
    *viewer = (ViewerProcess){.errors = errors[0]};
    int pid = spawn(viewer, path, errors[1], error);
    if (pid > 0 && process_await_server(pid, PROGRAM_START_LIMIT, server, error)) {
        return viewer;
    }
    explain(viewer, error);
    viewer_finish(viewer);
    return NULL;
}

void viewer_finish(ViewerProcess *viewer) {
    if (viewer) {
        quiet_child_end(viewer->child);
        file_close(viewer->errors);
    }
    free(viewer);
}
