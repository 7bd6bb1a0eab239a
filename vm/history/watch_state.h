/* The parts of a watch, shared by the files that place it and that poll it. */
#ifndef MOONSTEP_HISTORY_WATCH_STATE_H
#define MOONSTEP_HISTORY_WATCH_STATE_H

#include "history/watch.h"
#include "moonstep_rewind.h"
#include "object/prototype.h"

/* A local of one activation. */
typedef struct WatchedLocal {
    lua_State *thread;    /* NULL if there is none. */
    Prototype *prototype; /* NULL while only the thread is known. */
    const Local *local;
    int depth;
    int index;
    const char *frozen_name; /* In a rebuilt frame, whose table is then the owner. */
} WatchedLocal;

/* An upvalue that is open is watched as its local too, and a local that is captured as its upvalue
 * too, since either way of writing reaches both. */
struct Watch {
    struct Watch *next;
    ProbeWatchState state;
    bool ends_with_scope;
    bool is_stored; /* The program has stored to it since it was polled. */
    bool end_is_reported;

    Object *owner; /* A table, upvalue or C closure, or NULL. */
    Value key;     /* A table's key, or a C closure's upvalue as an index. */
    WatchedLocal local;

    Value seen;
    Value before;
    Value after;

    /* In the past, a local exists only between two moments, counted back from the present. */
    long newest_moment;
    long oldest_moment;
    bool frame_passed;
};

typedef struct Watch Watch;

/* NULL for a table that has no slot for the key. */
Value *watch_slot(const Watch *watch);

/* Finds the local that an open upvalue stands for, or forgets it once the upvalue is closed. */
void watch_follow_upvalue(Global *global, Watch *watch);

/* Finds the upvalue that a closure has made of the local. */
void watch_follow_local(Global *global, Watch *watch);

void watch_end(Global *global, Watch *watch);

#endif
