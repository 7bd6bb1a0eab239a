#include "dap/sources.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "dap/message.h"

/* ---- To the client ---- */

static void add_optional_string(cJSON *object, const char *name, const char *bytes) {
    if (bytes) {
        json_add_bytes(object, name, bytes, strlen(bytes));
    }
}

static void fill_source(void *object, const SourceInfo *source) {
    add_optional_string(object, "name", source->name);
    add_optional_string(object, "path", source->path);
    if (source->reference != 0) {
        cJSON_AddNumberToObject(object, "sourceReference", source->reference);
    }
    add_optional_string(object, "origin", source->origin);
    add_optional_string(object, "presentationHint", source->is_deemphasized ? "deemphasize" : NULL);
}

cJSON *dap_sources_describe(Sources *sources, Chunk *chunk, int original) {
    cJSON *source = cJSON_CreateObject();
    sources_describe(sources, chunk, original, fill_source, source);
    return source;
}

static void append_source(void *list, const SourceInfo *source) {
    fill_source(json_append_object(list), source);
}

cJSON *dap_sources_loaded(Sources *sources) {
    cJSON *body = cJSON_CreateObject();
    sources_each_loaded(sources, append_source, cJSON_AddArrayToObject(body, "sources"));
    return body;
}

static void send_loaded(void *context, SourceChange change, const SourceInfo *source) {
    static const char *const reasons[] = {
        [SOURCE_NEW] = "new", [SOURCE_CHANGED] = "changed", [SOURCE_REMOVED] = "removed"};
    const SourceEvents *events = context;
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "reason", reasons[change]);
    fill_source(cJSON_AddObjectToObject(body, "source"), source);
    events->send(events->context, "loadedSource", body);
}

static void send_warning(void *context, const char *lines) {
    const SourceEvents *events = context;
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "category", "console");
    add_optional_string(body, "output", lines);
    events->send(events->context, "output", body);
}

/* ---- From the client ---- */

static SourceName read_name(const cJSON *source) {
    int64_t reference = json_integer(source, "sourceReference", 0);
    return (SourceName){
        .path = json_string(source, "path", NULL),
        .reference = reference > 0 && reference <= INT_MAX ? (int)reference : 0,
        .fingerprint = strtoull(json_string(source, "fingerprint", ""), NULL, 16),
    };
}

DocumentId dap_sources_open(Sources *sources, const cJSON *source, const char **error) {
    return sources_open(sources, read_name(source), error);
}

/* Older clients give the reference beside the source, and not in it. */
cJSON *dap_sources_content(Sources *sources, const cJSON *arguments, const Encoding *encoding,
                           const char **error) {
    SourceName name = read_name(json_member(arguments, "source"));
    name.reference = name.reference ? name.reference : read_name(arguments).reference;
    Text content = {0};
    const char *problem = sources_read(sources, name, &content);
    cJSON *body = problem ? NULL : cJSON_CreateObject();
    if (problem) {
        *error = problem;
    } else {
        text_decode_source(&content, encoding);
        json_add_bytes(body, "content", text_string(&content), content.length);
        cJSON_AddStringToObject(body, "mimeType", "text/x-lua");
    }
    text_free(&content);
    return body;
}

static bool is_absent(const cJSON *value) {
    return !value || cJSON_IsNull(value);
}

static bool is_list(const cJSON *value) {
    return is_absent(value) ||
           (cJSON_IsArray(value) && cJSON_GetArraySize(value) <= SOURCE_LIST_LIMIT);
}

static const char *read_mappings(const cJSON *list, SourceRoots *mappings, size_t *count) {
    if (!is_list(list)) {
        return "'pathMappings' must be an array of at most 1000 {localRoot, remoteRoot} objects.";
    }
    const cJSON *item;
    cJSON_ArrayForEach(item, list) {
        SourceRoots roots = {json_string(item, "localRoot", NULL),
                             json_string(item, "remoteRoot", NULL)};
        if (!roots.local || !roots.remote) {
            return "Each item of 'pathMappings' needs the strings 'localRoot' and 'remoteRoot'.";
        }
        mappings[(*count)++] = roots;
    }
    return NULL;
}

static const char *read_skip_files(const cJSON *list, const char **patterns, size_t *count) {
    static const char wrong[] = "'skipFiles' must be an array of at most 1000 strings.";
    if (!is_list(list)) {
        return wrong;
    }
    const cJSON *item;
    cJSON_ArrayForEach(item, list) {
        if (!cJSON_IsString(item)) {
            return wrong;
        }
        patterns[(*count)++] = item->valuestring;
    }
    return NULL;
}

SourceStyle dap_sources_style(const cJSON *arguments) {
    return (SourceStyle){
        .wants_uris = strcmp(json_string(arguments, "pathFormat", "path"), "uri") == 0,
        .is_terminal = strcmp(json_string(arguments, "clientID", ""), "moonstep-cli") == 0,
    };
}

const char *dap_sources_attach(Sources *sources, const cJSON *arguments, SourceStyle style,
                               SourceEvents *events) {
    SourceRoots mappings[SOURCE_LIST_LIMIT];
    const char *skip_files[SOURCE_LIST_LIMIT];
    const cJSON *folder = json_member(arguments, "cwd");
    SourcesOptions options = {
        .mappings = mappings,
        .skip_files = skip_files,
        .skips_libraries = json_is_true(arguments, "skipLibraries"),
        .folder = json_string(arguments, "cwd", json_string(arguments, "workspaceFolder", NULL)),
        .is_folder_chosen = cJSON_IsString(folder),
        .wants_uris = style.wants_uris,
        .is_terminal = style.is_terminal,
    };
    const char *problem =
        read_mappings(json_member(arguments, "pathMappings"), mappings, &options.mapping_count);
    if (!problem) {
        problem = read_skip_files(json_member(arguments, "skipFiles"), skip_files,
                                  &options.skip_file_count);
    }
    if (!problem && !options.is_folder_chosen && !is_absent(folder)) {
        problem = "'cwd' must be a string.";
    }
    return problem ? problem
                   : sources_attach(sources, &options,
                                    (SourcesListener){send_loaded, send_warning, events});
}
