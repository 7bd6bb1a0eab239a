/* Turns Lua values into the members of a DAP response. Only a request's handler may call these. */
#ifndef MOONSTEP_INSPECT_PRESENT_H
#define MOONSTEP_INSPECT_PRESENT_H

#include "inspect/child.h"
#include "inspect/preview.h"

typedef struct Presenter {
    Request *request;
    Preview preview;
    bool exact; /* The client wants exact values too. */
} Presenter;

/* Reads `format` and `exact`. */
Presenter presenter_create(Request *request, Arguments arguments);

/* Adds the preview of the value at `index` as `member`, with its type and references. */
void present_value(Presenter *presenter, cJSON *object, const char *member, Handle handle,
                   int index);

/* Appends a Variable for one child. */
void present_child(Presenter *presenter, cJSON *variables, Listing *listing, int position);

/* Adds a number. cJSON would print it by way of a double, which takes ten times as long. */
void present_integer(cJSON *object, const char *member, int integer);

/* Adds `source` and `line` for a line of the function that a record filled with "S" is about. */
void present_location(cJSON *object, const lua_Debug *record, int line);

#endif
