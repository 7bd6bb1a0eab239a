/* A `moonstep` that serves a snapshot, for a client with no adapter. For one thread. */
#ifndef MOONSTEP_SNAPSHOT_VIEWER_H
#define MOONSTEP_SNAPSHOT_VIEWER_H

#include "transport/records.h"

typedef struct ViewerProcess ViewerProcess;

/* Returns once it listens. It ends by itself when its client leaves. */
ViewerProcess *viewer_start(const char *path, ServerRecord *server, Text *error);

/* Replaces the error by the complaint in a viewer's output, which says more than that it did not
 * listen. */
void viewer_explain(const Text *output, Text *error);

/* It accepts NULL. */
void viewer_finish(ViewerProcess *viewer);

#endif
