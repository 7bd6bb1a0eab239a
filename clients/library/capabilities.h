/* The answer to `initialize` while there is no server yet. Any thread may call it. */
#ifndef MOONSTEP_LIBRARY_CAPABILITIES_H
#define MOONSTEP_LIBRARY_CAPABILITIES_H

#include "dap/json.h"

/* What every server can do and what editors read only once, for the caller to delete. The server's
 * full list follows in a `capabilities` event. */
cJSON *capabilities_of_every_server(void);

#endif
