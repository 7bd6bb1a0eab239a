#include "profile/sampling.h"

#include "launch/via.h"
#include "library/client.h"
#include "library/files.h"
#include "library/processes.h"
#include "library/unprepared.h"
#include "platform/processes.h"
#include "stacks/outside_sampler.h"
#include "text/array.h"
#include "transport/token.h"

/* Milliseconds. */
enum {
    /* It is also the time between two readings from outside. */
    POLL_INTERVAL = 10,
    DESCENDANT_ANSWER_LIMIT = 1000,
    STOP_LIMIT = 2000,
    FAR_STOP_LIMIT = 2 * STOP_LIMIT,
};

/* It has one of the two, or neither once it has ended. */
typedef struct SampleSource {
    DapClient *client;
    OutsideSampler *sampler;
    int pid; /* 0 if it is not known. */
    bool has_told_end;
    int64_t stop_request;
} SampleSource;

struct Sampling {
    const cJSON *target; /* While it starts. */
    BatchCallback *callback;
    void *context;
    ARRAY(SampleSource) sources;
    Via *via;
};

__attribute__((format(printf, 2, 3))) static void pass_note(const Sampling *sampling,
                                                            const char *format, ...) {
    Text note = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&note, format, arguments);
    va_end(arguments);
    cJSON *batch = cJSON_CreateObject();
    cJSON_AddStringToObject(batch, "note", text_string(&note));
    sampling->callback(sampling->context, batch);
    cJSON_Delete(batch);
    text_free(&note);
}

static void close_source(SampleSource *source) {
    if (source->client) {
        client_close(source->client);
    }
    outside_sampler_stop(source->sampler);
    *source = (SampleSource){0};
}

static bool add_source(Sampling *sampling, SampleSource source, Text *error) {
    if (!ARRAY_PUSH(&sampling->sources, source)) {
        text_append_string(error, "out of memory");
        close_source(&source);
        return false;
    }
    return true;
}

/* ---- Starting ---- */

static bool ask(DapClient *client, cJSON *request, int64_t timeout, Text *error) {
    cJSON *body = client_result(client, client_send(client, request), timeout, error);
    cJSON_Delete(body);
    return body != NULL;
}

static bool add_server(Sampling *sampling, const ServerRecord *server, const char *token,
                       Text *error) {
    DapClient *client = client_connect(&server->address, token, PROCESS_ANSWER_LIMIT, error);
    if (!client) {
        return false;
    }
    if (!ask(client, message_request("moonstep/observe", NULL), PROCESS_ANSWER_LIMIT, error) ||
        !ask(client, message_request("moonstep/profile", NULL), PROCESS_ANSWER_LIMIT, error)) {
        client_close(client);
        return false;
    }
    return add_source(sampling, (SampleSource){.client = client, .pid = server->pid}, error);
}

static bool add_port(Sampling *sampling, Text *error) {
    ServerRecord server = {0};
    const char *token = json_string(sampling->target, "token", NULL);
    return address_parse(&server.address, json_string(sampling->target, "address", ""), error) &&
           (token || token_from_environment(&token, error)) &&
           add_server(sampling, &server, token, error);
}

static bool add_server_of(Sampling *sampling, int pid, int64_t timeout, Text *error) {
    ServerRecord server;
    const char *token = json_string(sampling->target, "token", NULL);
    return process_find_server(pid, timeout, &server, error) &&
           process_choose_token(&server, &token, error) &&
           add_server(sampling, &server, token, error);
}

/* A process that can have no server can still be read. */
static bool add_process(Sampling *sampling, int pid, int64_t timeout, Text *error) {
    Text obstacle = {0};
    Text unreadable = {0};
    bool is_added = !json_is_true(sampling->target, "outside") &&
                    add_server_of(sampling, pid, timeout, &obstacle);
    OutsideSampler *sampler = is_added ? NULL : outside_sampler_start(pid, &unreadable);
    if (sampler && obstacle.length > 0) {
        pass_note(sampling, "Process %d was read from outside: %s", pid, obstacle.bytes);
    }
    if (sampler) {
        is_added = add_source(sampling, (SampleSource){.sampler = sampler, .pid = pid}, error);
    } else if (!is_added) {
        text_append_string(error, text_string(obstacle.length > 0 ? &obstacle : &unreadable));
    }
    text_free(&obstacle);
    text_free(&unreadable);
    return is_added;
}

