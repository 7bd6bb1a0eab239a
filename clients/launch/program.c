#include "launch/program.h"

#include <assert.h>
#include <string.h>

#include "library/files.h"
#include "platform/child.h"
#include "platform/pty.h"
#include "text/array.h"
#include "text/encoding.h"

enum {
    READ_SIZE = 64 << 10,
    LONGEST_CHARACTER = 4,
    SIGNALLED_CODE_BASE = 128,
    STREAM_COUNT = 3,
};

typedef struct Stream {
    uv_pipe_t pipe; /* First, so that the handle is the stream. */
    const char *name;
    size_t held; /* The start of a character, kept at the start of `bytes`. */
    char bytes[READ_SIZE];
} Stream;

struct Program {
    uv_process_t process;
    Stream streams[STREAM_COUNT]; /* By descriptor. */
    ProgramStreams kind;
    const ProgramHandlers *handlers;
    void *context;
    int open_handles; /* The program is freed when libuv has released the last. */
};

static void on_handle_closed(uv_handle_t *handle) {
    Program *program = handle->data;
    if (--program->open_handles == 0) {
        free(program);
    }
}

static bool is_open(const Stream *stream) {
    return !uv_is_closing((const uv_handle_t *)&stream->pipe);
}

static void close_stream(Stream *stream) {
    if (is_open(stream)) {
        uv_close((uv_handle_t *)&stream->pipe, on_handle_closed);
    }
}

static void program_free(Program *program) {
    for (int descriptor = 0; descriptor < STREAM_COUNT; descriptor++) {
        close_stream(&program->streams[descriptor]);
    }
    uv_close((uv_handle_t *)&program->process, on_handle_closed);
}

/* The length of what may be the first part of a character at the end of the bytes. */
static size_t unfinished_length(const char *bytes, size_t length) {
    for (size_t tail = 1; tail < LONGEST_CHARACTER && tail <= length; tail++) {
        unsigned char byte = (unsigned char)bytes[length - tail];
        if (byte >= 0xC0) {
            return utf8_character_length(bytes + length - tail, tail) == 0 ? tail : 0;
        }
        if (byte < 0x80) {
            break;
        }
    }
    return 0;
}

/* With no new bytes, delivers what was held back. */
static void deliver(Stream *stream, size_t added) {
    Program *program = stream->pipe.data;
    size_t length = stream->held + added;
    stream->held = added > 0 ? unfinished_length(stream->bytes, length) : 0;
    assert(stream->held < LONGEST_CHARACTER);
    length -= stream->held;
    if (length > 0) {
        program->handlers->output(program->context, stream->name, stream->bytes, length);
    }
    memmove(stream->bytes, stream->bytes + length, stream->held);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    Stream *stream = (Stream *)handle;
    *buffer = uv_buf_init(stream->bytes + stream->held, (unsigned)(READ_SIZE - stream->held));
}

static void on_read(uv_stream_t *handle, ssize_t length, const uv_buf_t *buffer) {
    (void)buffer;
    Stream *stream = (Stream *)handle;
    if (length != 0) {
        deliver(stream, length > 0 ? (size_t)length : 0);
    }
    if (length < 0) {
        close_stream(stream);
    }
}

/* Takes only what is there now: another process may go on writing for ever. */
static void flush_stream(Stream *stream) {
    for (size_t taken = 0, waiting = child_pipe_waiting(&stream->pipe); taken < waiting;) {
        int length =
            child_pipe_read(&stream->pipe, stream->bytes + stream->held, READ_SIZE - stream->held);
        if (length <= 0) {
            return;
        }
        deliver(stream, (size_t)length);
        taken += (size_t)length;
    }
}

void program_flush_output(Program *program) {
    flush_stream(&program->streams[FILE_OUTPUT]);
    flush_stream(&program->streams[FILE_ERROR]);
}

static bool is_piped(const Program *program, int descriptor) {
    return program->kind == PROGRAM_PIPED ||
           (program->kind == PROGRAM_PIPED_ERRORS && descriptor == FILE_ERROR);
}

void program_pause_output(Program *program, bool paused) {
    for (int descriptor = FILE_OUTPUT; descriptor < STREAM_COUNT; descriptor++) {
        uv_stream_t *pipe = (uv_stream_t *)&program->streams[descriptor].pipe;
        if (paused) {
            uv_read_stop(pipe);
        } else if (is_piped(program, descriptor)) {
            uv_read_start(pipe, on_allocate, on_read);
        }
    }
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal_number) {
    Program *program = process->data;
    program_flush_output(program);
    deliver(&program->streams[FILE_OUTPUT], 0);
    deliver(&program->streams[FILE_ERROR], 0);
    program_free(program);
    int code = signal_number ? SIGNALLED_CODE_BASE + signal_number : (int)status;
    program->handlers->exited(program->context, code);
}

static void on_written(uv_write_t *request, int status) {
    (void)status;
    free(request);
}

bool program_write_input(Program *program, const char *bytes, size_t length) {
    uv_write_t *request = malloc(sizeof *request + length);
    if (!request) {
        return false;
    }
    uv_buf_t buffer = uv_buf_init(memcpy(request + 1, bytes, length), (unsigned)length);
    uv_stream_t *input = (uv_stream_t *)&program->streams[FILE_INPUT].pipe;
    if (uv_write(request, input, &buffer, 1, on_written) == 0) {
        return true;
    }
    free(request);
    return false;
}

static void on_input_sent(uv_shutdown_t *request, int status) {
    (void)status;
    close_stream((Stream *)request->handle);
    free(request);
}

void program_close_input(Program *program) {
    uv_shutdown_t *request = malloc(sizeof *request);
    uv_stream_t *input = (uv_stream_t *)&program->streams[FILE_INPUT].pipe;
    if (request && uv_shutdown(request, input, on_input_sent) < 0) {
        free(request);
    }
}

