/* Which file a chunk is: the link between the names under which a program loads its code and the
 * sources that an editor shows.
 *
 * A chunk is one piece of loaded code. A document is a source that the client has named. This
 * module knows names, files and source maps, and nothing of Lua states. Any thread may call it: one
 * lock guards it all. Lines and columns count from 1, and column 0 means the whole line.
 */
#ifndef MOONSTEP_SOURCES_SOURCES_H
#define MOONSTEP_SOURCES_SOURCES_H

#include <cJSON.h>
#include <stdbool.h>
#include <stddef.h>

#include "text/text.h"

typedef struct Sources Sources;
typedef struct Chunk Chunk;

/* Names a document until the client leaves. It is never reused, and a stale one matches nothing. */
typedef int DocumentId;

/* NULL when memory runs out. */
Sources *sources_create(void);

/* Every chunk must have been released. */
void sources_destroy(Sources *sources);

/* Hold the lock across fork, so that the child inherits it free. Parent and child call the second.
 */
void sources_before_fork(Sources *sources);
void sources_after_fork(Sources *sources);

/* ---- The client ---- */

/* Sends an event and takes its body: `loadedSource`, or `output` to warn that a file has changed.
 * It runs on any thread with the lock held, so it must not block or call this module. */
typedef void SourcesNotify(void *context, const char *event, cJSON *body);

/* Takes `pathMappings`, `skipFiles`, `cwd` and `pathFormat` from the attach arguments, which may be
 * NULL, and starts sending events. Returns NULL, or why the arguments are wrong. Documents may be
 * opened before this; bind them again after it. */
const char *sources_attach(Sources *sources, const cJSON *arguments, SourcesNotify *notify,
                           void *context);

/* Forgets the client's settings and documents. No event is sent once it has returned. */
void sources_detach(Sources *sources);

/* ---- Chunks ---- */

typedef struct ChunkDescription {
    const char *name; /* lua_Debug's `source`. */
    size_t name_length;
    const char *text; /* The code, where it is known and the name is not the code itself. */
    size_t text_length;
    bool just_loaded; /* False for code that was found later, whose file may have changed since. */
    bool stripped;
    bool is_reloaded; /* Then `text` is the code, whatever the file holds. */
} ChunkDescription;

/* Gives a reference to the chunk, or NULL without memory. The same code gives the same chunk, in
 * any state. A new chunk, or one that was just loaded, costs a read of its file; any other costs a
 * hash of its name. Chunks without references stay known up to a limit, past which the oldest are
 * forgotten. */
Chunk *sources_register(Sources *sources, const ChunkDescription *description);
Chunk *sources_retain(Sources *sources, Chunk *chunk);
void sources_release(Sources *sources, Chunk *chunk);

/* It lasts as long as the chunk. */
const char *sources_chunk_name(const Chunk *chunk, size_t *length);

/* ---- From the editor to the code ---- */

/* The document for a DAP Source with a path, a URI or a reference; the same one each time. Returns
 * 0 and sets `error` for a Source that names nothing. */
DocumentId sources_open(Sources *sources, const cJSON *source, const char **error);

/* Whether the chunk holds code of the document. */
bool sources_matches(Sources *sources, const Chunk *chunk, DocumentId document);

/* References to all chunks that match, oldest first. Give them back with sources_release_all. */
typedef struct ChunkList {
    Chunk **chunks;
    size_t count;
} ChunkList;

ChunkList sources_find(Sources *sources, DocumentId document);
void sources_release_all(Sources *sources, ChunkList list);

typedef struct SourcePosition {
    int line;
    int column; /* UTF-16 units in a document, bytes in a chunk. */
} SourcePosition;

/* A transpiler may emit one line in several places, as it does the header of a loop. */
enum {
    SOURCES_MAX_GENERATED = 8
};

/* Where a position in the document lies in the chunk. Returns how many positions it wrote: none if
 * the chunk does not match, and one unless it has a source map. Move the first to a line with code;
 * the others count only if their own line has some. */
size_t sources_generated(Sources *sources, Chunk *chunk, DocumentId document,
                         SourcePosition position, SourcePosition generated[SOURCES_MAX_GENERATED]);

/* The way back, for a breakpoint that has moved. Line 0 if the place is not from the document. */
SourcePosition sources_in_document(Sources *sources, const Chunk *chunk, DocumentId document,
                                   SourcePosition generated);

/* Gives the chunk's next code: the document's `text`, or if that is NULL what the chunk's file
 * holds now. Returns NULL, or why it cannot. */
const char *sources_read_again(Sources *sources, Chunk *chunk, DocumentId document,
                               const char *text, Text *code);

/* Why no chunk matches the document, with the nearest chunk names. The caller frees it. */
char *sources_explain_unbound(Sources *sources, DocumentId document);

/* ---- From the code to the editor ---- */

typedef struct SourcePlace {
    int original; /* Which of a source map's files, from 1; 0 for the chunk's own text. */
    SourcePosition position;
    bool skipped; /* No step ends here: `skipFiles` covers it, or a source map leaves it out. */
} SourcePlace;

/* A step by line has moved once the chunk, `original` or the line differs. */
SourcePlace sources_place(Sources *sources, const Chunk *chunk, SourcePosition generated);

/* The DAP Source for a place's `original`, which the caller owns. */
cJSON *sources_describe(Sources *sources, Chunk *chunk, int original);

/* A line of the chunk's own text, which the caller frees, or NULL if it is not known. The text of
 * the latest chunk is kept, so ask for one chunk's lines together. */
char *sources_line_text(Sources *sources, Chunk *chunk, int line);

/* ---- Requests: each gives a response body, or NULL and sets `error` ---- */

cJSON *sources_request_source(Sources *sources, const cJSON *arguments, const char **error);
cJSON *sources_request_loaded(Sources *sources);

#endif
