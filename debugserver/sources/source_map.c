#include "sources/source_map.h"

#include <limits.h>
#include <string.h>

#include "dap/message.h"
#include "sources/disk.h"
#include "sources/path.h"
#include "text/encoding.h"

/* The fields of a segment, each stored as the difference from the one before. */
enum {
    GENERATED_COLUMN,
    FILE_INDEX,
    ORIGINAL_LINE,
    ORIGINAL_COLUMN,
    NAME_INDEX,
    FIELD_COUNT
};

/* Leaves room to add a section's offset, and to count from 1, within an int. */
enum {
    NUMBER_LIMIT = INT_MAX / 4
};

/* One plain map, which is the whole map or one section of an index map. */
typedef struct Section {
    SourceMap *map;
    SourcePosition offset;
    size_t first_file;
    int line;
    long fields[FIELD_COUNT];
} Section;

/* Reads a base64 VLQ: five bits a digit, lowest first, with the sign in the lowest bit. */
static bool read_number(const char **cursor, long *number) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    enum {
        MORE = 32,
        BITS = 5,
        BIT_LIMIT = 30
    };
    long bits = 0;
    for (int shift = 0; shift < BIT_LIMIT; shift += BITS) {
        const char *digit = **cursor ? strchr(digits, **cursor) : NULL;
        if (!digit) {
            return false;
        }
        ++*cursor;
        bits |= ((digit - digits) % MORE) << shift;
        if (digit - digits < MORE) {
            *number = bits & 1 ? -(bits >> 1) : bits >> 1;
            return true;
        }
    }
    return false;
}

static const char *read_segment(Section *section, const char **cursor) {
    long *fields = section->fields;
    int count = 0;
    for (; !strchr(",;", **cursor); count++) {
        long difference;
        if (count == FIELD_COUNT || !read_number(cursor, &difference)) {
            return "its mappings are not base64 VLQ segments";
        }
        fields[count] += difference;
        if (fields[count] < 0 || fields[count] > NUMBER_LIMIT) {
            return "its mappings hold a position that is out of range";
        }
    }
    if (count == 1) {
        return NULL;
    }
    if (count <= ORIGINAL_COLUMN) {
        return "its mappings hold an incomplete segment";
    }
    size_t file = section->first_file + (size_t)fields[FILE_INDEX];
    if (file >= section->map->files.count) {
        return "its mappings name a source that it does not list";
    }
    int column = (int)fields[GENERATED_COLUMN] + (section->line == 0 ? section->offset.column : 0);
    Mapping mapping = {
        .generated = {section->offset.line + section->line + 1, column + 1},
        .original = {(int)fields[ORIGINAL_LINE] + 1, (int)fields[ORIGINAL_COLUMN] + 1},
        .file = (int)file + 1,
    };
    return ARRAY_PUSH(&section->map->mappings, mapping) ? NULL : "there is no memory for it";
}

static const char *read_mappings(Section *section, const char *cursor) {
    const char *problem = NULL;
    while (*cursor && !problem) {
        if (*cursor == ';') {
            section->line++;
            section->fields[GENERATED_COLUMN] = 0;
        }
        if (*cursor == ';' || *cursor == ',') {
            cursor++;
        } else {
            problem = read_segment(section, &cursor);
        }
    }
    return problem;
}

static bool add_file(SourceMap *map, const char *root, const char *name, const char *content) {
    Text joined = {0};
    if (*root && *name && !path_is_absolute(name) && !path_is_uri(name)) {
        text_format(&joined, "%s/", root);
    }
    text_append_string(&joined, name);
    MappedFile file = {text_take(&joined), content ? strdup(content) : NULL};
    if (file.name && ARRAY_PUSH(&map->files, file)) {
        return true;
    }
    free(file.name);
    free(file.content);
    return false;
}

static const char *read_section(SourceMap *map, const cJSON *json, SourcePosition offset) {
    const cJSON *names = json_member(json, "sources");
    const char *mappings = json_string(json, "mappings", NULL);
    if (!cJSON_IsArray(names) || !mappings) {
        return "it lacks \"sources\" or \"mappings\"";
    }

    Section section = {.map = map, .offset = offset, .first_file = map->files.count};
    const cJSON *contents = json_member(json, "sourcesContent");
    const cJSON *content = cJSON_IsArray(contents) ? contents->child : NULL;
    const cJSON *name;
    cJSON_ArrayForEach(name, names) {
        if (!add_file(map, json_string(json, "sourceRoot", ""),
                      cJSON_IsString(name) ? name->valuestring : "",
                      cJSON_GetStringValue(content))) {
            return "there is no memory for it";
        }
        content = content ? content->next : NULL;
    }
    return read_mappings(&section, mappings);
}

