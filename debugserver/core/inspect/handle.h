/* The handles by which a client names what it has been shown during one stop.
 *
 * They live in one table in the state's registry, which keeps their values alive and is dropped
 * whole on resuming. The rules of inspector.h apply.
 */
#ifndef MOONSTEP_CORE_INSPECT_HANDLE_H
#define MOONSTEP_CORE_INSPECT_HANDLE_H

#include "core/inspect/inspector.h"
#include "engine/compat/compat.h"

/* What a handle's children are, and what its value is for that. */
typedef enum HandleKind {
    HANDLE_VALUE,
    HANDLE_RAW,      /* A value, ignoring its __debugview. */
    HANDLE_PAIRS,    /* What a value's __pairs gives. */
    HANDLE_TOSTRING, /* What a value's __tostring gives. */
    HANDLE_DEFERRED, /* The text of an expression that a hover would not run. */
    HANDLE_OFFER,    /* The same text, as a heading above that. */
    HANDLE_GLOBALS,  /* An environment. */
    HANDLE_UPVALUES, /* A function. */
    HANDLE_LOCALS,   /* No value, as for the rest. */
    HANDLE_FRAME,    /* The locals and the function of a frame of a browsed coroutine. */
    HANDLE_VARARGS,
    HANDLE_COROUTINES,
} HandleKind;

typedef struct Handle {
    int id;
    HandleKind kind;
    Frame frame;      /* Where it was found, and where new values are evaluated. May be empty. */
    const char *path; /* An expression for it in that frame, or "". */
    Window window;    /* For a range node. */
    int whole;        /* The id of the handle that a range node is part of, or else its own. */
} Handle;

/* Gives the id for `handle` and the value at `index`: the same one each time during a stop. */
int handle_add(Inspector *inspector, Handle handle, int index);

/* Pushes the handle's value. The handle lasts until the state resumes. */
const Handle *handle_find(Inspector *inspector, int id);

/* Pushes a table for what is derived from values, such as the order of keys. It starts empty again
 * after any evaluation that may have changed one. */
void handle_push_cache(Inspector *inspector);

/* Gives that text, emptied. */
Text *inspector_scratch(Inspector *inspector, Scratch which);

#endif
