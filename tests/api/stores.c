/* Stores from C while a collection is under way. */
#include "support.h"

enum {
    WATCH = 1,
    TABLE,
    USERDATA,
    C_CLOSURE,
    LUA_CLOSURE,
    THREAD
};

static void push_watched(void) {
    lua_newtable(state);
    lua_pushvalue(state, -1);
    lua_rawseti(state, WATCH, (lua_Integer)lua_rawlen(state, WATCH) + 1);
}

static int replace_upvalue(lua_State *thread) {
    lua_replace(thread, lua_upvalueindex(1));
    return 0;
}

/* Gives each holder the only strong reference to a new table, and says how many there are. */
static int store_everywhere(void) {
    lua_pushliteral(state, "key");
    for (int count = 0; count < 10; count++) {
        push_watched();
    }
    lua_setfield(state, TABLE, "field");
    lua_rawseti(state, TABLE, 1);
    lua_rawsetp(state, TABLE, &state);
    lua_setmetatable(state, TABLE);
    lua_setmetatable(state, USERDATA);
    lua_setiuservalue(state, USERDATA, 1);
    lua_setupvalue(state, C_CLOSURE, 2);
    lua_setupvalue(state, LUA_CLOSURE, 1);
    lua_settop(lua_tothread(state, THREAD), 0);
    lua_xmove(state, lua_tothread(state, THREAD), 1);
    lua_rawset(state, TABLE);
    lua_pushvalue(state, C_CLOSURE);
    push_watched();
    lua_call(state, 1, 0);
    return 11;
}

static void expect_stores_to_survive(void) {
    run("local held return nil, {}, function() return held end");
    lua_newuserdatauv(state, 0, 1);
    run("return nil, nil");
    lua_pushcclosure(state, replace_upvalue, 2);
    lua_rotate(state, USERDATA, -1);
    lua_newthread(state);
    for (int steps = 0; steps < 40; steps++) {
        run("return setmetatable({}, {__mode = 'v'})");
        lua_replace(state, WATCH);
        lua_gc(state, LUA_GCCOLLECT);
        for (int step = 0; step < steps; step++) {
            lua_gc(state, LUA_GCSTEP, 0);
        }
        int count = store_everywhere();
        lua_gc(state, LUA_GCSTEP, 100000);
        for (int key = 1; key <= count; key++, lua_pop(state, 1)) {
            ck_assert_msg(lua_rawgeti(state, WATCH, key) == LUA_TTABLE, "store %d was lost", key);
        }
    }
}

TEST(stores_survive_an_incremental_cycle) {
    lua_gc(state, LUA_GCINC, 0, 4, 1);
    expect_stores_to_survive();
}

TEST(stores_survive_a_generational_cycle) {
    lua_gc(state, LUA_GCGEN, 0, 0);
    expect_stores_to_survive();
}
