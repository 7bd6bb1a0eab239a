/* Lua values as JSON and back, without loss: the `Value` of docs/protocol.md.
 * Only a request's handler may call these. They can raise. */
#ifndef MOONSTEP_INSPECT_EXACT_H
#define MOONSTEP_INSPECT_EXACT_H

#include "inspect/present.h"

/* Fills an empty object from the value at `index`. */
void exact_encode(Presenter *presenter, cJSON *object, int index);

/* Pushes the value. An expression is evaluated in `frame`, which may be NULL. */
void exact_decode(Request *request, Arguments value, const Frame *frame);

/* Whether a JSON string can hold the bytes as they are. */
bool exact_is_text(const char *bytes, size_t length);

#endif
