/* lua_gc, and when the collector runs by itself. */
#include "ledger.h"
#include "support.h"

enum {
    MEGABYTE = 1 << 20
};

static long bytes_in_use(void) {
    return lua_gc(state, LUA_GCCOUNT) * 1024L + lua_gc(state, LUA_GCCOUNTB);
}

TEST(the_count_follows_allocation_and_collection) {
    ck_assert_int_eq(lua_gc(state, LUA_GCCOLLECT), 0);
    long before = bytes_in_use();
    lua_newuserdatauv(state, MEGABYTE, 0);
    ck_assert_int_ge(bytes_in_use(), before + MEGABYTE);
    ck_assert_int_lt(lua_gc(state, LUA_GCCOUNTB), 1024);
    lua_pop(state, 1);
    lua_gc(state, LUA_GCCOLLECT);
    ck_assert_int_lt(bytes_in_use(), before + MEGABYTE / 10);
}

static Ledger ledger;

static void expect_count_near_ledger(size_t spare_percent) {
    size_t counted = (size_t)bytes_in_use();
    ck_assert_uint_ge(ledger.bytes, counted);
    ck_assert_uint_le(ledger.bytes, counted + counted * spare_percent / 100);
}

TEST(the_count_is_what_the_allocator_holds_for_a_small_state) {
    state = ledger_reopen(state, &ledger);
    expect_count_near_ledger(0);
    ck_assert_uint_lt(ledger.bytes, 30 * 1024);
    run("kept = {} for id = 1, 50 do kept[id] = {id = id, name = 'record ' .. id} end");
    expect_count_near_ledger(0);
    ck_assert_uint_lt(ledger.bytes, 48 * 1024);
}

TEST(the_count_stays_near_what_the_allocator_holds_as_a_state_grows) {
    state = ledger_reopen(state, &ledger);
    run("kept = {}");
    for (int round = 0; round < 30; round++) {
        run("for id = 1, 1000 do kept[#kept + 1] = {id = id, name = 'record ' .. #kept} end");
        lua_gc(state, LUA_GCCOLLECT);
        expect_count_near_ledger(40);
    }
}

static int finalized;

static int count_finalized(lua_State *thread) {
    ck_assert_int_eq(lua_getiuservalue(thread, 1, 1), LUA_TTABLE);
    finalized++;
    return 0;
}

static void drop_finalizable(size_t size) {
    lua_newuserdatauv(state, size, 1);
    lua_newtable(state);
    lua_setiuservalue(state, -2, 1);
    lua_newtable(state);
    lua_pushcfunction(state, count_finalized);
    lua_setfield(state, -2, "__gc");
    lua_setmetatable(state, -2);
    lua_pop(state, 1);
}

TEST(a_stopped_collector_runs_only_on_request) {
    ck_assert(lua_gc(state, LUA_GCISRUNNING));
    lua_gc(state, LUA_GCSTOP);
    for (int count = 0; count < 20; count++) {
        drop_finalizable(MEGABYTE);
    }
    ck_assert_int_eq(finalized, 0);
    lua_gc(state, LUA_GCCOLLECT);
    ck_assert(finalized == 20 && !lua_gc(state, LUA_GCISRUNNING));
    lua_gc(state, LUA_GCRESTART);
    for (int count = 0; count < 20; count++) {
        drop_finalizable(MEGABYTE);
    }
    ck_assert(finalized > 20 && lua_gc(state, LUA_GCISRUNNING));
}

TEST(steps_finish_a_cycle) {
    lua_gc(state, LUA_GCCOLLECT);
    lua_gc(state, LUA_GCSTOP);
    drop_finalizable(1);
    for (int cycles = 0; cycles < 2;) {
        cycles += lua_gc(state, LUA_GCSTEP, 0);
    }
    ck_assert_int_eq(finalized, 1);
    ck_assert_int_eq(lua_gc(state, LUA_GCSTEP, 100000), 1);
    ck_assert(!lua_gc(state, LUA_GCISRUNNING));
}

TEST(settings_give_their_previous_value) {
    ck_assert_int_eq(lua_gc(state, LUA_GCSETPAUSE, 160), 200);
    ck_assert_int_eq(lua_gc(state, LUA_GCSETSTEPMUL, 400), 100);
    ck_assert_int_eq(lua_gc(state, LUA_GCGEN, 20, 100), LUA_GCINC);
    ck_assert_int_eq(lua_gc(state, LUA_GCGEN, 0, 0), LUA_GCGEN);
    ck_assert_int_eq(lua_gc(state, LUA_GCINC, 0, 300, 0), LUA_GCGEN);
    ck_assert_int_eq(lua_gc(state, LUA_GCSETPAUSE, 200), 160);
    ck_assert_int_eq(lua_gc(state, LUA_GCSETSTEPMUL, 100), 300);
    ck_assert_int_eq(lua_gc(state, 99), -1);
}

static int collect_in_finalizer(lua_State *thread) {
    finalized = lua_gc(thread, LUA_GCCOLLECT);
    return 0;
}

TEST(a_finalizer_cannot_collect) {
    lua_register(state, "collect", collect_in_finalizer);
    run("setmetatable({}, {__gc = collect})");
    lua_gc(state, LUA_GCCOLLECT);
    ck_assert_int_eq(finalized, -1);
}

static int new_table(lua_State *thread) {
    lua_newtable(thread);
    return 1;
}

static int new_string(lua_State *thread) {
    static int count;
    lua_pushfstring(thread, "string %d", count++);
    return 1;
}

static int new_closure(lua_State *thread) {
    lua_pushnil(thread);
    lua_pushcclosure(thread, new_closure, 1);
    return 1;
}

static int new_joined_string(lua_State *thread) {
    static int count;
    lua_pushinteger(thread, count++);
    lua_pushinteger(thread, 0);
    lua_concat(thread, 2);
    return 1;
}

TEST(allocation_from_c_alone_drives_the_collector) {
    const lua_CFunction makers[] = {new_table, new_string, new_closure, new_joined_string};
    for (int index = 0; index < 4; index++) {
        finalized = 0;
        drop_finalizable(1);
        for (int count = 0; count < 1000000 && finalized == 0; count++) {
            lua_pop(state, makers[index](state));
        }
        ck_assert_msg(finalized == 1, "maker %d never caused a collection", index);
    }
}

TEST(a_minor_collection_finishes_no_cycle) {
    lua_gc(state, LUA_GCGEN, 0, 0);
    drop_finalizable(1);
    ck_assert_int_eq(lua_gc(state, LUA_GCSTEP, 0), 0);
    ck_assert_int_eq(finalized, 1);
    ck_assert_int_eq(lua_gc(state, LUA_GCSTEP, 0), 0);
    ck_assert_int_eq(lua_gc(state, LUA_GCSTEP, 10), 0);
}

TEST(generational_steps_finish_a_cycle_while_the_heap_grows) {
    lua_gc(state, LUA_GCGEN, 0, 0);
    EXPECT_RESULTS("collectgarbage('stop') local kept = {}"
                   "for index = 1, 1000 do"
                   "  kept[index] = ('x'):rep(10000)"
                   "  if collectgarbage('step', 10) then return true end "
                   "end",
                   "true");
}
