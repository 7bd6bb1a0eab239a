/* The compiler: Lua 5.4 text in, an image out. It knows nothing of states, values or the collector.
 *
 *   lexer -> statement parser -> expression trees, names resolved and constants folded -> generator
 *
 * A tree lives only until its statement has been generated, so memory follows the size of the
 * output. The instructions and their lines are those that luac chooses, because hooks and error
 * messages show them to programs. There is no shared state, so any thread may compile.
 */
#ifndef MOONSTEP_COMPILER_COMPILER_H
#define MOONSTEP_COMPILER_COMPILER_H

#include "bytecode/image.h"

/* `source` is the chunk name given to lua_load, and `short_source` its form for messages.
 * `nesting` is the number of C calls in progress, which count against IMAGE_MAX_NESTING. */
LoadResult compile_chunk(Arena *arena, Input *input, const char *source, const char *short_source,
                         int nesting);

#endif
