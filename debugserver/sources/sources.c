/* The module's entry points. Each takes the lock, and leaves the work to the files beside it. */
#include "sources/catalog.h"
#include "sources/command_line.h"
#include "sources/loose_name.h"

static void lock(Sources *sources) {
    uv_mutex_lock(&sources->lock);
}

static void unlock(Sources *sources) {
    uv_mutex_unlock(&sources->lock);
}

Sources *sources_create(void) {
    Sources *sources = calloc(1, sizeof *sources);
    if (!sources || uv_mutex_init(&sources->lock) < 0) {
        free(sources);
        return NULL;
    }
    registry_init(&sources->registry);
    editor_reset(&sources->editor);
    return sources;
}

void sources_destroy(Sources *sources) {
    editor_reset(&sources->editor);
    registry_free(&sources->registry);
    uv_mutex_destroy(&sources->lock);
    free(sources);
}

void sources_before_fork(Sources *sources) {
    lock(sources);
}

void sources_after_fork(Sources *sources) {
    unlock(sources);
}

const char *sources_attach(Sources *sources, const SourcesOptions *options,
                           SourcesListener listener) {
    lock(sources);
    const char *problem = editor_configure(&sources->editor, options);
    Chunk *chunk;
    TAILQ_FOREACH(chunk, &sources->registry.chunks, by_age) {
        ownership_review(sources, chunk);
    }
    sources->client++;
    sources->listener = problem ? (SourcesListener){0} : listener;
    unlock(sources);
    return problem;
}

void sources_detach(Sources *sources) {
    lock(sources);
    editor_reset(&sources->editor);
    sources->listener = (SourcesListener){0};
    unlock(sources);
}

/* The user who has such a file open may never see the Lua, or a warning that comes with it. */
static bool has_transpiled_document(const Editor *editor) {
    for (size_t index = 0; index < editor->documents.count; index++) {
        const char *path = editor->documents.items[index].path;
        if (path && !loose_name_has_ending(path)) {
            return true;
        }
    }
    return false;
}

static void warn_if_unbindable(Sources *sources, Chunk *chunk) {
    Origin *origin = &chunk->origins.items[0];
    if (sources->listener.warn &&
        (chunk->map_problem || binding_of(sources, origin)->misfit.path) &&
        has_transpiled_document(&sources->editor)) {
        report_problems(sources, chunk, origin);
    }
}

/* A program may load strings without end, so those are listed on request but never announced. */
static void announce(Sources *sources, Chunk *chunk, bool replaces) {
    if (!sources->listener.loaded || chunk->name_is_code ||
        chunk->announced_client == sources->client) {
        return;
    }
    chunk->announced_client = sources->client;
    chunk_keep_text(chunk, binding_location(sources, &chunk->origins.items[0]));
    report_loaded(sources, chunk, replaces ? SOURCE_CHANGED : SOURCE_NEW);
    warn_if_unbindable(sources, chunk);
}

static bool game_has_file(const char *name) {
    const char *game = command_line_game_folder();
    DiskLocation location = game ? location_at(game, name) : (DiskLocation){0};
    bool has = location.real_path;
    location_free(&location);
    return has;
}

static Chunk *introduce(Sources *sources, Chunk *chunk, bool replaces) {
    if (chunk) {
        sources->has_blocks |= chunk->named_line > 0;
        if (!chunk->is_reviewed) {
            chunk->is_reviewed = true;
            ownership_review(sources, chunk);
        }
        announce(sources, chunk, replaces);
    }
    return chunk;
}

static Chunk *acquire(Sources *sources, const ChunkDescription *description) {
    Chunk *known = versions_find(sources, description);
    if (known) {
        registry_retain(&sources->registry, known);
        return introduce(sources, known, false);
    }
    bool replaces = false;
    Chunk *named = registry_acquire(&sources->registry, description, &replaces);
    sources->replacements += replaces;
    if (!introduce(sources, named, replaces) || description->fingerprint_count == 0 ||
        description->stripped || named->name_is_code) {
        return named;
    }
    Chunk *chosen = introduce(sources, versions_choose(sources, named, description), false);
    registry_release(&sources->registry, named);
    return chosen;
}

