/* A line that each text has just once is the same line, and so are equal neighbours of such a pair.
 * That takes no longer than a sort, and also follows code that has changed places. */
#include "text/line_map.h"

#include <string.h>

#include "text/hash.h"

enum {
    EDITED_LINE_LIMIT = 3,
};

typedef struct KeyedLine {
    uint64_t hash;
    int number;
    bool is_later;
} KeyedLine;

typedef ARRAY(KeyedLine) KeyedLines;

/* Adds a line before the first and one after the last, which every text has. Gives how many. */
static size_t add_lines(KeyedLines *all, const Text *text, bool is_later) {
    Lines lines = lines_split(text_string(text), text->length);
    size_t count = ARRAY_RESERVE(all, all->count + lines.count + 2) ? lines.count + 2 : 0;
    for (size_t number = 0; number < count; number++) {
        uint64_t hash = number;
        if (number > 0 && number <= lines.count) {
            Line line = lines.items[number - 1];
            size_t indent = strspn(line.start, " \t");
            hash = hash_bytes(line.start + indent, line.length - indent);
        } else if (number > 0) {
            hash = 1;
        }
        all->items[all->count++] = (KeyedLine){hash, (int)number, is_later};
    }
    ARRAY_FREE(&lines);
    return count;
}

static int compare_lines(const void *first, const void *second) {
    const KeyedLine *one = first;
    const KeyedLine *other = second;
    return one->hash != other->hash ? (one->hash > other->hash) - (one->hash < other->hash)
                                    : one->is_later - other->is_later;
}

static void join(LineMap *map, int earlier, int later) {
    map->later.items[earlier] = later;
    map->earlier.items[later] = earlier;
}

static bool are_free(const LineMap *map, int earlier, int later) {
    return earlier > 0 && later > 0 && (size_t)earlier < map->later.count &&
           (size_t)later < map->earlier.count && map->later.items[earlier] == 0 &&
           map->earlier.items[later] == 0;
}

static bool is_joined(const LineMap *map, int earlier) {
    return earlier == 0 || map->later.items[earlier] != 0;
}

static void join_unique(LineMap *map, KeyedLine *lines, size_t count) {
    qsort(lines, count, sizeof *lines, compare_lines);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && lines[end].hash == lines[first].hash) {
            end++;
        }
        if (end - first == 2 && !lines[first].is_later && lines[first + 1].is_later) {
            join(map, lines[first].number, lines[first + 1].number);
        }
    }
}

static void join_neighbours(LineMap *map, const KeyedLine *lines, int direction) {
    int count = (int)map->later.count;
    for (int line = direction > 0 ? 0 : count - 1; 0 <= line && line < count; line += direction) {
        int earlier = line + direction;
        int later = map->later.items[line] + direction;
        if (is_joined(map, line) && are_free(map, earlier, later) &&
            lines[earlier].hash == lines[count + later].hash) {
            join(map, earlier, later);
        }
    }
}

static void join_edited(LineMap *map) {
    int last = (int)map->later.count - 1;
    for (int line = 0; line < last; line++) {
        int later = map->later.items[line];
        int size = 0;
        while (is_joined(map, line) && size < EDITED_LINE_LIMIT &&
               are_free(map, line + size + 1, later + size + 1)) {
            size++;
        }
        bool is_all = line == 0 && size + 1 == last;
        for (bool fits = !is_all && map->later.items[line + size + 1] == later + size + 1;
             fits && size > 0; size--) {
            join(map, line + size, later + size);
        }
    }
}

static bool make_list(LineNumbers *list, size_t count) {
    list->items = count > 0 ? calloc(count, sizeof *list->items) : NULL;
    list->count = list->capacity = count;
    return list->items != NULL;
}

LineMap line_map_between(const Text *earlier, const Text *later) {
    LineMap map = {0};
    KeyedLines lines = {0};
    KeyedLines sorted = {0};
    if (make_list(&map.later, add_lines(&lines, earlier, false)) &&
        make_list(&map.earlier, add_lines(&lines, later, true)) &&
        ARRAY_RESERVE(&sorted, lines.count)) {
        memcpy(sorted.items, lines.items, lines.count * sizeof *lines.items);
        join_unique(&map, sorted.items, lines.count);
        join_neighbours(&map, lines.items, 1);
        join_neighbours(&map, lines.items, -1);
        join_edited(&map);
    } else {
        line_map_free(&map);
    }
    ARRAY_FREE(&lines);
    ARRAY_FREE(&sorted);
    return map;
}

void line_map_free(LineMap *map) {
    ARRAY_FREE(&map->later);
    ARRAY_FREE(&map->earlier);
}
