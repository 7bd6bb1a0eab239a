#include "dap/dispatch.h"

#include <assert.h>
#include <string.h>

#include "dap/snapshot_requests.h"

static void request_free(Request *request) {
    cJSON_Delete(request->message);
    cJSON_Delete(request->body);
    text_free(&request->decoded);
    text_free(&request->error);
    client_release(request->client);
    free(request);
}

static const char HOST_IDLE[] = "host idle";

/* Scripts compare the message, and editors show this in its place. */
static void explain_idle_host(cJSON *response) {
    cJSON *body = cJSON_GetObjectItemCaseSensitive(response, "body");
    cJSON *error = cJSON_AddObjectToObject(body, "error");
    json_add_integer(error, "id", 1);
    cJSON_AddStringToObject(error, "format",
                            "host idle: the program is running no Lua, and may be waiting for "
                            "input. Try again at a stop.");
    cJSON_AddFalseToObject(error, "showUser");
}

void dispatch_answer(Request *request, bool succeeded) {
    if (succeeded) {
        network_send(request->server->network, request->client->id,
                     message_response(request->message, request->body));
        request->body = NULL;
        if (request->after_response) {
            request->after_response(request);
        }
    } else {
        const char *reason = request->cancelled      ? "cancelled"
                             : request->error.failed ? "not enough memory"
                                                     : text_string(&request->error);
        cJSON *response = message_error(request->message, reason);
        if (strcmp(reason, HOST_IDLE) == 0) {
            explain_idle_host(response);
        }
        network_send(request->server->network, request->client->id, response);
    }
    request_free(request);
}

static void append(Request **list, Request *request) {
    while (*list) {
        list = &(*list)->next;
    }
    *list = request;
}

static Request *unlink_request(Request **link) {
    Request *request = *link;
    *link = request->next;
    return request;
}

/* ---- Routing ---- */

static Target *find_issuer(const Server *server, uint64_t id) {
    for (size_t index = 0; index < server->targets.count; index++) {
        if (target_has_issued(server->targets.items[index], id)) {
            return server->targets.items[index];
        }
    }
    return NULL;
}

static Target *find_last_stopped(const Server *server) {
    Target *found = NULL;
    for (size_t index = 0; index < server->targets.count; index++) {
        Target *target = server->targets.items[index];
        if (!found || target->stop_number > found->stop_number) {
            found = target;
        }
    }
    return found;
}

/* Targets are in the order of their ids. */
static Target *find_after(const Server *server, int id) {
    for (size_t index = 0; index < server->targets.count; index++) {
        if (server->targets.items[index]->id > id) {
            return server->targets.items[index];
        }
    }
    return NULL;
}

static bool visits_each_state(const Request *request) {
    return request->row->place == REQUEST_IN_EACH_STATE &&
           json_integer(request->arguments, "threadId", 0) == 0;
}

/* The id in a request that one state has issued, or 0. */
static uint64_t read_issued_id(Arguments arguments) {
    static const char *const names[] = {"variablesReference", "frameId", "locationReference",
                                        "reference", "coroutine"};
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        int id = argument_integer(arguments, names[index], 0);
        if (id != 0) {
            return (uint64_t)id;
        }
    }
    return strtoull(argument_string(arguments, "memoryReference", ""), NULL, 0);
}

static Target *route(Request *request) {
    Arguments arguments = request_arguments(request);
    uint64_t id = read_issued_id(arguments);
    int thread_id = argument_integer(arguments, "threadId", 0);
    if (arguments_failed(arguments)) {
        return NULL;
    }
    Target *target = id                           ? find_issuer(request->server, id)
                     : thread_id                  ? server_find_target(request->server, thread_id)
                     : visits_each_state(request) ? find_after(request->server, 0)
                                                  : find_last_stopped(request->server);
    if (target) {
        return target;
    }
    if (id) {
        request_fail(request, "that id is stale or unknown: ids last until the program resumes");
    } else if (thread_id) {
        request_fail(request, "there is no thread %d", thread_id);
    } else {
        request_fail(request, "the process has no Lua state now");
    }
    return NULL;
}

/* ---- Waiting ---- */

static bool is_due(const Request *request) {
    if (request->hold != HOLD_UNTIL_APPLIED) {
        return request->hold == HOLD_FOR_LOCK || request->client->is_configured;
    }
    const Server *server = request->server;
    for (size_t index = 0; index < server->targets.count; index++) {
        const Target *target = server->targets.items[index];
        if (target->settings_applied < request->settings && !target->is_idle) {
            return false;
        }
    }
    return true;
}

