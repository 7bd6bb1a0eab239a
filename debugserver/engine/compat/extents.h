/* The statements and loops of a function, as its bytecode shows them.
 *
 * A statement goes on for as long as it holds a value in a register that is no local's. Only one
 * thing cannot be told so: `if a and b then` has the code of `if a then if b then`.
 *
 * Only the OS thread that is running the state may call these. They do not raise.
 */
#ifndef MOONSTEP_ENGINE_COMPAT_EXTENTS_H
#define MOONSTEP_ENGINE_COMPAT_EXTENTS_H

#include <stdint.h>

#include "text/array.h"

/* Lua's own headers stay out, as they do of the index of code. */
typedef struct lua_State lua_State;

typedef struct CodeLines {
    int first;
    int last;
} CodeLines;

typedef enum LoopKind {
    LOOP_ENDLESS,
    LOOP_TESTED,
    LOOP_NUMERIC,
    LOOP_GENERIC,
} LoopKind;

typedef struct CodeLoop {
    CodeLines lines; /* Of the instructions that it repeats. */
    LoopKind kind;
    int body;         /* The position of the first of them. */
    int shared_line;  /* Of a `for`: one on which its header ends and its body starts, or 0. */
    int hidden_local; /* Of a `for`: the number of the last local that holds its state. */
    int closing_line; /* Of a generic `for`: one that Lua reports only to close it, or 0. */
} CodeLoop;

typedef struct LoopVariable {
    uint64_t name_hash; /* By hash_bytes. */
    size_t loop;
} LoopVariable;

typedef struct CodeExtents {
    bool is_known;
    ARRAY(CodeLines) statements; /* Those of several lines, joined where they share one. */
    ARRAY(CodeLoop) loops;
    ARRAY(LoopVariable) variables;
    ARRAY(int) exits; /* If no way reaches its `end`: the first line of each `return`. */
} CodeExtents;

/* Leaves them unknown. */
void extents_free(CodeExtents *extents);

/* Fills extents that are not known yet from the function of a frame. It works on `spare`. */
void extents_learn(CodeExtents *extents, lua_State *spare, lua_State *thread, int level);

#endif
