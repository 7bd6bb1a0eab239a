#include "core/control/locations.h"

typedef struct LocationSearch {
    Sources *sources;
    DocumentId document;
    SourcePosition first;
    SourcePosition last;
    SourcePositions found;
} LocationSearch;

CodeIndex locations_find_units(const Debuggee *debuggee, DocumentId document) {
    const CodeIndex *units = engine_units(debuggee->engine);
    CodeIndex found = {0};
    ChunkList list = sources_find(debuggee->sources, document);
    for (size_t match = 0; match < list.count; match++) {
        for (size_t index = 0; index < units->count; index++) {
            if (units->items[index]->chunk == list.chunks[match]) {
                (void)ARRAY_PUSH(&found, units->items[index]);
            }
        }
    }
    sources_release_all(debuggee->sources, list);
    return found;
}

void locations_report_lines(const Debuggee *debuggee, const Unit *unit) {
    bool sees_text = engine_has(debuggee->engine, FEATURE_INSTRUCTIONS);
    if (!sources_wants_lines(debuggee->sources, unit->chunk, sees_text)) {
        return;
    }
    ARRAY(int) lines = {0};
    for (size_t index = 0; index < unit->codes.count; index++) {
        Code *code = unit->codes.items[index];
        for (int line = code_next_line(code, 1); line; line = code_next_line(code, line + 1)) {
            (void)ARRAY_PUSH(&lines, line);
        }
    }
    sources_check_lines(debuggee->sources, unit->chunk, lines.items, lines.count);
    ARRAY_FREE(&lines);
}

static int compare_positions(const void *first, const void *second) {
    const SourcePosition *one = first;
    const SourcePosition *other = second;
    return one->line != other->line ? one->line - other->line : one->column - other->column;
}

static void consider(LocationSearch *search, const Chunk *chunk, SourcePosition generated) {
    SourcePosition at = sources_in_document(search->sources, chunk, search->document, generated);
    at.column = generated.column > 0 ? at.column : 0;
    bool is_inside = at.column == 0 ? search->first.line <= at.line && at.line <= search->last.line
                                    : compare_positions(&search->first, &at) <= 0 &&
                                          compare_positions(&at, &search->last) <= 0;
    if (is_inside) {
        (void)ARRAY_PUSH(&search->found, at);
    }
}

static void search_code(LocationSearch *search, Code *code) {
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

static void drop_repeats(SourcePositions *positions) {
    SourcePosition *items = positions->items;
    size_t kept = 0;
    for (size_t index = 0; index < positions->count; index++) {
        bool is_covered =
            index + 1 < positions->count && items[index + 1].line == items[index].line &&
            (items[index].column == 0 || items[index + 1].column == items[index].column);
        if (!is_covered) {
            items[kept++] = items[index];
        }
    }
    positions->count = kept;
}

SourcePositions locations_find(const Debuggee *debuggee, DocumentId document, SourcePosition first,
                               SourcePosition last) {
    LocationSearch search = {debuggee->sources, document, first, last, {0}};
    engine_survey_code(debuggee->engine);
    CodeIndex units = locations_find_units(debuggee, document);
    for (size_t index = 0; index < units.count; index++) {
        const Unit *unit = units.items[index];
        for (size_t member = 0; !unit->is_replaced && member < unit->codes.count; member++) {
            search_code(&search, unit->codes.items[member]);
        }
    }
    ARRAY_FREE(&units);
    if (search.found.count > 0) {
        qsort(search.found.items, search.found.count, sizeof(SourcePosition), compare_positions);
    }
    drop_repeats(&search.found);
    return search.found;
}
