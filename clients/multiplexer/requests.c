/* Takes each request of the client's to the workers that it is for, and makes one response of
 * theirs. */
#include <string.h>

#include "library/capabilities.h"
#include "library/processes.h"
#include "multiplexer/state.h"

enum {
    /* A server answers what is for all in less, even if its host is idle. */
    SLOW_MILLISECONDS = 5000,
};

static const char *command_of(const Fanout *fanout) {
    return json_string(fanout->request, "command", "");
}

static cJSON *copy_arguments(const Fanout *fanout) {
    return cJSON_Duplicate(json_member(fanout->request, "arguments"), true);
}

/* ---- Responses ---- */

/* What has an id stays in the order of those, whichever worker answers first. Debian's
 * cJSON_InsertItemInArray fails in the middle of a list, so the later items move behind it. */
static void add_if_new(cJSON *list, const cJSON *item) {
    int place = 0;
    for (const cJSON *other = list->child; other; other = other->next) {
        if (cJSON_Compare(other, item, true)) {
            return;
        }
        place += json_integer(other, "id", 0) <= json_integer(item, "id", 0);
    }
    int later = cJSON_GetArraySize(list) - place;
    cJSON_AddItemToArray(list, cJSON_Duplicate(item, true));
    while (later-- > 0) {
        cJSON_AddItemToArray(list, cJSON_DetachItemFromArray(list, place));
    }
}

/* Lists are united. Of anything else, the first stays. Takes over `more`. */
static void merge(cJSON *body, cJSON *more) {
    for (cJSON *member; (member = cJSON_DetachItemFromArray(more, 0)); cJSON_Delete(member)) {
        cJSON *list = cJSON_GetObjectItemCaseSensitive(body, member->string);
        if (!list) {
            json_add(body, member->string, cJSON_Duplicate(member, true));
        }
        for (const cJSON *item = cJSON_IsArray(list) ? member->child : NULL; item;
             item = item->next) {
            add_if_new(list, item);
        }
    }
    cJSON_Delete(more);
}

static void succeed(Fanout *fanout, cJSON *body) {
    if (fanout->body) {
        merge(fanout->body, body);
    } else {
        fanout->body = body ? body : cJSON_CreateObject();
    }
}

static void refuse(Fanout *fanout, const char *reason) {
    if (!fanout->refusal) {
        fanout->refusal = message_error(fanout->request, reason);
    }
}

static void respond(Multiplexer *multiplexer, Fanout *fanout) {
    fanout->is_answered = true;
    bool has_succeeded = fanout->body || !fanout->refusal;
    if (breakpoints_are_set_by(fanout->request)) {
        cJSON_Delete(fanout->body);
        fanout->body = breakpoints_finish(multiplexer, fanout, has_succeeded);
    }
    if (!has_succeeded) {
        multiplexer_send(multiplexer, cJSON_Duplicate(fanout->refusal, true));
        return;
    }
    if (fanout->body && fanout->failures) {
        cJSON *more = cJSON_CreateObject();
        json_add(more, "failures", cJSON_Duplicate(fanout->failures, true));
        merge(fanout->body, more);
    }
    multiplexer_send(multiplexer, message_response(fanout->request, fanout->body));
    fanout->body = NULL;
    if (message_is(fanout->request, "request", "initialize")) {
        multiplexer_send(multiplexer, message_event("initialized", NULL));
    }
}

static void finish_if_answered(Multiplexer *multiplexer, Fanout *fanout) {
    if (fanout->unanswered > 0) {
        return;
    }
    if (!fanout->is_answered) {
        respond(multiplexer, fanout);
    }
    cJSON_Delete(fanout->request);
    cJSON_Delete(fanout->body);
    cJSON_Delete(fanout->refusal);
    cJSON_Delete(fanout->failures);
    free(fanout);
}

static bool is_reload(const Fanout *fanout) {
    return message_is(fanout->request, "request", "moonstep/reload");
}

/* A reload that works in some processes must not pass for one that has worked in all. */
static void list_failure(const Worker *worker, Fanout *fanout, const char *reason) {
    if (!is_reload(fanout) || strstr(reason, "is not loaded") || worker->threads.count == 0) {
        return;
    }
    fanout->failures = fanout->failures ? fanout->failures : cJSON_CreateArray();
    cJSON *failure = json_append_object(fanout->failures);
    cJSON_AddNumberToObject(failure, "threadId", worker->threads.items[0]);
    cJSON_AddStringToObject(failure, "message", reason);
}

