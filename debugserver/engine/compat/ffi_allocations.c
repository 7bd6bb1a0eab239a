#include "engine/compat/ffi_allocations.h"

#include <string.h>

enum {
    ALLOCATION_LIMIT = 256,
};

typedef struct FfiAllocation {
    FfiSpan pointers; /* Those that belong to it, with the one just past the end. */
    FfiSpan memory;
} FfiAllocation;

typedef struct AllocationRing {
    FfiAllocation items[ALLOCATION_LIMIT];
    int newest;
} AllocationRing;

/* Their addresses are the keys in the registry of the ring, and of a weak table with the object of
 * each of its slots. */
static const char ring_key;
static const char objects_key;

/* Pushes the table of objects. */
static AllocationRing *open_ring(lua_State *thread) {
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &ring_key) == LUA_TNIL) {
        lua_pop(thread, 1);
        lua_createtable(thread, ALLOCATION_LIMIT, 0);
        lua_createtable(thread, 0, 1);
        lua_pushliteral(thread, "v");
        lua_setfield(thread, -2, "__mode");
        lua_setmetatable(thread, -2);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &objects_key);
        memset(lua_newuserdata(thread, sizeof(AllocationRing)), 0, sizeof(AllocationRing));
        lua_pushvalue(thread, -1);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &ring_key);
    }
    AllocationRing *ring = lua_touserdata(thread, -1);
    lua_pop(thread, 1);
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &objects_key);
    return ring;
}

/* Pushes the object that was found, or nil, on the table of objects. */
static const FfiAllocation *push_owner(lua_State *thread, const AllocationRing *ring,
                                       uintptr_t pointer) {
    for (int age = 0; age < ALLOCATION_LIMIT; age++) {
        int slot = (ring->newest + ALLOCATION_LIMIT - age) % ALLOCATION_LIMIT;
        if (ffi_span_holds(ring->items[slot].pointers, pointer, 0)) {
            lua_rawgeti(thread, -1, slot + 1);
            if (!lua_isnil(thread, -1)) {
                return &ring->items[slot];
            }
            lua_pop(thread, 1);
        }
    }
    lua_pushnil(thread);
    return NULL;
}

/* The object is on the table of objects. */
static void append(lua_State *thread, AllocationRing *ring, FfiAllocation allocation) {
    ring->newest = (ring->newest + 1) % ALLOCATION_LIMIT;
    ring->items[ring->newest] = allocation;
    lua_pushvalue(thread, -1);
    lua_rawseti(thread, -3, ring->newest + 1);
}

void ffi_allocations_add(lua_State *thread, int object, FfiSpan memory) {
    AllocationRing *ring = open_ring(thread);
    push_owner(thread, ring, memory.start);
    if (!lua_rawequal(thread, -1, object)) {
        lua_pop(thread, 1);
        lua_pushvalue(thread, object);
        append(thread, ring, (FfiAllocation){memory, memory});
    }
    lua_pop(thread, 2);
}

void ffi_allocations_derive(lua_State *thread, uintptr_t pointer, uintptr_t result) {
    AllocationRing *ring = open_ring(thread);
    const FfiAllocation *owner = push_owner(thread, ring, pointer);
    if (owner && !ffi_span_holds(owner->memory, result, 0)) {
        append(thread, ring, (FfiAllocation){{result, 0}, owner->memory});
    }
    lua_pop(thread, 2);
}

bool ffi_allocations_find(lua_State *thread, uintptr_t pointer, FfiSpan *memory) {
    const FfiAllocation *owner = push_owner(thread, open_ring(thread), pointer);
    if (owner) {
        *memory = owner->memory;
    }
    lua_pop(thread, 2);
    return owner != NULL;
}
