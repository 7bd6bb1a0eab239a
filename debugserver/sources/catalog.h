/* The inside of the sources module: the state behind its lock, and the jobs that need both the
 * chunks and the editor. Only the holder of the lock may call these.
 */
#ifndef MOONSTEP_SOURCES_CATALOG_H
#define MOONSTEP_SOURCES_CATALOG_H

#include <uv.h>

#include "sources/editor.h"
#include "sources/registry.h"

struct Sources {
    uv_mutex_t lock;
    Registry registry;
    Editor editor;

    unsigned long client;     /* Counts the clients, so that each is told things once. */
    SourcesListener listener; /* All NULL without a client. */
    int last_reference;
    unsigned long replacements; /* How often a file has been loaded again with another text. */
    bool has_blocks;            /* A chunk has come from nginx's configuration. */
};

enum {
    /* Two make a name ambiguous, and the message lists these. */
    RIVAL_LIMIT = 4,
};

/* search.c */

/* Looks for the files that an origin's loose name fits, and sets `found`, `rivals` or `misfit`. */
void search_loose_name(Sources *sources, const Origin *origin, OriginBinding *binding);

/* The files under the project's folders that have this key. */
const WorkspaceFile *search_project_files(Sources *sources, uint64_t key, size_t *count);

/* The editor's names for some files, as text for a message. A single one is from a search that
 * was cut short. The caller frees it. */
char *search_list_files(const Sources *sources, const DiskLocation *locations, size_t count);

/* ownership.c */

/* A line of the chunk that the file does not have, or 0 if nothing shows that. */
int ownership_find_missing_line(const Chunk *chunk, const char *path);

/* Makes the chunk leave the file that its name led to, if that is not its own. */
void ownership_review(Sources *sources, Chunk *chunk);

/* versions.c */

/* The chunk of that name whose text gives the described function, or NULL. It adds no reference. */
Chunk *versions_find(Sources *sources, const ChunkDescription *description);

/* Gives a reference to the chunk for a function that may not be from the text of `chunk`, which its
 * name leads to. NULL when memory is short. */
Chunk *versions_choose(Sources *sources, Chunk *chunk, const ChunkDescription *description);

/* Records whether the described code is what the chunk's text compiles to, or only resembles it. */
void versions_check(Chunk *chunk, const ChunkDescription *description);

/* Whether the chunk is old code whose source map is of an earlier text of that original. */
bool versions_is_outdated(Sources *sources, const Chunk *chunk, int original);

/* Another file with the chunk's name and text, whose code may be taken for its own. Or NULL. */
const Chunk *versions_find_twin(Sources *sources, const Chunk *chunk);

/* Whether a file is Lua, and gives no function with the fingerprint. */
bool versions_rule_out(const Text *file, const Fingerprint *fingerprint);

/* Where the chunk's lines are in the text that its file was last loaded with. */
const LineMap *versions_moves(Sources *sources, Chunk *chunk);

/* partial_path.c */

Locations partial_path_candidates(Sources *sources, const Document *document);
bool partial_path_matches(Sources *sources, Origin *origin, Document *document);

/* binding.c */

const OriginBinding *binding_of(Sources *sources, Origin *origin);

/* The file that the origin is taken to be; perhaps nowhere. */
const DiskLocation *binding_location(Sources *sources, Origin *origin);

/* Whether the origin's loose name could stand for the document, rivals aside. */
bool binding_could_match(const Origin *origin, const Document *document);

bool binding_matches(Sources *sources, Origin *origin, Document *document);

/* report.c: what the client is told. */

SourceInfo report_source(Sources *sources, const Chunk *chunk, Origin *origin);

/* For the lines of a superseded chunk that its file no longer has. */
SourceInfo report_earlier_text(Sources *sources, Chunk *chunk);

void report_loaded(Sources *sources, Chunk *chunk, SourceChange change);

/* Warns, once, that the file has changed or that its source map is of no use. */
void report_problems(Sources *sources, Chunk *chunk, Origin *origin);

/* Says, once, that old code takes no breakpoints from an original that has changed. */
void report_outdated(Sources *sources, Origin *origin);

/* explain.c */

/* Why the origin's `misfit` is not taken for its file. */
void explain_misfit(const Origin *origin, Text *message);

/* That the search was cut short, so that a file with this name may have been missed. */
void explain_search_limit(const Sources *sources, const char *name, Text *message);

bool explain_twin(Sources *sources, Document *document, int line, Text *message);

void explain_unbound(Sources *sources, const Document *document, Text *message);

#endif
