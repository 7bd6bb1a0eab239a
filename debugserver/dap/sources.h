/* Sources as the protocol has them: reads the client's names and options for sources/, and words
 * its answers. Any thread may call these. The caller owns each JSON result.
 */
#ifndef MOONSTEP_DAP_SOURCES_H
#define MOONSTEP_DAP_SOURCES_H

#include <cJSON.h>

#include "sources/sources.h"
#include "text/legacy.h"

enum {
    /* Of `pathMappings` and `skipFiles`: each path is tried against every item. */
    SOURCE_LIST_LIMIT = 1000,
};

/* `send` takes the body of a `loadedSource` or `output` event. It is bound by the same rules as a
 * SourcesListener. */
typedef struct SourceEvents {
    void (*send)(void *context, const char *event, cJSON *body);
    void *context;
} SourceEvents;

/* What the arguments of `initialize` say of how the client takes paths and advice. */
typedef struct SourceStyle {
    bool wants_uris;
    bool is_terminal;
} SourceStyle;

SourceStyle dap_sources_style(const cJSON *arguments);

/* sources_attach, with the arguments of `attach`, which may be NULL.
 * `events` must last until sources_detach. */
const char *dap_sources_attach(Sources *sources, const cJSON *arguments, SourceStyle style,
                               SourceEvents *events);

/* sources_open, for a DAP Source. */
DocumentId dap_sources_open(Sources *sources, const cJSON *source, const char **error);

/* The DAP Source for a place's `original`. */
cJSON *dap_sources_describe(Sources *sources, Chunk *chunk, int original);

/* The body of the response to `source`, or NULL with `error` set. */
cJSON *dap_sources_content(Sources *sources, const cJSON *arguments, const Encoding *encoding,
                           const char **error);

/* The body of the response to `loadedSources`. */
cJSON *dap_sources_loaded(Sources *sources);

#endif
