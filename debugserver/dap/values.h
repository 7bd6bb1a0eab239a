/* Values as the protocol has them. The exact ones are the `Value` of docs/protocol.md. */
#ifndef MOONSTEP_DAP_VALUES_H
#define MOONSTEP_DAP_VALUES_H

#include "dap/request.h"

/* Reads `format` and `exact`. */
ValueFormat values_read_format(Request *request);

/* Adds the value's text as `member`, with its type and references. */
void values_add(const Client *client, cJSON *object, const char *member, const ValueView *value);

/* Fills an empty object. When memory is short it fails the request. */
void values_fill_exact(Request *request, cJSON *object, const ExactValue *value);

/* A mistake goes to the request's error. The result lasts as long as the request. */
ExactValue values_read_exact(Request *request, Arguments value);

/* Follows a change of a value, which the previews of its tables and its aliases show too. */
void values_invalidate(Request *request);

#endif
