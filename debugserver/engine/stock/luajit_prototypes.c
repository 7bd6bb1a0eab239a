#include "engine/stock/luajit_prototypes.h"

#include <assert.h>

#include "engine/compat/frames.h"
#include "engine/heap.h"

enum {
    /* Most closures share a few prototypes, which a scan remembers in so many slots. */
    RECENT_COUNT = 256,
    SWEEP_GROWTH = 1024,
};

/* Their addresses are keys in the registry. The marker is the object at which the last scan began,
 * and the holder is the closure that is lent out. */
static const char table_key, marker_key, holder_key, coroutines_key;

static void push_weak_metatable(lua_State *thread) {
    lua_createtable(thread, 0, 1);
    lua_pushliteral(thread, "v");
    lua_setfield(thread, -2, "__mode");
}

/* The holder's own prototype would be collected while it points elsewhere. */
static void create_anchors(lua_State *thread) {
    lua_createtable(thread, 2, 1);
    heap_hide(thread);
    if (compat_load_text(thread, "", 0, "=moonstep") != LUA_OK) {
        lua_error(thread);
    }
    layout_push_object(thread,
                       layout_prototype(*layout_closure_bytecode(layout_top_object(thread))));
    lua_rawseti(thread, -3, 2);
    lua_rawseti(thread, -2, 1);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &holder_key);

    lua_newtable(thread);
    heap_hide(thread);
    push_weak_metatable(thread);
    lua_setmetatable(thread, -2);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &table_key);
}

void prototypes_push_table(lua_State *thread) {
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &table_key);
}

bool prototype_is_alive(const LuajitPrototype *prototype, lua_State *thread) {
    lua_rawgeti(thread, -1, prototype->slot);
    bool is_alive = !lua_isnil(thread, -1);
    lua_pop(thread, 1);
    return is_alive;
}

void prototype_borrow_closure(LuajitPrototype *prototype, lua_State *thread,
                              void (*action)(LuajitPrototype *prototype, lua_State *thread,
                                             void *context),
                              void *context) {
    int top = lua_gettop(thread);
    lua_rawgeti(thread, -1, prototype->slot);
    if (!lua_isnil(thread, -1)) {
        compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &holder_key);
        lua_rawgeti(thread, -1, 1);
        uint32_t **bytecode = layout_closure_bytecode(layout_top_object(thread));
        uint32_t *own = *bytecode;
        *bytecode = prototype->bytecode;
        action(prototype, thread, context);
        *bytecode = own;
    }
    lua_settop(thread, top);
}

/* ---- Finding them ---- */

static void describe(LuajitPrototype *prototype, lua_State *thread, void *context) {
    (void)context;
    lua_Debug function;
    lua_getinfo(thread, ">S", &function);
    prototype->name = function.source;
    prototype->first_line = function.linedefined;
    prototype->last_line = function.lastlinedefined;
}

/* The weak table is on top of the stack. Nothing here lets the collector run. */
static void add(Prototypes *prototypes, lua_State *thread, uint32_t *bytecode, bool has_closure) {
    const LuajitPrototype *known = word_map_get(&prototypes->by_bytecode, (uintptr_t)bytecode);
    if (known && prototype_is_alive(known, thread)) {
        return;
    }
    int slot = (int)prototypes->all.count + 1;
    layout_push_object(thread, layout_prototype(bytecode));
    lua_rawseti(thread, -2, slot);
    LuajitPrototype *prototype = malloc(sizeof *prototype);
    if (!prototype || !ARRAY_RESERVE(&prototypes->all, (size_t)slot) ||
        !word_map_set(&prototypes->by_bytecode, (uintptr_t)bytecode, prototype)) {
        free(prototype);
        luaL_error(thread, "not enough memory");
        return;
    }
    *prototype = (LuajitPrototype){bytecode, .slot = slot, .had_closure = has_closure};
    prototypes->all.items[prototypes->all.count++] = prototype;
    prototype_borrow_closure(prototype, thread, describe, NULL);
}

typedef void (*ChildVisitor)(Prototypes *prototypes, lua_State *thread, uint32_t *bytecode);