/* One that has ended, or that has no Lua, is no loss. */
static void add_if_descendant(void *context, int pid) {
    Sampling *sampling = context;
    Text error = {0};
    if (process_is_descendant(pid, (int)json_integer(sampling->target, "pid", 0)) &&
        !add_process(sampling, pid, DESCENDANT_ANSWER_LIMIT, &error) && unprepared_has_state(pid)) {
        pass_note(sampling, "Process %d was not sampled: %s", pid, text_string(&error));
    }
    text_free(&error);
}

static bool add_family(Sampling *sampling, int pid, Text *error) {
    Text own_error = {0};
    bool has_own = add_process(sampling, pid, PROCESS_ANSWER_LIMIT, &own_error);
    if (!cJSON_IsFalse(json_member(sampling->target, "workers"))) {
        processes_visit(add_if_descendant, sampling);
    }
    if (sampling->sources.count == 0) {
        text_append_string(error, text_string(&own_error));
    } else if (!has_own && unprepared_has_state(pid)) {
        pass_note(sampling, "Process %d was not sampled: %s", pid, text_string(&own_error));
    }
    text_free(&own_error);
    return sampling->sources.count > 0;
}

static cJSON *describe_far_target(const cJSON *target, const char *token) {
    cJSON *far_target = cJSON_Duplicate(target, true);
    cJSON_DeleteItemFromObjectCaseSensitive(far_target, "via");
    if (token) {
        cJSON_AddStringToObject(far_target, "token", token);
    }
    return far_target;
}

/* A login may wait for a person, so there is no time limit. */
static bool add_far_side(Sampling *sampling, Text *error) {
    const char *token = NULL;
    ViaPipes pipes;
    if (!token_from_environment(&token, error) ||
        !(sampling->via = via_start_command((Arguments){sampling->target, error},
                                            (const char *[]){"sample", NULL}, &pipes))) {
        return false;
    }
    SampleSource source = {.client = client_open_pipes(pipes.input, pipes.output, error)};
    cJSON *target = describe_far_target(sampling->target, token);
    if (source.client) {
        cJSON *request = message_request("moonstep/profile", cJSON_Duplicate(target, true));
        ask(source.client, request, CLIENT_WAIT_FOREVER, error);
    }
    cJSON_Delete(target);
    if (error->length == 0) {
        return add_source(sampling, source, error);
    }
    close_source(&source);
    Text failure = {0};
    via_finish(sampling->via, error->bytes, &failure);
    sampling->via = NULL;
    if (failure.length > 0) {
        text_free(error);
        *error = failure;
    }
    return false;
}

Sampling *sampling_start(const cJSON *target, BatchCallback *callback, void *context, Text *error) {
    Sampling *sampling = malloc(sizeof *sampling);
    if (!sampling) {
        text_append_string(error, "out of memory");
        return NULL;
    }
    *sampling = (Sampling){.target = target, .callback = callback, .context = context};
    int pid = (int)json_integer(target, "pid", 0);
    bool is_started = json_member(target, "via") ? add_far_side(sampling, error)
                      : pid != 0                 ? add_family(sampling, pid, error)
                                                 : add_port(sampling, error);
    sampling->target = NULL;
    if (!is_started) {
        sampling_finish(sampling);
    }
    return is_started ? sampling : NULL;
}

/* ---- Running ---- */

static void pass_messages(const Sampling *sampling, SampleSource *source) {
    for (cJSON *message; (message = client_receive(source->client, 0)); cJSON_Delete(message)) {
        if (message_is(message, "event", "moonstep/samples")) {
            sampling->callback(sampling->context, json_member(message, "body"));
        }
        source->has_told_end |= message_is(message, "event", "terminated");
    }
}

