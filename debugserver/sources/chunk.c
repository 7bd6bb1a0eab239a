#include "sources/chunk.h"

#include <limits.h>
#include <string.h>

#include "platform/files.h"
#include "sources/command_line.h"
#include "sources/inline_block.h"
#include "sources/loose_name.h"
#include "sources/map_finder.h"
#include "sources/path.h"
#include "text/encoding.h"
#include "text/hash.h"

enum {
    /* How much of a string chunk's first line names it, as in Lua's own messages. */
    CODE_LABEL_LIMIT = 45,
    /* The text of a larger file is not kept beside its code. */
    KEPT_TEXT_LIMIT = 4 << 20,
};

static char *label_of_code(const Text *code) {
    const char *start = code->bytes + strspn(code->bytes, " \t\r\n");
    size_t length = utf8_prefix_length(start, strcspn(start, "\r\n"), CODE_LABEL_LIMIT);
    Text label = {0};
    text_format(&label, "[string \"%.*s%s\"]", (int)length, start, start[length] ? "..." : "");
    return text_take(&label);
}

static void set_loose_name(Origin *origin, const char *name) {
    char *clean = path_from_editor(name);
    if (!clean) {
        return;
    }
    const char *start = clean + (clean[0] == '/');
    while (strncmp(start, "../", 3) == 0) {
        start += 3;
    }
    origin->loose_name = *start ? strdup(start) : NULL;
    origin->loose_key = loose_name_key(start);
    free(clean);
}

/* Code that is found late may have been loaded before the program changed its folder. If that
 * leaves two files, neither is chosen here. */
static DiskLocation locate_relative(const char *name, bool just_loaded) {
    /* Lua's own searcher writes "./", and reads from the working directory even there. */
    const char *game = strncmp(name, "./", 2) != 0 ? command_line_game_folder() : NULL;
    DiskLocation in_game = game ? location_at(game, name) : (DiskLocation){0};
    if (in_game.real_path) {
        return in_game;
    }
    location_free(&in_game);
    char folder[PATH_MAX];
    DiskLocation now =
        files_current_folder(folder, sizeof folder) ? location_at(folder, name) : (DiskLocation){0};
    DiskLocation first = just_loaded ? (DiskLocation){0} : location_at(disk_first_folder(), name);
    bool conflict = now.real_path && first.real_path && !location_is_same(&now, &first);
    if (conflict || !now.real_path) {
        location_free(&now);
    }
    if (conflict || !first.real_path || now.path) {
        location_free(&first);
    }
    return now.path ? now : first;
}

/* Without '@', a name such as "main" is a module, whatever file happens to be called so. */
static void locate_named(Origin *origin, const char *name, bool is_file, bool just_loaded) {
    if (path_is_absolute(name)) {
        char *path = files_root_length(name) > 0 ? strdup(name) : path_from_editor(name);
        origin->location = path ? location_at(NULL, path) : (DiskLocation){0};
        free(path);
    } else if (is_file || strpbrk(name, "./")) {
        origin->location = locate_relative(name, just_loaded);
    }
    if (!origin->location.real_path) {
        set_loose_name(origin, name);
    }
}

static Origin own_origin(Chunk *chunk, bool just_loaded) {
    const char *name = chunk->name.bytes;
    bool is_file = name[0] == '@';
    bool has_mark = is_file || name[0] == '=';
    name += has_mark;
    bool fits_path = chunk->name.length < PATH_MAX && strlen(name) + has_mark == chunk->name.length;
    bool is_name = fits_path && (is_file || loose_name_is_plausible(name));

    Origin origin = {.chunk = chunk};
    chunk->name_is_code = !has_mark && !is_name;
    origin.label = chunk->name_is_code ? label_of_code(&chunk->name) : strndup(name, PATH_MAX);
    if (chunk->is_saved) {
        return origin;
    }
    char *host_file = has_mark && fits_path
                          ? inline_block_file(name, &chunk->named_line, &origin.has_cut_name)
                          : NULL;
    if (host_file) {
        chunk->first_line = chunk->named_line;
        set_loose_name(&origin, host_file);
        free(host_file);
    } else if (is_name && !chunk->stripped && strcmp(chunk->name.bytes, "=stdin") != 0) {
        locate_named(&origin, name, is_file, just_loaded);
    }
    return origin;
}

