/* One chunk name may stand for several texts: a file that is edited and loaded again, or other code
 * that borrows its name. Where no load has shown which of them a function is from, each known
 * text is compiled again, and the function belongs to the one that gives it.
 */
#include "sources/catalog.h"
#include "syntax/tokens.h"

static int compare_digests(const void *first, const void *second) {
    uint64_t one = *(const uint64_t *)first;
    uint64_t other = *(const uint64_t *)second;
    return (one > other) - (one < other);
}

static Digests compile(const Text *text, const Fingerprint *fingerprint) {
    Digests digests = {0};
    size_t preamble = tokens_preamble_length(text_string(text), text->length);
    fingerprint->compile(text_string(text) + preamble, text->length - preamble, &digests);
    if (digests.count > 0) {
        qsort(digests.items, digests.count, sizeof *digests.items, compare_digests);
    }
    return digests;
}

static Resemblance look_up(const Digests *digests, const Fingerprint *fingerprint) {
    for (Resemblance level = SAME_CODE; digests->count > 0 && level < NO_RESEMBLANCE; level++) {
        if (bsearch(&fingerprint->digests[level], digests->items, digests->count,
                    sizeof *digests->items, compare_digests)) {
            return level;
        }
    }
    return NO_RESEMBLANCE;
}

bool versions_rule_out(const Text *file, const Fingerprint *fingerprint) {
    Digests digests = compile(file, fingerprint);
    bool is_ruled_out = digests.count > 0 && look_up(&digests, fingerprint) == NO_RESEMBLANCE;
    ARRAY_FREE(&digests);
    return is_ruled_out;
}

/* What allows for a host's additions does not count where the host is known to make none. */
static Fingerprint narrow(const Chunk *chunk, Fingerprint fingerprint) {
    if (chunk->runs_as_written || chunk->has_own_text) {
        fingerprint.digests[SAME_LINES] = fingerprint.digests[SAME_TOP_LEVEL] = 0;
    }
    return fingerprint;
}

typedef struct TextMatch {
    Resemblance level;
    Fingerprint worst; /* Of the function that resembles the text least. */
} TextMatch;

static TextMatch compare(Chunk *chunk, const ChunkDescription *description) {
    const Fingerprint *last = &description->fingerprints[description->fingerprint_count - 1];
    if (!chunk->is_compiled && chunk->text.bytes && chunk->named_line == 0) {
        chunk->digests = compile(&chunk->text, last);
        chunk->is_compiled = true;
    }
    TextMatch found = {SAME_CODE, *last};
    chunk->runs_as_written |= last->first_line == 0 && look_up(&chunk->digests, last) == SAME_CODE;
    for (const Fingerprint *print = description->fingerprints; print <= last; print++) {
        Fingerprint narrowed = narrow(chunk, *print);
        Resemblance level = look_up(&chunk->digests, &narrowed);
        bool may_be_hosts = print->first_line == 1 && print->last_line == 1 && print != last;
        if (level > found.level && !may_be_hosts) {
            found = (TextMatch){level, narrowed};
        }
    }
    return found;
}

/* Of equals, one that has its file comes first, so that no breakpoint is missed. */
static Chunk *find_closest(const Namesakes *namesakes, const ChunkDescription *description) {
    Chunk *closest = NULL;
    int best = 2 * NO_RESEMBLANCE;
    for (size_t index = 0; index < namesakes->count && best > 0; index++) {
        Chunk *chunk = namesakes->chunks[index];
        int rank = 2 * (int)compare(chunk, description).level + chunk->has_left_file;
        if (rank < best) {
            best = rank;
            closest = chunk;
        }
    }
    return closest;
}

Chunk *versions_find(Sources *sources, const ChunkDescription *description) {
    if (description->fingerprint_count == 0 || description->stripped) {
        return NULL;
    }
    Namesakes namesakes =
        registry_list_namesakes(&sources->registry, description->name, description->name_length);
    /* A survey of lines alone gives one text for each name, and a frame is compared in full later.
     * So a file that was seen to load is not compiled only for that. */
    if (namesakes.count == 1 && namesakes.chunks[0]->runs_as_written &&
        description->fingerprints[0].digests[SAME_CODE] == 0) {
        return namesakes.chunks[0];
    }
    Chunk *chunk = find_closest(&namesakes, description);
    /* A load that was not seen may be of a file that has changed since it was last read. */
    bool may_be_newer = chunk && description->just_loaded &&
                        !((chunk->has_own_text || chunk->has_left_file) &&
                          compare(chunk, description).level == SAME_CODE);
    return may_be_newer ? NULL : chunk;
}

