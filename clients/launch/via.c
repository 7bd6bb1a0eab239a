#include "launch/via.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "library/files.h"
#include "text/array.h"
#include "text/encoding.h"

enum {
    /* Milliseconds. The far adapter needs 3 s for a program that ignores SIGTERM. */
    END_LIMIT = 5 * 1000,
    /* How much of the end of the command's errors is told. */
    KEPT_ERRORS = 2000,
    /* What shells, docker and kubectl give for a program that they cannot run or find. */
    CODE_NOT_RUNNABLE = 126,
    CODE_NOT_FOUND = 127,
};

/* The loop runs only in via_finish. */
struct Via {
    uv_loop_t loop;
    uv_process_t process;
    uv_timer_t deadline;
    uv_file errors; /* A file, since nobody would read a pipe in time. */
    Text name;
    int64_t code;
    bool was_signalled;
};

static uv_file open_nameless_file(void) {
    char folder[FILENAME_MAX] = ".";
    size_t length = sizeof folder;
    uv_os_tmpdir(folder, &length);
    Text pattern = {0};
    text_format(&pattern, "%s/moonstep-XXXXXX", folder);
    uv_fs_t creation;
    uv_file file = uv_fs_mkstemp(NULL, &creation, text_string(&pattern), NULL);
    if (file >= 0) {
        uv_fs_t removal;
        uv_fs_unlink(NULL, &removal, creation.path, NULL);
        uv_fs_req_cleanup(&removal);
    }
    uv_fs_req_cleanup(&creation);
    text_free(&pattern);
    return file;
}

static void close_handles(Via *via) {
    uv_close((uv_handle_t *)&via->process, NULL);
    uv_close((uv_handle_t *)&via->deadline, NULL);
}

static void on_exited(uv_process_t *process, int64_t code, int signal_number) {
    Via *via = process->data;
    via->code = code;
    via->was_signalled = signal_number != 0;
    close_handles(via);
}

/* `far_words` are those after "moonstep-cli". */
static int spawn(Via *via, const cJSON *words, const char *const *far_words, uv_file input,
                 uv_file output) {
    size_t count = (size_t)cJSON_GetArraySize(words) + 1;
    for (const char *const *word = far_words; *word; word++) {
        count++;
    }
    char **vector = (char **)calloc(count + 1, sizeof *vector);
    if (!vector) {
        return UV_ENOMEM;
    }
    char **next = vector;
    for (const cJSON *word = words->child; word; word = word->next) {
        *next++ = word->valuestring;
    }
    *next++ = "moonstep-cli";
    while (*far_words) {
        *next++ = (char *)*far_words++;
    }
    uv_stdio_container_t streams[] = {
        {UV_INHERIT_FD, {.fd = input}},
        {UV_INHERIT_FD, {.fd = output}},
        {UV_INHERIT_FD, {.fd = via->errors}},
    };
    uv_process_options_t options = {
        .exit_cb = on_exited,
        .file = vector[0],
        .args = vector,
        .flags = UV_PROCESS_DETACHED | UV_PROCESS_WINDOWS_HIDE,
        .stdio = streams,
        .stdio_count = COUNT_OF(streams),
    };
    uv_timer_init(&via->loop, &via->deadline);
    via->process.data = via->deadline.data = via;
    int status = uv_spawn(&via->loop, &via->process, &options);
    if (status < 0) {
        close_handles(via);
    }
    free((void *)vector);
    return status;
}

static int connect_command(Via *via, const cJSON *words, const char *const *far_words,
                           ViaPipes *pipes) {
    uv_file down[2];
    uv_file up[2];
    int status = uv_pipe(down, 0, 0);
    if (status < 0) {
        return status;
    }
    status = uv_pipe(up, 0, 0);
    if (status == 0) {
        status = spawn(via, words, far_words, down[0], up[1]);
        file_close(up[1]);
        if (status < 0) {
            file_close(up[0]);
        }
        *pipes = (ViaPipes){.input = up[0], .output = down[1]};
    }
    file_close(down[0]);
    if (status < 0) {
        file_close(down[1]);
    }
    return status;
}

static void via_free(Via *via) {
    uv_run(&via->loop, UV_RUN_DEFAULT);
    uv_loop_close(&via->loop);
    if (via->errors >= 0) {
        file_close(via->errors);
    }
    text_free(&via->name);
    free(via);
}