void requests_take_response(Worker *worker, Fanout *fanout, cJSON *response, const char *reason) {
    if (json_is_true(response, "success")) {
        succeed(fanout, cJSON_DetachItemFromObjectCaseSensitive(response, "body"));
    } else if (is_reload(fanout) &&
               strcmp(json_string(response, "message", ""), "host idle") == 0 &&
               process_is_master(worker->server.pid)) {
        refuse(fanout, "this process only starts workers, and runs no Lua");
    } else if (response) {
        refuse(fanout, json_string(response, "message", "the request failed"));
        list_failure(worker, fanout, json_string(response, "message", ""));
    } else if (!fanout->is_for_all) {
        refuse(fanout, reason);
    }
    cJSON_Delete(response);
    fanout->unanswered--;
    finish_if_answered(worker->multiplexer, fanout);
}

/* A master without its workers has nothing to debug. One that is offered a session of its own is
 * still a candidate, and tells of its refusal there. */
void requests_settle_attach(Multiplexer *multiplexer) {
    Fanout *fanout = multiplexer->held_attach;
    if (!fanout) {
        return;
    }
    bool has_worker = multiplexer->candidates.count > 0;
    bool is_awaited = false;
    for (size_t index = 0; index < multiplexer->workers.count; index++) {
        const Worker *worker = multiplexer->workers.items[index];
        has_worker |= worker->is_admitted && worker->server.pid != multiplexer->parent;
        is_awaited |= worker->server.pid != multiplexer->parent;
    }
    if (!has_worker && is_awaited &&
        uv_now(&multiplexer->loop) - fanout->asked_at < SLOW_MILLISECONDS) {
        return;
    }
    if (!has_worker && !is_awaited && multiplexer->worker_refusal.length > 0) {
        Text reason = {0};
        text_format(&reason, "no worker of process %d can be debugged: %s", multiplexer->parent,
                    text_string(&multiplexer->worker_refusal));
        multiplexer_send(multiplexer, message_error(fanout->request, text_string(&reason)));
        text_free(&reason);
        fanout->is_answered = true;
    }
    multiplexer->held_attach = NULL;
    fanout->unanswered--;
    finish_if_answered(multiplexer, fanout);
}

void requests_pass_over_slow_workers(Multiplexer *multiplexer) {
    requests_settle_attach(multiplexer);
    for (size_t index = 0; index < multiplexer->workers.count; index++) {
        const Worker *worker = multiplexer->workers.items[index];
        for (size_t each = 0; each < worker->questions.count; each++) {
            Fanout *fanout = worker->questions.items[each].fanout;
            if (fanout && fanout->is_for_all && fanout->body && !fanout->is_answered &&
                uv_now(&multiplexer->loop) - fanout->asked_at >= SLOW_MILLISECONDS) {
                multiplexer_notify(multiplexer, "Process %d has not answered '%s' yet.",
                                   worker->server.pid, command_of(fanout));
                respond(multiplexer, fanout);
            }
        }
    }
}

/* ---- Requests for all, or for none ---- */

static void ask_all(Multiplexer *multiplexer, Fanout *fanout) {
    fanout->is_for_all = true;
    for (size_t index = 0; index < multiplexer->workers.count; index++) {
        worker_ask(multiplexer->workers.items[index], command_of(fanout), copy_arguments(fanout),
                   fanout, NULL);
    }
}

/* The process that was attached to answers for all, so that its refusal is the session's. */
static void handle_initialize(Multiplexer *multiplexer, Fanout *fanout) {
    cJSON_Delete(multiplexer->initialize_arguments);
    multiplexer->initialize_arguments = copy_arguments(fanout);
    if (multiplexer->parent == 0) {
        succeed(fanout, capabilities_of_every_server());
        return;
    }
    if (multiplexer->last_worker == 0 && multiplexer->candidates.count > 0) {
        worker_open(multiplexer, &multiplexer->candidates.items[0].server);
        ARRAY_REMOVE(&multiplexer->candidates, 0);
    }
    if (multiplexer->workers.count == 0) {
        refuse(fanout, "no process is being debugged");
    } else {
        worker_ask(multiplexer->workers.items[0], "initialize", copy_arguments(fanout), fanout,
                   NULL);
    }
}

static void handle_attach(Multiplexer *multiplexer, Fanout *fanout) {
    if (multiplexer->attach_arguments) {
        refuse(fanout, "this client is already attached");
        return;
    }
    cJSON *arguments = copy_arguments(fanout);
    multiplexer->attach_arguments = arguments ? arguments : cJSON_CreateObject();
    if (multiplexer->workers.count > 0) {
        Worker *first = multiplexer->workers.items[0];
        worker_ask(first, "attach", worker_attach_arguments(multiplexer, true), fanout, NULL);
        worker_ask(first, "threads", NULL, NULL, NULL);
        if (multiplexer->follows_workers && process_is_master(multiplexer->parent)) {
            multiplexer->held_attach = fanout;
            fanout->unanswered++;
        }
    }
    candidates_place(multiplexer);
}

