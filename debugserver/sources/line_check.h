/* Whether a file has the lines of some code. A chunk's name may lead to another file of that name,
 * or to the original of a transpiler that has not kept its lines. Any thread may call these.
 */
#ifndef MOONSTEP_SOURCES_LINE_CHECK_H
#define MOONSTEP_SOURCES_LINE_CHECK_H

#include "text/lines.h"
#include "text/text.h"

/* The first of the lines with code that the file lacks, or on which it has only a comment or
 * nothing. 0 if there is none. The path tells the language. */
int line_check_numbers(const Text *file, const char *path, const LineNumbers *lines);

/* For code whose text is known. Gives 0 if most of its lines share a name with the same line of the
 * file, and otherwise the first that does not. If the file is in another language, only the lines
 * that share one with any of it count. If it is Lua, none of its lines with code may have moved. */
int line_check_text(const Text *file, const char *path, const char *code, size_t length);

#endif
