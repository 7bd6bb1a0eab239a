#include "dap/values.h"

#include <inttypes.h>
#include <string.h>

#include "text/encoding.h"

enum {
    /* VS Code makes pages of any more indexed children that are announced, and calls the one of
     * items 101 to 200 [100..199]. Without the number it takes our ranges. */
    CLIENT_PAGE_SIZE = 100,
};

ValueFormat values_read_format(Request *request) {
    Arguments arguments = request_arguments(request);
    return (ValueFormat){argument_boolean(argument_object(arguments, "format"), "hex", false),
                         argument_boolean(arguments, "exact", false)};
}

void values_add(const Client *client, cJSON *object, const char *member, const ValueView *value) {
    cJSON_AddStringToObject(object, member, value->text);
    if (value->type && client->takes_types) {
        cJSON_AddStringToObject(object, "type", value->type);
    }
    json_add_integer(object, "variablesReference", value->has_children ? value->reference : 0);
    bool is_mislabelled = client->acts_like_vscode && value->indexed_count > CLIENT_PAGE_SIZE;
    if (value->has_counts && !is_mislabelled) {
        json_add_integer(object, "indexedVariables", value->indexed_count);
        json_add_integer(object, "namedVariables", value->named_count);
    }
    if (value->has_memory) {
        char digits[sizeof "2147483647"];
        snprintf(digits, sizeof digits, "%d", value->reference);
        cJSON_AddStringToObject(object, "memoryReference", digits);
    }
    if (value->has_location) {
        json_add_integer(object, "valueLocationReference", value->reference);
    }
}

static bool add_exact_text(cJSON *object, const ExactValue *value) {
    if (value->kind != EXACT_STRING || utf8_is_plain_text(value->bytes, value->length)) {
        const char *member = value->kind == EXACT_OBJECT ? "display" : "value";
        return cJSON_AddStringToObject(object, member, value->bytes);
    }
    Text base64 = {0};
    text_append_base64(&base64, value->bytes, value->length);
    bool is_added = !base64.failed && cJSON_AddStringToObject(object, "base64", base64.bytes);
    text_free(&base64);
    return is_added;
}

void values_fill_exact(Request *request, cJSON *object, const ExactValue *value) {
    cJSON_AddStringToObject(object, "type", value->type);
    if (value->kind == EXACT_BOOLEAN) {
        cJSON_AddBoolToObject(object, "value", value->boolean);
    } else if (value->kind != EXACT_NIL && !add_exact_text(object, value)) {
        request_fail(request, "not enough memory");
    }
    if (value->kind == EXACT_OBJECT) {
        char address[sizeof "0x0123456789abcdef"];
        snprintf(address, sizeof address, "0x%" PRIxPTR, value->address);
        cJSON_AddStringToObject(object, "address", address);
        json_add_integer(object, "reference", value->reference);
    }
}

static ExactValue read_text(ExactKind kind, const char *text) {
    return (ExactValue){.kind = kind, .bytes = text, .length = strlen(text)};
}

static ExactValue read_base64(Request *request, const char *base64) {
    Text *bytes = &request->decoded;
    if (!text_decode_base64(bytes, base64, strlen(base64)) || bytes->failed) {
        request_fail(request, "the string is not valid base64");
    }
    return (ExactValue){.kind = EXACT_STRING, .bytes = text_string(bytes), .length = bytes->length};
}

ExactValue values_read_exact(Request *request, Arguments value) {
    static const char *const spelled_types[] = {
        [EXACT_INTEGER] = "integer", [EXACT_FLOAT] = "float", [EXACT_STRING] = "string"};
    int reference = argument_integer(value, "reference", 0);
    const char *expression = argument_string(value, "expression", NULL);
    if (reference || expression) {
        return reference ? (ExactValue){.kind = EXACT_OBJECT, .reference = reference}
                         : read_text(EXACT_EXPRESSION, expression);
    }
    const char *type = argument_required_string(value, "type");
    if (strcmp(type, "boolean") == 0 && argument_require(value, "value")) {
        return (ExactValue){EXACT_BOOLEAN, .boolean = argument_boolean(value, "value", false)};
    }
    if (strcmp(type, "string") == 0 && argument_is_present(value, "base64")) {
        return read_base64(request, argument_required_string(value, "base64"));
    }
    for (ExactKind kind = EXACT_INTEGER; kind <= EXACT_STRING; kind++) {
        if (strcmp(type, spelled_types[kind]) == 0) {
            return read_text(kind, argument_required_string(value, "value"));
        }
    }
    if (strcmp(type, "nil") != 0 && !request_has_failed(request)) {
        request_fail(request, "a value of type '%s' needs a reference", type);
    }
    return (ExactValue){.kind = EXACT_NIL};
}

void values_invalidate(Request *request) {
    if (request->client->takes_invalidated_events) {
        cJSON *body = cJSON_CreateObject();
        json_add(body, "areas", cJSON_CreateStringArray(&(const char *){"variables"}, 1));
        client_send_event(request->client, "invalidated", body);
    }
}
