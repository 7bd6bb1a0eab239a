/* A module that leaves closed states in the heap, each as a later owner of its first block might:
 * with one number written into it. It returns a function that gives a checksum of them all. */
#include <lua.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    ARENA_SIZE = 8 << 20,
    ALIGNMENT = 16,
};

static unsigned char *arena;
static size_t used;
static size_t first_size;

/* It reuses nothing, so all that a state has freed stays as it was. */
static void *allocate(void *data, void *block, size_t old_size, size_t new_size) {
    (void)data;
    if (new_size == 0 || new_size > ARENA_SIZE - used) {
        return NULL;
    }
    first_size = first_size ? first_size : new_size;
    void *result = arena + used;
    used += (new_size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return block ? memcpy(result, block, old_size < new_size ? old_size : new_size) : result;
}

__attribute__((destructor)) static void free_arena(void) {
    free(arena);
}

static int checksum(lua_State *state) {
    uint32_t sum = 0;
    for (size_t index = 0; index < used; index++) {
        sum = sum * 31 + arena[index];
    }
    lua_pushnumber(state, sum);
    return 1;
}

__attribute__((visibility("default"))) int luaopen_remains(lua_State *state);

int luaopen_remains(lua_State *state) {
    const int32_t number = 1;
    arena = calloc(1, ARENA_SIZE);
    for (size_t offset = 0; offset == 0 || offset < first_size; offset += sizeof number) {
        size_t start = used;
#if LUA_VERSION_NUM >= 505
        lua_State *closed = arena ? lua_newstate(allocate, NULL, 0) : NULL;
#else
        lua_State *closed = arena ? lua_newstate(allocate, NULL) : NULL;
#endif
        if (!closed) {
            lua_pushliteral(state, "not enough memory");
            return lua_error(state);
        }
        lua_close(closed);
        memcpy(arena + start + offset, &number, sizeof number);
    }
    lua_pushcfunction(state, checksum);
    return 1;
}
