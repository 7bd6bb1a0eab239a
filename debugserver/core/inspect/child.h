/* One child in a listing: its name, its value, and the place in the program where that is stored.
 * The rules of inspector.h apply. */
#ifndef MOONSTEP_CORE_INSPECT_CHILD_H
#define MOONSTEP_CORE_INSPECT_CHILD_H

#include "core/inspect/listing.h"

typedef enum PlaceKind {
    PLACE_NONE, /* The child is computed, or is not safe to change. */
    PLACE_LOCAL,
    PLACE_UPVALUE,
    PLACE_FIELD,
} PlaceKind;

typedef struct ValuePlace {
    PlaceKind kind;
    Frame frame; /* Of a local. */
    int number;  /* Of a local, negative for a vararg; or of an upvalue. */
    int owner;   /* The stack slot of an upvalue's function, or of a field's table. */
    int key;     /* The stack slot of a field's key. */
} ValuePlace;

/* The texts are the inspector's, and last until the next child is read. */
typedef struct Child {
    Text *name;
    Text *summary; /* When not empty, the child is a heading, and this stands in for its value. */
    Handle handle; /* For its own children. */
    ValuePlace place;
    bool is_virtual;    /* The debugger named it, and not the program. */
    bool is_unreadable; /* The summary says why, and leads nowhere. */
    bool is_lazy;       /* Its value is its one child, which is computed on request. */
} Child;

/* Pushes the key, or nil, and then the value. */
Child child_push(Listing *listing, int position);

/* The same for the child that the client knows by this name. Raises if there is none. */
Child child_push_named(Listing *listing, const char *name);

/* Pops a value into a place, without metamethods. */
void place_set(const ValuePlace *place, lua_State *thread);

#endif
