#include "dap/message.h"

#include <string.h>

#include "text/array.h"

/* Adds the last member, if there is one, and gives the message or NULL. */
static cJSON *finish(cJSON *message, const char *name, cJSON *content) {
    if (content && !cJSON_AddItemToObjectCS(message, name, content)) {
        cJSON_Delete(content);
    }
    return message;
}

static cJSON *begin(const char *type, const char *name_member, const char *name) {
    cJSON *message = cJSON_CreateObject();
    if (!cJSON_AddStringToObject(message, "type", type) ||
        !cJSON_AddStringToObject(message, name_member, name)) {
        cJSON_Delete(message);
        return NULL;
    }
    return message;
}

static cJSON *begin_response(const cJSON *request, bool success) {
    cJSON *response = begin("response", "command", json_string(request, "command", ""));
    double sequence = (double)json_integer(request, "seq", 0);
    if (!cJSON_AddNumberToObject(response, "request_seq", sequence) ||
        !cJSON_AddBoolToObject(response, "success", success)) {
        cJSON_Delete(response);
        return NULL;
    }
    return response;
}

cJSON *message_request(const char *command, cJSON *arguments) {
    return finish(begin("request", "command", command), "arguments", arguments);
}

cJSON *message_response(const cJSON *request, cJSON *body) {
    return finish(begin_response(request, true), "body", body);
}

cJSON *message_event(const char *event, cJSON *body) {
    return finish(begin("event", "event", event), "body", body);
}

/* The body stays empty: `body.error` would be a format string, and editors show `message` when it
 * is absent. */
cJSON *message_error(const cJSON *request, const char *reason) {
    cJSON *response = begin_response(request, false);
    cJSON_AddStringToObject(response, "message", reason);
    return finish(response, "body", cJSON_CreateObject());
}

bool message_is(const cJSON *message, const char *type, const char *name) {
    const char *name_member = strcmp(type, "event") == 0 ? "event" : "command";
    return strcmp(json_string(message, "type", ""), type) == 0 &&
           (!name || strcmp(json_string(message, name_member, ""), name) == 0);
}

static const char *envelope_mistake(const cJSON *message) {
    if (message_is(message, "response", NULL) || message_is(message, "event", NULL)) {
        return NULL;
    }
    if (!message_is(message, "request", NULL)) {
        return "a message must be an object whose 'type' is request, response or event";
    }
    if (!json_is_integer(json_member(message, "seq"))) {
        return "a request's 'seq' must be an integer";
    }
    return json_string(message, "command", NULL) ? NULL : "a request's 'command' must be a string";
}

cJSON *message_parse(const char *bytes, size_t length, size_t value_limit, Text *reason) {
    cJSON *message = json_parse(bytes, length, value_limit, reason);
    const char *mistake = message ? envelope_mistake(message) : NULL;
    if (mistake) {
        text_truncate(reason, 0);
        text_append_string(reason, mistake);
    }
    bool can_answer = json_is_integer(json_member(message, "seq")) &&
                      (mistake || message_is(message, "request", NULL));
    if (reason->length > 0 && !can_answer) {
        cJSON_Delete(message);
        return NULL;
    }
    return message;
}

bool message_tells_of_resuming(const cJSON *message) {
    static const char *const commands[] = {"continue", "next", "stepIn", "stepOut"};
    for (size_t index = 0; index < COUNT_OF(commands); index++) {
        if (message_is(message, "response", commands[index])) {
            return json_is_true(message, "success");
        }
    }
    return message_is(message, "event", "continued");
}
