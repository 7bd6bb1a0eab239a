/* Which file a loose name means. It is never guessed: the name must fit exactly one file among the
 * best that can be found.
 */
#include <limits.h>

#include "platform/files.h"
#include "sources/catalog.h"
#include "sources/loose_name.h"
#include "sources/path.h"

typedef struct FileSearch {
    Sources *sources;
    const Origin *origin;
    OriginBinding *binding;
    const char *(*fit)(const char *name, const char *path);
    DiskLocation candidates[RIVAL_LIMIT];
    size_t count;
    bool is_cut_short;
} FileSearch;

/* One word, such as "config", may name a file by chance. So where the code is known, the file must
 * be in it, unless it has been edited since. A host may have wrapped it in more. */
static bool is_contradicted(const Origin *origin, const DiskLocation *location) {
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

/* The first such file is remembered, to tell the user why it is not shown. */
static bool lacks_lines(const FileSearch *search, const DiskLocation *location) {
    const Chunk *chunk = search->origin->chunk;
    int line = location->real_path ? ownership_find_missing_line(chunk, location->real_path) : 0;
    if (line != 0 && !search->binding->misfit.path) {
        search->binding->misfit = location_at(NULL, location->path);
        search->binding->missing_line = line;
    }
    return line != 0;
}

static void consider(FileSearch *search, const char *path, bool must_exist) {
    if (search->count == RIVAL_LIMIT || !search->fit(search->origin->loose_name, path)) {
        return;
    }
    DiskLocation location = location_at(NULL, path);
    bool is_new = location.path && (location.real_path || !must_exist) &&
                  !is_contradicted(search->origin, &location) && !lacks_lines(search, &location);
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
static void search_from(FileSearch *search, const char *folder) {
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

static void search_documents(FileSearch *search) {
    Editor *editor = &search->sources->editor;
    for (size_t index = 0; index < editor->documents.count; index++) {
        const Document *document = &editor->documents.items[index];
        if (!binding_could_match(search->origin, document)) {
            continue;
        }
        /* One document is one candidate, wherever the mappings put it. */
        const DiskLocation *best = NULL;
        const char *start = NULL;
        for (size_t place = 0; place < document->locations.count; place++) {
            const DiskLocation *location = &document->locations.items[place];
            const char *fit = search->fit(search->origin->loose_name, location->path);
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

static const char *find_current_folder(char buffer[PATH_MAX]) {
    return files_current_folder(buffer, PATH_MAX) ? buffer : disk_first_folder();
}

const WorkspaceFile *search_project_files(Sources *sources, uint64_t key, size_t *count) {
    Editor *editor = &sources->editor;
    const char *project = editor->settings.project.remote;
    char buffer[PATH_MAX];
    workspace_add(&editor->workspace, project ? project : find_current_folder(buffer));
    for (size_t index = 0; index < editor->settings.mappings.count; index++) {
        workspace_add(&editor->workspace, editor->settings.mappings.items[index].remote);
    }
    return workspace_find(&editor->workspace, key, count);
}

static void search_workspace(FileSearch *search) {
    size_t count;
    const WorkspaceFile *files =
        search_project_files(search->sources, search->origin->loose_key, &count);
    for (size_t index = 0; index < count; index++) {
        consider(search, files[index].path, true);
    }
    search->is_cut_short = search->sources->editor.workspace.is_cut_short;
}

/* Other loaded files of the same name are rivals, but are not evidence enough alone. A module's
 * name is exempt, since a library that has a "util.lua" does not make "util" unclear. */
static void search_chunks(FileSearch *search) {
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
static void run_search(FileSearch *search) {
    const Settings *settings = &search->sources->editor.settings;
    search_from(search, settings->project.remote);
    if (search->count > 0) {
        return;
    }

    char buffer[PATH_MAX];
    const char *current_folder = find_current_folder(buffer);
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
    search_workspace(search);
    search_chunks(search);
}

/* A host may change the case of its names. Of several such files, one directly under `cwd` wins. */
static void search_any_case(FileSearch *search) {
    const char *project = search->sources->editor.settings.project.remote;
    search->fit = loose_name_fit_any_case;
    size_t count;
    const WorkspaceFile *files =
        search_project_files(search->sources, search->origin->loose_key, &count);
    for (size_t index = 0; project && index < count; index++) {
        const char *rest = path_below(files[index].path, project);
        if (rest && rest == search->fit(search->origin->loose_name, files[index].path)) {
            consider(search, files[index].path, true);
        }
    }
    if (search->count == 0) {
        search_documents(search);
        search_workspace(search);
    }
}

char *search_list_files(const Sources *sources, const DiskLocation *locations, size_t count) {
    Text list = {0};
    for (size_t index = 0; index < count; index++) {
        char *shown = settings_to_editor(&sources->editor.settings, &locations[index]);
        text_format(&list, "%s%s", index > 0 ? " or " : "", shown ? shown : locations[index].path);
        free(shown);
    }
    text_append_string(&list, count == 1 ? " or a file that the search did not reach" : "");
    return text_take(&list);
}

void search_loose_name(Sources *sources, const Origin *origin, OriginBinding *binding) {
    FileSearch search = {sources, origin, binding,
                         .fit = origin->has_cut_name ? loose_name_fit_cut : loose_name_fit};
    run_search(&search);
    if (search.count == 0 && !origin->has_cut_name) {
        search_any_case(&search);
    }
    if (search.count > 0) {
        location_free(&binding->misfit);
    }
    /* Where a rival may have been missed, it takes the user's own choice of the file. */
    if (search.count == 1 &&
        (!search.is_cut_short || is_document(&sources->editor, search.candidates[0].path))) {
        binding->found = search.candidates[0];
        binding->may_have_rival = search.is_cut_short;
        return;
    }
    if (search.count > 0) {
        binding->rivals = search_list_files(sources, search.candidates, search.count);
    }
    for (size_t index = 0; index < search.count; index++) {
        location_free(&search.candidates[index]);
    }
}
