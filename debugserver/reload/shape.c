#include "reload/shape.h"

#include <string.h>

#include "syntax/syntax.h"

typedef struct Reading {
    Shapes *shapes;
    ARRAY(Shape *) waiting; /* For their parents, which come later. */
    bool failed;
} Reading;

static Shape *add_shape(Shapes *shapes, uint64_t hash, int first_line, int last_line) {
    Shape *shape = malloc(sizeof *shape);
    if (!shape || !ARRAY_PUSH(&shapes->all, shape)) {
        free(shape);
        return NULL;
    }
    *shape = (Shape){.hash = hash, .first_line = first_line, .last_line = last_line, .match = NONE};
    return shape;
}

static int compare_words(const void *first, const void *second) {
    uint64_t one = ((const Word *)first)->hash;
    uint64_t other = ((const Word *)second)->hash;
    return (one > other) - (one < other);
}

static bool add_words(Shape *shape, const Word *words, size_t count, bool are_own) {
    if (!ARRAY_RESERVE(&shape->words, shape->words.count + count)) {
        return false;
    }
    for (size_t index = 0; index < count; index++) {
        shape->words.items[shape->words.count++] =
            (Word){words[index].hash, are_own ? words[index].kinds : WORD_INNER};
    }
    return true;
}

static void merge_words(Shape *shape) {
    Word *words = shape->words.items;
    if (shape->words.count == 0) {
        return;
    }
    qsort(words, shape->words.count, sizeof *words, compare_words);
    size_t last = 0;
    for (size_t index = 1; index < shape->words.count; index++) {
        if (words[index].hash == words[last].hash) {
            words[last].kinds |= words[index].kinds;
        } else {
            words[++last] = words[index];
        }
    }
    shape->words.count = last + 1;
}

static bool fill(Shape *shape, const Outline *outline, Shape **children) {
    bool is_filled = add_words(shape, outline->words, outline->word_count, true);
    for (size_t index = 0; is_filled && index < outline->child_count; index++) {
        Shape *child = children[index];
        child->parent = shape;
        is_filled = ARRAY_PUSH(&shape->children, child) &&
                    add_words(shape, child->words.items, child->words.count, false);
    }
    merge_words(shape);
    return is_filled;
}

/* Only the last few can be on the same lines. */
static bool is_waiting(const Reading *reading, const Shape *shape) {
    for (size_t index = reading->waiting.count;
         index-- > 0 && reading->waiting.items[index]->last_line == shape->last_line;) {
        if (reading->waiting.items[index] == shape) {
            return true;
        }
    }
    return false;
}

static Shape *find_or_add(Reading *reading, const Outline *outline) {
    reading->waiting.count -= outline->child_count;
    Shape **children =
        outline->child_count ? reading->waiting.items + reading->waiting.count : NULL;
    uint64_t hash = outline->hash;
    for (size_t index = 0; index < outline->child_count; index++) {
        hash = word_mix(hash) + children[index]->hash;
    }
    uint64_t key = word_mix(hash ^ ((uint64_t)outline->first_line << 32 | outline->last_line)) | 1;
    Shape *shape;
    while ((shape = word_map_get(&reading->shapes->by_key, key)) && is_waiting(reading, shape)) {
        key = word_mix(key) | 1;
    }
    if (shape) {
        return shape;
    }
    shape = add_shape(reading->shapes, hash, outline->first_line, outline->last_line);
    bool is_added = shape && fill(shape, outline, children) &&
                    word_map_set(&reading->shapes->by_key, key, shape);
    return is_added ? shape : NULL;
}

static void read_outline(void *context, const Outline *outline) {
    Reading *reading = context;
    if (!reading->failed) {
        Shape *shape = find_or_add(reading, outline);
        reading->failed = !shape || !ARRAY_PUSH(&reading->waiting, shape);
    }
}

Shape *shapes_read(Shapes *shapes, lua_State *thread) {
    Reading reading = {.shapes = shapes};
    Text dump = {0};
    bool is_read = outline_dump(thread, &dump) && outline_read(&dump, read_outline, &reading);
    Shape *shape = is_read && !reading.failed ? reading.waiting.items[0] : NULL;
    ARRAY_FREE(&reading.waiting);
    text_free(&dump);
    return shape;
}

Shape *shapes_add_twin(Shapes *shapes, const Shape *shape) {
    Shape *twin = add_shape(shapes, shape->hash, shape->first_line, shape->last_line);
    return twin && add_words(twin, shape->words.items, shape->words.count, true) ? twin : NULL;
}

void shapes_free(Shapes *shapes) {
    for (size_t index = 0; index < shapes->all.count; index++) {
        Shape *shape = shapes->all.items[index];
        ARRAY_FREE(&shape->words);
        ARRAY_FREE(&shape->children);
        free(shape->lost_name);
        free(shape);
    }
    ARRAY_FREE(&shapes->all);
    word_map_free(&shapes->by_key);
}

bool shape_has_word(const Shape *shape, uint64_t hash, unsigned kinds) {
    const Word *word = shape->words.count == 0
                           ? NULL
                           : bsearch(&(Word){hash, 0}, shape->words.items, shape->words.count,
                                     sizeof *word, compare_words);
    return word && (word->kinds & kinds);
}

double shape_likeness(const Shape *first, const Shape *second) {
    size_t common = 0;
    for (size_t one = 0, other = 0; one < first->words.count && other < second->words.count;) {
        int order = compare_words(&first->words.items[one], &second->words.items[other]);
        common += order == 0;
        one += order <= 0;
        other += order >= 0;
    }
    return common ? 2.0 * (double)common / (double)(first->words.count + second->words.count) : 0;
}
