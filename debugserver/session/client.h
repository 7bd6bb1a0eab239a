/* The one attached client: what it asked for, and the way to send it events.
 *
 * Any OS thread may call these.
 */
#ifndef MOONSTEP_SESSION_CLIENT_H
#define MOONSTEP_SESSION_CLIENT_H

#include <stdbool.h>

#include <cJSON.h>

/* Whether a client has sent `attach` or `launch`, and has not gone. One atomic load. */
bool client_is_attached(void);

/* A boolean argument of `initialize` or `attach`, such as "supportsVariablePaging". */
bool client_flag(const char *name, bool fallback);

/* What to add to a line or column counted from 1 to get the client's: 0 or -1. */
int client_line_offset(void);
int client_column_offset(void);

/* Takes `body`, which may be NULL. Without a client the event is dropped. */
void client_send_event(const char *event, cJSON *body);

/* Writes one line of the debugger's own in the client's console. The arguments may be any bytes. */
void client_notify(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
