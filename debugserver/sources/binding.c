/* What an origin is to the editor: which file, under which path, and whether it is skipped. */
#include "sources/catalog.h"
#include "sources/libraries.h"
#include "sources/path.h"
#include "text/encoding.h"

/* The client's own spelling is best, since it is what the open tab is called. Of a link and its
 * target, the one that the program named is chosen. */
static char *find_editor_path(const Editor *editor, const DiskLocation *location) {
    if (!location->path) {
        return NULL;
    }
    const Document *best = NULL;
    for (size_t index = 0; index < editor->documents.count; index++) {
        const Document *document = &editor->documents.items[index];
        if (document_is_at(document, location) &&
            (!best || document->locations.items[0].path_hash == location->path_hash)) {
            best = document;
        }
    }
    bool is_whole = best && (path_is_absolute(best->path) || path_is_uri(best->spelling));
    char *path =
        is_whole ? strdup(best->spelling) : settings_to_editor(&editor->settings, location);
    if (path && !utf8_is_valid(path, strlen(path))) {
        /* JSON cannot carry it, so the editor could not name the file back. */
        free(path);
        return NULL;
    }
    return path;
}

/* A file whose breakpoints the client has set is one that the user works on. So is the project,
 * wherever it is installed, apart from the libraries within it. */
static bool is_library(const Editor *editor, const Origin *origin, const DiskLocation *location,
                       const char *local) {
    for (size_t index = 0; location->path && index < editor->documents.count; index++) {
        const Document *document = &editor->documents.items[index];
        if (document->is_claimed && document_is_at(document, location)) {
            return false;
        }
    }
    if (!local && !location->real_path) {
        return library_is_built_in(origin->label) || library_is_installed(origin->label);
    }
    const char *path = local ? local : location->path;
    const char *project = editor->settings.project.local;
    const char *inside = project ? path_below(path, project) : NULL;
    return library_is_installed(inside && inside > path ? inside - 1 : path);
}

static bool is_skipped(const Editor *editor, const Origin *origin, const DiskLocation *location) {
    const Settings *settings = &editor->settings;
    if (!settings_may_skip(settings)) {
        return false;
    }
    const char *editor_path = origin->binding.editor_path;
    char *local = editor_path ? path_from_editor(editor_path) : NULL;
    const char *paths[] = {local, location->path, location->real_path, origin->location.path,
                           origin->label};
    bool by_default = settings->skips_libraries && is_library(editor, origin, location, local);
    bool skipped = settings_skip(settings, paths, COUNT_OF(paths), by_default);
    free(local);
    return skipped;
}

static const DiskLocation *bound_location(const Origin *origin) {
    return origin->binding.found.path ? &origin->binding.found : &origin->location;
}

const OriginBinding *binding_of(Sources *sources, Origin *origin) {
    OriginBinding *binding = &origin->binding;
    const Editor *editor = &sources->editor;
    if (binding->generation == editor->generation) {
        return binding;
    }
    binding_clear(binding);
    /* An absolute name that a mapping or a document accounts for needs no file on this machine. */
    binding->editor_path = find_editor_path(editor, &origin->location);
    if (!binding->editor_path && origin->loose_name) {
        search_loose_name(sources, origin, binding);
        binding->editor_path = find_editor_path(editor, &binding->found);
    }
    if (origin->chunk->named_line > 0) {
        chunk_locate_block(origin->chunk, &binding->found);
    }
    binding->skipped = is_skipped(editor, origin, bound_location(origin));
    binding->generation = editor->generation;
    return binding;
}

const DiskLocation *binding_location(Sources *sources, Origin *origin) {
    binding_of(sources, origin);
    return bound_location(origin);
}

bool binding_could_match(const Origin *origin, const Document *document) {
    return origin->loose_name && document->path &&
           (origin->has_cut_name || origin->loose_key == document->key ||
            origin->loose_key == document->package_key);
}

bool binding_matches(Sources *sources, Origin *origin, Document *document) {
    if (document->reference) {
        return origin->reference == document->reference;
    }
    if (document_is_at(document, &origin->location)) {
        return true;
    }
    if (document->is_partial && partial_path_matches(sources, origin, document)) {
        return true;
    }
    return binding_could_match(origin, document) &&
           document_is_at(document, &binding_of(sources, origin)->found);
}
