#include "engine/stock/twins.h"

#include "engine/stock/layout/luajit_layout.h"
#include "engine/stock/layout/objects.h"

enum {
    /* A program that loads code all day must not grow. */
    BODY_LIMIT = 1 << 16,
};

typedef struct Recording {
    WordMap *chunks;
    uint64_t name_hash;
    const Chunk *chunk;
} Recording;

/* With the name in the key, other code that gets a freed address is not taken for this. */
static uint64_t body_key(uint64_t name_hash, const void *body) {
    return word_mix(name_hash + word_mix((uintptr_t)body)) | 1;
}

static void record_body(void *context, const void *body) {
    const Recording *recording = context;
    (void)word_map_set(recording->chunks, body_key(recording->name_hash, body),
                       (void *)recording->chunk);
}

/* Of the LuaJIT function or prototype on top of the stack. */
static void record_children(Recording *recording, lua_State *thread) {
    luaL_checkstack(thread, LUA_MINSTACK, NULL);
    int parent = lua_gettop(thread);
    for (int number = -1; !lua_isnil(thread, -1); number--) {
        lua_settop(thread, parent);
        lua_pushcfunction(thread, luajit_layout.get_constant);
        lua_pushvalue(thread, parent);
        lua_pushinteger(thread, number);
        lua_call(thread, 2, 1);
        if (lua_type(thread, -1) > LUA_TTHREAD && lua_type(thread, -1) != COMPAT_TYPE_CDATA) {
            record_body(recording, layout_bytecode(layout_top_object(thread)));
            record_children(recording, thread);
        }
    }
    lua_settop(thread, parent);
}

static int record_luajit(lua_State *thread) {
    Recording *recording = lua_touserdata(thread, 1);
    record_body(recording, *layout_closure_bytecode(layout_top_object(thread)));
    record_children(recording, thread);
    return 0;
}

void twins_record(Engine *engine, lua_State *thread, uint64_t name_hash, const Chunk *chunk,
                  const Chunk *earlier) {
    if (engine->twins.count > BODY_LIMIT) {
        twins_forget(engine);
        return;
    }
    /* The name's own entry is for the bodies that were there before the first record. */
    if (!word_map_get(&engine->twins, name_hash) &&
        !(earlier && twins_can_be_told(engine) &&
          word_map_set(&engine->twins, name_hash, (void *)earlier))) {
        return;
    }
    Recording recording = {&engine->twins, name_hash, chunk};
    lua_State *spare = engine->base.spare_thread;
    if (engine->puc) {
        objects_visit_chunk(engine->base.main_thread, objects_body_of(thread, -1), record_body,
                            &recording);
    } else if (lua_checkstack(thread, 1) && lua_checkstack(spare, LUA_MINSTACK)) {
        lua_pushvalue(thread, -1);
        lua_xmove(thread, spare, 1);
        lua_pushcfunction(spare, record_luajit);
        lua_insert(spare, -2);
        lua_pushlightuserdata(spare, &recording);
        lua_insert(spare, -2);
        if (lua_pcall(spare, 2, 0, 0) != LUA_OK) {
            lua_pop(spare, 1);
            twins_forget(engine);
        }
    }
}

const Chunk *twins_find(const Engine *engine, uint64_t name_hash, const void *body) {
    const Chunk *chunk = word_map_get(&engine->twins, body_key(name_hash, body));
    return chunk ? chunk : word_map_get(&engine->twins, name_hash);
}

void twins_forget(Engine *engine) {
    word_map_free(&engine->twins);
}
