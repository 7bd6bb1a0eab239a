#include "history/journal.h"

#include <stdlib.h>
#include <string.h>

#include "debug/message.h"
#include "memory/heap.h"
#include "moonstep_rewind.h"
#include "platform/memory.h"

enum {
    /* The history spans about this many eras, which must be well under half of an era's range. */
    ERA_COUNT = 64,
    HUGE_PAGE = 2 << 20,
};

/* Chunks do not come from lua_Alloc, so they do not count against a host's limit. */
static JournalChunk *allocate_chunk(size_t size) {
    JournalChunk *chunk = memory_allocate_aligned(size);
    if (chunk && size == HUGE_PAGE) {
        memory_prefer_huge_pages(chunk, size);
    }
    return chunk;
}

static void push_chunk(Journal *journal, JournalChunk *chunk, uint8_t era) {
    *chunk = (JournalChunk){.older = journal->newest, .era = era};
    *(journal->newest ? &journal->newest->newer : &journal->oldest) = chunk;
    journal->newest = chunk;
    journal->cursor = chunk->entries;
    journal->limit = chunk->entries + (journal->chunk_size - sizeof *chunk) / sizeof(Entry);
    journal->bytes += journal->chunk_size;
    journal->era_bytes += journal->chunk_size;
}

static void free_blocks(Heap *heap, const JournalChunk *chunk) {
    for (const Entry *entry = chunk->entries; entry < chunk->end; entry++) {
        if ((uint8_t)entry->head == ENTRY_BLOCK) {
            Payload block = {.integer = (int64_t)(entry->head >> 16)};
            heap->debt += entry->content.integer;
            heap_free_block(heap, block.pointer, (size_t)entry->content.integer);
        }
    }
}

static JournalChunk *drop_oldest(Global *global) {
    Journal *journal = &global->journal;
    JournalChunk *chunk = journal->oldest;
    assert(chunk && !journal->past_thread &&
           journal->bytes >= journal->chunk_size + chunk->kept_bytes);
    if (chunk->has_blocks) {
        free_blocks(&global->heap, chunk);
    }
    journal->oldest = chunk->newer;
    *(chunk->newer ? &chunk->newer->older : &journal->newest) = NULL;
    journal->bytes -= journal->chunk_size + chunk->kept_bytes;
    journal->expired_bytes += chunk->kept_bytes;
    return chunk;
}

/* Drops old chunks until another fits within `byte_limit`, and gives one of them to use again. */
static JournalChunk *make_room(Global *global, size_t byte_limit) {
    Journal *journal = &global->journal;
    JournalChunk *spare = NULL;
    journal->newest->end = journal->cursor;
    while (journal->oldest && journal->bytes + journal->chunk_size > byte_limit) {
        memory_free_aligned(spare);
        spare = drop_oldest(global);
    }
    return spare;
}

Entry *journal_extend(Global *global) {
    Journal *journal = &global->journal;
    assert(journal->recording && journal->cursor <= journal->limit);
    Entry last = journal->cursor[-1];
    uint8_t era = journal->newest->era;
    /* Eras wrap around, so they wait while the oldest ghosts have not been swept. */
    if (journal->era_bytes >= journal->byte_limit / ERA_COUNT &&
        (uint8_t)(era - journal->oldest_ghost_era) < INT8_MAX) {
        journal->era_bytes = 0;
        era++;
    }
    JournalChunk *chunk = make_room(global, journal->byte_limit);
    if (!chunk && !(chunk = allocate_chunk(journal->chunk_size))) {
        chunk = drop_oldest(global);
    }
    push_chunk(journal, chunk, era);
    chunk->fence = last;
    return journal->cursor;
}

static size_t chunk_size_for(size_t byte_limit) {
    size_t chunk_size = HUGE_PAGE;
    while (chunk_size > byte_limit / ERA_COUNT) {
        chunk_size /= 2;
    }
    return chunk_size;
}

bool journal_open(Global *global, size_t byte_limit) {
    assert(!global->journal.recording && byte_limit >= PROBE_SMALLEST_HISTORY);
    size_t chunk_size = chunk_size_for(byte_limit);
    JournalChunk *chunk = allocate_chunk(chunk_size);
    if (chunk) {
        global->journal = (Journal){.recording = true,
                                    .chunk_size = chunk_size,
                                    .requested_limit = byte_limit,
                                    .byte_limit = byte_limit};
        push_chunk(&global->journal, chunk, 0);
    }
    return chunk != NULL;
}

void journal_close(Global *global) {
    memory_free_aligned(make_room(global, 0));
    global->journal = (Journal){0};
}

/* An allocation of more than the history held says nothing of how much history fits. */
void journal_forget(Global *global, size_t wanted_bytes) {
    Journal *journal = &global->journal;
    size_t held = journal->bytes;
    uint8_t era = journal->newest->era;
    JournalChunk *chunk = make_room(global, 0);
    if (wanted_bytes < held) {
        size_t limit = (held < journal->byte_limit ? held : journal->byte_limit) / 2;
        journal->byte_limit = limit > PROBE_SMALLEST_HISTORY ? limit : PROBE_SMALLEST_HISTORY;
        journal->chunk_size = chunk_size_for(journal->byte_limit);
    }
    push_chunk(journal, chunk, era);
}

void journal_save_bytes(Global *global, void *address, size_t size) {
    for (char *next = address; size > 0;) {
        size_t count = size < sizeof(Payload) ? size : sizeof(Payload);
        Payload content = {0};
        memcpy(&content, next, count);
        journal_append(global, entry_head(ENTRY_BYTES, (unsigned)count, (uintptr_t)next), content);
        next += count;
        size -= count;
    }
}

/* A chunk that has come to keep an era's worth of garbage ends early, so that it can be dropped. */
static void count_kept(Journal *journal, size_t size) {
    journal->newest->kept_bytes += size;
    journal->bytes += size;
    journal->era_bytes += size;
    if (journal->newest->kept_bytes >= journal->byte_limit / ERA_COUNT) {
        journal->limit = journal->cursor;
    }
}

void journal_keep_block(Global *global, void *block, size_t size) {
    journal_append(global, entry_head(ENTRY_BLOCK, 0, (uintptr_t)block),
                   (Payload){.integer = (int64_t)size});
    global->journal.newest->has_blocks = true;
    global->heap.debt -= (ptrdiff_t)size;
    count_kept(&global->journal, size);
}

void journal_begin_sweep(Global *global, bool whole_heap) {
    Journal *journal = &global->journal;
    journal->sweep_era = journal->newest->era;
    if (whole_heap) {
        journal->oldest_ghost_era = journal->oldest->era;
        journal->expired_bytes = 0;
    }
}

bool journal_keeps_ghost(Global *global, Object *object, size_t size) {
    Journal *journal = &global->journal;
    assert(journal->recording && object_is_white(object));
    if (!(object->marks & MARK_GHOST)) {
        object->marks |= MARK_GHOST;
        object->era = journal->sweep_era;
        count_kept(journal, size);
    }
    return (int8_t)(object->era - journal->oldest_ghost_era) >= 0;
}

void journal_refuse_change(lua_State *thread) {
    message_raise(thread, "%s cannot be changed",
                  thread->global->journal.is_sealed ? "a snapshot" : "the past");
}
