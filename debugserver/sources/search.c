/* Which file a loose name means. It is never guessed: the name must fit exactly one file among the
 * best that can be found.
 */
#include <limits.h>

#include "platform/files.h"
#include "sources/catalog.h"
#include "sources/loose_name.h"
#include "sources/path.h"

enum {
    /* Two make a name ambiguous, and the message lists these. */
    RIVAL_LIMIT = 4,
};

typedef struct Search {
    Sources *sources;
    const Origin *origin;
    Location candidates[RIVAL_LIMIT];
    size_t count;
} Search;

/* One word, such as "config", may name a file by chance. So where the code is known, the file must
 * be in it, unless it has been edited since. A host may have wrapped it in more. */
static bool is_contradicted(const Origin *origin, const Location *location) {
    FileStamp stamp;
    if (!origin->text || strpbrk(origin->loose_name, "./") || !location->real_path ||
        !disk_stamp(location->real_path, &stamp) || stamp.modified > disk_first_time()) {
        return false;
    }
    Text file = {0};
    bool differs = origin_read(origin, location->real_path, &file) &&
                   !memmem(origin->text, origin->text_length, text_string(&file), file.length);
    text_free(&file);
    return differs;
}

static void consider(Search *search, const char *path, bool must_exist) {
    if (search->count == RIVAL_LIMIT || !loose_name_fit(search->origin->loose_name, path)) {
        return;
    }
    Location location = location_at(NULL, path);
    bool is_new = location.path && (location.real_path || !must_exist) &&
                  !is_contradicted(search->origin, &location);
    for (size_t index = 0; is_new && index < search->count; index++) {
        is_new = !location_is_same(&search->candidates[index], &location);
    }
    if (is_new) {
        search->candidates[search->count++] = location;
    } else {
        location_free(&location);
    }
}

static bool is_document(const Editor *editor, const char *path) {
    for (size_t index = 0; index < editor->documents.count; index++) {
        const Locations *locations = &editor->documents.items[index].locations;
        for (size_t place = 0; place < locations->count; place++) {
            if (strcmp(locations->items[place].path, path) == 0) {
                return true;
            }
        }
    }
    return false;
}

/* Tries the name as relative to one folder. A file that only the editor has counts too. */
static void search_from(Search *search, const char *folder) {
    char *spelling;
    for (size_t index = 0;
         folder && (spelling = loose_name_spelling(search->origin->loose_name, index)); index++) {
        char *path = path_join(folder, spelling);
        if (path) {
            consider(search, path, !is_document(&search->sources->editor, path));
        }
        free(path);
        free(spelling);
    }
}

static void search_documents(Search *search) {
    Editor *editor = &search->sources->editor;
    for (size_t index = 0; index < editor->documents.count; index++) {
        const Document *document = &editor->documents.items[index];
        if (!binding_could_match(search->origin, document)) {
            continue;
        }
        /* One document is one candidate, wherever the mappings put it. */
        const Location *best = NULL;
        const char *start = NULL;
        for (size_t place = 0; place < document->locations.count; place++) {
            const Location *location = &document->locations.items[place];
            const char *fit = loose_name_fit(search->origin->loose_name, location->path);
            if (fit && (!best || (location->real_path && !best->real_path))) {
                best = location;
                start = fit;
            }
        }
        if (!best) {
            continue;
        }
        consider(search, best->path, false);

        /* It shows where the project is, with this name's rivals and other names' files. */
        char *folder =
            best->real_path ? strndup(best->path, (size_t)(start - best->path - 1)) : NULL;
        if (folder && workspace_add_project_of(&editor->workspace, folder)) {
            editor->generation++;
        }
        free(folder);
    }
}

static void search_workspace(Search *search, const char *current_folder) {
    Editor *editor = &search->sources->editor;
    const char *project = editor->settings.project.remote;
    workspace_add(&editor->workspace, project ? project : current_folder);
    for (size_t index = 0; index < editor->settings.mappings.count; index++) {
        workspace_add(&editor->workspace, editor->settings.mappings.items[index].remote);
    }
    size_t count;
    const WorkspaceFile *files =
        workspace_find(&editor->workspace, search->origin->loose_key, &count);
    for (size_t index = 0; index < count; index++) {
        consider(search, files[index].path, true);
    }
}

/* Other loaded files of the same name are rivals, but are not evidence enough alone. A module's
 * name is exempt, since a library that has a "util.lua" does not make "util" unclear. */
static void search_chunks(Search *search) {
    if (search->count == 0 || !loose_name_has_ending(search->origin->loose_name) ||
        strchr(search->origin->loose_name, '/')) {
        return;
    }
    const Chunk *chunk;
    TAILQ_FOREACH(chunk, &search->sources->registry.chunks, by_age) {
        if (chunk_location(chunk)->real_path) {
            consider(search, chunk_location(chunk)->path, true);
        }
    }
}

/* From the surest evidence to the weakest, until something fits. */
static void run_search(Search *search) {
    const Settings *settings = &search->sources->editor.settings;
    search_from(search, settings->project.remote);
    if (search->count > 0) {
        return;
    }

    char buffer[PATH_MAX];
    const char *current_folder =
        files_current_folder(buffer, sizeof buffer) ? buffer : disk_first_folder();
    search_from(search, current_folder);
    if (strcmp(current_folder, disk_first_folder()) != 0) {
        search_from(search, disk_first_folder());
    }
    for (size_t index = 0; index < settings->mappings.count; index++) {
        search_from(search, settings->mappings.items[index].remote);
    }
    if (search->count > 0) {
        return;
    }

    search_documents(search);
    search_workspace(search, current_folder);
    search_chunks(search);
}

static char *list_candidates(const Search *search) {
    Text list = {0};
    for (size_t index = 0; index < search->count; index++) {
        char *shown =
            settings_to_editor(&search->sources->editor.settings, &search->candidates[index]);
        text_format(&list, "%s%s", index > 0 ? " or " : "",
                    shown ? shown : search->candidates[index].path);
        free(shown);
    }
    return text_take(&list);
}

void search_loose_name(Sources *sources, const Origin *origin, Binding *binding) {
    Search search = {.sources = sources, .origin = origin};
    run_search(&search);
    if (search.count == 1) {
        binding->found = search.candidates[0];
        return;
    }
    if (search.count > 1) {
        binding->rivals = list_candidates(&search);
    }
    for (size_t index = 0; index < search.count; index++) {
        location_free(&search.candidates[index]);
    }
}
