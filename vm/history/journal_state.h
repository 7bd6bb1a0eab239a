/* The layout of the history: a queue of chunks, each an array of entries. */
#ifndef MOONSTEP_HISTORY_JOURNAL_STATE_H
#define MOONSTEP_HISTORY_JOURNAL_STATE_H

#include "object/value.h"

/* An entry holds what a place held before a change. Travel swaps the two, in either direction, so
 * going back and forward again restores the present exactly. */
typedef enum EntryKind {
    ENTRY_MOMENT,  /* place: the depth. tag: a MomentKind. content: the operation. */
    ENTRY_DEPTH,   /* place: the depth. tag: whether the coroutine was about to start. */
    ENTRY_FRAME,   /* A frame ended. place: its depth and base. tag: its flags. content: the
                      operation of its caller. */
    ENTRY_VARARGS, /* content: the count of the top frame. */
    ENTRY_SLOT,    /* place: a stack slot's number. */
    ENTRY_CLOSE,   /* An upvalue was closed. place: the upvalue. content: its slot's number. */
    ENTRY_FOCUS,   /* place: the thread that the kinds above were about, before this. */
    ENTRY_VALUE,   /* place: the address of a value in a table. */
    ENTRY_UPVALUE, /* place: the upvalue. */
    ENTRY_BYTES,   /* place: an address. tag: how many bytes. */
    ENTRY_BLOCK,   /* place: a block that only the past uses. content: its size. */
} EntryKind;

typedef enum MomentKind {
    MOMENT_LINE,
    MOMENT_HIDDEN, /* A line of code that a debugger ran. */
    MOMENT_WRITE,  /* A line goes on after a call, and writes. Only a watch stops here. */
} MomentKind;

typedef struct Entry {
    uint64_t head; /* From the low bits up: the kind and a tag, 8 bits each, and a place. */
    Payload content;
} Entry;

typedef struct JournalChunk {
    struct JournalChunk *older;
    struct JournalChunk *newer;
    Entry *end;        /* Where its entries end. For the newest, see the cursor. */
    size_t kept_bytes; /* The size of what died while it was the newest. */
    bool has_blocks;
    uint8_t era;
    Entry fence; /* A copy, so that the entry before the cursor can always be read. */
    Entry entries[];
} JournalChunk;

/* Invariants:
 * - While recording there is a chunk, `cursor` is in the newest, and `bytes` counts every chunk
 *   with the garbage that it keeps.
 * - In the past nothing is appended or dropped, and the collector is held.
 * - A thread's `rewind.undone` counts its entries from `position` on, and is 0 in the present. */
typedef struct Journal {
    Entry *cursor;
    Entry *limit;
    lua_State *focus;
    bool recording;
    bool is_sealed; /* The state is from a snapshot, and no observed object may change. */

    JournalChunk *oldest;
    JournalChunk *newest;
    size_t chunk_size;
    size_t requested_limit;
    size_t byte_limit; /* Lower than requested once memory has run short. */
    size_t bytes;
    size_t era_bytes;         /* Recorded in the newest era. */
    uint8_t sweep_era;        /* What the sweep in progress stamps on ghosts. */
    uint8_t oldest_ghost_era; /* No ghost is older, once that sweep is over. */
    size_t expired_bytes;     /* Garbage released since the last full sweep. */

    /* In the past, the entries from `position` on have been undone. */
    lua_State *past_thread;
    JournalChunk *chunk;
    Entry *position;
    Entry *first_moment;
    long moments_back;
    uint8_t present_flags;
    int present_transfer;

    /* A snapshot's history takes the place of the chunks. The changes before this are undone. */
    Table *saved;
    long saved_position;
} Journal;

#endif
