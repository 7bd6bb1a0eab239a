/* What an engine knows of a piece of loaded code. This header needs no Lua. */
#ifndef MOONSTEP_ENGINE_CHUNK_DESCRIPTION_H
#define MOONSTEP_ENGINE_CHUNK_DESCRIPTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "text/array.h"

/* The debugger's record of that code, which an engine only holds. */
typedef struct Chunk Chunk;

/* How closely a function resembles one that some text compiles to, from the closest down. */
typedef enum Resemblance {
    SAME_CODE,         /* With its constants and its inner functions. */
    SAME_INSTRUCTIONS, /* It has as many on each line. */
    SAME_LINES,        /* It goes through them alike, as after a host has put locals in front. */
    SAME_TOP_LEVEL,    /* It has the top level's lines, as the wrapper of a host has. */
    NO_RESEMBLANCE,
} Resemblance;

typedef ARRAY(uint64_t) Digests;

/* Tells which text a function is from, where its load has not shown that. */
typedef struct Fingerprint {
    uint64_t digests[NO_RESEMBLANCE]; /* 0 where one is not known. */
    int first_line;
    int last_line;
    /* Gives those of all the functions of a text, if it is Lua. Any thread may call it. */
    void (*compile)(const char *text, size_t length, Digests *digests);
} Fingerprint;

typedef struct ChunkDescription {
    const char *name; /* lua_Debug's `source`. */
    size_t name_length;
    const char *text; /* The code, where it is known and the name is not the code itself. */
    size_t text_length;
    bool is_from_game; /* There is such a chunk only if the folder of a LOVE game has the file. */
    bool just_loaded;  /* False for code that was found later, whose file may have changed since. */
    bool is_exact;     /* The code is known to be compiled from `text`, or else from its file. */
    bool is_tracked;   /* Its functions will be told from equal ones of another load. */
    bool stripped;
    bool is_reloaded; /* Then `text` is the code, whatever the file holds. */
    /* Of the functions that are known, if its text is not. The last may be the outermost. */
    const Fingerprint *fingerprints;
    size_t fingerprint_count;
    bool is_saved;    /* It is from a snapshot, so no file here has anything to do with it. */
    bool is_doubtful; /* The text that was saved may be newer than the code. */
} ChunkDescription;

#endif