/* A map holds URLs, but some tools write a file's name as it is. */
static char *path_of_original(const char *folder, const char *name) {
    char *path = path_from_editor(name);
    if (!path || path_is_uri(name) || !strchr(path, '%')) {
        return path;
    }
    DiskLocation literal =
        folder || path_is_absolute(path) ? location_at(folder, path) : (DiskLocation){0};
    if (!literal.real_path) {
        Text decoded = {0};
        path_append_decoded(&decoded, path);
        free(path);
        path = text_take(&decoded);
    }
    location_free(&literal);
    return path;
}

static bool add_originals(Chunk *chunk, const char *folder) {
    for (size_t index = 0; index < chunk->map.files.count; index++) {
        const MappedFile *file = &chunk->map.files.items[index];
        char *path = path_of_original(folder, file->name);
        if (!path || !ARRAY_PUSH(&chunk->origins, (Origin){.chunk = chunk})) {
            free(path);
            return false;
        }
        Origin *origin = &chunk->origins.items[index + 1];
        origin->label = path;
        origin->text = file->content;
        origin->text_length = file->content ? strlen(file->content) : 0;
        if (*path && (folder || path_is_absolute(path))) {
            origin->location = location_at(folder, path);
        }
        if (!origin->location.real_path) {
            set_loose_name(origin, path);
        }
    }
    return true;
}

static bool read_source_map(Chunk *chunk, const Text *code) {
    const DiskLocation *location = chunk_location(chunk);
    FoundMap found = {0};
    Text reason = {0};
    if (map_finder_find(&found, code, location, &reason)) {
        source_map_parse(&chunk->map, text_string(&found.json), found.json.length, &reason);
    }
    if (reason.length > 0) {
        chunk->map_problem = text_take(&reason);
    }
    bool added = add_originals(chunk, found.folder);
    text_free(&reason);
    found_map_free(&found);
    return added;
}

static bool study_code(Chunk *chunk, const Text *code) {
    size_t mark = byte_order_mark_length(code->bytes, code->length);
    chunk->columns = columns_of(text_string(code) + mark, code->length - mark);
    return chunk->is_saved || read_source_map(chunk, code);
}

static void show_own_text(Chunk *chunk, const Text *code) {
    chunk->origins.items[0].text = code->bytes;
    chunk->origins.items[0].text_length = code->length;
}

/* The file may be behind the text. It counts as the same until it changes to something else. */
static bool study_reloaded(Chunk *chunk, const ChunkDescription *description) {
    const char *path = chunk_location(chunk)->real_path;
    if (path) {
        disk_stamp(path, &chunk->stamp);
    }
    text_append(&chunk->text, description->text, description->text_length);
    chunk->content_hash = hash_code(description->text, description->text_length);
    chunk->origins.items[0].is_reloaded = true;
    show_own_text(chunk, &chunk->text);
    return !chunk->text.failed && study_code(chunk, &chunk->text);
}

static bool study_file(Chunk *chunk, const ChunkDescription *description) {
    const char *path = chunk_location(chunk)->real_path;
    Text code = {0};
    disk_stamp(path, &chunk->stamp);
    disk_read(path, &code);
    chunk->content_hash = hash_code(code.bytes, code.length);
    if (!description->just_loaded && chunk->stamp.modified > chunk->loaded_after) {
        chunk->freshness = CHUNK_DOUBTFUL;
    }
    const char *loaded = description->text ? description->text : code.bytes;
    size_t length = description->text ? description->text_length : code.length;
    if (loaded && length <= KEPT_TEXT_LIMIT) {
        text_append(&chunk->text, loaded, length);
    }
    chunk->text_is_doubtful = chunk->freshness == CHUNK_DOUBTFUL;
    chunk->has_own_text = description->text && chunk->text.bytes;
    chunk->text_is_file = hash_code(loaded, length) == chunk->content_hash;
    bool studied = study_code(chunk, &code);
    text_free(&code);
    return studied;
}

