/* Writes the reachable objects of a state, breadth first, through Lua's API.
 *
 * It is for this folder alone, on the spare coroutine in protected mode. It may be in a forked
 * copy, so it keeps to the rules of platform/process_copy.h, and reports a failure through the
 * encoder.
 */
#ifndef MOONSTEP_CORE_SNAPSHOT_WRITER_H
#define MOONSTEP_CORE_SNAPSHOT_WRITER_H

#include "core/common/debuggee.h"
#include "engine/footprint.h"
#include "engine/word_map.h"
#include "snapshots/encoder.h"

/* Invariant: each object that has a number is in the queue, at that number plus 1. */
typedef struct StateWriter {
    const Debuggee *debuggee;
    lua_State *thread;
    Footprint footprint;
    bool is_luajit;
    bool is_in_history; /* The objects from here on are of the past alone. */
    uint32_t written_objects;
    const void *hidden_table;
    uint64_t heap_size;
    uint64_t written_size; /* Of the objects so far, in the heap. */
    uintptr_t last_address;
    uint32_t counts[SECTION_COUNT]; /* Of the records that have been given a number. */

    /* The numbers of what lies in the heap are found by address, since objects that refer to each
     * other tend to be close. */
    WordMap regions;
    uint64_t last_region;
    uint32_t *last_numbers;
    WordMap others; /* Names, codes, sources and plain C functions, by a hash. */

    SnapshotEncoder encoder;
} StateWriter;

static inline SectionWriter *writer_section(StateWriter *writer, SnapshotSection section) {
    return &writer->encoder.sections[section];
}

/* ---- writer.c ---- */

/* The caller has set `debuggee` and `thread`, and begun the encoder. It takes over the stack. */
void writer_begin(StateWriter *writer, const void *hidden_key);

/* Writes each object that a value has led to, and those that they lead to. */
void writer_put_objects(StateWriter *writer);

/* Frees the writer itself too. */
void writer_free(StateWriter *writer);

int writer_percentage(const StateWriter *writer);

/* Pops a value, and writes it. */
void writer_put_top(StateWriter *writer, SectionWriter *section);

/* Writes a string that is no value of the program's, or nil for NULL. */
void writer_put_name(StateWriter *writer, SectionWriter *section, const char *name);

/* Both give true if the record is new, and then the caller writes it. */
bool writer_number_address(StateWriter *writer, SnapshotSection section, uintptr_t address,
                           uint32_t *number);
bool writer_number_hash(StateWriter *writer, SnapshotSection section, uint64_t hash,
                        uint32_t *number);

/* False if the address has no number yet. */
bool writer_find_address(const StateWriter *writer, uintptr_t address, uint32_t *number);

void writer_push_object(const StateWriter *writer, uint32_t number);

/* Starts the record of the object at a positive index. */
SectionWriter *writer_start_object(StateWriter *writer, int index, SavedKind kind,
                                   size_t extra_size);

/* ---- write_code.c ---- */

void writer_put_function(StateWriter *writer, int index);
void writer_put_coroutine(StateWriter *writer, int index);

/* The record has been filled with "S". The chunk may be NULL. */
uint32_t writer_number_source(StateWriter *writer, const lua_Debug *record, const Chunk *chunk);

SavedStatus writer_saved_status(lua_State *coroutine);

/* The level of a frame among those that are written. */
int writer_saved_level(Frame frame);

/* ---- write_history.c, which a stock Lua lacks ---- */

/* It comes last, and only in a forked copy, since it leaves the state in the past. */
void writer_put_history(StateWriter *writer);

#endif
