/* Reads the lines NAME=VALUE of a file such as .env. */
#ifndef MOONSTEP_LAUNCH_ENV_FILE_H
#define MOONSTEP_LAUNCH_ENV_FILE_H

#include "dap/json.h"

/* Gives an object of strings, or NULL on a mistake. */
cJSON *env_file_read(const char *path, Text *error);

#endif
