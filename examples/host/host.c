/* A host with an event loop: it hands each line of its input to the script's function `on_line`.
 * A debugger can attach at any time, and inspect the state even while the host waits.
 *
 *     cc host.c $(pkg-config --cflags --libs moonstep) -o host
 *     ./host script.lua
 */
#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <lauxlib.h>
#include <lualib.h>
#include <moonstep.h>

static void print_error(lua_State *state) {
    fprintf(stderr, "host: %s\n", luaL_tolstring(state, -1, NULL));
    lua_pop(state, 2);
}

/* Returns false at the end of the input. */
static bool handle_line(lua_State *state) {
    char *line = NULL;
    size_t capacity = 0;
    bool has_line = getline(&line, &capacity, stdin) >= 0;
    if (has_line) {
        lua_getglobal(state, "on_line");
        lua_pushlstring(state, line, strcspn(line, "\n"));
        if (lua_pcall(state, 1, 0, 0) != LUA_OK) {
            print_error(state);
        }
    }
    free(line);
    return has_line;
}

static void serve(lua_State *state) {
    struct pollfd watched[] = {
        {.fd = STDIN_FILENO, .events = POLLIN},
        {.fd = moonstep_fd(state), .events = POLLIN},
    };
    setvbuf(stdin, NULL, _IONBF, 0); /* A buffered line would be hidden from poll. */
    for (bool has_input = true; has_input;) {
        if (poll(watched, 2, -1) < 0) {
            has_input = errno == EINTR;
        } else if (watched[1].revents != 0) {
            moonstep_poll(state);
        } else {
            has_input = handle_line(state);
        }
    }
}

int main(int count, char **arguments) {
    if (count != 2) {
        fputs("Usage: host SCRIPT\n", stderr);
        return EXIT_FAILURE;
    }
    lua_State *state = luaL_newstate();
    if (!state) {
        return EXIT_FAILURE;
    }
    luaL_openlibs(state);
    moonstep_listen(state, NULL, 0); /* It prints the port, or why there is none. */
    bool has_failed = luaL_dofile(state, arguments[1]);
    if (has_failed) {
        print_error(state);
    } else {
        serve(state);
    }
    lua_close(state);
    return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
