/* Finds the source map of a chunk: where its last `--# sourceMappingURL=` comment says, which may
 * be in the comment itself, or else beside its file as NAME.map. Any thread may call it.
 */
#ifndef MOONSTEP_SOURCES_MAP_FINDER_H
#define MOONSTEP_SOURCES_MAP_FINDER_H

#include "sources/disk.h"

typedef struct FoundMap {
    Text json;
    char *folder; /* What its sources are relative to; NULL when that is unknown. */
} FoundMap;

/* False if there is none, with a `reason` if the code names one that cannot be read. */
bool map_finder_find(FoundMap *found, const Text *code, const DiskLocation *location, Text *reason);
void found_map_free(FoundMap *found);

#endif
