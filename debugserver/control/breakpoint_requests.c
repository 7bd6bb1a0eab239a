#include "control/breakpoint_requests.h"

#include <string.h>

#include "dap/sources.h"
#include "session/client.h"
#include "session/session.h"

typedef ARRAY(BreakpointSetting) Settings;

/* Reads what is particular to one kind of breakpoint. */
typedef void ReadPlace(Arguments item, BreakpointSetting *setting);

static BreakpointSetting read_common(Arguments item, BreakpointKind kind, DocumentId document) {
    return (BreakpointSetting){
        .kind = kind,
        .document = document,
        .name = "",
        .condition = argument_string(item, "condition", ""),
        .hit_condition = argument_string(item, "hitCondition", ""),
        .log_message = argument_string(item, "logMessage", ""),
    };
}

static void add_setting(Request *request, Settings *settings, BreakpointSetting setting) {
    if (!ARRAY_PUSH(settings, setting)) {
        request_fail(request, "not enough memory");
    }
}

static void read_settings(Request *request, const char *member, BreakpointKind kind,
                          DocumentId document, ReadPlace *read_place, Settings *settings) {
    Arguments arguments = request_arguments(request);
    const cJSON *items = argument_objects(arguments, member);
    const cJSON *item;
    cJSON_ArrayForEach(item, items) {
        BreakpointSetting setting = read_common(argument_item(arguments, item), kind, document);
        read_place(argument_item(arguments, item), &setting);
        add_setting(request, settings, setting);
    }
}

static void describe_breakpoints(Request *request) {
    breakpoints_describe(cJSON_GetObjectItemCaseSensitive(request->body, "breakpoints"));
}

/* Frees `settings`. After a mistake in the arguments it changes nothing. */
static bool replace(Request *request, BreakpointKind kind, DocumentId document,
                    Settings *settings) {
    bool succeeded = !arguments_failed(request_arguments(request));
    if (succeeded) {
        cJSON *described = cJSON_AddArrayToObject(request->body, "breakpoints");
        session_lock();
        session.has_chosen_filters |= kind == BREAKPOINT_EXCEPTION;
        succeeded =
            breakpoints_replace(kind, document, settings->items, settings->count, described) ||
            request_fail(request, "not enough memory");
        session_unlock();
    }
    ARRAY_FREE(settings);
    request->hold = HOLD_UNTIL_APPLIED;
    request->complete = describe_breakpoints;
    return succeeded;
}

DocumentId request_document(Request *request) {
    Arguments arguments = request_arguments(request);
    argument_require(arguments, "source");
    Arguments source = argument_object(arguments, "source");
    if (arguments_failed(arguments)) {
        return 0;
    }
    const char *problem = "not enough memory";
    DocumentId document = dap_sources_open(session.sources, source.object, &problem);
    if (document == 0) {
        request_fail(request, "%s", problem);
    }
    return document;
}

/* Converts from the client's way of counting, within bounds that keep all sums from overflowing. */
static int count_from_one(int number, int offset) {
    int highest = INT_MAX / 2;
    return number > highest ? highest : number < 1 + offset ? 1 : number - offset;
}

int request_line(Arguments arguments, const char *name) {
    return count_from_one(argument_required_integer(arguments, name), client_line_offset());
}

static int read_column(Arguments arguments, const char *name, int fallback) {
    return argument_is_present(arguments, name)
               ? count_from_one(argument_integer(arguments, name, 0), client_column_offset())
               : fallback;
}

static void read_position(Arguments item, BreakpointSetting *setting) {
    setting->position =
        (SourcePosition){request_line(item, "line"), read_column(item, "column", 0)};
}

/* `lines` is the protocol's older form. */
static void read_bare_lines(Request *request, DocumentId document, Settings *settings) {
    const cJSON *line;
    cJSON_ArrayForEach(line, json_member(request->arguments, "lines")) {
        BreakpointSetting setting =
            read_common((Arguments){NULL, &request->error}, BREAKPOINT_SOURCE, document);
        setting.position.line = count_from_one(line->valueint, client_line_offset());
        add_setting(request, settings, setting);
        if (!cJSON_IsNumber(line)) {
            request_fail(request, "'lines' must hold numbers");
        }
    }
}

bool handle_set_breakpoints(Request *request) {
    DocumentId document = request_document(request);
    Settings settings = {0};
    if (argument_is_present(request_arguments(request), "breakpoints")) {
        read_settings(request, "breakpoints", BREAKPOINT_SOURCE, document, read_position,
                      &settings);
    } else {
        read_bare_lines(request, document, &settings);
    }
    return replace(request, BREAKPOINT_SOURCE, document, &settings);
}

static void read_function(Arguments item, BreakpointSetting *setting) {
    setting->name = argument_required_string(item, "name");
}

bool handle_set_function_breakpoints(Request *request) {
    Settings settings = {0};
    read_settings(request, "breakpoints", BREAKPOINT_FUNCTION, 0, read_function, &settings);
    return replace(request, BREAKPOINT_FUNCTION, 0, &settings);
}