static bool study_text(Chunk *chunk, const ChunkDescription *description) {
    if (description->text && !chunk->name_is_code) {
        text_append(&chunk->text, description->text, description->text_length);
        chunk->has_own_text = chunk->text.bytes != NULL;
    } else if (strcmp(chunk->name.bytes, "=(command line)") == 0) {
        command_line_code(&chunk->text);
    }
    const Text *code = chunk->name_is_code ? &chunk->name : &chunk->text;
    show_own_text(chunk, code);
    return !code->failed && study_code(chunk, code);
}

static size_t measure(const Chunk *chunk) {
    size_t size = sizeof *chunk + chunk->name.capacity + chunk->text.capacity +
                  chunk->columns.capacity * sizeof(ColumnMark) +
                  chunk->map.mappings.capacity * sizeof(Mapping) +
                  chunk->origins.capacity * sizeof(Origin) + chunk->lines.capacity * sizeof(int) +
                  statement_map_size(&chunk->statements);
    for (size_t index = 1; index < chunk->origins.count; index++) {
        size += chunk->origins.items[index].text_length;
    }
    return size;
}

static Chunk *create_named(const ChunkDescription *description) {
    Chunk *chunk = calloc(1, sizeof *chunk);
    if (!chunk) {
        return NULL;
    }
    text_append(&chunk->name, description->name, description->name_length);
    chunk->name_hash = hash_bytes(description->name, description->name_length);
    chunk->stripped = description->stripped;
    chunk->is_saved = description->is_saved;
    chunk->text_is_doubtful = description->is_doubtful;
    chunk->loaded_after = disk_first_time();

    bool created = chunk->name.bytes &&
                   ARRAY_PUSH(&chunk->origins, own_origin(chunk, description->just_loaded)) &&
                   chunk->origins.items[0].label;
    if (!created) {
        chunk_destroy(chunk);
        return NULL;
    }
    return chunk;
}

Chunk *chunk_create_apart(const Chunk *namesake, const Fingerprint *sample) {
    Chunk *chunk = create_named(
        &(ChunkDescription){.name = namesake->name.bytes, .name_length = namesake->name.length});
    if (chunk) {
        chunk_leave_file(chunk);
        chunk->sample = *sample;
        chunk->loaded_after = disk_time();
        chunk->size = measure(chunk);
    }
    return chunk;
}

Chunk *chunk_create(const ChunkDescription *description) {
    Chunk *chunk = create_named(description);
    if (!chunk) {
        return NULL;
    }
    bool created = description->is_reloaded           ? study_reloaded(chunk, description)
                   : chunk_location(chunk)->real_path ? study_file(chunk, description)
                                                      : study_text(chunk, description);
    if (!created) {
        chunk_destroy(chunk);
        return NULL;
    }
    chunk->size = measure(chunk);
    return chunk;
}

void binding_clear(OriginBinding *binding) {
    location_free(&binding->found);
    location_free(&binding->misfit);
    free(binding->rivals);
    free(binding->editor_path);
    *binding = (OriginBinding){0};
}

void chunk_destroy(Chunk *chunk) {
    for (size_t index = 0; index < chunk->origins.count; index++) {
        Origin *origin = &chunk->origins.items[index];
        free(origin->label);
        free(origin->loose_name);
        location_free(&origin->location);
        binding_clear(&origin->binding);
    }
    ARRAY_FREE(&chunk->origins);
    ARRAY_FREE(&chunk->columns);
    ARRAY_FREE(&chunk->lines);
    ARRAY_FREE(&chunk->digests);
    line_map_free(&chunk->moves);
    statement_map_free(&chunk->statements);
    source_map_free(&chunk->map);
    free(chunk->map_problem);
    text_free(&chunk->name);
    text_free(&chunk->text);
    free(chunk);
}

