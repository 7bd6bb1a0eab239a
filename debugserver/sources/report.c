/* Sources, events and warnings, as the client receives them. */
#include <limits.h>

#include "dap/message.h"
#include "sources/catalog.h"
#include "sources/path.h"

static void add_string(cJSON *object, const char *name, const char *bytes) {
    json_add_bytes(object, name, bytes, strlen(bytes));
}

static void add_reference(Sources *sources, cJSON *source, Origin *origin) {
    if (origin->reference == 0) {
        sources->last_reference = sources->last_reference % INT_MAX + 1;
        origin->reference = sources->last_reference;
    }
    cJSON_AddNumberToObject(source, "sourceReference", origin->reference);
}

static const char *origin_note(const Chunk *chunk, const Origin *origin, bool is_available) {
    if (chunk->stripped)
        return "stripped of debug information";
    if (origin->binding.rivals)
        return "ambiguous chunk name";
    return is_available ? NULL : "source not available";
}

cJSON *report_source(Sources *sources, const Chunk *chunk, Origin *origin) {
    const Location *location = binding_location(sources, origin);
    const Binding *binding = &origin->binding;
    bool has_file = binding->editor_path || location->real_path;
    cJSON *source = cJSON_CreateObject();
    add_string(source, "name", has_file ? path_base_name(location->path) : origin->label);
    if (binding->editor_path)
        add_string(source, "path", binding->editor_path);
    else
        add_reference(sources, source, origin);

    bool is_available = has_file || origin->text;
    const char *note = origin_note(chunk, origin, is_available);
    if (note)
        add_string(source, "origin", note);
    else if (has_file && !binding->editor_path)
        add_string(source, "origin", location->path);
    if (binding->skipped || !is_available)
        add_string(source, "presentationHint", "deemphasize");
    return source;
}

void report_loaded(Sources *sources, Chunk *chunk, const char *reason) {
    for (size_t index = 0; sources->notify && index < chunk->origins.count; index++) {
        cJSON *body = cJSON_CreateObject();
        add_string(body, "reason", reason);
        cJSON *source = report_source(sources, chunk, &chunk->origins.items[index]);
        if (!cJSON_AddItemToObject(body, "source", source))
            cJSON_Delete(source);
        sources->notify(sources->notify_context, "loadedSource", body);
    }
}

/* With a mapping on one machine, the editor's file can be compared as well. */
static bool editor_has_other_text(Chunk *chunk, const Origin *origin) {
    const char *spelling = origin == chunk->origins.items ? origin->binding.editor_path : NULL;
    char *path = spelling ? path_from_editor(spelling) : NULL;
    bool differs = path && chunk_differs_from_copy(chunk, path);
    free(path);
    return differs;
}

static const char *find_difference(Sources *sources, Chunk *chunk, Origin *origin) {
    switch (chunk_check_freshness(chunk, binding_location(sources, origin))) {
    case CHUNK_STALE:
        return "has changed on disk since it was loaded";
    case CHUNK_DOUBTFUL:
        return "has changed on disk since the program started, perhaps after it was loaded";
    default:
        return editor_has_other_text(chunk, origin) ? "differs from the copy that was loaded"
                                                    : NULL;
    }
}

void report_problems(Sources *sources, Chunk *chunk, Origin *origin) {
    if (!sources->notify || origin->warned_client == sources->client)
        return;
    const char *difference = find_difference(sources, chunk, origin);
    if (!difference && !chunk->map_problem)
        return;
    origin->warned_client = sources->client;

    const char *name = origin->binding.editor_path ? origin->binding.editor_path : origin->label;
    Text warning = {0};
    if (difference)
        text_format(&warning, "Warning: %s %s. Its lines may not match the running code.\n", name,
                    difference);
    if (chunk->map_problem)
        text_format(&warning, "Warning: the source map of %s is ignored: %s.\n", name,
                    chunk->map_problem);
    cJSON *body = cJSON_CreateObject();
    add_string(body, "category", "console");
    add_string(body, "output", text_string(&warning));
    sources->notify(sources->notify_context, "output", body);
    text_free(&warning);
}
