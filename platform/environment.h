/* Environment variables that decide who may debug this process. In a set-user-ID program, whose
 * caller chose them, they all read as unset. Call these before threads start, or in turns. */
#ifndef MOONSTEP_PLATFORM_ENVIRONMENT_H
#define MOONSTEP_PLATFORM_ENVIRONMENT_H

/* The value, or NULL. */
const char *environment_get(const char *name);

/* A copy of the value that the process was started with, for the caller to free, or NULL. It is
 * found even if the host has since replaced its environment, as nginx does in its workers. */
char *environment_get_original(const char *name);

void environment_unset(const char *name);

#endif
