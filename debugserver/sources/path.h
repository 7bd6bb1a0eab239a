/* Paths as text. Nothing here touches the disk, and any thread may call it.
 *
 * A clean path has forward slashes, no "." or empty components, no ".." that could be folded away,
 * and no slash at its end. A Windows one keeps its drive, as in "c:/game/main.lua". Results are the
 * caller's to free, and NULL when memory runs out.
 */
#ifndef MOONSTEP_SOURCES_PATH_H
#define MOONSTEP_SOURCES_PATH_H

#include "text/text.h"

bool path_is_absolute(const char *path);
bool path_is_windows(const char *path);
bool path_is_uri(const char *path);

/* The clean form of `path`, taken from `folder` if it is relative. `folder` may be NULL. */
char *path_join(const char *folder, const char *path);

/* The clean form of what an editor or a source map wrote: a POSIX path, a Windows path or a URI. */
char *path_from_editor(const char *spelling);

/* Appends part of a URI with its %XX escapes undone. */
void path_append_decoded(Text *path, const char *encoded);

/* Appends `rest`, a clean relative path, to `root` in the style that `root` is written in. */
char *path_extend_in_style(const char *root, const char *rest);

/* A clean absolute path as this system writes it, or as a URI. */
char *path_spell(const char *path, bool as_uri);

char *path_folder(const char *path);
const char *path_base_name(const char *path);

/* A copy in lower case, of the same length. NULL when memory is short. */
char *path_copy_folded(const char *path);

/* What follows `root` in `path`, without the slash, or NULL if `path` is not inside it. Case is
 * ignored under a Windows root. */
const char *path_below(const char *path, const char *root);

/* `**` stands for any number of components, and the rest is as in fnmatch. A relative pattern may
 * start at any component, and a pattern that names a folder covers all that is in it. */
bool path_matches_glob(const char *path, const char *pattern);

#endif