Chunk *sources_register(Sources *sources, const ChunkDescription *description) {
    lock(sources);
    bool is_absent = description->is_from_game && !game_has_file(description->name + 1);
    Chunk *chunk = is_absent ? NULL : acquire(sources, description);
    if (chunk && !description->stripped) {
        versions_check(chunk, description);
    }
    unlock(sources);
    return chunk;
}

Chunk *sources_retain(Sources *sources, Chunk *chunk) {
    lock(sources);
    registry_retain(&sources->registry, chunk);
    unlock(sources);
    return chunk;
}

static void release(Sources *sources, Chunk *chunk) {
    registry_release(&sources->registry, chunk);
    for (Chunk *evicted; (evicted = registry_evict(&sources->registry));) {
        if (evicted->announced_client == sources->client && !evicted->superseded) {
            report_loaded(sources, evicted, SOURCE_REMOVED);
        }
        chunk_destroy(evicted);
    }
}

void sources_release(Sources *sources, Chunk *chunk) {
    lock(sources);
    release(sources, chunk);
    unlock(sources);
}

bool sources_wants_lines(Sources *sources, const Chunk *chunk, bool sees_text) {
    lock(sources);
    const Origin *origin = &chunk->origins.items[0];
    bool is_named = origin->location.real_path || origin->loose_name;
    bool is_settled = chunk->has_own_text
                          ? chunk->text_is_file || chunk->lines.count > 0
                          : chunk->load_was_seen && (sees_text || chunk->lines.count > 0);
    bool wants = is_named && !is_settled && chunk->named_line == 0;
    unlock(sources);
    return wants;
}

void sources_check_lines(Sources *sources, Chunk *chunk, const int *lines, size_t count) {
    lock(sources);
    Origin *origin = &chunk->origins.items[0];
    if (count > 0 && ARRAY_RESERVE(&chunk->lines, count)) {
        memcpy(chunk->lines.items, lines, count * sizeof *lines);
        chunk->lines.count = count;
    }
    const char *found = origin->binding.found.real_path;
    if (found && ownership_find_missing_line(chunk, found) != 0) {
        chunk_leave_file(chunk);
    } else if (origin->binding.rivals) {
        binding_clear(&origin->binding);
    }
    ownership_review(sources, chunk);
    if (sources->listener.loaded) {
        chunk_keep_text(chunk, binding_location(sources, origin));
    }
    warn_if_unbindable(sources, chunk);
    unlock(sources);
}

const char *sources_chunk_name(const Chunk *chunk, size_t *length) {
    *length = chunk->name.length;
    return chunk->name.bytes;
}

bool sources_chunk_is_reloaded(const Chunk *chunk) {
    return chunk->origins.items[0].is_reloaded;
}

void sources_claim(Sources *sources, DocumentId id) {
    lock(sources);
    Document *document = editor_document(&sources->editor, id);
    if (document && !document->is_claimed) {
        document->is_claimed = true;
        sources->editor.generation++;
    }
    unlock(sources);
}

static bool is_earlier_text(Sources *sources, const Chunk *chunk, DocumentId id) {
    const Document *document = editor_document(&sources->editor, id);
    return document && document->reference && document->reference == chunk->earlier.reference;
}

/* A line of the chunk in the document, or the reverse. 0 if the other has none for it. */
static int follow_line(Sources *sources, const Chunk *chunk, DocumentId id, int line,
                       bool is_of_chunk) {
    const LineMap *moves = versions_moves(sources, chunk->origins.items[0].chunk);
    return is_earlier_text(sources, chunk, id)
               ? line
               : line_map_follow(is_of_chunk ? &moves->later : &moves->earlier, line);
}

