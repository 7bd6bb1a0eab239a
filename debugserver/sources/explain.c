/* Says why a document matches no chunk, so that nobody has to print a chunk's name to find out. */
#include <ctype.h>

#include "sources/catalog.h"
#include "sources/loose_name.h"
#include "sources/path.h"

enum {
    NEAREST_COUNT = 3
};

typedef struct Neighbour {
    const Origin *origin;
    size_t shared_end;
    size_t shared_start;
} Neighbour;

typedef struct Survey {
    const Document *document;
    Neighbour nearest[NEAREST_COUNT];
    const Origin *ambiguous;
    const Chunk *with_bad_map;
    bool has_stripped;
} Survey;

static const char *comparable_name(const Origin *origin) {
    return origin->location.path ? origin->location.path : origin->loose_name;
}

static bool is_alike(char first, char second) {
    return tolower((unsigned char)first) == tolower((unsigned char)second) ||
           (first == '.' && second == '/');
}

/* Names differ most often in their folders, so the end that they share counts first. */
static Neighbour measure(const Origin *origin, const char *path) {
    const char *name = comparable_name(origin);
    size_t name_end = loose_name_stem_length(name);
    size_t path_end = loose_name_stem_length(path);
    Neighbour neighbour = {.origin = origin};
    for (; name_end > 0 && path_end > 0 && is_alike(name[--name_end], path[--path_end]);) {
        neighbour.shared_end++;
    }
    if (neighbour.shared_end < loose_name_stem_length(path_base_name(path))) {
        neighbour.shared_end = 0;
    }
    for (; *name && *name == *path; name++, path++) {
        neighbour.shared_start++;
    }
    return neighbour;
}

static bool is_nearer(const Neighbour *first, const Neighbour *second) {
    if (!second->origin || first->shared_end != second->shared_end) {
        return !second->origin || first->shared_end > second->shared_end;
    }
    return first->shared_start > second->shared_start;
}

static void rank(Survey *survey, Neighbour neighbour) {
    for (size_t index = 0; index < NEAREST_COUNT && neighbour.origin; index++) {
        if (is_nearer(&neighbour, &survey->nearest[index])) {
            Neighbour displaced = survey->nearest[index];
            survey->nearest[index] = neighbour;
            neighbour = displaced;
        }
    }
}

/* Parts of LuaJIT's own library are stripped bytecode, under bare names such as "rad". */
static bool may_be_stripped_file(const Chunk *chunk) {
    const char *name = text_string(&chunk->name);
    return chunk->stripped && name[strspn(name, "abcdefghijklmnopqrstuvwxyz")] != '\0';
}

static void survey_chunk(Sources *sources, Survey *survey, const Chunk *chunk) {
    const Document *document = survey->document;
    survey->has_stripped |= may_be_stripped_file(chunk);
    if (chunk->map_problem) {
        survey->with_bad_map = chunk;
    }
    for (size_t index = 0; index < chunk->origins.count && !chunk->superseded; index++) {
        Origin *origin = &chunk->origins.items[index];
        if (!comparable_name(origin)) {
            continue;
        }
        rank(survey, measure(origin, document->path));
        if (binding_could_match(origin, document) &&
            loose_name_fit(origin->loose_name, document->path) &&
            binding_of(sources, origin)->rivals) {
            survey->ambiguous = origin;
        }
    }
}

static void list_nearest(const Survey *survey, Text *message) {
    for (size_t index = 0; index < NEAREST_COUNT && survey->nearest[index].origin; index++) {
        const Origin *origin = survey->nearest[index].origin;
        text_format(message, "%s'%s'", index == 0 ? " Nearest chunks: " : ", ", origin->label);
        if (origin->location.real_path && !path_is_absolute(origin->label)) {
            text_format(message, " (%s)", origin->location.path);
        }
    }
    if (survey->nearest[0].origin) {
        text_append_string(message, ".");
    }
}

/* If the nearest chunk has the document's name, the roots are what is left of the two paths
 * without the components that they share. */
static void suggest_mapping(const Survey *survey, Text *message) {
    const Origin *origin = survey->nearest[0].origin;
    const char *remote = origin ? origin->location.path : NULL;
    const char *local = survey->document->path;
    if (!remote || strcmp(path_base_name(remote), path_base_name(local)) != 0) {
        return;
    }
    int remote_length = (int)strlen(remote);
    int local_length = (int)strlen(local);
    for (int at_remote = remote_length - 1, at_local = local_length - 1;
         at_remote > 0 && at_local > 0 && remote[at_remote] == local[at_local];
         at_remote--, at_local--) {
        if (remote[at_remote] == '/') {
            remote_length = at_remote;
            local_length = at_local;
        }
    }
    text_format(message,
                " If the first is this file, add to pathMappings: "
                "{\"localRoot\": \"%.*s\", \"remoteRoot\": \"%.*s\"}.",
                local_length, local, remote_length, remote);
}

void explain_unbound(Sources *sources, const Document *document, Text *message) {
    if (!document || !document->path) {
        text_append_string(message, "This code is no longer loaded.");
        return;
    }
    Survey survey = {.document = document};
    const Chunk *chunk;
    TAILQ_FOREACH(chunk, &sources->registry.chunks, by_age)
    survey_chunk(sources, &survey, chunk);

    if (survey.ambiguous) {
        text_format(message,
                    "The chunk name '%s' is ambiguous: it could be %s. Load the chunk under a "
                    "longer name, or set cwd to the folder that its name is relative to.",
                    survey.ambiguous->label, survey.ambiguous->binding.rivals);
        return;
    }
    text_append_string(message, "This file is not loaded yet.");
    list_nearest(&survey, message);
    suggest_mapping(&survey, message);
    if (survey.has_stripped) {
        text_append_string(message, " Some loaded code is stripped bytecode, whose debug "
                                    "information is missing: if that is this file, compile it "
                                    "without stripping.");
    }
    if (survey.with_bad_map) {
        text_format(message, " The source map of '%s' is ignored: %s.",
                    survey.with_bad_map->origins.items[0].label, survey.with_bad_map->map_problem);
    }
}
