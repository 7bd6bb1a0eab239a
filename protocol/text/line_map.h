/* Where the lines of an earlier text are in a later one. Any thread may call this. */
#ifndef MOONSTEP_TEXT_LINE_MAP_H
#define MOONSTEP_TEXT_LINE_MAP_H

#include "text/lines.h"
#include "text/text.h"

/* Each list has the other text's line at the index of its own, or 0 where there is none. All zero
 * is the map in which every line stays where it is. */
typedef struct LineMap {
    LineNumbers later;
    LineNumbers earlier;
} LineMap;

/* A line is followed if it is unchanged, or is among a few that were edited where they stand. */
LineMap line_map_between(const Text *earlier, const Text *later);
void line_map_free(LineMap *map);

static inline int line_map_follow(const LineNumbers *list, int line) {
    if (list->count == 0 || line <= 0) {
        return line;
    }
    return (size_t)line < list->count ? list->items[line] : 0;
}

#endif
