#include "requests.h"

#include "dap/request.h"
#include "text/array.h"

enum {
    REMEMBERED_LIMIT = 256,
    DEPTH_LIMIT = 3,
    ITEM_LIMIT = 4,
    STRING_LIMIT = 48
};

/* clang-format off */
static const char *const names[] = {
    "allThreads", "base64", "breakpoints", "column", "columnsStartAt1", "condition", "context",
    "coroutine", "count", "dataId", "endColumn", "endLine", "exact", "expression", "filter",
    "filterId", "filterOptions", "filters", "format", "frameId", "granularity", "hex",
    "hitCondition", "index", "instructionCount", "instructionOffset", "instructionReference",
    "level", "levels", "line", "linesStartAt1", "localRoot", "locationReference", "logMessage",
    "memoryReference", "message", "name", "offset", "path", "pathFormat", "pathMappings",
    "rawValues", "record", "reference", "remoteRoot", "requestId", "skipFiles", "source",
    "sourceReference", "start", "startFrame", "stopOnEntry", "supportsVariablePaging", "targetId",
    "text", "threadId", "type", "value", "variablesReference", "what",
};
static const char *const strings[] = {
    "", "shared", "shared.name", "sleeper", "long", "inner", "...", "count = nil", "fail(shared)",
    "while true do end", "{shared} {", "%2", "hover", "repl", "watch", "clipboard", "indexed",
    "named", "instruction", "all", "coroutine", "uncaught", "integer", "float", "string", "nSlutfL",
};
/* clang-format on */
static const double extremes[] = {-1,     0.5,    65536,   INT32_MAX, INT32_MIN,
                                  0x1p32, 0x1p53, -0x1p53, 1e300};

static size_t choose(Requests *requests, size_t count) {
    if (requests->remaining == 0) {
        return 0;
    }
    requests->remaining--;
    return *requests->bytes++ % count;
}

static void set_member(cJSON *object, const char *name, cJSON *value) {
    cJSON_DeleteItemFromObjectCaseSensitive(object, name);
    cJSON_AddItemToObject(object, name, value);
}

/* With no slash, a string that is taken as a path stays in the working directory. */
static cJSON *make_string(Requests *requests) {
    char string[STRING_LIMIT] = {0};
    size_t length = choose(requests, STRING_LIMIT);
    for (size_t index = 0; index < length; index++) {
        size_t byte = choose(requests, UINT8_MAX + 1);
        string[index] = (char)(byte == '/' ? ' ' : byte);
    }
    return cJSON_CreateString(string);
}

static cJSON *make_value(Requests *requests, int depth);

static cJSON *add_items(Requests *requests, cJSON *parent, int depth) {
    for (size_t count = choose(requests, ITEM_LIMIT + 1); count > 0; count--) {
        if (cJSON_IsArray(parent)) {
            cJSON_AddItemToArray(parent, make_value(requests, depth));
        } else {
            const char *name = names[choose(requests, COUNT_OF(names))];
            set_member(parent, name, make_value(requests, depth));
        }
    }
    return parent;
}

static cJSON *make_value(Requests *requests, int depth) {
    enum {
        NONE,
        BOOLEAN,
        SMALL,
        EXTREME,
        KNOWN,
        RAW,
        REMEMBERED,
        OBJECT,
        USUAL,
        LIST,
        KINDS
    };
    switch (choose(requests, depth < DEPTH_LIMIT ? KINDS : OBJECT)) {
    case BOOLEAN:
        return cJSON_CreateBool(choose(requests, 2) == 1);
    case SMALL:
        return cJSON_CreateNumber((double)choose(requests, 40));
    case EXTREME:
        return cJSON_CreateNumber(extremes[choose(requests, COUNT_OF(extremes))]);
    case KNOWN:
        return cJSON_CreateString(strings[choose(requests, COUNT_OF(strings))]);
    case RAW:
        return make_string(requests);
    case REMEMBERED: {
        size_t index = choose(requests, (size_t)cJSON_GetArraySize(requests->remembered));
        return cJSON_Duplicate(cJSON_GetArrayItem(requests->remembered, (int)index), true);
    }
    case OBJECT:
        return add_items(requests, cJSON_CreateObject(), depth + 1);
    case USUAL:
        return add_items(requests, cJSON_Duplicate(requests->usual, true), depth + 1);
    case LIST:
        return add_items(requests, cJSON_CreateArray(), depth + 1);
    default:
        return cJSON_CreateNull();
    }
}

cJSON *requests_usual(const Requests *requests, const char *command) {
    return message_request(command, cJSON_Duplicate(requests->usual, true));
}

cJSON *requests_next(Requests *requests, bool *resumes) {
    size_t row_count = 1;
    while (request_table[row_count].command) {
        row_count++;
    }
    const RequestRow *row = &request_table[choose(requests, row_count)];
    *resumes = row->place == REQUEST_RESUMING;
    cJSON *request = requests_usual(requests, row->command);
    add_items(requests, cJSON_GetObjectItemCaseSensitive(request, "arguments"), 0);
    return request;
}

void requests_learn(Requests *requests, const cJSON *message) {
    static const char *const ids[] = {"threadId", "variablesReference", "memoryReference",
                                      "dataId"};
    const cJSON *member = NULL;
    cJSON_ArrayForEach(member, message) {
        requests_learn(requests, member);
    }
    for (size_t index = 0; index < COUNT_OF(ids); index++) {
        member = json_member(message, ids[index]);
        if (cJSON_IsString(member) || json_integer(message, ids[index], 0) != 0) {
            set_member(requests->usual, ids[index], cJSON_Duplicate(member, true));
        }
    }
    if ((member = cJSON_GetArrayItem(json_member(message, "stackFrames"), 0))) {
        set_member(requests->usual, "frameId", cJSON_Duplicate(json_member(member, "id"), true));
    }
    if (message_is(message, "event", "stopped")) {
        set_member(requests->usual, "frameId", cJSON_CreateNull());
        set_member(requests->usual, "variablesReference", cJSON_CreateNull());
        set_member(requests->usual, "memoryReference", cJSON_CreateNull());
    }
    if (cJSON_IsString(message) || cJSON_IsNumber(message)) {
        cJSON_InsertItemInArray(requests->remembered, 0, cJSON_Duplicate(message, false));
        cJSON_DeleteItemFromArray(requests->remembered, REMEMBERED_LIMIT);
    }
}

Requests requests_open(const uint8_t *bytes, size_t size, const char *program_path) {
    cJSON *usual =
        cJSON_Parse("{\"expression\":\"shared\",\"name\":\"count\",\"value\":\"1\","
                    "\"text\":\"shared.\",\"line\":25,\"filters\":[],\"instructionCount\":4,"
                    "\"breakpoints\":[{\"line\":10,\"name\":\"fail\"}]}");
    cJSON_AddStringToObject(cJSON_AddObjectToObject(usual, "source"), "path", program_path);
    return (Requests){bytes, size, usual, cJSON_Parse("[0]")};
}

void requests_close(Requests *requests) {
    cJSON_Delete(requests->usual);
    cJSON_Delete(requests->remembered);
}
