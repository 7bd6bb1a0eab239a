#include "adapter/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launch/plan.h"
#include "launch/program.h"
#include "library/client.h"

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
    int offered[2]; /* Its ends of the pipes, held until it has opened them. */
    uv_timer_t deadline;
    const SupervisorHandlers *handlers;
    void *context;
    bool has_started;
    bool has_exited;
    int code;
};

static void withdraw_offer(Supervisor *supervisor) {
    if (!supervisor->has_started) {
        close(supervisor->offered[0]);
        close(supervisor->offered[1]);
    }
    uv_timer_stop(&supervisor->deadline);
}

static void on_report(void *context, cJSON *message) {
    Supervisor *supervisor = context;
    if (message_is(message, "event", "started")) {
        withdraw_offer(supervisor);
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
    withdraw_offer(supervisor);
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
        text_truncate(&word, 0);
        text_format(&word, "/proc/%d/fd/%d", getpid(), supervisor->offered[index]);
        cJSON_AddItemToArray(command, cJSON_CreateString(text_string(&word)));
    }
    text_free(&word);
}

static bool open_link(Supervisor *supervisor, uv_loop_t *loop) {
    static const ConnectionHandlers handlers = {.message = on_report, .closed = on_link_closed};
    int down[2];
    int up[2];
    if (pipe2(down, O_CLOEXEC) < 0)
        return false;
    if (pipe2(up, O_CLOEXEC) < 0) {
        close(down[0]);
        close(down[1]);
        return false;
    }
    supervisor->offered[0] = down[0];
    supervisor->offered[1] = up[1];
    supervisor->link = connection_open_pipes(loop, up[0], down[1], &handlers, supervisor);
    return supervisor->link != NULL;
}

Supervisor *supervisor_open(uv_loop_t *loop, cJSON *plan, cJSON *command,
                            const SupervisorHandlers *handlers, void *context, Text *error) {
    Supervisor *supervisor = calloc(1, sizeof *supervisor);
    if (!supervisor || !open_link(supervisor, loop)) {
        text_format(error, "cannot reach a terminal: %s", strerror(errno));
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
    if (supervisor->has_started)
        connection_send(supervisor->link, number_event("signal", number));
    else
        supervisor_abort(supervisor, "the launch was cancelled");
}

void supervisor_abort(Supervisor *supervisor, const char *reason) {
    connection_abort(supervisor->link, reason);
}

/* The end in the terminal. */

typedef struct Ward {
    Client *adapter;
    Program *program;
    int code;
} Ward;

static void on_ward_exited(void *context, int code) {
    Ward *ward = context;
    ward->program = NULL;
    ward->code = code;
    client_interrupt(ward->adapter);
}

static void watch_over(Ward *ward) {
    /* The terminal sends these to the program too, which decides what they mean. */
    signal(SIGINT, SIG_IGN);
    signal(SIGQUIT, SIG_IGN);
    client_send(ward->adapter, number_event("started", program_pid(ward->program)));
    while (ward->program && !client_failure(ward->adapter)) {
        cJSON *order = client_receive(ward->adapter, CLIENT_WAIT_FOREVER);
        if (order && ward->program)
            program_signal(ward->program, number_of(order));
        cJSON_Delete(order);
    }
    if (ward->program)
        program_signal(ward->program, SIGKILL);
    while (ward->program)
        uv_run(client_loop(ward->adapter), UV_RUN_ONCE);
    client_send(ward->adapter, number_event("exited", ward->code));
}

int supervisor_main(const char *input_path, const char *output_path, Text *error) {
    static const ProgramHandlers handlers = {.exited = on_ward_exited};
    int input = open(input_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    int output = open(output_path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (input < 0 || output < 0) {
        text_append_string(error, "the debugging session that asked for this command has ended");
        return EXIT_FAILURE;
    }
    Ward ward = {.adapter = client_open_pipes(input, output, error), .code = EXIT_FAILURE};
    if (!ward.adapter)
        return EXIT_FAILURE;
    cJSON *plan = client_receive(ward.adapter, PROGRAM_START_LIMIT);
    ward.program = program_start(client_loop(ward.adapter), json_member(plan, "body"),
                                 PROGRAM_FOREGROUND, &handlers, &ward, error);
    cJSON_Delete(plan);
    if (ward.program) {
        watch_over(&ward);
    } else {
        cJSON *failure = message_event("failed", NULL);
        cJSON_AddStringToObject(failure, "reason", text_string(error));
        client_send(ward.adapter, failure);
    }
    client_close(ward.adapter);
    return ward.code;
}