/* Which of the chunk's origins the document is, or -1. */
static int find_origin(Sources *sources, const Chunk *chunk, DocumentId id) {
    Document *document = editor_document(&sources->editor, id);
    if (is_earlier_text(sources, chunk, id)) {
        return 0;
    }
    for (size_t index = 0; document && index < chunk->origins.count; index++) {
        if (binding_matches(sources, &chunk->origins.items[index], document)) {
            return (int)index;
        }
    }
    return -1;
}

/* A frame that is already shown is not described again, so its file is compared now. */
static void compare_loaded(Sources *sources, DocumentId document) {
    Chunk *chunk;
    TAILQ_FOREACH(chunk, &sources->registry.chunks, by_age) {
        if (!chunk->superseded && find_origin(sources, chunk, document) == 0) {
            report_problems(sources, chunk, chunk->origins.items);
        }
    }
}

DocumentId sources_open(Sources *sources, SourceName name, const char **error) {
    lock(sources);
    DocumentId document = editor_open(&sources->editor, name, error);
    if (document && name.fingerprint) {
        compare_loaded(sources, document);
    }
    unlock(sources);
    return document;
}

bool sources_matches(Sources *sources, const Chunk *chunk, DocumentId document) {
    lock(sources);
    bool matches = find_origin(sources, chunk, document) >= 0;
    unlock(sources);
    return matches;
}

/* How many lines of its file come before the chunk's first. */
static int line_offset(Sources *sources, const Chunk *chunk) {
    if (chunk->named_line == 0) {
        return 0;
    }
    binding_of(sources, &chunk->origins.items[0]);
    return chunk->first_line - 1;
}

bool sources_is_superseded(Sources *sources, const Chunk *chunk) {
    lock(sources);
    bool is_superseded = chunk->superseded;
    unlock(sources);
    return is_superseded;
}

unsigned long sources_count_replacements(Sources *sources) {
    lock(sources);
    unsigned long count = sources->replacements;
    unlock(sources);
    return count;
}

bool sources_covers(Sources *sources, Chunk *chunk, int line) {
    if (chunk->named_line == 0) {
        return true;
    }
    lock(sources);
    int first_line = line_offset(sources, chunk) + 1;
    unlock(sources);
    Text code = {0};
    int last_line = sources_loaded_text(sources, chunk, &code) ? first_line : line;
    for (size_t at = 0; at < code.length; at++) {
        last_line += code.bytes[at] == '\n';
    }
    text_free(&code);
    return first_line <= line && line <= last_line;
}

ChunkList sources_find(Sources *sources, DocumentId document) {
    ARRAY(Chunk *) found = {0};
    lock(sources);
    Chunk *chunk;
    TAILQ_FOREACH(chunk, &sources->registry.chunks, by_age) {
        if (find_origin(sources, chunk, document) >= 0 && ARRAY_PUSH(&found, chunk)) {
            registry_retain(&sources->registry, chunk);
        }
    }
    unlock(sources);
    return (ChunkList){found.items, found.count};
}

void sources_release_all(Sources *sources, ChunkList list) {
    lock(sources);
    for (size_t index = 0; index < list.count; index++) {
        release(sources, list.chunks[index]);
    }
    unlock(sources);
    free(list.chunks);
}

size_t sources_generated(Sources *sources, Chunk *chunk, DocumentId document,
                         SourcePosition position, SourcePosition generated[SOURCES_MAX_GENERATED]) {
    lock(sources);
    int origin = find_origin(sources, chunk, document);
    int line = follow_line(sources, chunk, document, position.line, false);
    generated[0] = (SourcePosition){line - line_offset(sources, chunk), position.column};
    size_t count = origin == 0 && generated[0].line > 0;
    if (origin > 0 && versions_is_outdated(sources, chunk, origin)) {
        report_outdated(sources, &chunk->origins.items[origin]);
    } else if (origin > 0) {
        count = source_map_generated(&chunk->map, origin, position, generated);
    }
    for (size_t index = 0; index < count; index++) {
        generated[index] = columns_to_bytes(&chunk->columns, generated[index]);
    }
    if (origin >= 0 && !chunk->superseded) {
        report_problems(sources, chunk, &chunk->origins.items[origin]);
    }
    unlock(sources);
    return count;
}

