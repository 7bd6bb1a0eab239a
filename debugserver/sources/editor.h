/* The attached client's view of the sources: its settings, and the documents that it has named.
 *
 * All zero is an editor that has said nothing. Only the holder of the sources' lock may use it.
 */
#ifndef MOONSTEP_SOURCES_EDITOR_H
#define MOONSTEP_SOURCES_EDITOR_H

#include "sources/settings.h"
#include "sources/sources.h"
#include "sources/workspace.h"

enum {
    /* A document is a file in which the user has set or looked for a breakpoint. */
    EDITOR_DOCUMENT_LIMIT = 10000,
};

typedef struct Document {
    int reference;           /* A sourceReference, or 0 for a document with a path. */
    char *spelling;          /* The path or URI as the client wrote it. */
    char *path;              /* Its clean form. */
    Locations locations;     /* Where it may be on the program's machine. */
    bool is_partial;         /* The path is relative, and leads to no file. */
    DiskLocation completion; /* Then the one file that ends so, once it has been loaded. */
    uint64_t fingerprint;    /* Of the client's copy, or 0 if it has not said. */
    uint64_t stamps;         /* A hash of how the program's copies stood when it said so. */
    bool is_claimed;         /* The client has set its breakpoints. */
    uint64_t key;
    uint64_t package_key;
} Document;

typedef struct Editor {
    Settings settings;
    ARRAY(Document) documents;
    DocumentId earlier_documents; /* How many ids earlier clients were given. */
    Workspace workspace;

    /* Rises with every change that can alter what a chunk is to the editor. */
    unsigned long generation;
} Editor;

/* Returns NULL, or what is wrong with the options. */
const char *editor_configure(Editor *editor, const SourcesOptions *options);
void editor_reset(Editor *editor);

DocumentId editor_open(Editor *editor, SourceName name, const char **error);

/* NULL for a stale id. The document moves when another is opened. */
Document *editor_document(const Editor *editor, DocumentId id);

bool document_is_at(const Document *document, const DiskLocation *location);

/* Whether it has a fingerprint, and the program's copy has not been written since that came. An
 * edit that has reached that copy may have been made to the client's too. */
bool document_has_current_fingerprint(const Document *document);

#endif
