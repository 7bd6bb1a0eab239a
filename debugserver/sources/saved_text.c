/* The text that a snapshot holds for a chunk. This may run in a forked copy, so it allocates only
 * through Text, and registers nothing. */
#include <string.h>

#include "platform/files.h"
#include "sources/catalog.h"
#include "text/hash.h"

static bool has_text(const Chunk *chunk) {
    return chunk && chunk->text.bytes;
}

/* The one that a chunk of this name is taken to be, and whether another has a different text. */
static const Chunk *find_by_name(const Registry *registry, const char *name, size_t length,
                                 bool *has_rival) {
    const Chunk *found = NULL;
    const Chunk *chunk;
    LIST_FOREACH(chunk, &registry->buckets[hash_bytes(name, length) % REGISTRY_BUCKET_COUNT],
                 bucket) {
        if (chunk->name.length != length || memcmp(chunk->name.bytes, name, length) != 0) {
            continue;
        }
        found = found ? found : chunk;
        *has_rival |= strcmp(text_string(&found->text), text_string(&chunk->text)) != 0;
    }
    return found;
}

static TextTrust read_file(const char *path, int64_t loaded_after, Text *text) {
    FileStamp stamp;
    if (!disk_stamp(path, &stamp) || !disk_read(path, text)) {
        return TEXT_UNKNOWN;
    }
    return stamp.modified > loaded_after ? TEXT_DOUBTFUL : TEXT_CERTAIN;
}

/* The program may have changed its folder since it loaded the file. */
static TextTrust read_named_file(const char *name, Text *text) {
    Text first = {0};
    if (files_root_length(name) == 0) {
        text_append_string(&first, disk_first_folder());
        text_append_string(&first, "/");
    }
    text_append_string(&first, name);
    FileStamp then;
    FileStamp now;
    bool was_there = disk_stamp(text_string(&first), &then);
    bool is_ambiguous = was_there && disk_stamp(name, &now) && !file_stamp_is_same(&then, &now);
    TextTrust trust = read_file(was_there ? text_string(&first) : name, disk_first_time(), text);
    text_free(&first);
    return is_ambiguous && trust == TEXT_CERTAIN ? TEXT_DOUBTFUL : trust;
}

static TextTrust read_text(const Chunk *chunk, const char *name, Text *text) {
    if (has_text(chunk)) {
        text_append(text, chunk->text.bytes, chunk->text.length);
        return chunk->text_is_doubtful ? TEXT_DOUBTFUL : TEXT_CERTAIN;
    }
    if (chunk && chunk_location(chunk)->real_path) {
        return read_file(chunk_location(chunk)->real_path, chunk->loaded_after, text);
    }
    return !chunk && name[0] == '@' ? read_named_file(name + 1, text) : TEXT_UNKNOWN;
}

TextTrust sources_text_to_save(Sources *sources, const Chunk *chunk, const char *name,
                               size_t length, Text *text) {
    uv_mutex_lock(&sources->lock);
    bool has_rival = false;
    chunk = chunk ? chunk : find_by_name(&sources->registry, name, length, &has_rival);
    TextTrust trust = read_text(chunk, name, text);
    uv_mutex_unlock(&sources->lock);
    if (text->failed || text_string(text)[0] == '\033') {
        return TEXT_UNKNOWN; /* The second is a file of bytecode. */
    }
    return has_rival && trust == TEXT_CERTAIN ? TEXT_DOUBTFUL : trust;
}
