/* One piece of loaded code, with all that its name and its file told when it was registered.
 *
 * Only the holder of the sources' lock may use a chunk.
 */
#ifndef MOONSTEP_SOURCES_CHUNK_H
#define MOONSTEP_SOURCES_CHUNK_H

#include "platform/queue.h"
#include "sources/columns.h"
#include "sources/disk.h"
#include "sources/line_check.h"
#include "sources/source_map.h"
#include "text/line_map.h"

/* What an origin is to the attached client. It is worked out on demand, by binding.c. */
typedef struct OriginBinding {
    unsigned long generation;
    DiskLocation found;  /* The one file that a loose name fits. */
    char *rivals;        /* Or the several, as text for a message. */
    DiskLocation misfit; /* One that it fits, but that lacks a line of the code, */
    int missing_line;    /* and that line. */
    bool may_have_rival; /* The search that gave `found` was cut short. */
    char *editor_path;   /* NULL if the editor cannot open it. */
    bool skipped;
} OriginBinding;

/* A text that a person can be shown: a chunk's own, or an original that its source map names. */
typedef struct Origin {
    Chunk *chunk;
    char *label;           /* For titles and messages. */
    DiskLocation location; /* Where the name leads; nowhere for a relative name without a file. */
    char *loose_name;      /* Set when that is no file, but another may fit. */
    uint64_t loose_key;
    bool has_cut_name; /* The host has dropped the start of the file's own name. */
    const char *text;  /* The code, where no file has it. */
    size_t text_length;
    bool is_reloaded; /* Then `text` is the code even if there is a file. */
    int reference;    /* The sourceReference, once it has needed one. */
    OriginBinding binding;
    unsigned long warned_client;
    unsigned long outdated_client; /* The last that report_outdated has told. */
} Origin;

typedef enum Freshness {
    CHUNK_FRESH,
    CHUNK_DOUBTFUL, /* Its file was written while the program ran, perhaps before it was loaded. */
    CHUNK_STALE,
} Freshness;

struct Chunk {
    Text name;
    Text text; /* As it was loaded, if that is known and the name is not the code. */
    bool text_is_doubtful;
    bool has_own_text;  /* The engine gave it, where otherwise it is from a file. */
    bool text_is_file;  /* The file that its name led to held just that text. */
    bool has_left_file; /* That file was not its own. */
    bool is_reviewed;
    int named_line;    /* The one in the name of an inline block. Otherwise 0. */
    int first_line;    /* Of such a block in its file, once that is found. */
    LineNumbers lines; /* Those with code, if they were wanted. */
    uint64_t name_hash;
    bool stripped;
    bool is_saved;
    bool name_is_code;

    /* The chunk's own comes first, and then one for each file of the map. */
    ARRAY(Origin) origins;
    SourceMap map;
    char *map_problem; /* Why a map that it has is not used. */
    Columns columns;
    StatementMap statements;
    bool has_read_statements;

    /* For versions.c. */
    Digests digests; /* Of what `text` compiles to, in order. */
    bool is_compiled;
    bool runs_as_written; /* Its top level was seen to be that of the text, with nothing added. */
    bool has_other_code;  /* Some function has its lines, but is not what the text compiles to. */
    Fingerprint sample;   /* For code that is not from the text of its name. Otherwise all zero. */
    LineMap moves;        /* To the text that has superseded it, */
    uint64_t moves_hash;  /* and that one's `content_hash`. */
    Origin earlier;       /* Shows the lines that this lacks. */

    int64_t loaded_after; /* The time of its latest load, or the earliest that it can be. */
    bool load_was_seen;
    bool is_tracked;      /* As the description of its latest load said. */
    FileStamp stamp;      /* Of the file when it was last compared. */
    FileStamp copy_stamp; /* Of the editor's own copy, when that was last found equal. */
    uint64_t content_hash;
    Freshness freshness;

    unsigned long announced_client;

    /* These belong to the registry. */
    size_t references;
    size_t size;
    bool superseded; /* Its file has been loaded again with other contents. */
    LIST_ENTRY(Chunk) bucket;
    TAILQ_ENTRY(Chunk) by_age;
    TAILQ_ENTRY(Chunk) by_idleness;
};

static inline const DiskLocation *chunk_location(const Chunk *chunk) {
    return &chunk->origins.items[0].location;
}

/* NULL when memory runs out. */
Chunk *chunk_create(const ChunkDescription *description);

/* For code with the name of `namesake` that is not from its text, and so has no file yet. */
Chunk *chunk_create_apart(const Chunk *namesake, const Fingerprint *sample);
void chunk_destroy(Chunk *chunk);

/* Whether the description is of this very code, as far as can be told without reading a file. */
bool chunk_is_described_by(const Chunk *chunk, const ChunkDescription *description);

/* Makes its name a loose one, and forgets what was read from the file. */
void chunk_leave_file(Chunk *chunk);

/* Whether two chunks of one name were read from one file with the same contents. */
bool chunk_has_same_file(const Chunk *first, const Chunk *second);

/* Whether their file is the same, but the program has given them different code. */
bool chunk_has_other_text(const Chunk *first, const Chunk *second);

/* For an inline block: learns from its file where it starts. */
void chunk_locate_block(Chunk *chunk, const DiskLocation *location);

/* Records that the program has just loaded this code, perhaps again. */
void chunk_record_load(Chunk *chunk);

/* Compares the file that one of its origins is taken to be with what was loaded. */
Freshness chunk_check_freshness(Chunk *chunk, const DiskLocation *location);

/* Gives the text that was loaded. If that was not kept, the file at `location` may still have it.
 */
TextTrust chunk_read_text(Chunk *chunk, const DiskLocation *location, Text *text);

/* Keeps that text, for a chunk whose file was found only by a search. The chunk must be in use. */
void chunk_keep_text(Chunk *chunk, const DiskLocation *location);

/* Fills `statements` from that text, once it is available. The chunk must be in use. */
void chunk_read_statements(Chunk *chunk, const DiskLocation *location);

/* Whether there is a file at `path` that is not the chunk's own file, nor a copy of what it held.
 */
bool chunk_differs_from_copy(Chunk *chunk, const char *path);

/* Gives the text of the file at `path`, which may be NULL, or else the one that the origin holds.
 */
bool origin_read(const Origin *origin, const char *path, Text *text);

void binding_clear(OriginBinding *binding);

#endif
