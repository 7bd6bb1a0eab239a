/* The client's own copy of a source, which a server on another machine cannot read. */
#ifndef MOONSTEP_LIBRARY_LOCAL_SOURCE_H
#define MOONSTEP_LIBRARY_LOCAL_SOURCE_H

#include "dap/json.h"

/* Appends the file that a DAP `Source` names. False if there is none here. */
bool local_source_read(const cJSON *source, Text *text);

/* Adds that file's fingerprint, so that the server can warn if the program has other code. */
void local_source_add_fingerprint(cJSON *source);

/* The arguments of a `breakpointLocations` that serves only to bring the fingerprint of a frame's
 * file to the server. NULL if there is no copy here, or if the object `told` already has its path.
 */
cJSON *local_source_comparison(const cJSON *frame, cJSON *told);

#endif
