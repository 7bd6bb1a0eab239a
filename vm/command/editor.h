/* The line editor as a Lua value. */
#ifndef MOONSTEP_COMMAND_EDITOR_H
#define MOONSTEP_COMMAND_EDITOR_H

#include <stdbool.h>

#include "lua.h"
#include "platform/line_editor.h"

/* Pushes a value that ends the editor when its slot is closed, by an error too. It can raise. */
LineEditor *editor_push(lua_State *state);

/* Pushes the next line, or "" and returns false at the end of the input. */
bool editor_push_line(lua_State *state, LineEditor *editor, const char *prompt);

#endif