static const char *read_map(SourceMap *map, const cJSON *json) {
    if (json_integer(json, "version", 0) != 3) {
        return "it is not version 3";
    }
    const cJSON *sections = json_member(json, "sections");
    if (!cJSON_IsArray(sections)) {
        return read_section(map, json, (SourcePosition){0, 0});
    }
    const cJSON *section;
    cJSON_ArrayForEach(section, sections) {
        int64_t line = json_integer(json_member(section, "offset"), "line", -1);
        int64_t column = json_integer(json_member(section, "offset"), "column", -1);
        if (line < 0 || line > NUMBER_LIMIT || column < 0 || column > NUMBER_LIMIT) {
            return "a section has no valid offset";
        }
        const char *problem = read_section(map, json_member(section, "map"),
                                           (SourcePosition){(int)line, (int)column});
        if (problem) {
            return problem;
        }
    }
    return NULL;
}

static int compare_positions(SourcePosition first, SourcePosition second) {
    return first.line != second.line
               ? (first.line > second.line) - (first.line < second.line)
               : (first.column > second.column) - (first.column < second.column);
}

static int compare_mappings(const void *first, const void *second) {
    return compare_positions(((const Mapping *)first)->generated,
                             ((const Mapping *)second)->generated);
}

bool source_map_parse(SourceMap *map, const char *json, size_t length, Text *reason) {
    *map = (SourceMap){0};
    size_t mark = byte_order_mark_length(json, length);
    cJSON *tree = json_parse(json + mark, length - mark, SOURCE_MAP_VALUE_LIMIT, reason);
    if (!tree) {
        return false;
    }
    /* A character that JSON could not carry, in an original's text, does not spoil the map. */
    text_truncate(reason, 0);
    const char *problem = read_map(map, tree);
    cJSON_Delete(tree);
    if (problem) {
        text_append_string(reason, problem);
        source_map_free(map);
    } else if (map->mappings.count > 0) {
        qsort(map->mappings.items, map->mappings.count, sizeof(Mapping), compare_mappings);
    }
    return !problem;
}

void source_map_free(SourceMap *map) {
    for (size_t index = 0; index < map->files.count; index++) {
        free(map->files.items[index].name);
        free(map->files.items[index].content);
    }
    ARRAY_FREE(&map->files);
    ARRAY_FREE(&map->mappings);
}

const Mapping *source_map_original(const SourceMap *map, SourcePosition generated) {
    const Mapping *mappings = map->mappings.items;
    size_t after = 0;
    for (size_t high = map->mappings.count; after < high;) {
        size_t middle = after + (high - after) / 2;
        if (compare_positions(mappings[middle].generated, generated) <= 0) {
            after = middle + 1;
        } else {
            high = middle;
        }
    }
    if (after > 0 && mappings[after - 1].generated.line == generated.line) {
        return &mappings[after - 1];
    }
    if (after < map->mappings.count && mappings[after].generated.line == generated.line) {
        return &mappings[after];
    }
    return NULL;
}

/* The first mapping of the file at or after an original position. */
static const Mapping *first_from(const SourceMap *map, int file, SourcePosition original) {
    const Mapping *best = NULL;
    for (size_t index = 0; index < map->mappings.count; index++) {
        const Mapping *mapping = &map->mappings.items[index];
        if (mapping->file == file && compare_positions(mapping->original, original) >= 0 &&
            (!best || compare_positions(mapping->original, best->original) < 0)) {
            best = mapping;
        }
    }
    return best;
}

/* A generated line belongs to its first mapping. Of the lines in a row that belong to one original
 * line, only the first is given, so that one pass stops once. */
static size_t find_runs(const SourceMap *map, int file, int line,
                        SourcePosition generated[SOURCES_MAX_GENERATED]) {
    size_t count = 0;
    bool in_run = false;
    for (size_t index = 0; index < map->mappings.count && count < SOURCES_MAX_GENERATED; index++) {
        const Mapping *mapping = &map->mappings.items[index];
        if (index > 0 && mapping[-1].generated.line == mapping->generated.line) {
            continue;
        }
        bool belongs = mapping->file == file && mapping->original.line == line;
        if (belongs && !in_run) {
            generated[count++] = (SourcePosition){mapping->generated.line, 0};
        }
        in_run = belongs;
    }
    return count;
}

size_t source_map_generated(const SourceMap *map, int file, SourcePosition original,
                            SourcePosition generated[SOURCES_MAX_GENERATED]) {
    const Mapping *first = first_from(map, file, original);
    if (!first) {
        return 0;
    }
    size_t count = original.column == 0 ? find_runs(map, file, first->original.line, generated) : 0;
    if (count > 0) {
        return count;
    }
    generated[0] = first->generated;
    return 1;
}