/* The weak table is on top of the stack, here and for `visit`. */
static void visit_children(Prototypes *prototypes, lua_State *thread, const LuajitPrototype *parent,
                           ChildVisitor visit) {
    luaL_checkstack(thread, LUA_MINSTACK, NULL);
    int table = lua_gettop(thread);
    lua_pushcfunction(thread, luajit_layout.get_constant);
    lua_rawgeti(thread, table, parent->slot);
    for (int number = -1; !lua_isnil(thread, -1); number--) {
        lua_settop(thread, table + 2);
        lua_pushvalue(thread, table + 1);
        lua_pushvalue(thread, table + 2);
        lua_pushinteger(thread, number);
        lua_call(thread, 2, 1);
        if (lua_type(thread, -1) > LUA_TTHREAD && lua_type(thread, -1) != COMPAT_TYPE_CDATA) {
            uint32_t *bytecode = layout_bytecode(layout_top_object(thread));
            lua_pushvalue(thread, table);
            visit(prototypes, thread, bytecode);
        }
    }
    lua_settop(thread, table);
}

static void add_child(Prototypes *prototypes, lua_State *thread, uint32_t *bytecode) {
    add(prototypes, thread, bytecode, false);
}

static const ObjectHeader *push_newborn(lua_State *thread) {
    lua_newtable(thread);
    return layout_top_object(thread);
}

/* It goes by closures, since a failed load leaves prototypes that are half made. */
void prototypes_scan(Prototypes *prototypes, lua_State *thread,
                     void (*visit_native)(lua_CFunction *function)) {
    int top = lua_gettop(thread);
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &table_key) == LUA_TNIL) {
        create_anchors(thread);
    }
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &marker_key);
    const ObjectHeader *marker = lua_topointer(thread, -1);
    const ObjectHeader *newborn = push_newborn(thread);
    prototypes_push_table(thread);

    const uint32_t *recent[RECENT_COUNT] = {0};
    for (ObjectHeader *object = newborn->older; object != marker; object = object->older) {
        if (object->tag != luajit_layout.function_tag || layout_is_dead(object, newborn)) {
            continue;
        }
        if (object->builtin_number != 0) {
            visit_native(layout_closure_function(object));
            continue;
        }
        uint32_t *bytecode = *layout_closure_bytecode(object);
        const uint32_t **seen = &recent[word_mix((uintptr_t)bytecode) % RECENT_COUNT];
        if (*seen != bytecode) {
            *seen = bytecode;
            add(prototypes, thread, bytecode, true);
        }
    }
    for (size_t index = prototypes->reviewed_count; index < prototypes->all.count; index++) {
        visit_children(prototypes, thread, prototypes->all.items[index], add_child);
    }
    lua_pop(thread, 1);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &marker_key);
    lua_settop(thread, top);
}

/* ---- Forgetting them ---- */

static void forget(Prototypes *prototypes, lua_State *thread, LuajitPrototype *prototype) {
    if (word_map_get(&prototypes->by_bytecode, (uintptr_t)prototype->bytecode) == prototype) {
        word_map_remove(&prototypes->by_bytecode, (uintptr_t)prototype->bytecode);
    }
    LuajitPrototype *last = prototypes->all.items[--prototypes->all.count];
    lua_rawgeti(thread, -1, last->slot);
    if (lua_isnil(thread, -1)) {
        lua_pop(thread, 1);
    } else {
        lua_rawseti(thread, -2, prototype->slot);
        lua_pushnil(thread);
        lua_rawseti(thread, -2, last->slot);
    }
    last->slot = prototype->slot;
    prototypes->all.items[last->slot - 1] = last;
    free(prototype);
}

void prototypes_sweep(Prototypes *prototypes, lua_State *thread) {
    if (prototypes->all.count > 2 * prototypes->swept_count + SWEEP_GROWTH) {
        prototypes_push_table(thread);
        for (size_t index = prototypes->all.count; index-- > 0;) {
            LuajitPrototype *prototype = prototypes->all.items[index];
            if (prototype->armed_hash == 0 && !prototype_is_alive(prototype, thread)) {
                forget(prototypes, thread, prototype);
            }
        }
        lua_pop(thread, 1);
        prototypes->swept_count = prototypes->all.count;
    }
    prototypes->reviewed_count = prototypes->all.count;
}

void prototypes_free(Prototypes *prototypes) {
    for (size_t index = 0; index < prototypes->all.count; index++) {
        ARRAY_FREE(&prototypes->all.items[index]->sites);
        free(prototypes->all.items[index]);
    }
    ARRAY_FREE(&prototypes->all);
    word_map_free(&prototypes->by_bytecode);
}

