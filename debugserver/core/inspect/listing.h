/* What the children of a handle are, and in which order. The rules of inspector.h apply.
 *
 * A listing has three runs: indexed children, a table's named keys, and a short run of rows for all
 * the rest. It lives on the C stack and costs the same for any size, once the keys have
 * been sorted.
 */
#ifndef MOONSTEP_CORE_INSPECT_LISTING_H
#define MOONSTEP_CORE_INSPECT_LISTING_H

#include "core/evaluate/preview.h"
#include "core/inspect/handle.h"
#include "core/stack/activation.h"

enum {
    /* A function has at most 255 locals or upvalues. Only returned values and user values can
     * pass this, and those past it are left out. */
    ROW_LIMIT = 512,
    /* More named keys stay in the table's own order, since sorting would hold up the first page. */
    SORTED_KEY_LIMIT = 150 * 1000,
};

typedef enum RowKind {
    ROW_ITEM, /* Of the sequence. */
    ROW_VARARG,
    ROW_FRAME,
    ROW_ENTRY,   /* Under a named key. */
    ROW_ELEMENT, /* Of a C array, which counts from 0. */
    ROW_MEMBER,  /* Of a C struct or union. */
    ROW_TEXT,    /* The characters of a C array. */
    ROW_RESULT,  /* Of a deferred expression. */
    ROW_DEFERRED,
    ROW_LOCAL,
    ROW_UPVALUE,
    ROW_VARARGS,
    ROW_RETURNED,
    ROW_ERROR,
    ROW_FUNCTION, /* Of a frame. */
    ROW_BODY,     /* Of a coroutine that has not started. */
    ROW_SOURCE,
    ROW_USER_VALUE,
    ROW_METATABLE,
    ROW_RAW,
    ROW_PAIRS,
    ROW_TOSTRING,
} RowKind;

typedef struct Row {
    RowKind kind;
    int number; /* Which of its kind, from 1. */
} Row;

typedef struct Listing {
    Inspector *inspector;
    lua_State *thread;
    const Handle *handle;
    Activation activation; /* Open for the kinds of handle that show a frame. */

    /* Stack slots. The table is the value itself or a view of it, and 0 when there is none. */
    int value;
    int table;
    int keys;

    RowKind indexed_kind;
    RowKind named_kind;
    int indexed;
    int named;
    bool is_unsorted;   /* Then `keys` is a walk, */
    bool has_more_keys; /* which may have stopped after `named`. */
    int row_count;
    Row rows[ROW_LIMIT];
} Listing;

/* Raises for a stale id. With CHILDREN_INDEXED, here or in the handle, it skips the sorting. Of
 * unsorted keys it counts at least those that the windows name. */
void listing_open(Listing *listing, Inspector *inspector, int id, Window window);

static inline int listing_count(const Listing *listing) {
    return listing->indexed + listing->named + listing->row_count;
}

/* Positions count from 0. */
Row listing_row(const Listing *listing, int position);

/* How many rows follow the entries of the value at `index`, which has just been previewed. */
int listing_count_rows(lua_State *thread, int index, const Preview *preview);

#endif
