/* The outer layer of a snapshot's file: its header, and the pieces that make up its sections. It is
 * for this folder and its fuzzer. Any thread may call these. */
#ifndef MOONSTEP_SNAPSHOTS_PIECES_H
#define MOONSTEP_SNAPSHOTS_PIECES_H

#include "snapshots/format.h"
#include "text/text.h"

typedef struct PieceInput {
    /* False unless it has read all of them. */
    bool (*read)(void *context, uint64_t offset, void *bytes, size_t length);
    void *context;
    uint64_t size;
} PieceInput;

/* Both give NULL, or why the file is refused. The first reads only its two ends. */
const char *pieces_check_ends(const PieceInput *input);
const char *pieces_read(const PieceInput *input, Text sections[SECTION_COUNT]);

#endif
