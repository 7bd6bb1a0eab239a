/* Mirrors what the program writes in the client's console. These are callbacks of the engine. */
#ifndef MOONSTEP_SESSION_OUTPUT_H
#define MOONSTEP_SESSION_OUTPUT_H

#include "engine/engine.h"

/* One atomic load while there is no client. */
bool output_is_wanted(void *context);

void output_send(void *context, lua_State *thread, FILE *stream, const char *bytes, size_t length);

#endif