static void answer_held(Client *client, bool (*is_chosen)(const Request *request)) {
    for (Request **link = &client->held; *link;) {
        if (!is_chosen(*link)) {
            link = &(*link)->next;
            continue;
        }
        Request *request = unlink_request(link);
        if (request->complete) {
            request->complete(request);
        }
        dispatch_answer(request, true);
    }
}

void dispatch_answer_due(Server *server) {
    if (server->client) {
        answer_held(server->client, is_due);
    }
}

static bool waits_for_settings(const Request *request) {
    return request->hold == HOLD_UNTIL_APPLIED;
}

void dispatch_stop_waiting(Client *client) {
    answer_held(client, waits_for_settings);
}

static void expire_held(Server *server, uint64_t ticket) {
    const Request *request = server->client ? server->client->held : NULL;
    while (request && request->ticket != ticket) {
        request = request->next;
    }
    for (size_t index = 0; request && index < server->targets.count; index++) {
        Target *target = server->targets.items[index];
        bool is_coming = target->is_waiting && !target->current;
        target->is_idle |= target->settings_applied < request->settings && !is_coming;
    }
    dispatch_answer_due(server);
}

static void fail_in_state(Request *request, const char *reason) {
    bool succeeded = request_fail(request, "%s", reason);
    if (!dispatch_pass_on(request, &succeeded)) {
        dispatch_answer(request, succeeded);
    }
}

static void expire_queued(Target *target, uint64_t ticket) {
    /* A state that is serving will come to it. */
    if (target->is_waiting || target->current) {
        return;
    }
    for (Request **link = &target->queue; *link; link = &(*link)->next) {
        if ((*link)->ticket == ticket) {
            fail_in_state(unlink_request(link), HOST_IDLE);
            return;
        }
    }
}

static void expire(Server *server, uint64_t ticket) {
    expire_held(server, ticket);
    for (size_t index = 0; index < server->targets.count; index++) {
        expire_queued(server->targets.items[index], ticket);
    }
}

static void set_deadline(Request *request, uint64_t milliseconds) {
    request->ticket = ++request->server->last_ticket;
    server_post(request->server, milliseconds, expire, request->ticket);
}

static void hold(Request *request) {
    assert(!request->client->is_observer);
    Server *server = request->server;
    server_lock(server);
    request->settings = server->settings;
    if (!is_due(request) && waits_for_settings(request)) {
        set_deadline(request, APPLY_WAIT_MILLISECONDS);
    }
    append(&request->client->held, request);
    dispatch_answer_due(server);
    server_unlock(server);
}

bool dispatch_is_allowed(Request *request) {
    return target_is_stopped(request->target) || request->row->place == REQUEST_AT_SAFE_POINT ||
           request->row->place == REQUEST_IN_EACH_STATE ||
           request_fail(request, "the program is running: pause it first");
}

static void queue_for_target(Request *request) {
    if (!target_is_stopped(request->target)) {
        set_deadline(request, SAFE_POINT_WAIT_MILLISECONDS);
    }
    request->next = NULL;
    append(&request->target->queue, request);
    target_wake(request->target);
}

static void list_failure(Request *request) {
    cJSON *failures = cJSON_GetObjectItemCaseSensitive(request->body, "failures");
    cJSON *failure =
        json_append_object(failures ? failures : cJSON_AddArrayToObject(request->body, "failures"));
    cJSON_AddNumberToObject(failure, "threadId", request->target->id);
    cJSON_AddStringToObject(failure, "message", text_string(&request->error));
}

bool dispatch_pass_on(Request *request, bool *succeeded) {
    if (!visits_each_state(request)) {
        return false;
    }
    if (!*succeeded && !request->is_irrelevant) {
        list_failure(request);
    }
    request->has_succeeded |= *succeeded;
    request->is_irrelevant = false;
    Target *next = find_after(request->server, request->target->id);
    if (next && !request->cancelled && !request->client->has_left) {
        text_free(&request->error);
        request->target = next;
        queue_for_target(request);
        return true;
    }
    const cJSON *first = cJSON_GetArrayItem(json_member(request->body, "failures"), 0);
    if (first) {
        request_fail(request, "%s", json_string(first, "message", ""));
    }
    *succeeded = request->has_succeeded;
    return false;
}

