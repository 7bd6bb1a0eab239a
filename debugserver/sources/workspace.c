#include "sources/workspace.h"

#include <string.h>
#include <uv.h>

#include "platform/files.h"
#include "sources/loose_name.h"
#include "sources/path.h"

static void add_file(Workspace *workspace, uint64_t key, const char *path) {
    WorkspaceFile file = {key, strdup(path)};
    if (!file.path || !ARRAY_PUSH(&workspace->files, file)) {
        free(file.path);
    }
}

static bool is_covered(const Workspace *workspace, const char *folder) {
    for (size_t index = 0; index < workspace->folders.count; index++) {
        if (path_below(folder, workspace->folders.items[index])) {
            return true;
        }
    }
    return false;
}

static bool look_at(const char *path, bool follows_link, uv_stat_t *status) {
    uv_fs_t request;
    bool exists = (follows_link ? uv_fs_stat : uv_fs_lstat)(NULL, &request, path, NULL) == 0;
    *status = exists ? request.statbuf : (uv_stat_t){0};
    uv_fs_req_cleanup(&request);
    return exists;
}

/* A walk follows no link, and stays on the file system where it began. */
typedef struct FolderWalk {
    Workspace *workspace;
    uint64_t device;
    ARRAY(char *) folders; /* Found, and not yet read. */
} FolderWalk;

/* Takes `path`. */
static void visit_entry(FolderWalk *walk, char *path, const uv_dirent_t *entry) {
    uv_stat_t status = {0};
    if (entry->type == UV_DIRENT_DIR || entry->type == UV_DIRENT_UNKNOWN) {
        look_at(path, false, &status);
    }
    if ((status.st_mode & S_IFMT) != S_IFDIR) {
        uint64_t key = loose_name_key(path);
        uint64_t package_key = loose_name_package_key(path);
        add_file(walk->workspace, key, path);
        if (package_key != key) {
            add_file(walk->workspace, package_key, path);
        }
    } else if (status.st_dev == walk->device && entry->name[0] != '.' &&
               strcmp(entry->name, "node_modules") != 0 && !is_covered(walk->workspace, path) &&
               ARRAY_PUSH(&walk->folders, path)) {
        return;
    }
    free(path);
}

static void read_folder(FolderWalk *walk, const char *folder) {
    size_t *seen = &walk->workspace->entries_seen;
    uv_fs_t request = {0};
    uv_dirent_t entry;
    bool is_read =
        *seen < WORKSPACE_ENTRY_LIMIT && uv_fs_scandir(NULL, &request, folder, 0, NULL) > 0;
    /* libuv leaks the last entry of a listing that is not read to its end. */
    while (is_read && uv_fs_scandir_next(&request, &entry) == 0) {
        if (*seen >= WORKSPACE_ENTRY_LIMIT) {
            continue;
        }
        Text path = {0};
        text_format(&path, "%s/%s", folder, entry.name);
        if (!path.failed) {
            visit_entry(walk, text_take(&path), &entry);
        }
        text_free(&path);
        ++*seen;
    }
    walk->workspace->is_cut_short |= *seen >= WORKSPACE_ENTRY_LIMIT;
    uv_fs_req_cleanup(&request);
}

static void read_tree(Workspace *workspace, const char *root) {
    uv_stat_t status;
    look_at(root, true, &status);
    FolderWalk walk = {.workspace = workspace, .device = status.st_dev};
    workspace->entries_seen++;
    read_folder(&walk, root);
    while (walk.folders.count > 0) {
        char *folder = walk.folders.items[--walk.folders.count];
        read_folder(&walk, folder);
        free(folder);
    }
    ARRAY_FREE(&walk.folders);
}

static int compare_files(const void *first_address, const void *second_address) {
    const WorkspaceFile *first = first_address;
    const WorkspaceFile *second = second_address;
    if (first->key != second->key) {
        return first->key < second->key ? -1 : 1;
    }
    return strcmp(first->path, second->path);
}

bool workspace_add(Workspace *workspace, const char *folder) {
    /* A daemon runs in the root folder, which is no project. */
    size_t root_length = files_root_length(folder);
    if (root_length == 0 || folder[root_length] == '\0' || is_covered(workspace, folder)) {
        return false;
    }
    char *copy = strdup(folder);
    if (!copy || !ARRAY_RESERVE(&workspace->folders, workspace->folders.count + 1)) {
        free(copy);
        return false;
    }
    read_tree(workspace, copy);
    workspace->folders.items[workspace->folders.count++] = copy;
    if (workspace->files.count > 0) {
        qsort(workspace->files.items, workspace->files.count, sizeof(WorkspaceFile), compare_files);
    }
    return true;
}

static bool is_repository(const char *folder) {
    char *marker = path_join(folder, ".git");
    uv_stat_t status;
    bool found = marker && look_at(marker, true, &status);
    free(marker);
    return found;
}

bool workspace_add_project_of(Workspace *workspace, const char *folder) {
    if (files_root_length(folder) == 0 || is_covered(workspace, folder)) {
        return false;
    }
    char *ancestor = strdup(folder);
    while (ancestor && *ancestor && !is_repository(ancestor)) {
        char *slash = strrchr(ancestor, '/');
        *(slash ? slash : ancestor) = '\0';
    }
    bool added = workspace_add(workspace, ancestor && *ancestor ? ancestor : folder);
    free(ancestor);
    return added;
}

const WorkspaceFile *workspace_find(const Workspace *workspace, uint64_t key, size_t *count) {
    const WorkspaceFile *files = workspace->files.items;
    size_t first = 0;
    for (size_t high = workspace->files.count; first < high;) {
        size_t middle = first + (high - first) / 2;
        if (files[middle].key < key) {
            first = middle + 1;
        } else {
            high = middle;
        }
    }
    *count = 0;
    while (first + *count < workspace->files.count && files[first + *count].key == key) {
        ++*count;
    }
    return *count > 0 ? &files[first] : NULL;
}

void workspace_free(Workspace *workspace) {
    for (size_t index = 0; index < workspace->folders.count; index++) {
        free(workspace->folders.items[index]);
    }
    for (size_t index = 0; index < workspace->files.count; index++) {
        free(workspace->files.items[index].path);
    }
    ARRAY_FREE(&workspace->folders);
    ARRAY_FREE(&workspace->files);
    workspace->entries_seen = 0;
    workspace->is_cut_short = false;
}
