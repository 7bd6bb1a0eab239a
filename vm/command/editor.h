/* Reads lines from a terminal, with editing and history.
 *
 * libedit is loaded when an editor starts. With the libraries that it needs, it would add a sixth
 * to the memory of every small script.
 */
#ifndef MOONSTEP_COMMAND_EDITOR_H
#define MOONSTEP_COMMAND_EDITOR_H

#include <stdbool.h>

#include "lua.h"

typedef struct LineEditor LineEditor;

/* Pushes a value that ends the editor when its slot is closed, by an error too. It can raise. */
LineEditor *editor_push(lua_State *state);

/* Pushes the next line, or "" and returns false at the end of the input. */
bool editor_push_line(lua_State *state, LineEditor *editor, const char *prompt);

void editor_remember(LineEditor *editor, const char *entry);

#endif