static bool enqueue(Request *request) {
    Server *server = request->server;
    server_lock(server);
    Target *target = request->target = route(request);
    bool accepted = target && dispatch_is_allowed(request);
    if (accepted) {
        queue_for_target(request);
    }
    server_unlock(server);
    return accepted;
}

static bool has_sequence(const Request *request, const Client *client, int64_t sequence) {
    return request->client == client && json_integer(request->message, "seq", 0) == sequence;
}

static void cancel_current(Target *target) {
    target->current->cancelled = true;
    engine_interrupt(target_engine(target));
}

void dispatch_withdraw(Target *target, const char *reason) {
    while (target->queue) {
        fail_in_state(unlink_request(&target->queue), reason);
    }
    if (target->current) {
        cancel_current(target);
    }
}

void dispatch_cancel(const Client *client, int64_t sequence) {
    const Server *server = client->server;
    for (size_t index = 0; index < server->targets.count; index++) {
        Target *target = server->targets.items[index];
        if (target->current && has_sequence(target->current, client, sequence)) {
            cancel_current(target);
        }
        for (Request **link = &target->queue; *link; link = &(*link)->next) {
            if (has_sequence(*link, client, sequence)) {
                (*link)->cancelled = true;
                dispatch_answer(unlink_request(link), false);
                break;
            }
        }
    }
}

static void free_requests_of(const Client *client, Request **link) {
    while (*link) {
        if ((*link)->client == client) {
            request_free(unlink_request(link));
        } else {
            link = &(*link)->next;
        }
    }
}

void dispatch_abandon_all(Client *client) {
    const Server *server = client->server;
    free_requests_of(client, &client->held);
    snapshot_cancel_all(client);
    for (size_t index = 0; index < server->targets.count; index++) {
        Target *target = server->targets.items[index];
        free_requests_of(client, &target->queue);
        if (target->current && target->current->client == client) {
            cancel_current(target);
        }
    }
}

/* ---- Running ---- */

static bool find_row(Request *request) {
    const char *command = json_string(request->message, "command", "");
    const RequestRow *row = request_table;
    while (row->command && strcmp(row->command, command) != 0) {
        row++;
    }
    if (!row->command) {
        return request_fail(request, "unknown request '%.100s'", command);
    }
    request->row = row;
    if (request->client->is_observer && !request_is_for_observers(row)) {
        return request_fail(request, "an observer cannot send '%s': attach to debug", command);
    }
    if (request->server->shows_snapshot &&
        request_needs_program(row, request->server->shows_history)) {
        return request_fail(request, "this is a snapshot, which can be read but cannot run");
    }
    return engine_may_have(row->needs) ||
           request_fail(request, "a stock Lua cannot %s: run the program on moonstep",
                        request_purpose(row));
}

static bool find_arguments(Request *request) {
    static const cJSON empty_object = {.type = cJSON_Object};
    Arguments arguments = arguments_of(request->message, &request->error);
    request->arguments = arguments.object ? arguments.object : &empty_object;
    return !arguments_failed(arguments);
}

/* The response may be sent later, and by another thread, which would not know of a gap in it. */
static bool handle(Request *request) {
    bool is_handled = request->row->handler(request);
    return json_take_memory_failure() ? request_fail(request, "not enough memory") : is_handled;
}

void dispatch_request(Client *client, cJSON *message) {
    Request *request = malloc(sizeof *request);
    cJSON *body = cJSON_CreateObject();
    if (!request || !body) {
        network_send(client->server->network, client->id,
                     message_error(message, "not enough memory"));
        cJSON_Delete(message);
        cJSON_Delete(body);
        free(request);
        return;
    }
    *request = (Request){.message = message,
                         .body = body,
                         .server = client->server,
                         .client = client_retain(client)};
    if (!find_row(request) || !find_arguments(request)) {
        dispatch_answer(request, false);
    } else if (request->row->place != REQUEST_AT_ONCE) {
        if (!enqueue(request)) {
            dispatch_answer(request, false);
        }
    } else if (!handle(request)) {
        dispatch_answer(request, false);
    } else if (request->hold == HOLD_NONE) {
        dispatch_answer(request, true);
    } else {
        hold(request);
    }
}

static void call_handler(void *argument) {
    Request *request = argument;
    request->is_handled = handle(request);
}

bool dispatch_run(Request *request) {
    if (!engine_has(target_engine(request->target), request->row->needs)) {
        return request_fail(request, "this Lua state cannot %s", request_purpose(request->row));
    }
    request->state = request->target->state;
    return state_protect(request->state, call_handler, request, &request->error) &&
           request->is_handled;
}
