/* What the client said about its files: `pathMappings`, `skipFiles`, `cwd` and `pathFormat`.
 *
 * The editor's side of a mapping is "local", and the program's side is "remote". All zero stands
 * for the defaults. Only the holder of the sources' lock may use them.
 */
#ifndef MOONSTEP_SOURCES_SETTINGS_H
#define MOONSTEP_SOURCES_SETTINGS_H

#include "sources/disk.h"
#include "sources/sources.h"
#include "text/array.h"

typedef struct PathMapping {
    char *spelling; /* The local root as the client wrote it. */
    char *local;
    char *remote;
    char *real_remote; /* NULL if the folder does not exist. */
} PathMapping;

typedef struct SkipPattern {
    char *glob;
    bool excepts; /* It began with '!'. */
} SkipPattern;

typedef ARRAY(DiskLocation) Locations;

typedef struct Settings {
    ARRAY(PathMapping) mappings;
    ARRAY(SkipPattern) skip_patterns;
    bool skips_libraries;
    PathMapping project; /* `cwd` or the editor's folder, or all NULL. */
    bool is_project_chosen;
    bool wants_uris;
    bool is_terminal;
} Settings;

/* Returns NULL, or what is wrong, and then leaves the defaults. */
const char *settings_init(Settings *settings, const SourcesOptions *options);
void settings_free(Settings *settings);

/* Where a clean path of the editor's may lie on the program's machine. */
Locations settings_to_remote(const Settings *settings, const char *path);
void locations_free(Locations *locations);

/* Whether a mapping covers a location on the program's side. */
bool settings_map(const Settings *settings, const DiskLocation *location);

/* The editor's name for a location, which the caller frees. NULL if there are mappings and none
 * covers it, or if there are none and it has no file. */
char *settings_to_editor(const Settings *settings, const DiskLocation *location);

/* Whether `skipFiles` covers a source that goes by these clean paths, of which any may be NULL.
 * If no pattern speaks of it, `by_default` decides. */
bool settings_skip(const Settings *settings, const char *const paths[], size_t count,
                   bool by_default);

static inline bool settings_may_skip(const Settings *settings) {
    return settings->skips_libraries || settings->skip_patterns.count > 0;
}

#endif
