/* Whether a file has the lines of some code. A chunk's name may lead to another file of that name,
 * or to the original of a transpiler that has not kept its lines. Any thread may call these.
 */
#ifndef MOONSTEP_SOURCES_LINE_CHECK_H
#define MOONSTEP_SOURCES_LINE_CHECK_H

#include "text/array.h"
#include "text/text.h"

typedef ARRAY(int) LineNumbers;

/* The first of the lines with code that the file lacks, or on which it has only a comment or
 * nothing. 0 if there is none. The path tells the language. */
int line_check_numbers(const Text *file, const char *path, const LineNumbers *lines);

/* For code whose text is known, and may be in another language than the file. Gives 0 if most of
 * the lines that share a name with the file have one on the same line of it. Otherwise gives the
 * first that has not. */
int line_check_text(const Text *file, const char *code, size_t length);

#endif