static void handle_configuration_done(Multiplexer *multiplexer, Fanout *fanout) {
    ask_all(multiplexer, fanout);
    multiplexer->is_configured = true;
    candidates_place(multiplexer);
}

static void handle_disconnect(Multiplexer *multiplexer, Fanout *fanout) {
    multiplexer->is_leaving = true;
    arrivals_close(&multiplexer->arrivals);
    multiplexer_explain_no_lua(multiplexer);
    succeed(fanout, NULL); /* So that a frozen process cannot keep the client from leaving. */
    ask_all(multiplexer, fanout);
}

static void handle_cancel(Multiplexer *multiplexer, Fanout *fanout) {
    int64_t cancelled = json_integer(json_member(fanout->request, "arguments"), "requestId", -1);
    for (size_t index = 0; index < multiplexer->workers.count; index++) {
        Worker *worker = multiplexer->workers.items[index];
        for (size_t each = 0; each < worker->questions.count; each++) {
            Question question = worker->questions.items[each];
            if (question.fanout && json_integer(question.fanout->request, "seq", 0) == cancelled) {
                cJSON *arguments = cJSON_CreateObject();
                cJSON_AddNumberToObject(arguments, "requestId", (double)question.sequence);
                worker_ask(worker, "cancel", arguments, NULL, NULL);
            }
        }
    }
}

static void handle_profile(Multiplexer *multiplexer, Fanout *fanout) {
    const cJSON *arguments = json_member(fanout->request, "arguments");
    multiplexer->is_profiling = !cJSON_IsFalse(json_member(arguments, "enabled"));
    ask_all(multiplexer, fanout);
}

/* The list is empty while there is no worker. */
static void handle_listing(Multiplexer *multiplexer, Fanout *fanout) {
    cJSON *empty = cJSON_CreateObject();
    bool is_threads = message_is(fanout->request, "request", "threads");
    cJSON_AddArrayToObject(empty, is_threads ? "threads" : "sources");
    succeed(fanout, empty);
    ask_all(multiplexer, fanout);
}

/* ---- Requests for one ---- */

static Worker *find_worker(const Multiplexer *multiplexer, int number) {
    for (size_t index = 0; index < multiplexer->workers.count; index++) {
        if (multiplexer->workers.items[index]->number == number) {
            return multiplexer->workers.items[index];
        }
    }
    return NULL;
}

/* With no id, it goes to the process that the client has named last, or else to the oldest. */
static void route(Multiplexer *multiplexer, Fanout *fanout) {
    cJSON *arguments = copy_arguments(fanout);
    int owner = ids_import(&multiplexer->ids, arguments);
    bool is_general = owner == IDS_NO_OWNER;
    Worker *worker = find_worker(multiplexer, is_general ? multiplexer->current_worker : owner);
    if (is_general && multiplexer->workers.count == 0) {
        refuse(fanout, "no process is running Lua now");
    } else if (is_general &&
               (message_is(fanout->request, "request", "pause") || is_reload(fanout))) {
        ask_all(multiplexer, fanout);
    } else if (worker || is_general) {
        worker = worker ? worker : multiplexer->workers.items[0];
        multiplexer->current_worker = worker->number;
        worker_ask(worker, command_of(fanout), arguments, fanout, NULL);
        return;
    } else {
        refuse(fanout, owner == IDS_BAD_OWNER
                           ? "that id is stale or unknown, or belongs to another process"
                           : "that process has ended");
    }
    cJSON_Delete(arguments);
}

void requests_take(Multiplexer *multiplexer, cJSON *request) {
    static const struct {
        const char *command;
        void (*handle)(Multiplexer *multiplexer, Fanout *fanout);
    } handlers[] = {
        {"initialize", handle_initialize},
        {"attach", handle_attach},
        {"launch", handle_attach},
        {"configurationDone", handle_configuration_done},
        {"disconnect", handle_disconnect},
        {"cancel", handle_cancel},
        {"threads", handle_listing},
        {"loadedSources", handle_listing},
        {"moonstep/profile", handle_profile},
    };
    Fanout *fanout = malloc(sizeof *fanout);
    if (!fanout) {
        multiplexer_send(multiplexer, message_error(request, "out of memory"));
        cJSON_Delete(request);
        return;
    }
    *fanout = (Fanout){.request = request, .asked_at = uv_now(&multiplexer->loop)};
    __auto_type handle = breakpoints_are_set_by(request) ? breakpoints_set : route;
    for (size_t index = 0; index < COUNT_OF(handlers); index++) {
        if (message_is(request, "request", handlers[index].command)) {
            handle = handlers[index].handle;
        }
    }
    handle(multiplexer, fanout);
    finish_if_answered(multiplexer, fanout);
    requests_settle_attach(multiplexer);
}