/* ---- Versions ---- */

static LuajitPrototype *find(const Prototypes *prototypes, const uint32_t *bytecode) {
    LuajitPrototype *prototype = word_map_get(&prototypes->by_bytecode, (uintptr_t)bytecode);
    assert(prototype);
    return prototype;
}

static void list_tree(Prototypes *prototypes, lua_State *thread, uint32_t *bytecode) {
    find(prototypes, bytecode)->is_unlisted = false;
    visit_children(prototypes, thread, find(prototypes, bytecode), list_tree);
}

static void unlist_tree(Prototypes *prototypes, lua_State *thread, uint32_t *bytecode) {
    find(prototypes, bytecode)->is_unlisted = true;
    visit_children(prototypes, thread, find(prototypes, bytecode), unlist_tree);
}

/* Lua keeps one copy of each string, so equal names have one address. */
void prototypes_choose_version(Prototypes *prototypes, lua_State *thread, bool is_adopted) {
    uint32_t *bytecode = *layout_closure_bytecode(layout_top_object(thread));
    const char *name = find(prototypes, bytecode)->name;
    for (size_t index = 0; is_adopted && index < prototypes->all.count; index++) {
        prototypes->all.items[index]->is_unlisted |= prototypes->all.items[index]->name == name;
    }
    prototypes_push_table(thread);
    (is_adopted ? list_tree : unlist_tree)(prototypes, thread, bytecode);
    lua_pop(thread, 1);
}

/* ---- Frames ---- */

/* Pops a coroutine into the array on top of the stack, and into the weak one under it. */
static void list_coroutine(lua_State *thread, int number) {
    lua_pushvalue(thread, -1);
    lua_rawseti(thread, -4, number);
    lua_rawseti(thread, -2, number);
}

/* Each pass leaves a weak array of what it has found, with its length at 0, and the next pass ends
 * at that object. No finalizer may make a coroutine between it and the pass, so it is made last. */
void prototypes_push_coroutines(lua_State *thread) {
    luaL_checkstack(thread, LUA_MINSTACK, NULL);
    int older = lua_gettop(thread) + 1;
    bool has_older = compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &coroutines_key) != LUA_TNIL;
    const ObjectHeader *marker = lua_topointer(thread, older);
    lua_newtable(thread);
    push_weak_metatable(thread);
    const ObjectHeader *newborn = push_newborn(thread);
    lua_insert(thread, -2);
    lua_setmetatable(thread, -2);
    heap_hide(thread);
    lua_insert(thread, -2);
    int count = 0;
    for (const ObjectHeader *object = newborn->older; object != marker; object = object->older) {
        if (object->tag == luajit_layout.thread_tag && !layout_is_dead(object, newborn)) {
            layout_push_object(thread, object);
            list_coroutine(thread, ++count);
        }
    }
    int older_count = 0;
    if (has_older) {
        lua_rawgeti(thread, older, 0);
        older_count = (int)lua_tointeger(thread, -1);
        lua_pop(thread, 1);
    }
    for (int number = 1; number <= older_count; number++) {
        lua_rawgeti(thread, older, number);
        if (lua_isnil(thread, -1)) {
            lua_pop(thread, 1);
        } else {
            list_coroutine(thread, ++count);
        }
    }
    lua_replace(thread, older);
    lua_pushinteger(thread, count);
    lua_rawseti(thread, -2, 0);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &coroutines_key);
}

bool prototypes_find_frame(lua_State *thread,
                           bool (*matches)(void *context, const lua_Debug *frame), void *context) {
    prototypes_push_coroutines(thread);
    bool is_found = false;
    for (int index = (int)compat_raw_length(thread, -1); index > 0 && !is_found; index--) {
        lua_rawgeti(thread, -1, index);
        lua_State *coroutine = lua_tothread(thread, -1);
        lua_pop(thread, 1);
        lua_Debug frame;
        for (int level = 0; !is_found && compat_next_frame(coroutine, level, &frame); level++) {
            is_found = lua_getinfo(coroutine, "Sl", &frame) && matches(context, &frame);
        }
    }
    lua_pop(thread, 1);
    return is_found;
}
