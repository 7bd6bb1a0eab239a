/* Any bytes as a source map. One that is accepted must answer look-ups in both directions with
 * places that exist. */
#include "fuzz.h"

#include "sources/source_map.h"

/* The look-ups are not all constant time, and a map can have thousands of mappings. */
enum {
    CHECKED_MAPPINGS = 32
};

static void check_mapping(const SourceMap *map, const Mapping *mapping) {
    assert(mapping->generated.line >= 1 && mapping->generated.column >= 1);
    assert(mapping->original.line >= 1 && mapping->original.column >= 1);
    assert(mapping->file >= 1 && (size_t)mapping->file <= map->files.count);
    assert(map->files.items[mapping->file - 1].name);

    const Mapping *found = source_map_original(map, mapping->generated);
    assert(found && found->generated.line == mapping->generated.line);

    SourcePosition generated[SOURCES_MAX_GENERATED];
    size_t count = source_map_generated(map, mapping->file, mapping->original, generated);
    assert(count >= 1 && count <= SOURCES_MAX_GENERATED);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    SourceMap map = {0};
    Text reason = {0};
    if (!source_map_parse(&map, (const char *)data, size, &reason)) {
        assert(reason.length > 0 && map.mappings.count == 0);
    }
    for (size_t index = 0; index < map.mappings.count && index < CHECKED_MAPPINGS; index++) {
        check_mapping(&map, &map.mappings.items[index]);
    }
    source_map_free(&map);
    text_free(&reason);
    return 0;
}
