/* The connection to one process, and the events that come from it. */
#include <string.h>

#include "library/processes.h"
#include "multiplexer/state.h"
#include "platform/processes.h"

enum {
    /* It is shown at each stop, and in narrow lists. */
    NAME_CAPACITY = 64,
    REDIAL_LIMIT = 3,
};

void worker_append_name(Text *name, int pid) {
    char command[FILENAME_MAX];
    process_command(pid, command, sizeof command);
    const char *start = command;
    for (const char *byte = command; *byte && *byte != ' '; byte++) {
        start = *byte == '/' ? byte + 1 : start;
    }
    size_t length = strcspn(start, "\n");
    text_append(name, start, length < NAME_CAPACITY ? length : NAME_CAPACITY);
}

static void add_process(const Worker *worker, cJSON *object) {
    Text name = {0};
    worker_append_name(&name, worker->server.pid);
    cJSON_AddNumberToObject(object, "processId", worker->server.pid);
    json_add_bytes(object, "processName", text_string(&name), name.length);
    text_free(&name);
}

static bool is_alone(const Worker *worker) {
    return worker->number == 1 && worker->multiplexer->last_worker == 1;
}

/* ---- Threads ---- */

static void announce_thread(const Worker *worker, int id, const char *reason) {
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "reason", reason);
    cJSON_AddNumberToObject(body, "threadId", id);
    cJSON_AddNumberToObject(body, "processId", worker->server.pid);
    multiplexer_send(worker->multiplexer, message_event("thread", body));
}

/* Gives whether that is news. */
static bool track_thread(Worker *worker, int id, bool is_alive) {
    for (size_t index = 0; index < worker->threads.count; index++) {
        if (worker->threads.items[index] == id) {
            if (!is_alive) {
                ARRAY_REMOVE(&worker->threads, index);
            }
            return !is_alive;
        }
    }
    return !is_alive || ARRAY_PUSH(&worker->threads, id);
}

/* The threads that an attached process had from the start are no news. */
static void take_threads(Worker *worker, cJSON *threads) {
    bool is_original = worker->multiplexer->parent != 0 && worker->number == 1;
    cJSON *thread = NULL;
    cJSON_ArrayForEach(thread, threads) {
        int id = (int)json_integer(thread, "id", 0);
        if (track_thread(worker, id, true) && !is_original) {
            announce_thread(worker, id, "started");
        }
        add_process(worker, thread);
        if (!is_alone(worker)) {
            Text name = {0};
            text_format(&name, "%s of process %d, %s", json_string(thread, "name", ""),
                        worker->server.pid, json_string(thread, "processName", ""));
            cJSON_SetValuestring(cJSON_GetObjectItem(thread, "name"), text_string(&name));
            text_free(&name);
        }
    }
}

/* ---- Messages ---- */

static void leave(Worker *worker) {
    worker->has_ended = true;
    connection_abort(worker->connection, NULL);
}

static void tell_of_failure(Multiplexer *multiplexer, int pid, const char *reason) {
    if (multiplexer->worker_refusal.length == 0) {
        text_append_string(&multiplexer->worker_refusal, reason);
    }
    multiplexer_notify(multiplexer, "Process %d is not debugged: %s", pid, reason);
}

static void tell_of_omissions(Multiplexer *multiplexer) {
    for (const char *line = text_string(&multiplexer->omissions); line[0];) {
        int length = (int)strcspn(line, "\n");
        multiplexer_notify(multiplexer, "%.*s", length, line);
        line += length + (line[length] != '\0');
    }
    text_free(&multiplexer->omissions);
}

static void take_own_response(Worker *worker, cJSON *response) {
    Multiplexer *multiplexer = worker->multiplexer;
    bool is_initialize = message_is(response, "response", "initialize");
    worker->is_admitted |= is_initialize && json_is_true(response, "success");
    if ((is_initialize || message_is(response, "response", "attach")) &&
        !json_is_true(response, "success")) {
        tell_of_failure(multiplexer, worker->server.pid, json_string(response, "message", ""));
        leave(worker);
    } else if (is_initialize && worker->number == 1) {
        cJSON *body = cJSON_CreateObject();
        json_add(body, "capabilities", cJSON_DetachItemFromObject(response, "body"));
        multiplexer_send(multiplexer, message_event("capabilities", body));
    } else if (message_is(response, "response", "threads") && worker->number == 1 &&
               multiplexer->parent != 0 && multiplexer->follows_workers) {
        candidates_add_missed(multiplexer);
    }
    cJSON_Delete(response);
    requests_settle_attach(multiplexer);
}

