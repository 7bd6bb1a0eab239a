/* What the client is told: how a source is shown, that it has come or gone, and warnings. */
#include <limits.h>

#include "sources/catalog.h"
#include "sources/path.h"

static int reference_of(Sources *sources, Origin *origin) {
    if (origin->reference == 0) {
        sources->last_reference = sources->last_reference % INT_MAX + 1;
        origin->reference = sources->last_reference;
    }
    return origin->reference;
}

static const char *describe_lack(const Sources *sources, const Chunk *chunk, const Origin *origin,
                                 bool is_available) {
    if (chunk->stripped) {
        return "stripped of debug information";
    }
    if (origin->binding.rivals) {
        return "ambiguous chunk name";
    }
    if (origin->binding.misfit.path) {
        return "its lines are not those of the file";
    }
    if (!is_available && origin->loose_name && sources->editor.workspace.is_cut_short) {
        return "not found, but the search of folders ended at its limit";
    }
    return is_available ? NULL : "source not available";
}

SourceInfo report_source(Sources *sources, const Chunk *chunk, Origin *origin) {
    const DiskLocation *location = binding_location(sources, origin);
    const OriginBinding *binding = &origin->binding;
    bool has_file = binding->editor_path || location->real_path;
    bool is_available = has_file || origin->text;
    const char *lack = describe_lack(sources, chunk, origin, is_available);
    return (SourceInfo){
        .name = has_file ? path_base_name(location->path) : origin->label,
        .path = binding->editor_path,
        .reference = binding->editor_path ? 0 : reference_of(sources, origin),
        .origin = !lack && has_file && !binding->editor_path ? location->path : lack,
        .is_deemphasized = binding->skipped || !is_available,
    };
}

SourceInfo report_earlier_text(Sources *sources, Chunk *chunk) {
    return (SourceInfo){
        .name = path_base_name(chunk->origins.items[0].label),
        .reference = reference_of(sources, &chunk->earlier),
        .origin = "an earlier text of the file",
    };
}

void report_loaded(Sources *sources, Chunk *chunk, SourceChange change) {
    for (size_t index = 0; sources->listener.loaded && index < chunk->origins.count; index++) {
        SourceInfo source = report_source(sources, chunk, &chunk->origins.items[index]);
        sources->listener.loaded(sources->listener.context, change, &source);
    }
}

/* An editor on another machine must tell of its file. One on this machine need not. */
static bool editor_has_other_text(const Editor *editor, Chunk *chunk, const Origin *origin) {
    const char *spelling = origin == chunk->origins.items ? origin->binding.editor_path : NULL;
    for (size_t index = 0; spelling && index < editor->documents.count; index++) {
        const Document *document = &editor->documents.items[index];
        if (document_is_at(document, chunk_location(chunk)) &&
            document_has_current_fingerprint(document)) {
            return chunk_location(chunk)->real_path && document->fingerprint != chunk->content_hash;
        }
    }
    char *path = spelling ? path_from_editor(spelling) : NULL;
    bool differs = path && chunk_differs_from_copy(chunk, path);
    free(path);
    return differs;
}

static const char *find_difference(Sources *sources, Chunk *chunk, Origin *origin) {
    if (chunk->is_saved) {
        return chunk->text_is_doubtful ? "may have changed between its load and the snapshot"
                                       : NULL;
    }
    switch (chunk_check_freshness(chunk, binding_location(sources, origin))) {
    case CHUNK_STALE:
        return "has changed on disk since it was loaded";
    case CHUNK_DOUBTFUL:
        return "has changed on disk since the program started, perhaps after it was loaded";
    default:
        if (chunk->has_other_code) {
            return "does not compile to the code that has its name and lines, which a host may "
                   "have changed or taken from elsewhere";
        }
        return editor_has_other_text(&sources->editor, chunk, origin)
                   ? "differs from the copy that was loaded"
                   : NULL;
    }
}

void report_problems(Sources *sources, Chunk *chunk, Origin *origin) {
    if (!sources->listener.warn || origin->warned_client == sources->client) {
        return;
    }
    const char *difference = find_difference(sources, chunk, origin);
    const Chunk *twin = versions_find_twin(sources, chunk);
    if (!difference && !twin && !chunk->map_problem && !origin->binding.misfit.path &&
        !origin->binding.may_have_rival) {
        return;
    }
    origin->warned_client = sources->client;

    const char *name = origin->binding.editor_path ? origin->binding.editor_path : origin->label;
    Text warning = {0};
    if (difference) {
        text_format(&warning, "Warning: %s %s. Its lines may not match the running code.\n", name,
                    difference);
    }
    if (twin) {
        text_format(&warning,
                    "Warning: %s and %s have the same text, and were both loaded as '%s'. The code "
                    "of one may be taken for the other's. Load them by paths that differ.\n",
                    name, chunk_location(twin)->path, origin->label);
    }
    if (chunk->map_problem) {
        text_format(&warning, "Warning: the source map of %s is ignored: %s.\n", name,
                    chunk->map_problem);
    }
    if (origin->binding.misfit.path) {
        text_append_string(&warning, "Warning: ");
        explain_misfit(origin, &warning);
        text_append_string(&warning, "\n");
    }
    if (origin->binding.may_have_rival) {
        text_format(&warning, "Warning: '%s' is taken for %s. ", origin->label, name);
        explain_search_limit(sources, origin->label, &warning);
        text_append_string(&warning, "\n");
    }
    sources->listener.warn(sources->listener.context, text_string(&warning));
    text_free(&warning);
}

void report_outdated(Sources *sources, Origin *origin) {
    if (sources->listener.warn && origin->outdated_client != sources->client) {
        origin->outdated_client = sources->client;
        Text warning = {0};
        text_format(&warning,
                    "The breakpoints in %s stop only in its new code. Any that still runs from "
                    "before it changed passes them.\n",
                    origin->binding.editor_path ? origin->binding.editor_path : origin->label);
        sources->listener.warn(sources->listener.context, text_string(&warning));
        text_free(&warning);
    }
}
