/* An index of the files under the project's folders, in which a loose name is looked up.
 *
 * A folder is read once for each client, and only if a loose name needs it. All zero is empty. Only
 * the holder of the sources' lock may use it.
 */
#ifndef MOONSTEP_SOURCES_WORKSPACE_H
#define MOONSTEP_SOURCES_WORKSPACE_H

#include <stdint.h>

#include "text/array.h"

enum {
    /* The program waits while folders are read, and one may turn out to be a home folder. */
    WORKSPACE_ENTRY_LIMIT = 100000,
};

typedef struct WorkspaceFile {
    uint64_t key; /* A loose name's key. */
    char *path;
} WorkspaceFile;

typedef struct Workspace {
    ARRAY(char *) folders;
    ARRAY(WorkspaceFile) files; /* Sorted by key. */
    size_t entries_seen;
    bool is_cut_short; /* The limit has left some entries unread. */
} Workspace;

/* Returns whether the folder was new to it. */
bool workspace_add(Workspace *workspace, const char *folder);

/* Adds the repository that a folder is in, or else the folder. */
bool workspace_add_project_of(Workspace *workspace, const char *folder);

/* The files with this key, which lie side by side. */
const WorkspaceFile *workspace_find(const Workspace *workspace, uint64_t key, size_t *count);

void workspace_free(Workspace *workspace);

#endif