static bool text_equals(const Text *text, const char *bytes, size_t length) {
    return text->length == length && (length == 0 || memcmp(text->bytes, bytes, length) == 0);
}

bool chunk_is_described_by(const Chunk *chunk, const ChunkDescription *description) {
    if (chunk->stripped != description->stripped ||
        !text_equals(&chunk->name, description->name, description->name_length)) {
        return false;
    }
    if (chunk->name_is_code || (!description->just_loaded && !description->text)) {
        return true;
    }
    if (chunk->is_saved) {
        return text_equals(&chunk->text, description->text, description->text_length);
    }
    const Origin *origin = &chunk->origins.items[0];
    if (origin->is_reloaded || description->is_reloaded) {
        return origin->is_reloaded && description->text && chunk->freshness == CHUNK_FRESH &&
               text_equals(&chunk->text, description->text, description->text_length);
    }
    if (chunk->has_left_file) {
        return chunk->has_own_text && description->text &&
               text_equals(&chunk->text, description->text, description->text_length);
    }
    /* A load whose text is not given is taken for that of the file. */
    bool is_other =
        description->text
            ? (chunk->has_own_text || (origin->location.real_path && chunk->text.bytes)) &&
                  !text_equals(&chunk->text, description->text, description->text_length)
            : chunk->has_own_text && origin->location.real_path && !chunk->text_is_file;
    if (is_other) {
        return false;
    }
    FileStamp stamp;
    bool may_be_file = origin->location.real_path || chunk->name.bytes[0] == '@';
    if (may_be_file && disk_stamp(origin->label, &stamp)) {
        return chunk->freshness == CHUNK_FRESH && file_stamp_is_same(&stamp, &chunk->stamp);
    }
    return !origin->location.real_path &&
           (!description->text ||
            text_equals(&chunk->text, description->text, description->text_length));
}

void chunk_leave_file(Chunk *chunk) {
    Origin *origin = &chunk->origins.items[0];
    location_free(&origin->location);
    binding_clear(&origin->binding);
    free(origin->loose_name);
    origin->loose_name = NULL;
    set_loose_name(origin, origin->label);
    chunk->has_left_file = true;
    chunk->freshness = CHUNK_FRESH;
    if (chunk->has_own_text) {
        show_own_text(chunk, &chunk->text);
    } else {
        text_free(&chunk->text);
        ARRAY_FREE(&chunk->digests);
        chunk->text_is_doubtful = chunk->is_compiled = false;
    }
}

bool chunk_has_same_file(const Chunk *first, const Chunk *second) {
    const DiskLocation *location = chunk_location(first);
    return location->real_path && first->content_hash == second->content_hash &&
           first->freshness != CHUNK_DOUBTFUL && location_is_same(location, chunk_location(second));
}

bool chunk_has_other_text(const Chunk *first, const Chunk *second) {
    return (first->has_own_text || second->has_own_text) &&
           !(first->text_is_file && second->text_is_file) && !first->origins.items[0].is_reloaded &&
           !second->origins.items[0].is_reloaded && first->content_hash == second->content_hash &&
           !text_equals(&first->text, second->text.bytes, second->text.length);
}

void chunk_record_load(Chunk *chunk) {
    chunk->loaded_after = disk_time();
    chunk->load_was_seen = true;
}

static bool differs_from_file(const Chunk *chunk, const char *path) {
    Text code = {0};
    bool differs =
        disk_read(path, &code) && hash_code(code.bytes, code.length) != chunk->content_hash;
    text_free(&code);
    return differs;
}

Freshness chunk_check_freshness(Chunk *chunk, const DiskLocation *location) {
    FileStamp stamp;
    if (!location->real_path || !disk_stamp(location->path, &stamp)) {
        return CHUNK_FRESH;
    }
    if (location != chunk_location(chunk)) {
        /* This file was not read with the chunk, so its date is all the evidence. */
        Freshness if_newer = chunk->load_was_seen ? CHUNK_STALE : CHUNK_DOUBTFUL;
        return stamp.modified > chunk->loaded_after ? if_newer : CHUNK_FRESH;
    }
    if (file_stamp_is_same(&stamp, &chunk->stamp)) {
        return chunk->freshness;
    }
    chunk->stamp = stamp;
    if (differs_from_file(chunk, location->path)) {
        chunk->freshness = CHUNK_STALE;
    } else if (chunk->freshness == CHUNK_STALE) {
        chunk->freshness = CHUNK_FRESH;
    }
    return chunk->freshness;
}

