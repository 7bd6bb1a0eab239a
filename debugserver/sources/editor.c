#include "sources/editor.h"

#include <limits.h>

#include "sources/loose_name.h"
#include "sources/path.h"
#include "text/hash.h"

static bool locations_are_equal(const Locations *first, const Locations *second) {
    bool equal = first->count == second->count;
    for (size_t index = 0; equal && index < first->count; index++) {
        equal = first->items[index].path_hash == second->items[index].path_hash &&
                first->items[index].real_path_hash == second->items[index].real_path_hash;
    }
    return equal;
}

/* Looks at the disk again, since the file may have been made or a link moved. */
static void locate(Editor *editor, Document *document) {
    if (!document->path) {
        return;
    }
    Locations locations = settings_to_remote(&editor->settings, document->path);
    if (!locations_are_equal(&locations, &document->locations)) {
        editor->generation++;
    }
    locations_free(&document->locations);
    document->locations = locations;
    document->is_partial = !path_is_absolute(document->path) && !path_is_uri(document->spelling) &&
                           locations.count == 1 && !locations.items[0].real_path;
}

static uint64_t hash_stamps(const Document *document) {
    uint64_t hash = 0;
    for (size_t index = 0; index < document->locations.count; index++) {
        const char *path = document->locations.items[index].path;
        FileStamp stamp;
        if (path && disk_stamp(path, &stamp)) {
            hash += hash_bytes((const char *)&stamp, sizeof stamp);
        }
    }
    return hash;
}

const char *editor_configure(Editor *editor, const SourcesOptions *options) {
    settings_free(&editor->settings);
    const char *problem = settings_init(&editor->settings, options);
    for (size_t index = 0; index < editor->documents.count; index++) {
        Document *document = &editor->documents.items[index];
        locate(editor, document);
        document->stamps = hash_stamps(document);
    }
    editor->generation++;
    return problem;
}

static void document_free(Document *document) {
    free(document->spelling);
    free(document->path);
    locations_free(&document->locations);
    location_free(&document->completion);
}

void editor_reset(Editor *editor) {
    for (size_t index = 0; index < editor->documents.count; index++) {
        document_free(&editor->documents.items[index]);
    }
    editor->earlier_documents += (DocumentId)editor->documents.count;
    editor->earlier_documents %= INT_MAX - EDITOR_DOCUMENT_LIMIT;
    ARRAY_FREE(&editor->documents);
    settings_free(&editor->settings);
    workspace_free(&editor->workspace);
    editor->generation++;
}

static const char *read_document(Document *document, SourceName name) {
    if (name.reference > 0) {
        document->reference = name.reference;
        return NULL;
    }
    const char *spelling = name.path;
    if (!spelling || !*spelling) {
        return "The source has neither a 'path' nor a 'sourceReference'.";
    }
    /* A URI spends three characters on each byte outside ASCII. */
    if (strlen(spelling) > 3 * (size_t)PATH_MAX) {
        return "The source's path is longer than any file's.";
    }
    document->spelling = strdup(spelling);
    document->path = path_from_editor(spelling);
    if (!document->spelling || !document->path) {
        return "There is not enough memory for another source.";
    }
    document->key = loose_name_key(document->path);
    document->package_key = loose_name_package_key(document->path);
    return NULL;
}

static size_t find_document(const Editor *editor, const Document *wanted) {
    size_t index = 0;
    for (; index < editor->documents.count; index++) {
        const Document *document = &editor->documents.items[index];
        if (document->reference == wanted->reference && document->key == wanted->key &&
            (wanted->reference || strcmp(document->path, wanted->path) == 0)) {
            break;
        }
    }
    return index;
}

bool document_has_current_fingerprint(const Document *document) {
    return document->fingerprint && document->stamps == hash_stamps(document);
}

DocumentId editor_open(Editor *editor, SourceName name, const char **error) {
    Document document = {0};
    const char *problem = read_document(&document, name);
    size_t index = problem ? 0 : find_document(editor, &document);
    if (problem || index < editor->documents.count) {
        document_free(&document);
    } else if (index == EDITOR_DOCUMENT_LIMIT || !ARRAY_PUSH(&editor->documents, document)) {
        document_free(&document);
        problem = "One client can name at most 10000 sources.";
    }
    if (problem) {
        *error = problem;
        return 0;
    }
    Document *opened = &editor->documents.items[index];
    locate(editor, opened);
    if (name.fingerprint) {
        opened->fingerprint = name.fingerprint;
        opened->stamps = hash_stamps(opened);
    }
    return editor->earlier_documents + (DocumentId)index + 1;
}

Document *editor_document(const Editor *editor, DocumentId id) {
    if (id <= editor->earlier_documents) {
        return NULL;
    }
    size_t index = (size_t)(id - editor->earlier_documents - 1);
    return index < editor->documents.count ? &editor->documents.items[index] : NULL;
}

bool document_is_at(const Document *document, const DiskLocation *location) {
    for (size_t index = 0; index < document->locations.count; index++) {
        if (location_is_same(&document->locations.items[index], location)) {
            return true;
        }
    }
    return false;
}
