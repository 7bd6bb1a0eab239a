/* The host's standard error. Any thread may call these. */
#ifndef MOONSTEP_PLATFORM_STANDARD_ERROR_H
#define MOONSTEP_PLATFORM_STANDARD_ERROR_H

#include <stddef.h>

/* Takes the file that is standard error now to be the place for messages. A host that closes the
 * stream can find a file of its own under that number, so no other file is ever written to. */
void standard_error_remember(void);

/* Writes the bytes if that is possible at once. It never blocks, and never raises SIGPIPE. */
void standard_error_write(const char *bytes, size_t length);

#endif
