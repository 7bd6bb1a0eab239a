/* Takes the settings of a launch or an attach as people type them, and gives them the one form that
 * the rest reads: numbers as numbers, words as arrays, paths in full, and `envFile` within `env`.
 */
#ifndef MOONSTEP_LAUNCH_CONFIGURATION_H
#define MOONSTEP_LAUNCH_CONFIGURATION_H

#include "dap/json.h"

/* Changes the object in place. What it cannot make sense of is left for its reader to refuse. */
bool configuration_normalize(cJSON *configuration, bool is_launch, Text *error);

bool configuration_has_via(const cJSON *configuration);
bool configuration_has_command(const cJSON *configuration);

/* Appends a line for each key that neither Moonstep nor an editor knows. */
void configuration_describe_unknown(const cJSON *configuration, Text *warnings);

#endif
