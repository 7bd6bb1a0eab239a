/* The set of known chunks. It finds one by its description, counts references, and forgets those
 * that have been idle longest once there are too many. Only the holder of the sources' lock may
 * call it.
 */
#ifndef MOONSTEP_SOURCES_REGISTRY_H
#define MOONSTEP_SOURCES_REGISTRY_H

#include "sources/chunk.h"

enum {
    /* A chunk without references may still have code, on a Lua that does not say when code dies.
     * These hold the files of a very large program, and bound one that loads strings for ever. */
    REGISTRY_IDLE_CHUNK_LIMIT = 10000,
    REGISTRY_IDLE_BYTE_LIMIT = 32 << 20,

    REGISTRY_BUCKET_COUNT = 4096,
    /* A host may give every script one name. Only this many of them are compared with a new one;
     * an older equal one just becomes a second chunk. */
    REGISTRY_NAMESAKE_LIMIT = 64,
};

/* Every chunk is in `chunks` and in one bucket. It is in `idle` exactly while it has no references,
 * and the two counts are the totals of that list. */
typedef struct Registry {
    TAILQ_HEAD(, Chunk) chunks; /* Oldest first, linked by `by_age`. */
    TAILQ_HEAD(, Chunk) idle;   /* Longest idle first. */
    size_t idle_count;
    size_t idle_bytes;
    LIST_HEAD(, Chunk) buckets[REGISTRY_BUCKET_COUNT]; /* Newest first. */
} Registry;

/* `registry` must be all zero. */
void registry_init(Registry *registry);
void registry_free(Registry *registry);

/* A reference to the described chunk, which is made if it is new; NULL when memory runs out. Sets
 * `replaces` if it takes over from an older version of its file. */
Chunk *registry_acquire(Registry *registry, const ChunkDescription *description, bool *replaces);

typedef struct Namesakes {
    Chunk *chunks[REGISTRY_NAMESAKE_LIMIT]; /* The most lately acquired comes first. */
    size_t count;
} Namesakes;

Namesakes registry_list_namesakes(const Registry *registry, const char *name, size_t length);

/* Adds a new chunk with one reference, where no description finds it before its namesake. */
void registry_add_behind(Registry *registry, Chunk *chunk, Chunk *namesake);

void registry_retain(Registry *registry, Chunk *chunk);
void registry_release(Registry *registry, Chunk *chunk);

/* While over a limit, takes out the longest idle chunk and gives it to the caller to destroy. */
Chunk *registry_evict(Registry *registry);

#endif
