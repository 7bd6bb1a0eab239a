#include "sources/settings.h"

#include <string.h>

#include "sources/path.h"

static const char no_memory[] = "There is not enough memory for the settings.";

static void mapping_free(PathMapping *mapping) {
    free(mapping->spelling);
    free(mapping->local);
    free(mapping->remote);
    free(mapping->real_remote);
}

/* A relative remote root starts where the program did, as its relative chunk names do. */
static bool mapping_init(PathMapping *mapping, const char *local, const char *remote) {
    char *clean = path_from_editor(remote);
    mapping->spelling = strdup(local);
    mapping->local = path_from_editor(local);
    mapping->remote = clean ? path_join(disk_first_folder(), clean) : NULL;
    mapping->real_remote = mapping->remote ? disk_real_path(mapping->remote) : NULL;
    free(clean);
    return mapping->spelling && mapping->local && mapping->remote;
}

static const char *add_mapping(Settings *settings, SourceRoots roots) {
    if (!path_is_absolute(roots.local) && !path_is_uri(roots.local)) {
        return "Each 'localRoot' in 'pathMappings' must be an absolute path or a URI.";
    }
    size_t index = settings->mappings.count;
    bool is_added = ARRAY_PUSH(&settings->mappings, (PathMapping){0}) &&
                    mapping_init(&settings->mappings.items[index], roots.local, roots.remote);
    return is_added ? NULL : no_memory;
}

static const char *add_skip_pattern(Settings *settings, const char *text) {
    bool excepts = text[0] == '!';
    SkipPattern pattern = {path_from_editor(text + excepts), excepts};
    if (!pattern.glob || !ARRAY_PUSH(&settings->skip_patterns, pattern)) {
        free(pattern.glob);
        return no_memory;
    }
    return NULL;
}

static const char *set_project(Settings *settings, const char *folder) {
    /* A relative one has served its purpose once the program has been started in it. */
    if (!folder || (!path_is_absolute(folder) && !path_is_uri(folder))) {
        return NULL;
    }
    char *local = path_from_editor(folder);
    Locations remote = local ? settings_to_remote(settings, local) : (Locations){0};
    bool made = remote.count > 0 && mapping_init(&settings->project, folder, remote.items[0].path);
    locations_free(&remote);
    free(local);
    return made ? NULL : no_memory;
}

const char *settings_init(Settings *settings, const SourcesOptions *options) {
    *settings = (Settings){.wants_uris = options->wants_uris, .is_terminal = options->is_terminal};
    settings->skips_libraries = options->skips_libraries;
    settings->is_project_chosen = options->is_folder_chosen;
    const char *problem = NULL;
    for (size_t index = 0; !problem && index < options->mapping_count; index++) {
        problem = add_mapping(settings, options->mappings[index]);
    }
    for (size_t index = 0; !problem && index < options->skip_file_count; index++) {
        problem = add_skip_pattern(settings, options->skip_files[index]);
    }
    problem = problem ? problem : set_project(settings, options->folder);
    if (problem) {
        settings_free(settings);
    }
    return problem;
}

void settings_free(Settings *settings) {
    for (size_t index = 0; index < settings->mappings.count; index++) {
        mapping_free(&settings->mappings.items[index]);
    }
    for (size_t index = 0; index < settings->skip_patterns.count; index++) {
        free(settings->skip_patterns.items[index].glob);
    }
    ARRAY_FREE(&settings->mappings);
    ARRAY_FREE(&settings->skip_patterns);
    mapping_free(&settings->project);
    *settings = (Settings){0};
}

static void add_location(Locations *locations, const char *folder, const char *path) {
    DiskLocation location = location_at(folder, path);
    if (!location.path || !ARRAY_PUSH(locations, location)) {
        location_free(&location);
    }
}

void locations_free(Locations *locations) {
    for (size_t index = 0; index < locations->count; index++) {
        location_free(&locations->items[index]);
    }
    ARRAY_FREE(locations);
}

/* The deepest local root decides, and several mappings may share it. The path itself comes last:
 * the program may load some files from the editor's own folder. */
Locations settings_to_remote(const Settings *settings, const char *path) {
    const char *deepest = NULL;
    for (size_t index = 0; index < settings->mappings.count; index++) {
        const char *rest = path_below(path, settings->mappings.items[index].local);
        if (rest && (!deepest || rest > deepest)) {
            deepest = rest;
        }
    }
    Locations locations = {0};
    for (size_t index = 0; deepest && index < settings->mappings.count; index++) {
        if (path_below(path, settings->mappings.items[index].local) == deepest) {
            add_location(&locations, settings->mappings.items[index].remote, deepest);
        }
    }
    add_location(&locations,
                 settings->project.remote ? settings->project.remote : disk_first_folder(), path);
    return locations;
}

static const char *below_remote(const PathMapping *mapping, const DiskLocation *location) {
    const char *rest = mapping->remote ? path_below(location->path, mapping->remote) : NULL;
    if (!rest && mapping->real_remote && location->real_path) {
        rest = path_below(location->real_path, mapping->real_remote);
    }
    return rest;
}

bool settings_map(const Settings *settings, const DiskLocation *location) {
    for (size_t index = 0; index < settings->mappings.count; index++) {
        if (below_remote(&settings->mappings.items[index], location)) {
            return true;
        }
    }
    return false;
}

static bool is_under_local_root(const Settings *settings, const char *path) {
    for (size_t index = 0; index < settings->mappings.count; index++) {
        if (path_below(path, settings->mappings.items[index].local)) {
            return true;
        }
    }
    return false;
}

char *settings_to_editor(const Settings *settings, const DiskLocation *location) {
    const char *root = NULL;
    const char *rest = NULL;
    for (size_t index = 0; index < settings->mappings.count; index++) {
        const char *below = below_remote(&settings->mappings.items[index], location);
        if (below && (!rest || strlen(below) < strlen(rest))) {
            root = settings->mappings.items[index].spelling;
            rest = below;
        }
    }
    if (root) {
        return path_extend_in_style(root, rest);
    }
    if (!location->real_path ||
        (settings->mappings.count > 0 && !is_under_local_root(settings, location->path))) {
        return NULL;
    }
    /* The editor may know its project by a link, which the program's own paths have lost. */
    rest = settings->wants_uris ? NULL : below_remote(&settings->project, location);
    if (rest) {
        return path_extend_in_style(settings->project.spelling, rest);
    }
    return path_spell(location->path, settings->wants_uris);
}

/* As in .gitignore, the last pattern that matches decides. */
bool settings_skip(const Settings *settings, const char *const paths[], size_t count,
                   bool by_default) {
    for (size_t index = settings->skip_patterns.count; index-- > 0;) {
        const SkipPattern *pattern = &settings->skip_patterns.items[index];
        for (size_t path = 0; path < count && *pattern->glob; path++) {
            if (paths[path] && path_matches_glob(paths[path], pattern->glob)) {
                return !pattern->excepts;
            }
        }
    }
    return by_default;
}