static void take_response(Worker *worker, cJSON *response) {
    int64_t sequence = json_integer(response, "request_seq", 0);
    size_t index = 0;
    while (index < worker->questions.count && worker->questions.items[index].sequence != sequence) {
        index++;
    }
    if (index == worker->questions.count) {
        cJSON_Delete(response);
        return;
    }
    Question question = worker->questions.items[index];
    ARRAY_REMOVE(&worker->questions, index);
    worker->has_answered = true;
    worker->has_ended |= message_is(response, "response", "disconnect");
    if (worker->multiplexer->attach_arguments) {
        tell_of_omissions(worker->multiplexer);
    }
    if (message_tells_of_resuming(response)) {
        entry_pass(worker->multiplexer, worker);
    }
    take_threads(worker, cJSON_GetObjectItem(json_member(response, "body"), "threads"));
    breakpoints_take_response(worker, question.breakpoint_ids, response);
    cJSON_Delete(question.breakpoint_ids);
    if (question.fanout) {
        requests_take_response(worker, question.fanout, response, NULL);
    } else {
        take_own_response(worker, response);
    }
}

/* Gives whether the client gets the event as it is now. */
static bool take_event(Worker *worker, cJSON *event) {
    Multiplexer *multiplexer = worker->multiplexer;
    cJSON *body = cJSON_GetObjectItem(event, "body");
    int thread = (int)json_integer(body, "threadId", 0);
    if (message_tells_of_resuming(event)) {
        entry_pass(multiplexer, worker);
    }
    if (message_is(event, "event", "stopped")) {
        breakpoints_export_hits(worker, body);
        add_process(worker, body);
        return !entry_hides_stop(worker, body);
    }
    if (message_is(event, "event", "moonstep/captured")) {
        add_process(worker, body);
        return breakpoints_admit_capture(worker, body);
    }
    if (message_is(event, "event", "thread")) {
        cJSON_AddNumberToObject(body, "processId", worker->server.pid);
        return track_thread(worker, thread, strcmp(json_string(body, "reason", ""), "exited") != 0);
    }
    if (message_is(event, "event", "output")) {
        cJSON_AddNumberToObject(body, "processId", worker->server.pid);
        return true;
    }
    if (message_is(event, "event", "breakpoint")) {
        breakpoints_take_event(worker, body);
    } else if (message_is(event, "event", "exited")) {
        if (worker->number == 1 && !multiplexer->exit) {
            multiplexer->exit = cJSON_Duplicate(body, true);
        }
    } else if (message_is(event, "event", "terminated")) {
        leave(worker);
    } else {
        return !message_is(event, "event", "initialized");
    }
    return false;
}

static void on_message(void *context, cJSON *message) {
    Worker *worker = context;
    ids_export(&worker->multiplexer->ids, worker->number, message);
    if (message_is(message, "response", NULL)) {
        take_response(worker, message);
    } else if (message_is(message, "event", NULL) && take_event(worker, message)) {
        multiplexer_send(worker->multiplexer, message);
    } else {
        cJSON_Delete(message);
    }
}

/* ---- Coming and going ---- */

/* Without `terminated`, the client takes the closed connection for a loss, as it is. */
static void end_session(Multiplexer *multiplexer, bool is_orderly) {
    multiplexer->is_leaving = true;
    if (multiplexer->exit) {
        multiplexer_send(multiplexer, message_event("exited", multiplexer->exit));
        multiplexer->exit = NULL;
        is_orderly = true;
    }
    if (is_orderly) {
        multiplexer_send(multiplexer, message_event("terminated", NULL));
    }
    if (multiplexer->client) {
        connection_close(multiplexer->client);
    }
}

static void on_closed(void *context, const char *reason);

static Connection *dial(Worker *worker, Text *error) {
    static const ConnectionHandlers handlers = {.message = on_message, .closed = on_closed};
    const char *token = worker->multiplexer->token;
    return process_choose_token(&worker->server, &token, error)
               ? connection_dial(&worker->multiplexer->loop, &worker->server.address, token,
                                 &handlers, worker)
               : NULL;
}

static bool may_redial(const Worker *worker) {
    return !worker->has_answered && !worker->has_ended &&
           worker->server.pid == worker->multiplexer->parent && !worker->multiplexer->is_leaving &&
           worker->redial_count < REDIAL_LIMIT;
}

/* The port that we found may have been closing, because its last client had just gone. The process
 * then opens another. */
static bool redial(Worker *worker) {
    ServerRecord server;
    Text ignored = {0};
    Connection *connection = NULL;
    if (process_find_server(worker->server.pid, PROCESS_ANSWER_LIMIT, &server, &ignored) &&
        server.address.port != worker->server.address.port) {
        worker->server = server;
        connection = dial(worker, &ignored);
    }
    text_free(&ignored);
    if (!connection) {
        return false;
    }
    worker->connection = connection;
    worker->redial_count++;
    for (size_t index = 0; index < worker->questions.count; index++) {
        cJSON *request = cJSON_Duplicate(cJSON_GetArrayItem(worker->sent, (int)index), true);
        worker->questions.items[index].sequence = connection_send(connection, request);
    }
    return true;
}

