/* DAP messages as cJSON trees: building, recognising and parsing them.
 *
 * A function that takes a non-const cJSON owns it from then on, also when it fails. Bodies and
 * arguments may be NULL. Builders give NULL when memory runs out, which every sender accepts.
 * A message has no `seq` until it is sent. Any thread may call these.
 */
#ifndef MOONSTEP_DAP_MESSAGE_H
#define MOONSTEP_DAP_MESSAGE_H

#include "dap/json.h"

cJSON *message_request(const char *command, cJSON *arguments);
cJSON *message_response(const cJSON *request, cJSON *body);
cJSON *message_event(const char *event, cJSON *body);

/* A failed response. `reason` is shown as it is: braces in it are not placeholders. */
cJSON *message_error(const cJSON *request, const char *reason);

/* Whether `message` has this type ("request", "response" or "event") and, unless `name` is NULL,
 * this command or event. */
bool message_is(const cJSON *message, const char *type, const char *name);

/* Whether it is a response or an event by which a stop ends, and the program runs forwards. */
bool message_tells_of_resuming(const cJSON *message);

/* Parses one frame's body. A message is an object with a string `type`, and a request also has an
 * integer `seq` and a string `command`. Anything else gives a reason, and gives NULL too unless it
 * is a request that can be answered with that reason. */
cJSON *message_parse(const char *bytes, size_t length, size_t value_limit, Text *reason);

#endif