TextTrust chunk_read_text(Chunk *chunk, const DiskLocation *location, Text *text) {
    const Text *kept = chunk->name_is_code ? &chunk->name : &chunk->text;
    if (kept->bytes) {
        text_append(text, kept->bytes, kept->length);
        return text->failed ? TEXT_UNKNOWN : chunk->text_is_doubtful ? TEXT_DOUBTFUL : TEXT_CERTAIN;
    }
    Freshness freshness = chunk_check_freshness(chunk, location);
    if (freshness == CHUNK_STALE || !location->real_path || !disk_read(location->real_path, text)) {
        return TEXT_UNKNOWN;
    }
    if (chunk->named_line > 0) {
        InlineBlock block = {0};
        bool is_there = inline_block_named(text, chunk->name.bytes + 1, chunk->named_line, &block);
        text_free(text);
        *text = block.code;
        if (!is_there) {
            return TEXT_UNKNOWN;
        }
    }
    return freshness == CHUNK_FRESH ? TEXT_CERTAIN : TEXT_DOUBTFUL;
}

void chunk_locate_block(Chunk *chunk, const DiskLocation *location) {
    Text file = {0};
    InlineBlock block = {0};
    if (location->real_path && chunk_check_freshness(chunk, location) != CHUNK_STALE &&
        disk_read(location->real_path, &file) &&
        inline_block_named(&file, chunk->name.bytes + 1, chunk->named_line, &block)) {
        chunk->first_line = block.first_line;
    }
    text_free(&block.code);
    text_free(&file);
}

void chunk_keep_text(Chunk *chunk, const DiskLocation *location) {
    Text text = {0};
    if (!chunk->name_is_code && !chunk->text.bytes &&
        chunk_read_text(chunk, location, &text) == TEXT_CERTAIN && text.length <= KEPT_TEXT_LIMIT) {
        text_append(&chunk->text, text_string(&text), text.length);
        chunk->size = measure(chunk);
    }
    text_free(&text);
}

void chunk_read_statements(Chunk *chunk, const DiskLocation *location) {
    Text text = {0};
    TextTrust trust =
        chunk->has_read_statements ? TEXT_UNKNOWN : chunk_read_text(chunk, location, &text);
    if (trust != TEXT_UNKNOWN) {
        statement_map_read(&chunk->statements, text_string(&text), text.length);
        chunk->statements.is_doubtful = trust == TEXT_DOUBTFUL;
        chunk->has_read_statements = true;
        chunk->size = measure(chunk);
    }
    text_free(&text);
}

bool chunk_differs_from_copy(Chunk *chunk, const char *path) {
    FileStamp stamp;
    if (!chunk_location(chunk)->real_path || files_root_length(path) == 0 ||
        !disk_stamp(path, &stamp) || file_stamp_is_same(&stamp, &chunk->stamp) ||
        file_stamp_is_same(&stamp, &chunk->copy_stamp)) {
        return false;
    }
    if (differs_from_file(chunk, path)) {
        return true;
    }
    chunk->copy_stamp = stamp;
    return false;
}

bool origin_read(const Origin *origin, const char *path, Text *text) {
    if (origin->is_reloaded || !(path && disk_read(path, text))) {
        if (!origin->text) {
            return false;
        }
        text_truncate(text, 0);
        text_append(text, origin->text, origin->text_length);
    }
    size_t mark = byte_order_mark_length(text->bytes, text->length);
    if (mark > 0) {
        memmove(text->bytes, text->bytes + mark, text->length - mark);
        text_truncate(text, text->length - mark);
    }
    return !text->failed;
}
