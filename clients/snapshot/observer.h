/* Connects as an observer, which a debugging client does not notice. For one thread. */
#ifndef MOONSTEP_SNAPSHOT_OBSERVER_H
#define MOONSTEP_SNAPSHOT_OBSERVER_H

#include "launch/via.h"
#include "library/client.h"

typedef struct ObserverLink {
    DapClient *client;
    Via *via;
} ObserverLink;

/* The target has a `pid` or an `address`, and may have `via`. observer_close must follow in either
 * case, and may replace the error by a better one. */
bool observer_open(ObserverLink *link, const cJSON *target, Text *error);
void observer_close(ObserverLink *link, Text *error);

/* The far side of `via`: passes on the requests of standard input. Gives the exit code. */
int observer_relay(Text *error);

#endif
