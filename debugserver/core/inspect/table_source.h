/* Writes a whole table as Lua source, for Copy Value. The rules of inspector.h apply. */
#ifndef MOONSTEP_CORE_INSPECT_TABLE_SOURCE_H
#define MOONSTEP_CORE_INSPECT_TABLE_SOURCE_H

#include "core/evaluate/preview.h"

/* The result is always a valid expression. What it lacks is named in comments. */
void table_source_append(const Preview *preview, Text *text, lua_State *thread, int index);

#endif
