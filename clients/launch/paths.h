/* The paths in settings, which may start with ~, be relative, or name a program on PATH. */
#ifndef MOONSTEP_LAUNCH_PATHS_H
#define MOONSTEP_LAUNCH_PATHS_H

#include "text/text.h"

void paths_append_own_folder(Text *text);

/* Puts the home folder in place of a leading ~. */
void paths_append_expanded(Text *text, const char *path);

/* The same, and a relative path starts at `folder` unless that is NULL. */
void paths_append_resolved(Text *text, const char *folder, const char *path);

bool paths_exists(const char *folder, const char *path);

/* Appends the first file of this name in a list of folders such as PATH, if there is one. Relative
 * ones start at `folder`. */
bool paths_search(Text *text, const char *folder, const char *list, const char *name);

#endif