static void add_variable(cJSON *variables, const char *name, const char *value) {
    Text text = {0};
    text_format(&text, "%s=%s", name, value);
    cJSON_AddItemToArray(variables, cJSON_CreateString(text_string(&text)));
    text_free(&text);
}

/* Our environment with the plan's changes, as an array of NAME=VALUE. NULL without memory. */
static cJSON *make_environment(const cJSON *changes) {
    uv_env_item_t *own = NULL;
    int count = 0;
    cJSON *variables = uv_os_environ(&own, &count) == 0 ? cJSON_CreateArray() : NULL;
    for (int index = 0; index < count; index++) {
        if (!json_member(changes, own[index].name)) {
            add_variable(variables, own[index].name, own[index].value);
        }
    }
    uv_os_free_environ(own, count);
    const cJSON *change = NULL;
    cJSON_ArrayForEach(change, changes) {
        if (cJSON_IsString(change)) {
            add_variable(variables, change->string, change->valuestring);
        }
    }
    return variables;
}

/* The strings stay the array's. */
static char **make_vector(const cJSON *strings) {
    char **vector = (char **)calloc((size_t)cJSON_GetArraySize(strings) + 1, sizeof *vector);
    size_t count = 0;
    for (const cJSON *item = vector && strings ? strings->child : NULL; item; item = item->next) {
        vector[count++] = item->valuestring;
    }
    return vector;
}

/* Real pipes, since a program cannot open /dev/stdout on the sockets that libuv would make. */
static int open_pipe(Stream *stream, int descriptor, uv_stdio_container_t *child) {
    uv_file ends[2];
    int theirs = descriptor == FILE_INPUT ? 0 : 1;
    int status = uv_pipe(ends, theirs ? UV_NONBLOCK_PIPE : 0, theirs ? 0 : UV_NONBLOCK_PIPE);
    if (status < 0) {
        return status;
    }
    *child = (uv_stdio_container_t){.flags = UV_INHERIT_FD, .data.fd = ends[theirs]};
    return uv_pipe_open(&stream->pipe, ends[1 - theirs]);
}

static int prepare_streams(Program *program, uv_stdio_container_t *child) {
    int status = 0;
    bool has_input = program->kind != PROGRAM_NO_INPUT && program->kind != PROGRAM_PIPED_ERRORS;
    for (int descriptor = 0; descriptor < STREAM_COUNT && status == 0; descriptor++) {
        if (is_piped(program, descriptor)) {
            status = open_pipe(&program->streams[descriptor], descriptor, &child[descriptor]);
        } else if (has_input || descriptor != FILE_INPUT) {
            child[descriptor] =
                (uv_stdio_container_t){UV_INHERIT_FD, {.fd = pty_stream(descriptor)}};
        }
    }
    return status;
}

static void spawn(Program *program, uv_loop_t *loop, const cJSON *plan, Text *error) {
    child_tie_to_parent();
    cJSON *environment = make_environment(json_member(plan, "env"));
    uv_stdio_container_t child[STREAM_COUNT] = {0};
    uv_process_options_t options = {
        .exit_cb = on_process_exit,
        .args = make_vector(json_member(plan, "args")),
        .env = environment ? make_vector(environment) : NULL,
        .cwd = json_string(plan, "cwd", NULL),
        .flags = program->kind == PROGRAM_FOREGROUND ? 0 : UV_PROCESS_DETACHED,
        .stdio = child,
        .stdio_count = STREAM_COUNT,
    };
    int status = options.args && options.env ? prepare_streams(program, child) : UV_ENOMEM;
    /* Only uv_spawn makes the handle one that can be closed. So it is called after a failure too,
     * with a name that no file has. */
    options.file = status == 0 && options.args[0] ? options.args[0] : "";
    int spawned = child_spawn(loop, &program->process, &options);
    if (status < 0 || spawned < 0) {
        text_format(error, "cannot start %s: %s", options.file,
                    uv_strerror(status < 0 ? status : spawned));
    }
    for (int descriptor = 0; descriptor < STREAM_COUNT; descriptor++) {
        if (is_piped(program, descriptor) && child[descriptor].flags != UV_IGNORE) {
            file_close(child[descriptor].data.fd);
        }
    }
    free((void *)options.args);
    free((void *)options.env);
    cJSON_Delete(environment);
}

Program *program_start(uv_loop_t *loop, const cJSON *plan, ProgramStreams streams,
                       const ProgramHandlers *handlers, void *context, Text *error) {
    static const char *const names[STREAM_COUNT] = {"stdin", "stdout", "stderr"};
    Program *program = calloc(1, sizeof *program);
    if (!program) {
        text_append_string(error, "out of memory");
        return NULL;
    }
    program->kind = streams;
    program->handlers = handlers;
    program->context = context;
    program->open_handles = STREAM_COUNT + 1;
    program->process.data = program;
    for (int descriptor = 0; descriptor < STREAM_COUNT; descriptor++) {
        Stream *stream = &program->streams[descriptor];
        uv_pipe_init(loop, &stream->pipe, false);
        stream->pipe.data = program;
        stream->name = names[descriptor];
    }
    spawn(program, loop, plan, error);
    if (error->length > 0) {
        program_free(program);
        return NULL;
    }
    program_pause_output(program, false);
    return program;
}

int program_pid(const Program *program) {
    return uv_process_get_pid(&program->process);
}

void program_signal(Program *program, int number) {
    if (program->kind == PROGRAM_FOREGROUND) {
        uv_process_kill(&program->process, number);
    } else {
        child_signal_group(program_pid(program), number);
    }
}
