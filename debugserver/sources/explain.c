/* Says why a document matches no chunk, so that nobody has to print a chunk's name to find out. */
#include <ctype.h>

#include "sources/catalog.h"
#include "sources/inline_block.h"
#include "sources/loose_name.h"
#include "sources/path.h"
#include "text/encoding.h"

enum {
    NEAREST_COUNT = 3
};

typedef struct Neighbour {
    const Origin *origin;
    size_t shared_end;
    size_t shared_start;
} Neighbour;

typedef struct ChunkSurvey {
    const Document *document;
    Neighbour nearest[NEAREST_COUNT];
    const Origin *ambiguous;
    const Origin *misfit;
    Chunk *with_bad_map;
    bool has_blocks; /* Of the document, at other lines. */
    bool has_stripped;
} ChunkSurvey;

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

static void rank(ChunkSurvey *survey, Neighbour neighbour) {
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

static void survey_chunk(Sources *sources, ChunkSurvey *survey, Chunk *chunk) {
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
        if (!binding_could_match(origin, document)) {
            continue;
        }
        const OriginBinding *binding = binding_of(sources, origin);
        if (binding->rivals &&
            (origin->has_cut_name ? loose_name_fit_cut
                                  : loose_name_fit_any_case)(origin->loose_name, document->path)) {
            survey->ambiguous = origin;
        }
        if (binding->misfit.path &&
            (document->is_partial || document_is_at(document, &binding->misfit))) {
            survey->misfit = origin;
        }
        survey->has_blocks |= chunk->named_line > 0;
    }
}

