/* The one attached client: what it asked for, and the way to send it events.
 *
 * Any OS thread may call these.
 */
#ifndef MOONSTEP_SESSION_CLIENT_H
#define MOONSTEP_SESSION_CLIENT_H

#include <cJSON.h>
#include <stdbool.h>

#include "engine/engine.h"
#include "sources/sources.h"

/* Whether a client has sent `attach` or `launch`, and has not gone. One atomic load. */
bool client_is_attached(void);

/* A boolean argument of `initialize` or `attach`, such as "supportsVariablePaging". It takes the
 * session's lock. */
bool client_flag(const char *name, bool fallback);

/* What to add to a line or column counted from 1 to get the client's: 0 or -1. */
int client_line_offset(void);
int client_column_offset(void);

/* Takes `body`, which may be NULL. Without a client the event is dropped. */
void client_send_event(const char *event, cJSON *body);

/* Ask before building an event for `length` bytes of output. False counts them as dropped. */
bool client_admits_output(size_t length);

/* Writes one line of the debugger's own in the client's console. The arguments may be any bytes. */
void client_notify(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, for a line that the editor can link to a place in the program. */
void client_notify_at(CodePlace place, const char *line);

/* Adds `line`, and `column` if it is known, counted as the client counts. */
void client_add_position(cJSON *object, SourcePosition position);

/* The same for a position in a chunk, as the editor knows it, with its DAP Source. */
void client_add_location(cJSON *object, const char *source_member, Chunk *chunk,
                         SourcePosition generated);

/* Adds a member, or frees it when memory is short. */
void client_add(cJSON *object, const char *name, cJSON *item);

#endif
