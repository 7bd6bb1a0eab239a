/* Loose names: chunk names that lead to no file by themselves, because the host read the code from
 * an archive, an asset store or a search path. "Game.Director", "Game/Director" and
 * "/Game/Director.lua" all fit "Assets/Game/Director.lua.txt". Any thread may call these.
 */
#ifndef MOONSTEP_SOURCES_LOOSE_NAME_H
#define MOONSTEP_SOURCES_LOOSE_NAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether a chunk name without '@' is a name at all. By default it is the code itself. */
bool loose_name_is_plausible(const char *name);

/* Whether it ends as the name of a Lua file does. */
bool loose_name_has_ending(const char *name);

/* Its length without that ending. */
size_t loose_name_stem_length(const char *name);

/* A name fits a path only if its key is the path's key or package key. Those two differ for an
 * init.lua, which also goes by the name of its folder. */
uint64_t loose_name_key(const char *name_or_path);
uint64_t loose_name_package_key(const char *path);

/* Where in a clean path the part that the name stands for begins, or NULL if it does not fit. */
const char *loose_name_fit(const char *name, const char *path);

/* The same, ignoring the case of letters, as keys do. */
const char *loose_name_fit_any_case(const char *name, const char *path);

/* The same for a name that is only the end of a file's own name. */
const char *loose_name_fit_cut(const char *name, const char *path);

/* The relative paths that the name may stand for, from index 0 until it gives NULL. The caller
 * frees each. */
char *loose_name_spelling(const char *name, size_t index);

#endif
