/* The index of the code that one state has loaded. Its engine fills it, and breakpoints bind to it.
 *
 * Only the OS thread that is running the state may use it. It keeps no Lua object alive.
 */
#ifndef MOONSTEP_ENGINE_CODE_H
#define MOONSTEP_ENGINE_CODE_H

#include <limits.h>
#include <stdint.h>

#include "engine/chunk_description.h"
#include "engine/compat/extents.h"
#include "text/array.h"

/* The names of chunks that are the debugger's own, and not the program's. */
#define EVALUATE_CHUNK_NAME "(debugger)"
#define LAUNCHER_CHUNK_NAME "moonstep launcher"

typedef struct EngineBase EngineBase;
typedef struct Unit Unit;

enum {
    CODE_SERIAL_BITS = 28,
};

/* The body of one Lua function, which all its closures share. It is in exactly one unit, at
 * `unit->codes.items[slot]`, and its lines rise strictly and are above 0. */
typedef struct Code {
    Unit *unit;
    size_t slot;         /* Its index in the unit. */
    uint32_t serial;     /* Names it in instruction addresses. */
    uint64_t first_site; /* On our VM: the CodePlace.site of its first instruction. */
    int first_line;      /* 0 for a main chunk, */
    int last_line;       /* and then INT_MAX. */
    ARRAY(int) lines;    /* Those with code, in order. Read them with code_next_line. */
    ARRAY(int) runs;     /* The line of each instruction in turn, without repeats in a row. */
    CodeExtents extents; /* Learned when they are first needed. */
    char *name;          /* The debugger's name for it, which is freed with it. */
    void *body;          /* The engine's own. */
    struct Trap *traps;  /* The breakpoints that are armed here. */
} Code;

/* The functions of one loaded chunk. Those that were collected are missing: often the main one.
 * It is at `slot` in its owner's index, and holds its chunk. It is empty only while it is filled or
 * while a reload moves its code. */
struct Unit {
    EngineBase *owner;
    Chunk *chunk;
    size_t slot; /* Its index in the CodeIndex. */
    bool has_lines;
    bool is_replaced; /* By a reload: its lines are no longer those of the file. */
    ARRAY(Code *) codes;
};

typedef ARRAY(Unit *) CodeIndex;

/* These give NULL when memory is short. Announce a filled unit with unit_announce. The first takes
 * over a reference to the chunk, which may be NULL. */
Unit *unit_create_for(EngineBase *owner, Chunk *chunk, bool has_lines);
Unit *unit_create(EngineBase *owner, const ChunkDescription *description);
Code *code_create(Unit *unit, int first_line, int last_line, void *body);

void unit_announce(Unit *unit);

/* Takes the unit with it when it was the last. */
void code_destroy(Code *code);

/* Gives it another unit and other lines. Its old unit may be left empty. */
void code_move(Code *code, Unit *unit, int first_line, int last_line);

/* Destroys a unit that has no code, and leaves any other alone. Returns whether it is gone. */
bool unit_destroy_if_empty(Unit *unit);

static inline bool code_spans(const Code *code, int line) {
    return code->first_line <= line && line <= code->last_line;
}

/* Give it the line of each instruction, in their order: breakpoints and steps rely on that. */
void code_add_line(Code *code, int line);

/* The first line from `line` on at which this function itself has code, or 0. */
int code_next_line(Code *code, int line);

Code *code_find(const CodeIndex *index, uint32_t serial);

/* The first of `count` new numbers for CodePlace.site. Any OS thread may call it. */
uint64_t code_issue_sites(int count);

#endif
