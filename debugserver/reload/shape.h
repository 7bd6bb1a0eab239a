/* The shape of a function: what can be told from its code alone, since the text from which it was
 * compiled is gone once the file has been saved. Only the state's OS thread may call these. */
#ifndef MOONSTEP_RELOAD_SHAPE_H
#define MOONSTEP_RELOAD_SHAPE_H

#include "engine/compat/outline.h"
#include "engine/word_map.h"
#include "text/array.h"

/* The one kind of a word that comes from an inner function. */
enum {
    WORD_INNER = WORD_OTHER << 1
};

typedef struct Shape {
    uint64_t hash; /* Of its code and of that inside it, but not of their lines. */
    int first_line;
    int last_line;
    ARRAY(Word) words; /* Its own and its inner functions', by rising hash. */
    struct Shape *parent;
    ARRAY(struct Shape *) children;

    /* For old code. */
    int closure_count;
    int first_closure; /* In the reload's list. */
    int match;         /* The function of the new text that it has become, or NONE. */
    char *lost_name;   /* The program knows it by this name, which the new text lacks. */
} Shape;

/* Owns shapes. The same code on the same lines has one shape, however it is come by. */
typedef struct Shapes {
    ARRAY(Shape *) all;
    WordMap by_key;
} Shapes;

/* The shape of the Lua function on top of the stack, or NULL when memory is short. */
Shape *shapes_read(Shapes *shapes, lua_State *thread);

/* A second shape, for a function that only its name tells from the first. NULL without memory. */
Shape *shapes_add_twin(Shapes *shapes, const Shape *shape);

void shapes_free(Shapes *shapes);

/* `kinds` is a set of WordKind. */
bool shape_has_word(const Shape *shape, uint64_t hash, unsigned kinds);

/* The share of their words that two functions have in common, from 0 to 1. */
double shape_likeness(const Shape *first, const Shape *second);

#endif
