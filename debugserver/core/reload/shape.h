/* The shape of a function: what can be told from its compiled code. It says which function of a
 * text a closure was made from. Only the state's OS thread may call these. */
#ifndef MOONSTEP_CORE_RELOAD_SHAPE_H
#define MOONSTEP_CORE_RELOAD_SHAPE_H

#include "engine/compat/outline.h"
#include "engine/word_map.h"
#include "text/array.h"

/* Which function some code is. */
typedef struct CodeOrigin {
    uint64_t id;   /* Its `own_id` in the old text, or in the last that had it. 0 if unknown. */
    uint64_t hash; /* Of the shape that it had in the text from which it was made. */
} CodeOrigin;

typedef struct Shape {
    uint64_t own_hash; /* Of its code, */
    uint64_t hash;     /* and of that inside it, */
    uint64_t key;      /* and of their lines. */
    size_t index;      /* In the order in which they were first read. */
    int first_line;
    int last_line;
    ARRAY(uint64_t) upvalues; /* The hashes of their names. */
    ARRAY(struct Shape *) children;

    /* For the reload. */
    CodeOrigin origin;
    bool is_reported;
    bool is_shared; /* Several functions of the old text have it. */
} Shape;

/* Owns shapes. The same code on the same lines has one shape, however it is come by. */
typedef struct Shapes {
    ARRAY(Shape *) all;
    WordMap by_key;
} Shapes;

/* The shape of the Lua function on top of the stack, or NULL when memory is short. */
Shape *shapes_read(Shapes *shapes, lua_State *thread);

void shapes_free(Shapes *shapes);

/* A constant that the compiler has folded is no upvalue. */
bool shape_has_upvalue(const Shape *shape, const char *name);

#endif