static void list_nearest(const ChunkSurvey *survey, Text *message) {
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

static void append_shell_word(Text *message, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/.=_-";
    if (word[strspn(word, plain)] == '\0') {
        text_append_string(message, word);
        return;
    }
    text_append_string(message, "'");
    for (; *word; word++) {
        if (*word == '\'') {
            text_append_string(message, "'\\'");
        }
        text_append(message, word, 1);
    }
    text_append_string(message, "'");
}

/* If the nearest chunk has the document's name, the roots are what is left of the two paths
 * without the components that they share. */
static void suggest_mapping(const ChunkSurvey *survey, bool is_terminal, Text *message) {
    const Origin *origin = survey->nearest[0].origin;
    const char *remote = origin ? origin->location.path : NULL;
    const char *local = survey->document->path;
    if (!remote || !path_is_absolute(local) ||
        strcmp(path_base_name(remote), path_base_name(local)) != 0) {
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
    if (is_terminal) {
        Text mapping = {0};
        text_format(&mapping, "%.*s=%.*s", local_length, local, remote_length, remote);
        text_append_string(message, " If the first is this file, attach with --map ");
        append_shell_word(message, text_string(&mapping));
        text_free(&mapping);
        return;
    }
    text_append_string(message,
                       " If the first is this file, add to pathMappings: {\"localRoot\": ");
    text_append_quoted(message, local, (size_t)local_length);
    text_append_string(message, ", \"remoteRoot\": ");
    text_append_quoted(message, remote, (size_t)remote_length);
    text_append_string(message, "}.");
}

void explain_misfit(const Origin *origin, Text *message) {
    const OriginBinding *binding = &origin->binding;
    text_format(message, "The code that is named '%s' does not have the lines of %s: see line %d.",
                origin->label, binding->misfit.path, binding->missing_line);
    if (origin->chunk->named_line == 0 && !loose_name_has_ending(binding->misfit.path)) {
        text_append_string(message, " Compile it with a source map, or so that it keeps its lines, "
                                    "as Fennel's --correlate does.");
    }
}

void explain_search_limit(const Sources *sources, const char *name, Text *message) {
    text_format(message,
                "The search of folders ended at its limit of %d entries, and may have missed a "
                "file that '%s' fits. %s the folder that the name is relative to.",
                WORKSPACE_ENTRY_LIMIT, name,
                sources->editor.settings.is_terminal
                    ? "Give a file's whole path, and attach with --map FOLDER=FOLDER for"
                    : "Set cwd to");
}

static bool explain_partial_path(Sources *sources, const Document *document, Text *message) {
    Locations candidates = partial_path_candidates(sources, document);
    bool is_ambiguous = candidates.count > 1;
    if (is_ambiguous) {
        char *list = search_list_files(sources, candidates.items, candidates.count);
        text_format(message, "'%s' is ambiguous: it could be %s. Give more of its path.",
                    document->path, list ? list : "several files");
        free(list);
    }
    locations_free(&candidates);
    return is_ambiguous;
}

static bool is_twin(Sources *sources, Chunk *chunk, const InlineBlock *block) {
    if (chunk->named_line == 0 || !inline_block_has_directive(block, chunk->name.bytes + 1)) {
        return false;
    }
    Text code = {0};
    const DiskLocation *location = binding_location(sources, chunk->origins.items);
    bool is_same = chunk_read_text(chunk, location, &code) != TEXT_UNKNOWN &&
                   strcmp(text_string(&code), text_string(&block->code)) == 0;
    text_free(&code);
    return is_same;
}

static bool read_document(Sources *sources, const Document *document, Text *file) {
    Locations candidates =
        document->is_partial ? partial_path_candidates(sources, document) : (Locations){0};
    const Locations *places = candidates.count == 1 ? &candidates : &document->locations;
    bool is_read = false;
    for (size_t index = 0; index < places->count && !is_read; index++) {
        is_read = places->items[index].real_path && disk_read(places->items[index].real_path, file);
    }
    locations_free(&candidates);
    return is_read;
}

/* Whether the chunk is from this file, which no longer has its block where nginx read it. */
static bool has_moved(Sources *sources, Chunk *chunk, Document *document, const Text *file,
                      const InlineBlock *block) {
    Origin *origin = chunk->origins.items;
    if (!binding_matches(sources, origin, document) &&
        !document_is_at(document, &binding_of(sources, origin)->misfit)) {
        return false;
    }
    InlineBlock named = {0};
    bool is_there = inline_block_named(file, chunk->name.bytes + 1, chunk->named_line, &named) &&
                    strcmp(text_string(&named.code), text_string(&block->code)) == 0;
    text_free(&named.code);
    return !is_there;
}

/* nginx keeps compiled code by its text, so equal blocks are one function with one name. */
bool explain_twin(Sources *sources, Document *document, int line, Text *message) {
    if (!sources->has_blocks || !document || !document->path ||
        loose_name_has_ending(document->path)) {
        return false;
    }
    Text file = {0};
    InlineBlock block = {0};
    Chunk *chunk = NULL;
    if (read_document(sources, document, &file) && inline_block_at(&file, line, &block)) {
        TAILQ_FOREACH(chunk, &sources->registry.chunks, by_age) {
            if (is_twin(sources, chunk, &block)) {
                break;
            }
        }
    }
    bool has_twin = chunk && (chunk->named_line != block.named_line ||
                              !binding_matches(sources, chunk->origins.items, document));
    if (has_twin && has_moved(sources, chunk, document, &file, &block)) {
        text_format(message,
                    "The file has changed since nginx read it, when this block was at line %d. "
                    "Reload nginx.",
                    chunk->named_line);
    } else if (has_twin) {
        text_format(message,
                    "This block has the same text as '%s', so nginx runs that one in its place. "
                    "Set the breakpoint there, or make the two differ, as with a comment.",
                    chunk->origins.items[0].label);
    }
    text_free(&block.code);
    text_free(&file);
    return has_twin;
}

void explain_unbound(Sources *sources, const Document *document, Text *message) {
    if (!document || !document->path) {
        text_append_string(message, "This code is no longer loaded.");
        return;
    }
    if (document->is_partial && explain_partial_path(sources, document, message)) {
        return;
    }
    ChunkSurvey survey = {.document = document};
    Chunk *chunk;
    TAILQ_FOREACH(chunk, &sources->registry.chunks, by_age) {
        survey_chunk(sources, &survey, chunk);
    }

    bool is_terminal = sources->editor.settings.is_terminal;
    if (survey.misfit) {
        explain_misfit(survey.misfit, message);
        return;
    }
    if (survey.ambiguous) {
        text_format(message,
                    "The chunk name '%s' is ambiguous: it could be %s. Load the chunk under a "
                    "longer name, or %s the folder that its name is relative to.",
                    survey.ambiguous->label, survey.ambiguous->binding.rivals,
                    is_terminal ? "attach with --map FOLDER=FOLDER for" : "set cwd to");
        return;
    }
    if (survey.has_blocks) {
        text_append_string(message, "No block of Lua that has run so far holds this line.");
        return;
    }
    text_append_string(message, "This file is not loaded yet.");
    if (document->is_partial && sources->editor.workspace.is_cut_short) {
        text_append_string(message, " ");
        explain_search_limit(sources, document->path, message);
    }
    list_nearest(&survey, message);
    suggest_mapping(&survey, is_terminal, message);
    if (survey.has_stripped) {
        text_append_string(message, " Some loaded code is stripped bytecode, whose debug "
                                    "information is missing: if that is this file, compile it "
                                    "without stripping.");
    }
    if (survey.with_bad_map) {
        text_format(message, " The source map of '%s' is ignored: %s.",
                    survey.with_bad_map->origins.items[0].label, survey.with_bad_map->map_problem);
    }
    if (survey.with_bad_map && !loose_name_has_ending(document->path)) {
        report_problems(sources, survey.with_bad_map, survey.with_bad_map->origins.items);
    }
}
