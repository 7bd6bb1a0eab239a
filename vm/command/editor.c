#include "command/editor.h"

#include <string.h>

#include "lauxlib.h"

static int editor_close(lua_State *state) {
    line_editor_close(*(LineEditor **)lua_touserdata(state, 1));
    return 0;
}

LineEditor *editor_push(lua_State *state) {
    static const luaL_Reg metamethods[] = {{"__close", editor_close}, {NULL, NULL}};
    LineEditor **editor = lua_newuserdatauv(state, sizeof *editor, 0);
    *editor = NULL;
    luaL_newlib(state, metamethods);
    lua_setmetatable(state, -2);
    lua_toclose(state, -1);
    const char *problem = line_editor_open(editor);
    if (problem != NULL) {
        luaL_error(state, "%s", problem);
    }
    return *editor;
}

bool editor_push_line(lua_State *state, LineEditor *editor, const char *prompt) {
    const char *line = line_editor_read(editor, prompt);
    lua_pushlstring(state, line, line == NULL ? 0 : strcspn(line, "\n"));
    return line != NULL;
}
