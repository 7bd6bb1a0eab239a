/* What Lua's io library needs of a FILE beyond ISO C. Any thread may call these. */
#ifndef MOONSTEP_PLATFORM_STREAMS_H
#define MOONSTEP_PLATFORM_STREAMS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Opens a file to read its bytes as they are. No child inherits it. */
FILE *stream_open_bytes(const char *path);

/* popen and pclose. */
FILE *stream_open_command(const char *command, const char *mode);
int stream_close_command(FILE *stream);

/* Gives the new position, or -1. Unlike fseek, it reaches beyond 2 GB on every system. */
int64_t stream_seek(FILE *stream, int64_t offset, int origin);

/* tmpfile, which on Windows would want to write in the root of the drive. */
FILE *stream_open_temporary(void);

void stream_lock(FILE *stream);
void stream_unlock(FILE *stream);

/* These take no lock where the system allows that. */
int stream_get_byte(FILE *stream);
void stream_clear_error(FILE *stream);
bool stream_has_error(FILE *stream);

#endif
