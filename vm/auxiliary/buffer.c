/* String buffers.
 *
 * A buffer holds one stack slot from start to finish. Once it outgrows its inline bytes, that slot
 * is a to-be-closed Spill, so the heap block is freed promptly even if an error unwinds the stack.
 */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "lauxlib.h"
#include "memory/heap.h"

#define SPILL_TYPE "moonstep.buffer"

typedef struct Spill {
    char *bytes;
    size_t capacity;
} Spill;

static bool spill_resize(lua_State *state, Spill *spill, size_t capacity) {
    char *bytes = heap_call_allocator(state, spill->bytes, spill->capacity, capacity);
    if (bytes == NULL && capacity > 0) {
        return false;
    }
    *spill = (Spill){bytes, capacity};
    return true;
}

static int spill_release(lua_State *state) {
    Spill *spill = luaL_checkudata(state, 1, SPILL_TYPE);
    if (spill->bytes != NULL) {
        spill_resize(state, spill, 0);
    }
    return 0;
}

static void push_spill_metatable(lua_State *state) {
    /* __gc serves coroutines that are abandoned without being closed. */
    static const luaL_Reg metamethods[] = {
        {"__close", spill_release}, {"__gc", spill_release}, {NULL, NULL}};
    if (luaL_getmetatable(state, SPILL_TYPE) == LUA_TTABLE) {
        return;
    }
    lua_pop(state, 1);
    /* Registered only once it is complete, since memory may run out on the way. */
    luaL_newlib(state, metamethods);
    lua_pushvalue(state, -1);
    lua_setfield(state, LUA_REGISTRYINDEX, SPILL_TYPE);
}

static void spill_create(lua_State *state, int slot) {
    luaL_checkstack(state, 3, "string buffer");
    *(Spill *)lua_newuserdatauv(state, sizeof(Spill), 0) = (Spill){NULL, 0};
    push_spill_metatable(state);
    lua_setmetatable(state, -2);
    lua_replace(state, slot);
    lua_toclose(state, slot);
}

static bool has_spilled(const luaL_Buffer *buffer) {
    return buffer->b != buffer->init.b;
}

static __attribute__((noinline)) void grow(luaL_Buffer *buffer, size_t extra, int slot) {
    lua_State *state = buffer->L;
    if (extra > SIZE_MAX - buffer->n) {
        luaL_error(state, "buffer too large");
    }
    size_t needed = buffer->n + extra;
    size_t capacity = needed / 2 < buffer->size ? buffer->size * 2 : needed;
    slot = lua_absindex(state, slot);
    if (!has_spilled(buffer)) {
        spill_create(state, slot);
    }
    Spill *spill = lua_touserdata(state, slot);
    if (!spill_resize(state, spill, capacity)) {
        /* lua_error raises this very message with the status LUA_ERRMEM. */
        lua_pushliteral(state, "not enough memory");
        lua_error(state);
        __builtin_unreachable();
    }
    if (!has_spilled(buffer)) {
        memcpy(spill->bytes, buffer->b, buffer->n);
    }
    buffer->b = spill->bytes;
    buffer->size = capacity;
}

static inline char *reserve(luaL_Buffer *buffer, size_t extra, int slot) {
    if (luai_unlikely(extra > buffer->size - buffer->n)) {
        grow(buffer, extra, slot);
    }
    return buffer->b + buffer->n;
}

static inline void append(luaL_Buffer *buffer, const char *bytes, size_t length, int slot) {
    if (length > 0) {
        memcpy(reserve(buffer, length, slot), bytes, length);
        buffer->n += length;
    }
}

void luaL_buffinit(lua_State *state, luaL_Buffer *buffer) {
    buffer->L = state;
    buffer->b = buffer->init.b;
    buffer->size = sizeof buffer->init.b;
    buffer->n = 0;
    lua_pushlightuserdata(state, buffer);
}

char *luaL_buffinitsize(lua_State *state, luaL_Buffer *buffer, size_t size) {
    luaL_buffinit(state, buffer);
    return reserve(buffer, size, -1);
}

char *luaL_prepbuffsize(luaL_Buffer *buffer, size_t size) {
    return reserve(buffer, size, -1);
}

void luaL_addlstring(luaL_Buffer *buffer, const char *bytes, size_t length) {
    append(buffer, bytes, length, -1);
}

void luaL_addstring(luaL_Buffer *buffer, const char *text) {
    append(buffer, text, strlen(text), -1);
}

void luaL_addvalue(luaL_Buffer *buffer) {
    size_t length;
    const char *bytes = lua_tolstring(buffer->L, -1, &length);
    append(buffer, bytes, length, -2);
    lua_pop(buffer->L, 1);
}

void luaL_pushresult(luaL_Buffer *buffer) {
    lua_pushlstring(buffer->L, buffer->b, buffer->n);
    if (has_spilled(buffer)) {
        lua_closeslot(buffer->L, -2);
    }
    lua_replace(buffer->L, -2);
}

void luaL_pushresultsize(luaL_Buffer *buffer, size_t size) {
    buffer->n += size;
    luaL_pushresult(buffer);
}

void luaL_addgsub(luaL_Buffer *buffer, const char *text, const char *target,
                  const char *replacement) {
    size_t target_length = strlen(target);
    const char *found = target_length == 0 ? NULL : strstr(text, target);
    for (; found != NULL; found = strstr(text, target)) {
        luaL_addlstring(buffer, text, (size_t)(found - text));
        luaL_addstring(buffer, replacement);
        text = found + target_length;
    }
    luaL_addstring(buffer, text);
}

const char *luaL_gsub(lua_State *state, const char *text, const char *target,
                      const char *replacement) {
    luaL_Buffer buffer;
    luaL_buffinit(state, &buffer);
    luaL_addgsub(&buffer, text, target, replacement);
    luaL_pushresult(&buffer);
    return lua_tostring(state, -1);
}