static void read_address(Arguments item, BreakpointSetting *setting) {
    setting->address = strtoull(argument_required_string(item, "instructionReference"), NULL, 0) +
                       (uint64_t)argument_integer(item, "offset", 0);
}

bool handle_set_instruction_breakpoints(Request *request) {
    Settings settings = {0};
    read_settings(request, "breakpoints", BREAKPOINT_INSTRUCTION, 0, read_address, &settings);
    return replace(request, BREAKPOINT_INSTRUCTION, 0, &settings);
}

static void read_data(Arguments item, BreakpointSetting *setting) {
    setting->name = argument_required_string(item, "dataId");
    if (strcmp(argument_string(item, "accessType", "write"), "write") != 0 &&
        !arguments_failed(item)) {
        text_append_string(item.error, "a data breakpoint can watch only for writes");
    }
}

bool handle_set_data_breakpoints(Request *request) {
    Settings settings = {0};
    read_settings(request, "breakpoints", BREAKPOINT_DATA, 0, read_data, &settings);
    return replace(request, BREAKPOINT_DATA, 0, &settings);
}

static void read_filter(Arguments item, BreakpointSetting *setting) {
    setting->name = argument_required_string(item, "filterId");
}

bool handle_set_exception_breakpoints(Request *request) {
    Settings settings = {0};
    const cJSON *filters = argument_strings(request_arguments(request), "filters");
    const cJSON *filter;
    cJSON_ArrayForEach(filter, filters) {
        BreakpointSetting setting =
            read_common((Arguments){NULL, &request->error}, BREAKPOINT_EXCEPTION, 0);
        setting.name = filter->valuestring;
        add_setting(request, &settings, setting);
    }
    read_settings(request, "filterOptions", BREAKPOINT_EXCEPTION, 0, read_filter, &settings);
    return replace(request, BREAKPOINT_EXCEPTION, 0, &settings);
}

/* ---- breakpointLocations ---- */

typedef struct Search {
    DocumentId document;
    SourcePosition first;
    SourcePosition last;
    ARRAY(SourcePosition) found;
} Search;

static int compare_positions(const void *first, const void *second) {
    const SourcePosition *one = first;
    const SourcePosition *other = second;
    return one->line != other->line ? one->line - other->line : one->column - other->column;
}

static void consider(Search *search, const Chunk *chunk, SourcePosition generated) {
    SourcePosition at = sources_in_document(session.sources, chunk, search->document, generated);
    at.column = generated.column > 0 ? at.column : 0;
    bool is_inside = at.column == 0 ? search->first.line <= at.line && at.line <= search->last.line
                                    : compare_positions(&search->first, &at) <= 0 &&
                                          compare_positions(&at, &search->last) <= 0;
    if (is_inside) {
        (void)ARRAY_PUSH(&search->found, at);
    }
}

static void search_code(Search *search, Code *code) {
    const Chunk *chunk = code->unit->chunk;
    for (int line = code_next_line(code, 1); line; line = code_next_line(code, line + 1)) {
        consider(search, chunk, (SourcePosition){line, 0});
    }
    for (int position = 0; position < engine_instruction_count(code); position++) {
        Instruction instruction = engine_instruction(code, position);
        if (instruction.starts_statement && instruction.line > 0 && instruction.column > 0) {
            consider(search, chunk, (SourcePosition){instruction.line, instruction.column});
        }
    }
}

/* A line is listed bare only where no statement on it has a column. */
static void add_locations(cJSON *locations, Search *search) {
    SourcePosition *found = search->found.items;
    size_t count = search->found.count;
    if (count > 0) {
        qsort(found, count, sizeof *found, compare_positions);
    }
    for (size_t index = 0; index < count; index++) {
        bool is_covered =
            index + 1 < count && found[index + 1].line == found[index].line &&
            (found[index].column == 0 || found[index + 1].column == found[index].column);
        if (!is_covered) {
            client_add_position(json_append_object(locations), found[index]);
        }
    }
}

bool handle_breakpoint_locations(Request *request) {
    Arguments arguments = request_arguments(request);
    Search search = {
        .document = request_document(request),
        .first = {request_line(arguments, "line"), read_column(arguments, "column", 0)},
        .last = {request_line(arguments,
                              argument_is_present(arguments, "endLine") ? "endLine" : "line"),
                 read_column(arguments, "endColumn", INT_MAX / 2)},
    };
    if (arguments_failed(arguments)) {
        return false;
    }
    engine_survey_code(request->target->engine);
    CodeIndex units = bindings_find_units(request->target, search.document);
    for (size_t index = 0; index < units.count; index++) {
        const Unit *unit = units.items[index];
        for (size_t member = 0; !unit->is_replaced && member < unit->codes.count; member++) {
            search_code(&search, unit->codes.items[member]);
        }
    }
    add_locations(cJSON_AddArrayToObject(request->body, "breakpoints"), &search);
    ARRAY_FREE(&units);
    ARRAY_FREE(&search.found);
    return true;
}