/* All the code that no known text gives shares one chunk. */
static Chunk *find_apart(const Namesakes *namesakes) {
    for (size_t index = 0; index < namesakes->count; index++) {
        if (namesakes->chunks[index]->sample.compile && !namesakes->chunks[index]->text.bytes) {
            return namesakes->chunks[index];
        }
    }
    return NULL;
}

Chunk *versions_choose(Sources *sources, Chunk *chunk, const ChunkDescription *description) {
    Namesakes namesakes =
        registry_list_namesakes(&sources->registry, chunk->name.bytes, chunk->name.length);
    Chunk *chosen = find_closest(&namesakes, description);
    if (!chosen && (chunk->digests.count == 0 || chunk->text_is_doubtful ||
                    chunk->origins.items[0].is_reloaded)) {
        chosen = chunk;
    }
    chosen = chosen ? chosen : find_apart(&namesakes);
    if (chosen) {
        registry_retain(&sources->registry, chosen);
        return chosen;
    }
    Fingerprint sample = compare(chunk, description).worst;
    chosen = chunk_create_apart(chunk, &sample);
    if (chosen) {
        registry_add_behind(&sources->registry, chosen, chunk);
    }
    return chosen;
}

/* A host's wrapper explains another top level, unless that has just as many instructions. */
void versions_check(Chunk *chunk, const ChunkDescription *description) {
    chunk->runs_as_written |= description->is_exact;
    for (size_t index = 0; chunk->digests.count > 0 && index < description->fingerprint_count;
         index++) {
        const Fingerprint *print = &description->fingerprints[index];
        Resemblance level = look_up(&chunk->digests, print);
        chunk->has_other_code |= print->digests[SAME_CODE] != 0 && level != SAME_CODE &&
                                 (print->first_line > 1 || level == SAME_INSTRUCTIONS);
    }
}

const Chunk *versions_find_twin(Sources *sources, const Chunk *chunk) {
    Namesakes namesakes =
        registry_list_namesakes(&sources->registry, chunk->name.bytes, chunk->name.length);
    const DiskLocation *own = chunk_location(chunk);
    for (size_t index = 0; own->real_path && index < namesakes.count; index++) {
        const Chunk *other = namesakes.chunks[index];
        const Chunk *later = other->loaded_after > chunk->loaded_after ? other : chunk;
        if (other->content_hash == chunk->content_hash && other->load_was_seen &&
            chunk->load_was_seen && !later->is_tracked && chunk_location(other)->real_path &&
            !location_is_same(chunk_location(other), own)) {
            return other;
        }
    }
    return NULL;
}

/* The lines of a transpiler's original are not known to have moved as those of its Lua have. */
bool versions_is_outdated(Sources *sources, const Chunk *chunk, int original) {
    Origin *origin = &chunk->origins.items[original];
    return original > 0 && chunk->superseded &&
           chunk_check_freshness(origin->chunk, binding_location(sources, origin)) != CHUNK_FRESH;
}

const LineMap *versions_moves(Sources *sources, Chunk *chunk) {
    static const LineMap none;
    if (!chunk->superseded || !chunk->text.bytes) {
        return &none;
    }
    Namesakes namesakes =
        registry_list_namesakes(&sources->registry, chunk->name.bytes, chunk->name.length);
    for (size_t index = 0; index < namesakes.count; index++) {
        const Chunk *later = namesakes.chunks[index];
        if (later->superseded || later->has_left_file || !later->text.bytes) {
            continue;
        }
        if (chunk->moves_hash != later->content_hash) {
            line_map_free(&chunk->moves);
            chunk->moves = line_map_between(&chunk->text, &later->text);
            chunk->moves_hash = later->content_hash;
        }
        return &chunk->moves;
    }
    return &none;
}