static const char *read_again(Sources *sources, Chunk *chunk, DocumentId document, const char *text,
                              Text *code) {
    if (chunk->name_is_code) {
        return "this code was loaded from a string with no name, and cannot be reloaded";
    }
    if (chunk->named_line > 0) {
        return "this code is a block of nginx's configuration: reload nginx, or move it to a "
               "module";
    }
    if (text && find_origin(sources, chunk, document) > 0) {
        return "this source is not Lua: compile it, and reload it without 'text'";
    }
    const char *path = binding_location(sources, &chunk->origins.items[0])->real_path;
    /* What the client said of its copy was about the old text. */
    Document *edited = editor_document(&sources->editor, document);
    if (edited) {
        edited->fingerprint = 0;
    }
    if (text) {
        text_append_string(code, text);
    } else if (!path || !disk_read(path, code)) {
        return "the program cannot read the file: send its contents as 'text'";
    }
    return code->failed ? "not enough memory" : NULL;
}

const char *sources_read_again(Sources *sources, Chunk *chunk, DocumentId document,
                               const char *text, Text *code) {
    lock(sources);
    const char *problem = read_again(sources, chunk, document, text, code);
    unlock(sources);
    return problem;
}

char *sources_explain_twin(Sources *sources, DocumentId document, int line) {
    Text message = {0};
    lock(sources);
    bool has_twin =
        explain_twin(sources, editor_document(&sources->editor, document), line, &message);
    unlock(sources);
    return has_twin ? text_take(&message) : NULL;
}

char *sources_explain_unbound(Sources *sources, DocumentId document) {
    Text message = {0};
    lock(sources);
    explain_unbound(sources, editor_document(&sources->editor, document), &message);
    unlock(sources);
    return text_take(&message);
}

/* `generated` is in UTF-16 units already. */
static SourcePlace map_place(Sources *sources, const Chunk *chunk, SourcePosition generated) {
    const Mapping *mapping = source_map_original(&chunk->map, generated);
    if (mapping && versions_is_outdated(sources, chunk, mapping->file)) {
        return (SourcePlace){.original = EARLIER_TEXT, .position = generated};
    }
    if (mapping) {
        return (SourcePlace){.original = mapping->file, .position = mapping->original};
    }
    int line = follow_line(sources, chunk, 0, generated.line, true);
    if (line == 0 && generated.line > 0) {
        return (SourcePlace){.original = EARLIER_TEXT,
                             .position = generated,
                             .skipped = chunk->map.mappings.count > 0};
    }
    generated.line = line;
    generated.line += generated.line > 0 ? line_offset(sources, chunk) : 0;
    return (SourcePlace){.position = generated, .skipped = chunk->map.mappings.count > 0};
}

SourcePosition sources_in_document(Sources *sources, const Chunk *chunk, DocumentId document,
                                   SourcePosition generated) {
    lock(sources);
    int origin = find_origin(sources, chunk, document);
    SourcePlace place = map_place(sources, chunk, columns_to_units(&chunk->columns, generated));
    int line = follow_line(sources, chunk, document, generated.line, true);
    line += line_offset(sources, chunk);
    unlock(sources);
    if (origin == 0) {
        generated = columns_to_units(&chunk->columns, generated);
        return (SourcePosition){line, generated.column};
    }
    return place.original == origin ? place.position : (SourcePosition){0, 0};
}

SourcePlace sources_place(Sources *sources, const Chunk *chunk, SourcePosition generated) {
    lock(sources);
    SourcePlace place = map_place(sources, chunk, columns_to_units(&chunk->columns, generated));
    if (settings_may_skip(&sources->editor.settings)) {
        place.skipped |= binding_of(sources, &chunk->origins.items[0])->skipped ||
                         (place.original > 0 &&
                          binding_of(sources, &chunk->origins.items[place.original])->skipped);
    }
    unlock(sources);
    return place;
}

