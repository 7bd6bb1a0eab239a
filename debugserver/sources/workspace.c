#include "sources/workspace.h"

#include <fts.h>
#include <string.h>
#include <unistd.h>

#include "sources/loose_name.h"
#include "sources/path.h"

static void add_file(Workspace *workspace, uint64_t key, const char *path) {
    WorkspaceFile file = {key, strdup(path)};
    if (!file.path || !ARRAY_PUSH(&workspace->files, file))
        free(file.path);
}

static bool is_covered(const Workspace *workspace, const char *folder) {
    for (size_t index = 0; index < workspace->folders.count; index++) {
        if (path_below(folder, workspace->folders.items[index]))
            return true;
    }
    return false;
}

static bool is_worth_entering(const Workspace *workspace, const FTSENT *folder) {
    return folder->fts_level == FTS_ROOTLEVEL ||
           (folder->fts_name[0] != '.' && strcmp(folder->fts_name, "node_modules") != 0 &&
            !is_covered(workspace, folder->fts_path));
}

static void read_folder(Workspace *workspace, char *folder) {
    FTS *walk = fts_open((char *[]){folder, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
    if (!walk)
        return;
    for (FTSENT *entry; workspace->entries_seen < WORKSPACE_ENTRY_LIMIT && (entry = fts_read(walk));
         workspace->entries_seen++) {
        if (entry->fts_info == FTS_D && !is_worth_entering(workspace, entry))
            fts_set(walk, entry, FTS_SKIP);
        if (entry->fts_info != FTS_NSOK && entry->fts_info != FTS_F && entry->fts_info != FTS_SL)
            continue;
        uint64_t key = loose_name_key(entry->fts_path);
        uint64_t package_key = loose_name_package_key(entry->fts_path);
        add_file(workspace, key, entry->fts_path);
        if (package_key != key)
            add_file(workspace, package_key, entry->fts_path);
    }
    fts_close(walk);
}

static int compare_files(const void *first_address, const void *second_address) {
    const WorkspaceFile *first = first_address;
    const WorkspaceFile *second = second_address;
    if (first->key != second->key)
        return first->key < second->key ? -1 : 1;
    return strcmp(first->path, second->path);
}

bool workspace_add(Workspace *workspace, const char *folder) {
    /* A daemon runs in the root folder, which is no project. */
    if (folder[0] != '/' || folder[1] == '\0' || is_covered(workspace, folder))
        return false;
    char *copy = strdup(folder);
    if (!copy || !ARRAY_RESERVE(&workspace->folders, workspace->folders.count + 1)) {
        free(copy);
        return false;
    }
    read_folder(workspace, copy);
    workspace->folders.items[workspace->folders.count++] = copy;
    if (workspace->files.count > 0)
        qsort(workspace->files.items, workspace->files.count, sizeof(WorkspaceFile), compare_files);
    return true;
}

static bool is_repository(const char *folder) {
    char *marker = path_join(folder, ".git");
    bool found = marker && access(marker, F_OK) == 0;
    free(marker);
    return found;
}

bool workspace_add_project_of(Workspace *workspace, const char *folder) {
    if (folder[0] != '/' || is_covered(workspace, folder))
        return false;
    char *ancestor = strdup(folder);
    while (ancestor && *ancestor && !is_repository(ancestor))
        *strrchr(ancestor, '/') = '\0';
    bool added = workspace_add(workspace, ancestor && *ancestor ? ancestor : folder);
    free(ancestor);
    return added;
}

const WorkspaceFile *workspace_find(const Workspace *workspace, uint64_t key, size_t *count) {
    const WorkspaceFile *files = workspace->files.items;
    size_t first = 0;
    for (size_t high = workspace->files.count; first < high;) {
        size_t middle = first + (high - first) / 2;
        if (files[middle].key < key)
            first = middle + 1;
        else
            high = middle;
    }
    *count = 0;
    while (first + *count < workspace->files.count && files[first + *count].key == key)
        ++*count;
    return *count > 0 ? &files[first] : NULL;
}

void workspace_free(Workspace *workspace) {
    for (size_t index = 0; index < workspace->folders.count; index++)
        free(workspace->folders.items[index]);
    for (size_t index = 0; index < workspace->files.count; index++)
        free(workspace->files.items[index].path);
    ARRAY_FREE(&workspace->folders);
    ARRAY_FREE(&workspace->files);
    workspace->entries_seen = 0;
}
