#include "sources/registry.h"

#include <assert.h>

#include "text/hash.h"

enum {
    /* A host may give every script one name. Only this many of them are compared with a new one;
     * an older equal one just becomes a second chunk. */
    SAME_NAME_LIMIT = 64,
};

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

/* Gives the described chunk, if it is known, and the newest one of its name. */
static Chunk *find(Registry *registry, uint64_t hash, const ChunkDescription *description,
                   Chunk **newest) {
    int compared = 0;
    Chunk *chunk;
    LIST_FOREACH(chunk, &registry->buckets[hash % REGISTRY_BUCKET_COUNT], bucket) {
        if (chunk->name_hash != hash) {
            continue;
        }
        if (compared++ == 0) {
            *newest = chunk;
        }
        if (chunk_is_described_by(chunk, description)) {
            return chunk;
        }
        if (compared == SAME_NAME_LIMIT) {
            break;
        }
    }
    return NULL;
}

Chunk *registry_acquire(Registry *registry, const ChunkDescription *description, bool *replaces) {
    uint64_t hash = hash_bytes(description->name, description->name_length);
    Chunk *newest = NULL;
    Chunk *known = find(registry, hash, description, &newest);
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
    LIST_INSERT_HEAD(&registry->buckets[hash % REGISTRY_BUCKET_COUNT], chunk, bucket);
    *replaces = newest && newest != chunk && !is_other &&
                location_is_same(chunk_location(newest), chunk_location(chunk));
    if (*replaces) {
        newest->superseded = true;
    }
    chunk->superseded = false;
    if (description->just_loaded) {
        chunk_record_load(chunk);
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