void sources_describe(Sources *sources, Chunk *chunk, int original, SourceVisitor *visit,
                      void *context) {
    lock(sources);
    Origin *origin = original == EARLIER_TEXT ? NULL : &chunk->origins.items[original];
    /* Lines that are followed to the later text are right. */
    if (origin && versions_moves(sources, chunk)->later.count == 0) {
        report_problems(sources, chunk, origin);
    }
    SourceInfo source =
        origin ? report_source(sources, chunk, origin) : report_earlier_text(sources, chunk);
    visit(context, &source);
    unlock(sources);
}

TextTrust sources_loaded_text(Sources *sources, Chunk *chunk, Text *text) {
    lock(sources);
    TextTrust trust =
        chunk_read_text(chunk, binding_location(sources, &chunk->origins.items[0]), text);
    unlock(sources);
    return trust;
}

void sources_keep_text(Sources *sources, Chunk *chunk) {
    lock(sources);
    chunk_keep_text(chunk, binding_location(sources, &chunk->origins.items[0]));
    unlock(sources);
}

void sources_visit_texts(Sources *sources,
                         void (*visit)(void *context, const char *chunk_name, const Text *text),
                         void *context) {
    lock(sources);
    const Chunk *chunk;
    TAILQ_FOREACH(chunk, &sources->registry.chunks, by_age) {
        visit(context, chunk->name.bytes, chunk->name_is_code ? &chunk->name : &chunk->text);
    }
    unlock(sources);
}

const StatementMap *sources_statements(Sources *sources, Chunk *chunk) {
    static const StatementMap unknown;
    lock(sources);
    chunk_read_statements(chunk, binding_location(sources, &chunk->origins.items[0]));
    const StatementMap *map = chunk->has_read_statements ? &chunk->statements : &unknown;
    unlock(sources);
    return map;
}

static const char *read_source(Sources *sources, SourceName name, Text *content) {
    const char *problem = NULL;
    DocumentId document = editor_open(&sources->editor, name, &problem);
    if (!document) {
        return problem;
    }
    Origin *newest = NULL;
    Chunk *chunk;
    TAILQ_FOREACH(chunk, &sources->registry.chunks, by_age) {
        if (is_earlier_text(sources, chunk, document)) {
            chunk->earlier.text = chunk->text.bytes;
            chunk->earlier.text_length = chunk->text.length;
            return origin_read(&chunk->earlier, NULL, content)
                       ? NULL
                       : "The earlier text of this file was too large to keep.";
        }
        int origin = find_origin(sources, chunk, document);
        newest = origin >= 0 ? &chunk->origins.items[origin] : newest;
    }
    if (!newest) {
        return "No loaded code has this source.";
    }
    if (origin_read(newest, binding_location(sources, newest)->real_path, content)) {
        return NULL;
    }
    if (newest->binding.misfit.path) {
        return "The text of this code is not available: Lua did not keep it, and the file of its "
               "name has other lines.";
    }
    return newest->binding.rivals
               ? "The name of this code is ambiguous: it fits several files."
               : "The text of this code is not available: Lua did not keep it, and its name leads "
                 "to no file.";
}

const char *sources_read(Sources *sources, SourceName name, Text *content) {
    lock(sources);
    const char *problem = read_source(sources, name, content);
    unlock(sources);
    return problem;
}

void sources_each_loaded(Sources *sources, SourceVisitor *visit, void *context) {
    lock(sources);
    Chunk *chunk;
    TAILQ_FOREACH(chunk, &sources->registry.chunks, by_age) {
        for (size_t index = 0; !chunk->superseded && index < chunk->origins.count; index++) {
            SourceInfo source = report_source(sources, chunk, &chunk->origins.items[index]);
            visit(context, &source);
        }
    }
    unlock(sources);
}
