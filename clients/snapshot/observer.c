#include "snapshot/observer.h"

#include "library/files.h"
#include "library/processes.h"
#include "platform/sigpipe.h"
#include "transport/token.h"

static bool introduce(DapClient *client, cJSON *arguments, int64_t timeout, Text *error) {
    int64_t sequence = client_send(client, message_request("moonstep/observe", arguments));
    cJSON *body = client_result(client, sequence, timeout, error);
    cJSON_Delete(body);
    return body != NULL;
}

/* A far side is given the token, or else looks in its own environment. */
static DapClient *connect_here(const cJSON *target, Text *error) {
    const char *token = json_string(json_member(target, "remoteEditor"), "token", NULL);
    int pid = (int)json_integer(target, "pid", 0);
    ServerRecord server = {0};
    bool is_found =
        pid != 0 ? process_find_server(pid, PROCESS_ANSWER_LIMIT, &server, error) &&
                       process_choose_token(&server, &token, error)
                 : address_parse(&server.address, json_string(target, "address", ""), error) &&
                       (token || token_from_environment(&token, error));
    DapClient *client =
        is_found ? client_connect(&server.address, token, PROCESS_ANSWER_LIMIT, error) : NULL;
    if (client && !introduce(client, NULL, PROCESS_ANSWER_LIMIT, error)) {
        client_close(client);
        return NULL;
    }
    return client;
}

bool observer_open(ObserverLink *link, const cJSON *target, Text *error) {
    *link = (ObserverLink){0};
    if (!json_member(target, "via")) {
        link->client = connect_here(target, error);
        return link->client != NULL;
    }
    const char *token = NULL;
    ViaPipes pipes;
    if (token_from_environment(&token, error)) {
        link->via = via_start_command((Arguments){target, error}, (const char *[]){"observe", NULL},
                                      &pipes);
    }
    link->client = link->via ? client_open_pipes(pipes.input, pipes.output, error) : NULL;
    /* A login may wait for a person. */
    return link->client &&
           introduce(link->client, via_far_settings(target, token), CLIENT_WAIT_FOREVER, error);
}

void observer_close(ObserverLink *link, Text *error) {
    if (link->client) {
        client_close(link->client);
    }
    Text failure = {0};
    if (link->via) {
        via_finish(link->via, error->bytes, &failure);
    }
    if (failure.length > 0 && error->length > 0) {
        text_truncate(error, 0);
        text_append_string(error, text_string(&failure));
    }
    text_free(&failure);
}

static cJSON *pass_on(DapClient **server, cJSON *request, Text *refusal) {
    if (!*server) {
        *server = connect_here(json_member(request, "arguments"), refusal);
        return *server ? cJSON_CreateObject() : NULL;
    }
    cJSON *copy = message_request(json_string(request, "command", ""),
                                  cJSON_DetachItemFromObjectCaseSensitive(request, "arguments"));
    return client_result(*server, client_send(*server, copy), CLIENT_WAIT_FOREVER, refusal);
}

int observer_relay(Text *error) {
    sigpipe_ignore();
    DapClient *near_side = client_open_pipes(FILE_INPUT, FILE_OUTPUT, error);
    if (!near_side) {
        return EXIT_FAILURE;
    }
    DapClient *server = NULL;
    for (cJSON *request; (request = client_receive(near_side, CLIENT_WAIT_FOREVER));) {
        Text refusal = {0};
        cJSON *body = pass_on(&server, request, &refusal);
        client_send(near_side, body ? message_response(request, body)
                                    : message_error(request, text_string(&refusal)));
        cJSON_Delete(request);
        text_free(&refusal);
    }
    if (server) {
        client_close(server);
    }
    client_close(near_side);
    return EXIT_SUCCESS;
}
