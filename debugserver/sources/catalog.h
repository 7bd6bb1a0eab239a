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
};

/* search.c: looks for the files that an origin's loose name fits, and sets `found` or `rivals`. */
void search_loose_name(Sources *sources, const Origin *origin, Binding *binding);

/* binding.c */

const Binding *binding_of(Sources *sources, Origin *origin);

/* The file that the origin is taken to be; perhaps nowhere. */
const Location *binding_location(Sources *sources, Origin *origin);

/* Whether the origin's loose name could stand for the document, rivals aside. */
bool binding_could_match(const Origin *origin, const Document *document);

bool binding_matches(Sources *sources, Origin *origin, const Document *document);

/* report.c: what the client is told. */

SourceInfo report_source(Sources *sources, const Chunk *chunk, Origin *origin);

void report_loaded(Sources *sources, Chunk *chunk, SourceChange change);

/* Warns, once, that the file has changed or that its source map is of no use. */
void report_problems(Sources *sources, Chunk *chunk, Origin *origin);

/* explain.c */
void explain_unbound(Sources *sources, const Document *document, Text *message);

#endif
