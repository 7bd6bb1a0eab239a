/* The handles by which a client names what it has been shown during one stop.
 *
 * They live in one table in the state's registry, which keeps their values alive and is dropped
 * whole on resuming. Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_INSPECT_INSPECTOR_H
#define MOONSTEP_INSPECT_INSPECTOR_H

#include "dap/arguments.h"
#include "session/request.h"
#include "text/text.h"

typedef struct Inspector Inspector;

/* Call it outside any hook. Does not raise, and gives NULL when memory is short. */
Inspector *inspector_create(lua_State *thread);

/* Forgets every handle. Does not raise. `thread` needs three free slots. */
void inspector_release(Inspector *inspector, lua_State *thread);

/* Does not use the state. Accepts NULL. */
void inspector_destroy(Inspector *inspector);

/* ---- For handlers. These can raise. ---- */

/* What a handle's children are, and what its value is for that. */
typedef enum HandleKind {
    HANDLE_VALUE,
    HANDLE_RAW,      /* A value, ignoring its __debugview. */
    HANDLE_PAIRS,    /* What a value's __pairs gives. */
    HANDLE_TOSTRING, /* What a value's __tostring gives. */
    HANDLE_GLOBALS,  /* An environment. */
    HANDLE_UPVALUES, /* A function. */
    HANDLE_LOCALS,   /* No value, as for the rest. */
    HANDLE_FRAME,    /* The locals and the function of a frame of a browsed coroutine. */
    HANDLE_VARARGS,
    HANDLE_COROUTINES,
} HandleKind;

typedef enum ChildFilter {
    CHILDREN_ALL,
    CHILDREN_INDEXED,
    CHILDREN_NAMED,
} ChildFilter;

/* A run of the children that pass a filter. */
typedef struct Window {
    ChildFilter filter;
    int start;
    int count; /* 0 for all. */
} Window;

typedef struct Handle {
    int id;
    HandleKind kind;
    Frame frame;      /* Where it was found, and where new values are evaluated. May be empty. */
    const char *path; /* An expression for it in that frame, or "". */
    Window window;    /* For a range node. */
    int whole;        /* The id of the handle that a range node is part of, or else its own. */
} Handle;

/* Gives the id for `handle` and the value at `index`: the same one each time during a stop. */
int inspector_add(Request *request, Handle handle, int index);

/* Pushes the handle's value. The handle lasts until the state resumes. */
const Handle *inspector_find(Request *request, int id);

/* Pushes a table for what is derived from values, such as the order of keys. */
void inspector_push_cache(Request *request);

/* Empties that table, after anything that may have changed a value. */
void inspector_invalidate(Request *request);

/* Texts that belong to the inspector, so that a handler which raises leaks nothing. */
typedef enum Scratch {
    SCRATCH_NAME,
    SCRATCH_PATH,
    SCRATCH_VALUE,
    SCRATCH_RANGE,
    SCRATCH_COUNT,
} Scratch;

/* Gives that text, emptied. */
Text *inspector_scratch(Request *request, Scratch which);

/* Raises the failure that the request has recorded, such as a wrong argument, if there is one. */
void inspector_check(Request *request);

#endif