/* Gives whether it goes on. */
static bool advance_source(const Sampling *sampling, SampleSource *source) {
    if (source->sampler) {
        cJSON *batch = outside_sampler_sample(source->sampler);
        if (json_integer(batch, "microseconds", 0) > 0) {
            sampling->callback(sampling->context, batch);
        }
        source->has_told_end = !batch;
        cJSON_Delete(batch);
    } else if (source->client) {
        pass_messages(sampling, source);
    } else {
        return false;
    }
    const char *failure = source->client ? client_failure(source->client) : NULL;
    if (!source->has_told_end && !failure) {
        return true;
    }
    const char *cause = source->has_told_end ? "it has ended" : failure;
    if (source->pid != 0) {
        pass_note(sampling, "Process %d was sampled for only part of the time: %s.", source->pid,
                  cause);
    } else if (!sampling->via || !source->has_told_end) {
        pass_note(sampling, "The program was sampled for only part of the time: %s.", cause);
    }
    close_source(source);
    return false;
}

bool sampling_advance(Sampling *sampling) {
    uv_sleep(POLL_INTERVAL);
    bool goes_on = false;
    for (size_t index = 0; index < sampling->sources.count; index++) {
        goes_on |= advance_source(sampling, &sampling->sources.items[index]);
    }
    return goes_on;
}

/* All are told before any is waited for, so that they stop together. */
void sampling_finish(Sampling *sampling) {
    for (size_t index = 0; index < sampling->sources.count; index++) {
        SampleSource *source = &sampling->sources.items[index];
        if (source->client) {
            cJSON *arguments = cJSON_CreateObject();
            cJSON_AddFalseToObject(arguments, "enabled");
            source->stop_request =
                client_send(source->client, message_request("moonstep/profile", arguments));
        }
    }
    Text ignored = {0};
    for (size_t index = 0; index < sampling->sources.count; index++) {
        SampleSource *source = &sampling->sources.items[index];
        if (source->client) {
            cJSON_Delete(client_result(source->client, source->stop_request,
                                       sampling->via ? FAR_STOP_LIMIT : STOP_LIMIT, &ignored));
            pass_messages(sampling, source);
        }
        close_source(source);
    }
    if (sampling->via) {
        via_finish(sampling->via, NULL, &ignored);
    }
    text_free(&ignored);
    ARRAY_FREE(&sampling->sources);
    free(sampling);
}

/* ---- The far side ---- */

static void send_batch(void *near_side, const cJSON *batch) {
    client_send(near_side, message_event("moonstep/samples", cJSON_Duplicate(batch, true)));
}

/* Any further request is the one to stop. */
static void serve_until_stopped(DapClient *near_side, Sampling *sampling) {
    cJSON *request = NULL;
    while (!(request = client_receive(near_side, 0)) && !client_failure(near_side) &&
           sampling_advance(sampling)) {
    }
    sampling_finish(sampling);
    client_send(near_side,
                request ? message_response(request, NULL) : message_event("terminated", NULL));
    cJSON_Delete(request);
}

/* It leaves only after the near side has, so that nothing which it has sent is lost. */
int sampling_serve(Text *error) {
    DapClient *near_side = client_open_pipes(FILE_INPUT, FILE_OUTPUT, error);
    if (!near_side) {
        return EXIT_FAILURE;
    }
    cJSON *request = client_receive(near_side, CLIENT_WAIT_FOREVER);
    if (request) {
        Text refusal = {0};
        Sampling *sampling =
            sampling_start(json_member(request, "arguments"), send_batch, near_side, &refusal);
        client_send(near_side, sampling ? message_response(request, NULL)
                                        : message_error(request, text_string(&refusal)));
        text_free(&refusal);
        if (sampling) {
            serve_until_stopped(near_side, sampling);
        }
    }
    for (; request; request = client_receive(near_side, CLIENT_WAIT_FOREVER)) {
        cJSON_Delete(request);
    }
    client_close(near_side);
    return EXIT_SUCCESS;
}
