#include "adapter/supervisor.h"

#include <stdlib.h>

#include "launch/plan.h"
#include "launch/program.h"
#include "library/client.h"
#include "library/files.h"
#include "platform/child.h"
#include "platform/tty.h"

static cJSON *number_event(const char *event, int number) {
    cJSON *body = cJSON_CreateObject();
    cJSON_AddNumberToObject(body, "number", number);
    return message_event(event, body);
}

static int number_of(const cJSON *event) {
    return (int)json_integer(json_member(event, "body"), "number", 0);
}

/* The adapter's end. */

struct Supervisor {
    Connection *link;
    int far_ends[2]; /* The supervisor's ends of the pipes, held until it has opened them. */
    uv_timer_t deadline;
    const SupervisorHandlers *handlers;
    void *context;
    bool has_started;
    bool has_exited;
    int code;
};

static void release_far_ends(Supervisor *supervisor) {
    if (!supervisor->has_started) {
        file_close(supervisor->far_ends[0]);
        file_close(supervisor->far_ends[1]);
    }
    uv_timer_stop(&supervisor->deadline);
}

static void on_report(void *context, cJSON *message) {
    Supervisor *supervisor = context;
    if (message_is(message, "event", "started")) {
        release_far_ends(supervisor);
        supervisor->has_started = true;
        supervisor->handlers->started(supervisor->context, number_of(message));
    } else if (message_is(message, "event", "exited")) {
        supervisor->has_exited = true;
        supervisor->code = number_of(message);
        connection_close(supervisor->link);
    } else {
        supervisor_abort(supervisor, json_string(message, "reason", "the program did not start"));
    }
    cJSON_Delete(message);
}

static void on_deadline_closed(uv_handle_t *handle) {
    free(handle->data);
}

static void on_link_closed(void *context, const char *reason) {
    Supervisor *supervisor = context;
    release_far_ends(supervisor);
    uv_close((uv_handle_t *)&supervisor->deadline, on_deadline_closed);
    reason = reason ? reason : "the program's terminal was closed";
    supervisor->handlers->ended(supervisor->context, supervisor->code,
                                supervisor->has_exited ? NULL : reason);
}

static void on_deadline(uv_timer_t *timer) {
    supervisor_abort(timer->data, "the editor's terminal did not start the program in time");
}

static void describe_command(cJSON *command, const Supervisor *supervisor) {
    Text word = {0};
    plan_append_own_path(&word);
    cJSON_AddItemToArray(command, cJSON_CreateString(text_string(&word)));
    cJSON_AddItemToArray(command, cJSON_CreateString("supervise"));
    for (int index = 0; index < 2; index++) {
        char name[CHILD_PIPE_NAME_CAPACITY];
        child_pipe_name(supervisor->far_ends[index], name);
        cJSON_AddItemToArray(command, cJSON_CreateString(name));
    }
    text_free(&word);
}

/* Gives 0 or a libuv error. */
static int open_link(Supervisor *supervisor, uv_loop_t *loop) {
    static const ConnectionHandlers handlers = {.message = on_report, .closed = on_link_closed};
    int down[2];
    int up[2];
    int status = uv_pipe(down, 0, 0);
    if (status < 0) {
        return status;
    }
    if ((status = uv_pipe(up, 0, 0)) < 0) {
        file_close(down[0]);
        file_close(down[1]);
        return status;
    }
    supervisor->far_ends[0] = down[0];
    supervisor->far_ends[1] = up[1];
    supervisor->link = connection_open_pipes(loop, up[0], down[1], &handlers, supervisor);
    return supervisor->link ? 0 : UV_ENOMEM;
}

Supervisor *supervisor_open(uv_loop_t *loop, cJSON *plan, cJSON *command,
                            const SupervisorHandlers *handlers, void *context, Text *error) {
    Supervisor *supervisor = calloc(1, sizeof *supervisor);
    int status = supervisor ? open_link(supervisor, loop) : UV_ENOMEM;
    if (status < 0) {
        text_format(error, "cannot reach a terminal: %s", uv_strerror(status));
        cJSON_Delete(plan);
        free(supervisor);
        return NULL;
    }
    supervisor->handlers = handlers;
    supervisor->context = context;
    uv_timer_init(loop, &supervisor->deadline);
    supervisor->deadline.data = supervisor;
    uv_timer_start(&supervisor->deadline, on_deadline, PROGRAM_START_LIMIT, 0);
    connection_send(supervisor->link, message_event("plan", plan));
    describe_command(command, supervisor);
    return supervisor;
}

void supervisor_signal(Supervisor *supervisor, int number) {
    if (supervisor->has_started) {
        connection_send(supervisor->link, number_event("signal", number));
    } else {
        supervisor_abort(supervisor, "the launch was cancelled");
    }
}

void supervisor_abort(Supervisor *supervisor, const char *reason) {
    connection_abort(supervisor->link, reason);
}

/* The end in the terminal. */

typedef struct Supervised {
    DapClient *adapter;
    Program *program;
    int code;
} Supervised;

static void on_program_exited(void *context, int code) {
    Supervised *supervised = context;
    supervised->program = NULL;
    supervised->code = code;
    client_interrupt(supervised->adapter);
}

static void supervise(Supervised *supervised) {
    /* The terminal signals the program too, which decides what the keys mean. */
    tty_ignore_signal_keys();
    client_send(supervised->adapter, number_event("started", program_pid(supervised->program)));
    while (supervised->program && !client_failure(supervised->adapter)) {
        cJSON *message = client_receive(supervised->adapter, CLIENT_WAIT_FOREVER);
        if (message && supervised->program) {
            program_signal(supervised->program, number_of(message));
        }
        cJSON_Delete(message);
    }
    if (supervised->program) {
        program_signal(supervised->program, SIGKILL);
    }
    while (supervised->program) {
        uv_run(client_loop(supervised->adapter), UV_RUN_ONCE);
    }
    client_send(supervised->adapter, number_event("exited", supervised->code));
}

/* The adapter closes the link once it has read the last report. Closing it first could lose that:
 * on Windows another thread writes it, and anywhere a signal that the adapter then fails to send
 * would end its reading. */
static void await_closing(DapClient *adapter) {
    while (!client_failure(adapter)) {
        cJSON_Delete(client_receive(adapter, CLIENT_WAIT_FOREVER));
    }
}

int supervisor_main(const char *input_path, const char *output_path, Text *error) {
    static const ProgramHandlers handlers = {.exited = on_program_exited};
    int input = child_pipe_open(input_path, UV_FS_O_RDONLY);
    int output = child_pipe_open(output_path, UV_FS_O_WRONLY);
    if (input < 0 || output < 0) {
        text_append_string(error, "the debugging session that asked for this command has ended");
        return EXIT_FAILURE;
    }
    Supervised supervised = {.adapter = client_open_pipes(input, output, error),
                             .code = EXIT_FAILURE};
    if (!supervised.adapter) {
        return EXIT_FAILURE;
    }
    cJSON *plan = client_receive(supervised.adapter, PROGRAM_START_LIMIT);
    supervised.program = program_start(client_loop(supervised.adapter), json_member(plan, "body"),
                                       PROGRAM_FOREGROUND, &handlers, &supervised, error);
    cJSON_Delete(plan);
    if (supervised.program) {
        supervise(&supervised);
    } else {
        cJSON *failure = message_event("failed", NULL);
        cJSON_AddStringToObject(failure, "reason", text_string(error));
        client_send(supervised.adapter, failure);
    }
    await_closing(supervised.adapter);
    client_close(supervised.adapter);
    return supervised.code;
}
