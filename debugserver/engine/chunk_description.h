/* What an engine knows of a piece of loaded code. This header needs no Lua. */
#ifndef MOONSTEP_ENGINE_CHUNK_DESCRIPTION_H
#define MOONSTEP_ENGINE_CHUNK_DESCRIPTION_H

#include <stdbool.h>
#include <stddef.h>

/* The debugger's record of that code, which an engine only holds. */
typedef struct Chunk Chunk;

typedef struct ChunkDescription {
    const char *name; /* lua_Debug's `source`. */
    size_t name_length;
    const char *text; /* The code, where it is known and the name is not the code itself. */
    size_t text_length;
    bool is_from_game; /* There is such a chunk only if the folder of a LOVE game has the file. */
    bool just_loaded;  /* False for code that was found later, whose file may have changed since. */
    bool stripped;
    bool is_reloaded; /* Then `text` is the code, whatever the file holds. */
} ChunkDescription;

#endif