/* JSON would carry other bytes as escapes, which the far program would get as they are. */
static bool is_all_utf8(const cJSON *value) {
    for (const cJSON *child = value->child; child; child = child->next) {
        if (!is_all_utf8(child)) {
            return false;
        }
    }
    return !cJSON_IsString(value) || utf8_is_valid(value->valuestring, strlen(value->valuestring));
}

Via *via_start_command(Arguments settings, const char *const *far_words, ViaPipes *pipes) {
    const cJSON *words = argument_strings(settings, "via");
    if (arguments_failed(settings)) {
        return NULL;
    }
    if (!words || !words->child) {
        text_append_string(settings.error, "'via' must be a command, such as \"ssh HOST\"");
        return NULL;
    }
    if (!is_all_utf8(settings.object)) {
        text_append_string(settings.error, "with 'via', arguments and settings must be UTF-8");
        return NULL;
    }
    Via *via = calloc(1, sizeof *via);
    if (!via || uv_loop_init(&via->loop) < 0) {
        text_append_string(settings.error, "cannot start an event loop");
        free(via);
        return NULL;
    }
    text_append_string(&via->name, words->child->valuestring);
    via->errors = open_nameless_file();
    int status = via->errors < 0 ? via->errors : connect_command(via, words, far_words, pipes);
    if (status < 0) {
        text_format(settings.error, "cannot start %s: %s%s", text_string(&via->name),
                    via->errors < 0 ? "cannot make a temporary file: " : "", uv_strerror(status));
        via_free(via);
        return NULL;
    }
    return via;
}

Via *via_start(Arguments settings, ViaPipes *pipes) {
    return via_start_command(settings, (const char *[]){"adapter", NULL}, pipes);
}

cJSON *via_ask(Arguments settings, const char *const *far_words) {
    ViaPipes pipes;
    Via *via = via_start_command(settings, far_words, &pipes);
    if (!via) {
        return NULL;
    }
    file_close(pipes.output);
    Text output = {0};
    file_read_rest(pipes.input, SIZE_MAX, &output);
    file_close(pipes.input);
    via_finish(via, NULL, settings.error);
    cJSON *answer = arguments_failed(settings) ? NULL : cJSON_Parse(text_string(&output));
    if (!answer && !arguments_failed(settings)) {
        text_append_string(settings.error, "the far side's shell must print nothing");
    }
    text_free(&output);
    return answer;
}

cJSON *via_far_settings(const cJSON *settings, const char *token) {
    cJSON *far_settings = cJSON_Duplicate(settings, true);
    cJSON_DeleteItemFromObjectCaseSensitive(far_settings, "via");
    cJSON *editor = cJSON_AddObjectToObject(far_settings, "remoteEditor");
    if (token) {
        cJSON_AddStringToObject(editor, "token", token);
    }
    return far_settings;
}

static void append_errors(const Via *via, Text *failure) {
    char bytes[KEPT_ERRORS];
    uv_buf_t buffer = uv_buf_init(bytes, sizeof bytes);
    uv_fs_t request;
    int64_t size =
        uv_fs_fstat(NULL, &request, via->errors, NULL) == 0 ? (int64_t)request.statbuf.st_size : 0;
    uv_fs_req_cleanup(&request);
    int64_t start = size > KEPT_ERRORS ? size - KEPT_ERRORS : 0;
    int length = uv_fs_read(NULL, &request, via->errors, &buffer, 1, start, NULL);
    uv_fs_req_cleanup(&request);
    while (length > 0 && isspace((unsigned char)bytes[length - 1])) {
        length--;
    }
    if (length > 0) {
        text_format(failure, ": %.*s", length, bytes);
    }
}

static void on_deadline(uv_timer_t *timer) {
    Via *via = timer->data;
    uv_process_kill(&via->process, SIGKILL);
}

void via_terminate(Via *via) {
    uv_process_kill(&via->process, SIGTERM);
}

void via_finish(Via *via, const char *reason, Text *failure) {
    uv_update_time(&via->loop);
    uv_timer_start(&via->deadline, on_deadline, END_LIMIT, 0);
    uv_run(&via->loop, UV_RUN_DEFAULT);
    if (reason && strstr(reason, "DAP header")) {
        text_format(failure, "%s; the far side's shell must print nothing", reason);
    } else if (via->code != 0 || via->was_signalled) {
        text_format(failure, "%s ended", text_string(&via->name));
        append_errors(via, failure);
    }
    if (via->code == CODE_NOT_RUNNABLE || via->code == CODE_NOT_FOUND) {
        text_append_string(
            failure, ". Install Moonstep on the far side, so that moonstep-cli is on its PATH");
    }
    via_free(via);
}
