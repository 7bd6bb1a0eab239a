/* A relative path that leads to no file, as in the terminal's `break util.lua:3`. It stands for the
 * one file whose path ends so.
 */
#include "sources/catalog.h"
#include "sources/path.h"

static void warn_of_limit(const Sources *sources, const Document *document) {
    if (sources->editor.workspace.is_cut_short && sources->listener.warn) {
        Text warning = {0};
        text_format(&warning, "Warning: '%s' is taken for %s. ", document->path,
                    document->completion.path);
        explain_search_limit(sources, document->path, &warning);
        text_append_string(&warning, "\n");
        sources->listener.warn(sources->listener.context, text_string(&warning));
        text_free(&warning);
    }
}

static bool ends_with(const char *path, const char *tail) {
    size_t length = strlen(path);
    size_t tail_length = strlen(tail);
    return length >= tail_length && strcmp(path + length - tail_length, tail) == 0 &&
           (length == tail_length || path[length - tail_length - 1] == '/');
}

/* Code whose file is nowhere goes by its name. */
static const char *fitting_path(Sources *sources, Origin *origin, const Document *document) {
    const char *path = origin->location.path;
    if (origin->loose_name && origin->loose_key == document->key) {
        path = binding_location(sources, origin)->path;
        path = path ? path : origin->loose_name;
    }
    return path && ends_with(path, document->path) ? path : NULL;
}

/* Takes `location`. */
static void add_candidate(Locations *candidates, DiskLocation location) {
    bool is_new = location.path && candidates->count < RIVAL_LIMIT;
    for (size_t index = 0; is_new && index < candidates->count; index++) {
        is_new = !location_is_same(&candidates->items[index], &location);
    }
    if (!is_new || !ARRAY_PUSH(candidates, location)) {
        location_free(&location);
    }
}

/* Files of the project count before they are loaded, or the first to load would win. */
Locations partial_path_candidates(Sources *sources, const Document *document) {
    Locations candidates = {0};
    Chunk *chunk;
    TAILQ_FOREACH(chunk, &sources->registry.chunks, by_age) {
        for (size_t index = 0; index < chunk->origins.count; index++) {
            const char *path = fitting_path(sources, &chunk->origins.items[index], document);
            if (path) {
                add_candidate(&candidates, location_at(NULL, path));
            }
        }
    }
    size_t count;
    const WorkspaceFile *files = search_project_files(sources, document->key, &count);
    for (size_t index = 0; index < count; index++) {
        if (ends_with(files[index].path, document->path)) {
            add_candidate(&candidates, location_at(NULL, files[index].path));
        }
    }
    return candidates;
}

bool partial_path_matches(Sources *sources, Origin *origin, Document *document) {
    const char *path = fitting_path(sources, origin, document);
    if (!path) {
        return false;
    }
    DiskLocation location = location_at(NULL, path);
    if (!document->completion.path) {
        Locations candidates = partial_path_candidates(sources, document);
        if (candidates.count == 1) {
            document->completion = candidates.items[--candidates.count];
            warn_of_limit(sources, document);
        }
        locations_free(&candidates);
    }
    bool matches = location_is_same(&location, &document->completion);
    location_free(&location);
    return matches;
}
