/* Which file a chunk is: the link between the names under which a program loads its code and the
 * sources that an editor shows.
 *
 * A chunk is one piece of loaded code. A document is a source that the client has named. This
 * module knows names, files and source maps, and nothing of Lua states. Any thread may call it: one
 * lock guards it all. Lines and columns count from 1, and column 0 means the whole line.
 */
#ifndef MOONSTEP_SOURCES_SOURCES_H
#define MOONSTEP_SOURCES_SOURCES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "engine/chunk_description.h"
#include "syntax/statement_map.h"
#include "text/text.h"

typedef struct Sources Sources;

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

/* How a chunk's text, or one of its source map's files, is shown in the editor. */
typedef struct SourceInfo {
    const char *name;
    const char *path;   /* NULL if the editor cannot open it. */
    int reference;      /* Names it when there is no path, and is 0 otherwise. */
    const char *origin; /* A few words on where it is from or what it lacks, or NULL. */
    bool is_deemphasized;
} SourceInfo;

typedef enum SourceChange {
    SOURCE_NEW,
    SOURCE_CHANGED,
    SOURCE_REMOVED,
} SourceChange;

/* Visitors and listeners run on any thread with the lock held, so they must not block or call this
 * module. What they are given lasts only for the call. */
typedef void SourceVisitor(void *context, const SourceInfo *source);

typedef struct SourcesListener {
    void (*loaded)(void *context, SourceChange change, const SourceInfo *source);
    void (*warn)(void *context, const char *lines);
    void *context;
} SourcesListener;

typedef struct SourceRoots {
    const char *local;
    const char *remote;
} SourceRoots;

/* The client's `pathMappings`, `skipFiles`, `cwd` and `pathFormat`. All zero is the defaults. */
typedef struct SourcesOptions {
    const SourceRoots *mappings;
    size_t mapping_count;
    const char *const *skip_files;
    size_t skip_file_count;
    bool skips_libraries;
    const char *folder;
    bool is_folder_chosen; /* By the user, as `cwd`. Otherwise it is just what the editor has open.
                            */
    bool wants_uris;
    bool is_terminal; /* It takes advice as options of a command, and not as JSON. */
} SourcesOptions;

/* Copies the options, and starts telling the listener. Returns NULL, or why the options are wrong.
 * Documents may be opened before this; bind them again after it. */
const char *sources_attach(Sources *sources, const SourcesOptions *options,
                           SourcesListener listener);

/* Forgets the client's settings and documents. The listener is not called after this. */
void sources_detach(Sources *sources);

/* ---- Chunks ---- */

/* Gives a reference to the chunk, or NULL without memory. The same code gives the same chunk, in
 * any state. A new chunk, or one that was just loaded, costs a read of its file; any other costs a
 * hash of its name. Chunks without references stay known up to a limit, past which the oldest are
 * forgotten. */
Chunk *sources_register(Sources *sources, const ChunkDescription *description);
Chunk *sources_retain(Sources *sources, Chunk *chunk);
void sources_release(Sources *sources, Chunk *chunk);

/* Where the text of a chunk is unknown, or transpiled, the lines on which it has code show whether
 * a file is its own. An engine that `sees_text` of all but the files that Lua reads itself is
 * seldom asked. */
bool sources_wants_lines(Sources *sources, const Chunk *chunk, bool sees_text);
void sources_check_lines(Sources *sources, Chunk *chunk, const int *lines, size_t count);

/* It lasts as long as the chunk. */
const char *sources_chunk_name(const Chunk *chunk, size_t *length);

/* Whether a reload gave it, and not the program. */
bool sources_chunk_is_reloaded(const Chunk *chunk);

/* ---- From the editor to the code ---- */

/* A source as the client names it: by a reference above 0, or else by a path or a URI. */
typedef struct SourceName {
    const char *path; /* May be NULL. */
    int reference;
    uint64_t fingerprint; /* Of the client's copy, or 0. */
} SourceName;

/* The document for a name; the same one each time. Returns 0 and sets `error` if it names nothing.
 */
DocumentId sources_open(Sources *sources, SourceName name, const char **error);

/* The user works on the document, so it is not skipped as a library. */
void sources_claim(Sources *sources, DocumentId id);

/* Whether the chunk holds code of the document. */
bool sources_matches(Sources *sources, const Chunk *chunk, DocumentId document);

/* Whether its file has since been loaded with another text. Its lines are then followed into that.
 */
bool sources_is_superseded(Sources *sources, const Chunk *chunk);

/* Rises whenever a chunk is superseded. */
unsigned long sources_count_replacements(Sources *sources);

/* False if the chunk is a block inside the document, and the line is outside it. */
bool sources_covers(Sources *sources, Chunk *chunk, int line);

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

/* The same for a line in a block that nginx never runs, since an equal one is loaded. Else NULL. */
char *sources_explain_twin(Sources *sources, DocumentId document, int line);

/* ---- From the code to the editor ---- */

enum {
    /* The chunk's file has been loaded again, and no longer has the line. */
    EARLIER_TEXT = -1,
};

typedef struct SourcePlace {
    int original; /* Which of a source map's files, from 1; 0 for the chunk's own; EARLIER_TEXT. */
    SourcePosition position;
    bool skipped; /* No step ends here: `skipFiles` covers it, or a source map leaves it out. */
} SourcePlace;

/* A step by line has moved once the chunk, `original` or the line differs. */
SourcePlace sources_place(Sources *sources, const Chunk *chunk, SourcePosition generated);

/* Visits the source of a place's `original`, once. */
void sources_describe(Sources *sources, Chunk *chunk, int original, SourceVisitor *visit,
                      void *context);

/* Visits the sources of all loaded code, oldest first. */
void sources_each_loaded(Sources *sources, SourceVisitor *visit, void *context);

/* Appends the text of a source that the client cannot open itself. Only loaded code is served,
 * never any file. Returns NULL, or why it cannot. */
const char *sources_read(Sources *sources, SourceName name, Text *content);

typedef enum TextTrust {
    TEXT_UNKNOWN,
    TEXT_DOUBTFUL, /* Its file was written while the program ran, and read after it was loaded. */
    TEXT_CERTAIN,
} TextTrust;

/* Gives the text from which the chunk was compiled, though its file may have changed since. */
TextTrust sources_loaded_text(Sources *sources, Chunk *chunk, Text *text);

/* Keeps that text from now on, if it can be found. */
void sources_keep_text(Sources *sources, Chunk *chunk);

/* Gives the text that is kept, or else the file's. It changes nothing, so a forked copy may call
 * it. With no chunk it goes by the chunk name. A name that is the code itself gives no text. */
TextTrust sources_text_to_save(Sources *sources, const Chunk *chunk, const char *name,
                               size_t length, Text *text);

/* Visits each text that is kept. `visit` runs under the lock, and must not call back or raise. */
void sources_visit_texts(Sources *sources,
                         void (*visit)(void *context, const char *chunk_name, const Text *text),
                         void *context);

/* The statements of a chunk's text. They are read at the first call, and last as long as the chunk.
 */
const StatementMap *sources_statements(Sources *sources, Chunk *chunk);

#endif
