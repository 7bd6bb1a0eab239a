/* The requests that show where the program is: its frames, its error, and its instructions. */
#include "core/control/instructions.h"
#include "dap/handlers.h"

enum {
    /* Frames in one response; `totalFrames` tells a client to ask for more. A stock Lua takes time
     * in proportion to the level to find each one. */
    FRAME_PAGE_LIMIT = 10000,
    /* An editor asks for 400. */
    DISASSEMBLY_LIMIT = 100 * 1000,
    INSTRUCTION_TEXT_CAPACITY = 256,
    RECENT_SOURCES = 16,
};

/* Describing a source looks at its file, so the entries of one response share recent ones. */
typedef struct LocatedList {
    const Request *request;
    struct {
        const Chunk *chunk;
        int original;
        const cJSON *description;
    } recent[RECENT_SOURCES];
    size_t described;
} LocatedList;

static void add_location(LocatedList *list, cJSON *entry, const char *member, Location location) {
    const Client *client = list->request->client;
    Sources *sources = client->server->sources;
    SourcePlace place = sources_place(sources, location.chunk, location.position);
    for (size_t index = 0; index < RECENT_SOURCES; index++) {
        if (list->recent[index].chunk == location.chunk &&
            list->recent[index].original == place.original) {
            json_add_named(entry, member, cJSON_Duplicate(list->recent[index].description, true));
            client_add_position(client, entry, place.position);
            return;
        }
    }
    json_add_named(entry, member,
                   json_printed(dap_sources_describe(sources, location.chunk, place.original)));
    client_add_position(client, entry, place.position);
    size_t oldest = list->described++ % RECENT_SOURCES;
    list->recent[oldest].chunk = location.chunk;
    list->recent[oldest].original = place.original;
    list->recent[oldest].description = json_member(entry, member);
}

static void add_address(cJSON *object, const char *name, uint64_t address) {
    char text[] = "0x0000000000000000";
    for (char *digit = text + sizeof text - 1; address > 0; address /= 16) {
        *--digit = "0123456789abcdef"[address % 16];
    }
    json_add_named(object, name, cJSON_CreateString(text));
}

static void add_frame(void *context, const FrameView *frame) {
    LocatedList *list = context;
    const Request *request = list->request;
    cJSON *description = json_append_object(request->list);
    CodePlace place = frame->place;
    json_add_integer(description, "id", frame->id);
    json_add_named(description, "name", cJSON_CreateString(frame->name));
    Location location = location_of_place(place);
    if (location.chunk) {
        location.position.column = engine_instruction(place.code, place.position).column;
        add_location(list, description, "source", location);
    } else {
        json_add_integer(description, "line", 0);
    }
    if (!json_member(description, "column")) {
        json_add_integer(description, "column",
                         place.line > 0 ? 1 + request->client->column_offset : 0);
    }
    if (!place.code) {
        cJSON_AddStringToObject(description, "presentationHint",
                                frame->is_lost ? "label" : "subtle");
    } else if (place.position >= 0) {
        add_address(description, "instructionPointerReference",
                    instruction_address(state_debuggee(request->state), place));
    }
}

bool handle_stack_trace(Request *request) {
    Arguments arguments = request_arguments(request);
    int start = argument_count(arguments, "startFrame", 0);
    int count = argument_count(arguments, "levels", 0);
    if (request_has_failed(request)) {
        return false;
    }
    count = count == 0 || count > FRAME_PAGE_LIMIT ? FRAME_PAGE_LIMIT : count;
    request->list = cJSON_AddArrayToObject(request->body, "stackFrames");
    LocatedList list = {.request = request};
    json_add_integer(request->body, "totalFrames",
                     stack_trace(state_stack(request->state), start, count, add_frame, &list));
    return true;
}

bool handle_exception_info(Request *request) {
    static const char *const break_modes[] = {
        [FILTER_UNCAUGHT] = "unhandled",
        [FILTER_HOST] = "userUnhandled",
        [FILTER_COROUTINE] = "userUnhandled",
        [FILTER_ALL] = "always",
    };
    ErrorView error = inspector_describe_error(state_inspector(request->state));
    FilterId filter = state_stack(request->state)->stop->filter;
    cJSON_AddStringToObject(request->body, "exceptionId", filters[filter].name);
    cJSON_AddStringToObject(request->body, "breakMode", break_modes[filter]);
    cJSON_AddStringToObject(request->body, "description", error.text);
    cJSON *details = cJSON_AddObjectToObject(request->body, "details");
    cJSON_AddStringToObject(details, "message", error.text);
    cJSON_AddStringToObject(details, "typeName", error.type);
    cJSON_AddStringToObject(details, "stackTrace", error.traceback);
    return true;
}

static void add_instruction(LocatedList *list, cJSON *description, const Code *code,
                            int64_t position) {
    if (position < 0 || position >= engine_instruction_count(code)) {
        cJSON_AddStringToObject(description, "instruction", "");
        cJSON_AddStringToObject(description, "presentationHint", "invalid");
        return;
    }
    char text[INSTRUCTION_TEXT_CAPACITY];
    engine_disassemble(code, (int)position, text, sizeof text);
    cJSON_AddStringToObject(description, "instruction", text);
    Instruction instruction = engine_instruction(code, (int)position);
    if (instruction.line > 0) {
        add_location(list, description, "location",
                     (Location){code->unit->chunk, {instruction.line, instruction.column}});
    }
}

bool handle_disassemble(Request *request) {
    Arguments arguments = request_arguments(request);
    uint64_t address = strtoull(argument_required_string(arguments, "memoryReference"), NULL, 0);
    int64_t offset = (int64_t)argument_integer(arguments, "offset", 0) +
                     argument_integer(arguments, "instructionOffset", 0);
    argument_require(arguments, "instructionCount");
    int count = argument_count(arguments, "instructionCount", 0);
    if (request_has_failed(request)) {
        return false;
    }
    if (count > DISASSEMBLY_LIMIT) {
        return request_fail(request, "at most %d instructions fit in one response",
                            DISASSEMBLY_LIMIT);
    }
    CodePlace place = instruction_find(state_debuggee(request->state), address);
    if (!place.code) {
        return request_fail(request, "no loaded function has that address");
    }
    cJSON *instructions = cJSON_AddArrayToObject(request->body, "instructions");
    LocatedList list = {.request = request};
    for (int64_t index = offset; index < offset + count; index++) {
        cJSON *description = json_append_object(instructions);
        add_address(description, "address", address + (uint64_t)index);
        add_instruction(&list, description, place.code, place.position + index);
    }
    return true;
}
