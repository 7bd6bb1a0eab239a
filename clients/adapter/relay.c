#include "adapter/relay.h"

static void replace_member(cJSON *object, const char *name, const cJSON *value) {
    cJSON_DeleteItemFromObjectCaseSensitive(object, name);
    cJSON_AddItemToObject(object, name, cJSON_Duplicate(value, true));
}

static void return_response(Relay *relay, cJSON *response, int64_t sequence) {
    for (size_t index = 0; index < relay->unanswered.count; index++) {
        cJSON *request = relay->unanswered.items[index].request;
        if (relay->unanswered.items[index].sequence != sequence) {
            continue;
        }
        ARRAY_REMOVE(&relay->unanswered, index);
        replace_member(response, "request_seq", json_member(request, "seq"));
        replace_member(response, "command", json_member(request, "command"));
        cJSON_Delete(request);
        relay->handlers->message(relay->context, response);
        return;
    }
    cJSON_Delete(response);
}

static void take_own_response(Relay *relay, cJSON *response, int64_t sequence) {
    if (sequence == relay->disconnect_sequence) {
        connection_close(relay->connection);
    } else if (json_is_true(response, "success")) {
        relay->handlers->initialized(relay->context, cJSON_DetachItemFromObject(response, "body"));
    } else {
        connection_abort(relay->connection, json_string(response, "message", "it was refused"));
    }
    cJSON_Delete(response);
}

static void on_message(void *context, cJSON *message) {
    Relay *relay = context;
    int64_t sequence = json_integer(message, "request_seq", -1);
    if (message_is(message, "request", NULL)) {
        ReverseRequest request = {.server_sequence = json_integer(message, "seq", 0)};
        request.editor_sequence = relay->handlers->request(relay->context, message);
        (void)ARRAY_PUSH(&relay->reversed, request);
    } else if (!message_is(message, "response", NULL)) {
        relay->handlers->message(relay->context, message);
    } else if (sequence == relay->initialize_sequence || sequence == relay->disconnect_sequence) {
        take_own_response(relay, message, sequence);
    } else {
        return_response(relay, message, sequence);
    }
}

static void refuse(Relay *relay, cJSON *request, const char *reason) {
    relay->handlers->message(relay->context, message_error(request, reason));
    cJSON_Delete(request);
}

static void on_closed(void *context, const char *reason) {
    Relay *relay = context;
    relay->connection = NULL;
    Text explanation = {0};
    relay->handlers->explain(relay->context, reason, &explanation);
    reason = explanation.length > 0 ? text_string(&explanation) : reason;
    bool is_told = relay->unanswered.count > 0 || relay->disconnect_sequence != 0;
    for (size_t index = 0; index < relay->unanswered.count; index++) {
        refuse(relay, relay->unanswered.items[index].request,
               reason ? reason : "the program closed the connection");
    }
    ARRAY_FREE(&relay->unanswered);
    ARRAY_FREE(&relay->reversed);
    relay->handlers->closed(relay->context, is_told ? NULL : reason);
    text_free(&explanation);
}

static const ConnectionHandlers handlers = {.message = on_message, .closed = on_closed};

static bool initialize(Relay *relay, const cJSON *initialize_arguments) {
    if (!relay->connection) {
        return false;
    }
    cJSON *request = message_request("initialize", cJSON_Duplicate(initialize_arguments, true));
    relay->initialize_sequence = connection_send(relay->connection, request);
    relay->disconnect_sequence = 0;
    return true;
}

bool relay_open(Relay *relay, uv_loop_t *loop, const Address *address, const char *token,
                const cJSON *initialize_arguments) {
    relay->connection = connection_dial(loop, address, token, &handlers, relay);
    return initialize(relay, initialize_arguments);
}

bool relay_open_pipes(Relay *relay, uv_loop_t *loop, int input, int output,
                      const cJSON *initialize_arguments) {
    relay->connection = connection_open_pipes(loop, input, output, &handlers, relay);
    return initialize(relay, initialize_arguments);
}

/* A `cancel` names a request by the editor's number, which means nothing to the server. */
static void renumber_cancel(const Relay *relay, cJSON *arguments) {
    int64_t cancelled = json_integer(arguments, "requestId", -1);
    cJSON_DeleteItemFromObjectCaseSensitive(arguments, "requestId");
    for (size_t index = 0; index < relay->unanswered.count; index++) {
        const RelayedRequest *relayed = &relay->unanswered.items[index];
        if (json_integer(relayed->request, "seq", 0) == cancelled) {
            cJSON_AddNumberToObject(arguments, "requestId", (double)relayed->sequence);
        }
    }
}

void relay_forward(Relay *relay, cJSON *request, const char *command) {
    if (!relay->connection) {
        refuse(relay, request, "no program is being debugged");
        return;
    }
    cJSON *arguments = cJSON_DetachItemFromObjectCaseSensitive(request, "arguments");
    if (message_is(request, "request", "cancel") && cJSON_IsObject(arguments)) {
        renumber_cancel(relay, arguments);
    }
    command = command ? command : json_string(request, "command", "");
    int64_t sequence = connection_send(relay->connection, message_request(command, arguments));
    if (!ARRAY_PUSH(&relay->unanswered, (RelayedRequest){sequence, request})) {
        refuse(relay, request, "out of memory");
    }
}

void relay_respond(Relay *relay, cJSON *response) {
    cJSON *sequence = cJSON_GetObjectItemCaseSensitive(response, "request_seq");
    for (size_t index = 0; index < relay->reversed.count; index++) {
        ReverseRequest request = relay->reversed.items[index];
        if (request.editor_sequence == json_integer(response, "request_seq", -1)) {
            ARRAY_REMOVE(&relay->reversed, index);
            cJSON_SetNumberHelper(sequence, (double)request.server_sequence);
            connection_send(relay->connection, response);
            return;
        }
    }
    cJSON_Delete(response);
}

void relay_leave(Relay *relay) {
    if (relay->connection && relay->disconnect_sequence == 0) {
        relay->disconnect_sequence =
            connection_send(relay->connection, message_request("disconnect", NULL));
    }
}
