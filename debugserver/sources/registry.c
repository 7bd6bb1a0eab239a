#include "sources/registry.h"

#include <assert.h>

#include "text/hash.h"

void registry_init(Registry *registry) {
    TAILQ_INIT(&registry->chunks);
    TAILQ_INIT(&registry->idle);
}

void registry_free(Registry *registry) {
    for (Chunk *chunk; (chunk = TAILQ_FIRST(&registry->chunks));) {
        TAILQ_REMOVE(&registry->chunks, chunk, by_age);
        chunk_destroy(chunk);
    }
}

static void leave_idle(Registry *registry, Chunk *chunk) {
    assert(registry->idle_count > 0 && registry->idle_bytes >= chunk->size);
    TAILQ_REMOVE(&registry->idle, chunk, by_idleness);
    registry->idle_count--;
    registry->idle_bytes -= chunk->size;
}

void registry_retain(Registry *registry, Chunk *chunk) {
    if (chunk->references++ == 0) {
        leave_idle(registry, chunk);
    }
}

void registry_release(Registry *registry, Chunk *chunk) {
    assert(chunk->references > 0);
    if (--chunk->references > 0) {
        return;
    }
    TAILQ_INSERT_TAIL(&registry->idle, chunk, by_idleness);
    registry->idle_count++;
    registry->idle_bytes += chunk->size;
}

Namesakes registry_list_namesakes(const Registry *registry, const char *name, size_t length) {
    uint64_t hash = hash_bytes(name, length);
    Namesakes found = {.count = 0};
    for (Chunk *chunk = LIST_FIRST(&registry->buckets[hash % REGISTRY_BUCKET_COUNT]);
         chunk && found.count < COUNT_OF(found.chunks); chunk = LIST_NEXT(chunk, bucket)) {
        if (chunk->name_hash == hash) {
            found.chunks[found.count++] = chunk;
        }
    }
    return found;
}

void registry_add_behind(Registry *registry, Chunk *chunk, Chunk *namesake) {
    chunk->references = 1;
    TAILQ_INSERT_TAIL(&registry->chunks, chunk, by_age);
    LIST_INSERT_AFTER(namesake, chunk, bucket);
}

/* Gives the described chunk, if it is known, and the newest one that has the file of its name. */
static Chunk *find(const Namesakes *namesakes, const ChunkDescription *description,
                   Chunk **newest) {
    for (size_t index = 0; index < namesakes->count; index++) {
        Chunk *chunk = namesakes->chunks[index];
        *newest = *newest || chunk->has_left_file ? *newest : chunk;
        if (chunk_is_described_by(chunk, description)) {
            return chunk;
        }
    }
    return NULL;
}

/* A reload also replaces the code whose file only a search has found. */
static bool is_superseded_by(const Chunk *old, const Chunk *new) {
    const DiskLocation *location = chunk_location(old);
    if (old == new || chunk_has_other_text(old, new)) {
        return false;
    }
    return location_is_same(location, chunk_location(new)) ||
           (new->origins.items[0].is_reloaded && !location->real_path &&
            (!old->has_left_file || old->origins.items[0].binding.found.path));
}

Chunk *registry_acquire(Registry *registry, const ChunkDescription *description, bool *replaces) {
    Namesakes namesakes =
        registry_list_namesakes(registry, description->name, description->name_length);
    Chunk *newest = NULL;
    Chunk *known = find(&namesakes, description, &newest);
    Chunk *chunk = known ? known : chunk_create(description);
    if (!chunk) {
        return NULL;
    }
    bool is_other = newest && chunk_has_other_text(newest, chunk);
    if (!known && newest && !is_other && chunk_has_same_file(newest, chunk)) {
        /* The file was only saved again. */
        newest->stamp = chunk->stamp;
        newest->freshness = CHUNK_FRESH;
        chunk_destroy(chunk);
        chunk = known = newest;
    }

    if (known) {
        registry_retain(registry, chunk);
        LIST_REMOVE(chunk, bucket);
    } else {
        chunk->references = 1;
        TAILQ_INSERT_TAIL(&registry->chunks, chunk, by_age);
    }
    LIST_INSERT_HEAD(&registry->buckets[chunk->name_hash % REGISTRY_BUCKET_COUNT], chunk, bucket);
    *replaces = false;
    for (size_t index = 0; index < namesakes.count; index++) {
        Chunk *old = namesakes.chunks[index];
        if (!old->superseded && is_superseded_by(old, chunk)) {
            *replaces = old->superseded = true;
        }
    }
    chunk->superseded = false;
    if (description->just_loaded) {
        chunk_record_load(chunk);
        chunk->is_tracked = description->is_tracked;
    }
    return chunk;
}

Chunk *registry_evict(Registry *registry) {
    if (registry->idle_count <= REGISTRY_IDLE_CHUNK_LIMIT &&
        registry->idle_bytes <= REGISTRY_IDLE_BYTE_LIMIT) {
        return NULL;
    }
    Chunk *chunk = TAILQ_FIRST(&registry->idle);
    assert(chunk->references == 0);
    leave_idle(registry, chunk);
    TAILQ_REMOVE(&registry->chunks, chunk, by_age);
    LIST_REMOVE(chunk, bucket);
    return chunk;
}
