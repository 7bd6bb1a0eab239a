/* Source maps, version 3: which place in which original file each piece of generated Lua came from.
 *
 * Lines and columns count from 1 here, and columns are UTF-16 units. A map never changes once it is
 * parsed, so any thread may read it.
 */
#ifndef MOONSTEP_SOURCES_SOURCE_MAP_H
#define MOONSTEP_SOURCES_SOURCE_MAP_H

#include "sources/sources.h"
#include "text/array.h"
#include "text/text.h"

enum {
    /* Bounds the memory of parsing. A bundle of 10,000 files with all their names has fewer. */
    SOURCE_MAP_VALUE_LIMIT = 1000000,
};

typedef struct MappedFile {
    char *name;    /* With `sourceRoot` before it; relative to the map, or a URI. */
    char *content; /* NULL unless the map holds it. */
} MappedFile;

typedef struct Mapping {
    SourcePosition generated;
    SourcePosition original;
    int file; /* From 1. */
} Mapping;

typedef struct SourceMap {
    ARRAY(MappedFile) files;
    ARRAY(Mapping) mappings; /* In the order of the generated code. */
} SourceMap;

/* On failure the map is left empty, and `reason` says why. */
bool source_map_parse(SourceMap *map, const char *json, size_t length, Text *reason);
void source_map_free(SourceMap *map);

/* The mapping that covers a generated position, or NULL if its line has none. */
const Mapping *source_map_original(const SourceMap *map, SourcePosition generated);

/* Where the code of an original position starts, or else that of the next line with any. */
size_t source_map_generated(const SourceMap *map, int file, SourcePosition original,
                            SourcePosition generated[SOURCES_MAX_GENERATED]);

#endif