static void on_closed(void *context, const char *reason) {
    Worker *worker = context;
    Multiplexer *multiplexer = worker->multiplexer;
    if (may_redial(worker) && redial(worker)) {
        return;
    }
    for (size_t index = 0; index < multiplexer->workers.count; index++) {
        if (multiplexer->workers.items[index] == worker) {
            ARRAY_REMOVE(&multiplexer->workers, index);
            break;
        }
    }
    entry_pass(multiplexer, worker);
    bool is_last = multiplexer->parent != 0 && multiplexer->workers.count == 0;
    if (!worker->has_answered && reason && !is_last && !multiplexer->is_leaving) {
        tell_of_failure(multiplexer, worker->server.pid, reason);
    }
    arrivals_dismiss(&multiplexer->arrivals, worker->server.pid);
    /* A client expects a refusal before the answers to what it has asked since. */
    requests_settle_attach(multiplexer);
    for (size_t index = 0; index < worker->questions.count; index++) {
        Question question = worker->questions.items[index];
        cJSON_Delete(question.breakpoint_ids);
        if (question.fanout) {
            requests_take_response(worker, question.fanout, NULL,
                                   reason ? reason : "the process has ended");
        }
    }
    for (size_t index = 0; !is_last && index < worker->threads.count; index++) {
        announce_thread(worker, worker->threads.items[index], "exited");
    }
    if (is_last && !multiplexer->is_leaving) {
        end_session(multiplexer, worker->has_ended);
    }
    breakpoints_forget_worker(worker);
    cJSON_Delete(worker->sent);
    ARRAY_FREE(&worker->questions);
    ARRAY_FREE(&worker->threads);
    free(worker);
}

Worker *worker_open(Multiplexer *multiplexer, const ServerRecord *server) {
    Text error = {0};
    Worker *worker = calloc(1, sizeof *worker);
    if (worker && ARRAY_RESERVE(&multiplexer->workers, multiplexer->workers.count + 1)) {
        *worker = (Worker){multiplexer, .server = *server};
        worker->connection = dial(worker, &error);
    }
    if (worker && worker->connection) {
        worker->number = ++multiplexer->last_worker;
        worker->sent = cJSON_CreateArray();
        multiplexer->workers.items[multiplexer->workers.count++] = worker;
        return worker;
    }
    tell_of_failure(multiplexer, server->pid, error.length ? error.bytes : "out of memory");
    arrivals_dismiss(&multiplexer->arrivals, server->pid);
    text_free(&error);
    free(worker);
    return NULL;
}

/* A connection that is closing takes nothing, and its end then answers the question. */
void worker_ask(Worker *worker, const char *command, cJSON *arguments, Fanout *fanout,
                cJSON *breakpoint_ids) {
    cJSON *request = message_request(command, arguments);
    if (may_redial(worker)) {
        cJSON_AddItemToArray(worker->sent, cJSON_Duplicate(request, true));
    }
    int64_t sequence = connection_send(worker->connection, request);
    if (!ARRAY_PUSH(&worker->questions, (Question){sequence, fanout, breakpoint_ids})) {
        cJSON_Delete(breakpoint_ids);
        connection_abort(worker->connection, "out of memory");
    } else if (fanout) {
        fanout->unanswered++;
    }
}

cJSON *worker_attach_arguments(const Multiplexer *multiplexer, bool is_first) {
    cJSON *arguments = cJSON_Duplicate(multiplexer->attach_arguments, true);
    if (!entry_is_wanted(multiplexer, is_first)) {
        cJSON_DeleteItemFromObjectCaseSensitive(arguments, "stopOnEntry");
    }
    cJSON_DeleteItemFromObjectCaseSensitive(arguments, "invitation");
    if (multiplexer->follows_workers) {
        cJSON_AddStringToObject(arguments, "invitation", multiplexer_invitation(multiplexer));
    }
    return arguments;
}

/* A server takes requests in order, so none has to wait for the response to another. */
void worker_catch_up(Worker *worker, bool is_held) {
    const Multiplexer *multiplexer = worker->multiplexer;
    worker_ask(worker, "initialize", cJSON_Duplicate(multiplexer->initialize_arguments, true), NULL,
               NULL);
    worker_ask(worker, "attach", worker_attach_arguments(multiplexer, worker->number == 1), NULL,
               NULL);
    worker_ask(worker, "threads", NULL, NULL, NULL);
    breakpoints_replay(worker);
    if (multiplexer->is_profiling) {
        worker_ask(worker, "moonstep/profile", NULL, NULL, NULL);
    }
    if ((is_held || multiplexer->is_configured) && multiplexer->entry != ENTRY_STOPPED) {
        worker_ask(worker, "configurationDone", NULL, NULL, NULL);
    }
}
