/* History shows, at every line, exactly what a debugger saw there going forward. */

#include <stdlib.h>

#include "lauxlib.h"
#include "lualib.h"
#include "moonstep_rewind.h"
#include "test.h"

enum {
    SEEDS = 48,
    LARGE_HISTORY = 64 << 20
};

static lua_State *state;
static lua_State *spare; /* Holds the snapshot function, and the array of snapshots. */
static int snapshot_count;
static int moments_seen;
static void (*at_last_line)(lua_State *thread);

void probe_state_created(lua_State *main_thread) {
    (void)main_thread;
}

static void push_snapshot(lua_State *thread) {
    int count = 0;
    lua_pushvalue(spare, 1);
    for (; thread; thread = probe_resumer(thread), count++) {
        ck_assert(lua_checkstack(thread, 1));
        lua_pushthread(thread);
        lua_xmove(thread, spare, 1);
    }
    ck_assert_msg(lua_pcall(spare, count, 1, 0) == LUA_OK, "%s", lua_tostring(spare, -1));
}

static void expect_snapshot(lua_State *thread, int number) {
    push_snapshot(thread);
    lua_geti(spare, 2, number);
    const char *shown = lua_tostring(spare, -2);
    const char *expected = lua_tostring(spare, -1);
    size_t same = 0;
    while (shown[same] && shown[same] == expected[same]) {
        same++;
    }
    size_t from = same > 200 ? same - 200 : 0;
    ck_assert_msg(shown[same] == expected[same], "moment %d shows\n%.300s\ninstead of\n%.300s",
                  number, shown + from, expected + from);
    lua_pop(spare, 2);
}

static void go_back_and_forth(lua_State *thread) {
    for (int pass = 0; pass < 2; pass++) {
        int number = snapshot_count;
        while (probe_travel(thread, &(ProbeTravel){.forward = false}) & PROBE_LINE) {
            expect_snapshot(probe_past_thread(thread), --number);
        }
        moments_seen = snapshot_count - number + 1;
        while (probe_travel(thread, &(ProbeTravel){.forward = true}) & PROBE_LINE) {
            expect_snapshot(probe_past_thread(thread), ++number);
        }
        ck_assert_ptr_null(probe_past_thread(thread));
        expect_snapshot(thread, ++number);
        ck_assert_int_eq(number, snapshot_count);
    }
}

static void on_event(void *context, lua_State *thread, unsigned events) {
    (void)context;
    if (events & PROBE_LINE) {
        push_snapshot(thread);
        lua_seti(spare, 2, ++snapshot_count);
    }
    if ((events & PROBE_ARMED_LINE) && at_last_line) {
        at_last_line(thread);
    }
}

void test_set_up(void) {
    state = luaL_newstate();
    luaL_openlibs(state);
    spare = lua_newthread(state);
    probe_exempt(state, -1);
    luaL_ref(state, LUA_REGISTRYINDEX);
    ck_assert(!luaL_dofile(spare, TEST_FOLDER "/snapshot.lua"));
    lua_newtable(spare);
    probe_exempt(spare, -1);
    probe_install(state, &(Probe){.event = on_event});
}

void test_tear_down(void) {
    lua_close(state);
}

/* Runs the text with fresh globals, and its last line armed. */
static void run(const char *text, unsigned events) {
    int last_line = 0;
    for (const char *byte = text; *byte; byte++) {
        last_line += *byte == '\n';
    }
    ck_assert_msg(!luaL_loadbuffer(state, text, strlen(text), "=program"), "%s",
                  lua_tostring(state, -1));
    ck_assert(!luaL_dostring(spare, "return setmetatable({}, { __index = _G })"));
    lua_xmove(spare, state, 1);
    lua_setupvalue(state, -2, 1);
    ck_assert(probe_arm_line(probe_function_code(state, -1), last_line, true));
    probe_select(state, events);
    ck_assert_msg(lua_pcall(state, 0, 0, 0) == LUA_OK, "%s", lua_tostring(state, -1));
    probe_select(state, 0);
}

static const char *push_program(int seed) {
    ck_assert(!luaL_dofile(state, TEST_FOLDER "/program.lua"));
    lua_pushinteger(state, seed);
    lua_pushinteger(state, 25);
    lua_call(state, 2, 1);
    lua_gc(state, seed % 2 ? LUA_GCGEN : LUA_GCINC, 0, 0, 0);
    return lua_tostring(state, -1);
}

TEST_EACH(history_recorded_under_the_tracer_is_true, SEEDS / 4) {
    const char *text = push_program(1000 + iteration);
    at_last_line = go_back_and_forth;
    probe_record(state, LARGE_HISTORY);
    run(text, PROBE_LINE);
    ck_assert_int_eq(moments_seen, snapshot_count);
}

TEST_EACH(history_recorded_at_full_speed_is_true, SEEDS) {
    const char *text = push_program(iteration);
    run(text, PROBE_LINE);
    at_last_line = go_back_and_forth;
    probe_record(state, LARGE_HISTORY);
    run(text, 0);
    ck_assert_int_eq(moments_seen, snapshot_count);
}

TEST_EACH(the_part_of_a_long_history_that_is_kept_is_true, 2) {
    const char *text = "local keep, total = {}, 0\n"
                       "for index = 1, 600 do\n"
                       "  local large = { ('x'):rep(9000):sub(-3), table.unpack(keep) }\n"
                       "  keep[index % 3 + 1] = { index, name = 'n' .. index }\n"
                       "  if index % 20 == 0 then collectgarbage() end\n"
                       "end\n"
                       "return total\n";
    lua_gc(state, iteration ? LUA_GCGEN : LUA_GCINC, 0, 0, 0);
    run(text, PROBE_LINE);
    at_last_line = go_back_and_forth;
    probe_record(state, PROBE_SMALLEST_HISTORY);
    run(text, 0);
    ck_assert_int_gt(moments_seen, 50);
    ck_assert_int_lt(moments_seen, snapshot_count / 2);
}

typedef struct Usage {
    lua_Alloc allocate;
    size_t bytes;
    size_t peak;
} Usage;

static void *measure(void *context, void *block, size_t old_size, size_t new_size) {
    Usage *usage = context;
    usage->bytes += new_size - (block ? old_size : 0);
    usage->peak = (ptrdiff_t)usage->bytes > (ptrdiff_t)usage->peak ? usage->bytes : usage->peak;
    return usage->allocate(NULL, block, old_size, new_size);
}

TEST_EACH(garbage_that_history_keeps_is_bounded, 2) {
    static Usage usage;
    usage.allocate = lua_getallocf(state, NULL);
    lua_setallocf(state, measure, &usage);
    lua_gc(state, iteration ? LUA_GCGEN : LUA_GCINC, 0, 0, 0);
    probe_record(state, 8 << 20);
    run("for index = 1, 2000 do local text = ('x'):rep(100000) end\n"
        "for index = 1, 300000 do local list = { index } list[2] = {} end\n"
        "return\n",
        0);
    ck_assert_uint_gt(usage.peak, 4 << 20);
    ck_assert_uint_lt(usage.peak, 14 << 20);
}

TEST(recording_delays_no_finalizer_and_keeps_no_weak_value) {
    probe_record(state, LARGE_HISTORY);
    probe_keep_arguments(state, true);
    run("local weak, finalized = setmetatable({}, { __mode = 'v' })\n"
        "local function drop(value)\n"
        "  value = nil collectgarbage()\n"
        "  assert(finalized and not weak[1])\n"
        "end\n"
        "weak[1] = setmetatable({}, { __gc = function() finalized = true end })\n"
        "drop(weak[1])\n"
        "return\n",
        0);
}

static void count_moments(lua_State *thread) {
    while (probe_travel(thread, &(ProbeTravel){.forward = false}) & PROBE_LINE) {
        moments_seen++;
    }
}

TEST(history_begins_again_after_a_stack_overflow) {
    at_last_line = count_moments;
    probe_record(state, LARGE_HISTORY);
    run("local function dive() return 1 + dive() end\n"
        "local _, first = pcall(dive)\n"
        "local _, second = pcall(dive)\n"
        "assert(first:find('stack overflow') and second == first)\n"
        "return\n",
        0);
    ck_assert_int_eq(moments_seen, 1);
}

static void try_every_change(lua_State *thread) {
    static const char *const changes[] = {
        "data.old = 2",
        "data.new = 1",
        "rawset(data, 1, 0)",
        "table.insert(data, 1)",
        "setmetatable(data, {})",
        "bump()",
        "assert(coroutine.resume(worker))",
        "coroutine.close(worker)",
        "fresh = 1",
    };
    ck_assert(probe_travel(thread, &(ProbeTravel){.forward = false}) & PROBE_LINE);
    for (size_t index = 0; index < sizeof changes / sizeof changes[0]; index++) {
        ck_assert_msg(luaL_dostring(spare, changes[index]), "%s", changes[index]);
        ck_assert_contains(lua_tostring(spare, -1), "past");
        lua_pop(spare, 1);
    }
    ck_assert(!luaL_dostring(spare, "local own = {} own.key = ('ab'):match('.$') .. data.old\n"
                                    "assert(own.key == 'b1')"));
    moments_seen = 1;
}

TEST(the_past_can_be_read_and_not_written) {
    at_last_line = try_every_change;
    probe_record(state, LARGE_HISTORY);
    run("local count = 0\n"
        "_G.data, _G.worker = { old = 1 }, coroutine.create(print)\n"
        "function _G.bump() count = count + 1 end\n"
        "data.old = 3\n"
        "assert(data.old == 3 and count == 0 and #data == 0 and not fresh)\n",
        0);
    ck_assert_int_eq(moments_seen, 1);
}

static const char *const handovers[][2] = {
    {"data.made = {}", "data.made.key = 1"},
    {"data.made = { inner = { {} } }", "data.made.inner[1][1] = 1"},
    {"data[{}] = true", "next(data).key = 1"},
    {"setmetatable(data, {})", "getmetatable(data).key = 1"},
    {"local count = 0 function data.bump() count = count + 1 end", "data.bump()"},
    {"keep({})", "keep().key = 1"},
};
static int handover;

static void hand_over_or_change(lua_State *thread) {
    if (moments_seen++ == 0) {
        ck_assert(!luaL_dostring(spare, handovers[handover][0]));
        return;
    }
    ck_assert(probe_travel(thread, &(ProbeTravel){.forward = false}) & PROBE_LINE);
    ck_assert(luaL_dostring(spare, handovers[handover][1]));
    ck_assert_contains(lua_tostring(spare, -1), "past");
    lua_pop(spare, 1);
}

TEST_EACH(the_past_cannot_change_what_a_debugger_gave_the_program,
          2 * sizeof handovers / sizeof handovers[0]) {
    handover = iteration / 2;
    at_last_line = hand_over_or_change;
    probe_record(state, iteration % 2 ? LARGE_HISTORY : 0);
    run("local kept\n"
        "function _G.keep(value) if value then kept = value end return kept end\n"
        "_G.data = {}\n"
        "return\n",
        0);
    probe_record(state, LARGE_HISTORY);
    run("local first = 1\nreturn\n", 0);
    ck_assert_int_eq(moments_seen, 2);
}

static int fail_on_coroutine(lua_State *thread) {
    lua_State *coroutine = lua_tothread(thread, 1);
    ck_assert(lua_checkstack(coroutine, 3));
    lua_pushcfunction(coroutine, fail_on_coroutine);
    switch (lua_tointeger(thread, 2)) {
    case 0:
        return lua_error(coroutine);
    case 1:
        lua_pop(coroutine, 1);
        return lua_resetthread(coroutine);
    default:
        lua_call(coroutine, 0, 0);
        return 0;
    }
}

/* Does to the coroutine all that a careless debugger might. */
static void mistreat(lua_State *coroutine) {
    int top = lua_gettop(coroutine);
    ck_assert(lua_checkstack(coroutine, 100));
    for (int count = 0; count < 100; count++) {
        lua_pushinteger(coroutine, -1);
    }
    lua_settop(coroutine, top);
    for (int way = 0; way < 3; way++) {
        lua_pushcfunction(spare, fail_on_coroutine);
        lua_pushthread(coroutine);
        lua_xmove(coroutine, spare, 1);
        lua_pushinteger(spare, way);
        ck_assert_int_eq(lua_pcall(spare, 2, 0, 0), LUA_ERRRUN);
        lua_pop(spare, 1);
        lua_settop(coroutine, top);
    }
}

static void mistreat_at_every_moment(lua_State *thread) {
    for (int forward = 0; forward < 2; forward++) {
        while (probe_travel(thread, &(ProbeTravel){.forward = forward}) & PROBE_LINE) {
            lua_getfield(spare, LUA_REGISTRYINDEX, "coroutines");
            for (int index = 1; lua_rawgeti(spare, -1, index) == LUA_TTHREAD; index++) {
                mistreat(lua_tothread(spare, -1));
                lua_pop(spare, 1);
                moments_seen++;
            }
            lua_pop(spare, 2);
        }
    }
}

TEST(coroutines_in_the_past_survive_pushes_and_errors) {
    at_last_line = mistreat_at_every_moment;
    probe_record(state, LARGE_HISTORY);
    run("local function count(from) for n = from, 9 do coroutine.yield(n) end end\n"
        "local late, early = coroutine.create(count), coroutine.create(count)\n"
        "local failed, done = coroutine.create(error), coroutine.create(type)\n"
        "debug.getregistry().coroutines = { late, early, failed, done, (coroutine.running()) }\n"
        "coroutine.resume(early, 1)\n"
        "coroutine.resume(failed, 'why')\n"
        "coroutine.resume(done, 1)\n"
        "coroutine.resume(late, 5)\n"
        "assert(select(2, coroutine.resume(late)) == 6 and select(2, coroutine.resume(early)) == 2)"
        "assert(select(2, coroutine.close(failed)) == 'why' and coroutine.status(done) == "
        "'dead')\n",
        0);
    ck_assert_int_gt(moments_seen, 50);
}

static void overflow_in_the_past(lua_State *thread) {
    ck_assert(probe_travel(thread, &(ProbeTravel){.forward = false}) & PROBE_LINE);
    for (int round = 0; round < 2; round++) {
        ck_assert(luaL_dostring(thread, "local function dive() return 1 + dive() end dive()"));
        ck_assert_contains(lua_tostring(thread, -1), "stack overflow");
        lua_pop(thread, 1);
    }
    count_moments(thread);
}

TEST(a_stack_overflow_in_the_past_keeps_the_history) {
    at_last_line = overflow_in_the_past;
    probe_record(state, LARGE_HISTORY);
    run("local first = 1\n"
        "local second = 2\n"
        "local third = 3\n"
        "assert(first + second == third)\n",
        0);
    ck_assert_int_eq(moments_seen, 2);
}

enum {
    MEMORY_CAP = 6 << 20
};

static void *allocate_within_cap(void *context, void *block, size_t old_size, size_t new_size) {
    const Usage *usage = context;
    ptrdiff_t growth = (ptrdiff_t)(new_size - (block ? old_size : 0));
    return growth > 0 && (ptrdiff_t)usage->bytes + growth > MEMORY_CAP
               ? NULL
               : measure(context, block, old_size, new_size);
}

/* Each meets the cap in another kind of allocation. */
static const char *const garbage_makers[] = {
    "for index = 1, 300000 do local list = { index } end",
    "for index = 1, 300 do local text = ('x'):rep(100000) end",
    "for index = 1, 100 do local list = {} for key = 1, 5000 do list[key] = key end end",
    "local text = ('x'):rep(300000) for index = 1, 50 do text:gsub('y', 'z', 1):upper() end",
    "local text = ('x = {} '):rep(2000) for index = 1, 300 do assert(load(text)) end",
    "for index = 1, 20000 do coroutine.wrap(function() coroutine.yield() end)() end",
};

TEST_EACH(history_gives_way_before_an_allocation_fails,
          2 * sizeof garbage_makers / sizeof garbage_makers[0]) {
    static Usage usage;
    usage.allocate = lua_getallocf(state, NULL);
    lua_setallocf(state, allocate_within_cap, &usage);
    lua_gc(state, iteration % 2 ? LUA_GCGEN : LUA_GCINC, 0, 0, 0);
    at_last_line = count_moments;
    probe_record(state, LARGE_HISTORY);
    run(lua_pushfstring(state, "%s\nlocal last = 1\nreturn\n", garbage_makers[iteration / 2]), 0);
    ck_assert_uint_gt(usage.peak, MEMORY_CAP / 2);
    ck_assert_uint_eq(probe_history_limit(state), LARGE_HISTORY);
    ck_assert_int_gt(moments_seen, 0);
}

static void hoard(lua_State *thread) {
    ck_assert(!luaL_dostring(thread, "local hoard = {} debug.getregistry().hoard = hoard\n"
                                     "for index = 1, 9000 do hoard[index], _ = { index }, {} end"));
}

static void measure_holes(lua_State *thread) {
    ck_assert(!luaL_dostring(thread, "return #holes, holes[8], rawlen(holes)"));
}

TEST_EACH(the_count_leaves_out_a_debuggers_objects, 2) {
    lua_gc(state, iteration ? LUA_GCGEN : LUA_GCINC, 0, 0, 0);
    lua_gc(state, LUA_GCCOLLECT);
    int before = lua_gc(state, LUA_GCCOUNT);
    at_last_line = hoard;
    run("return\n", 0);
    ck_assert_int_lt(abs(lua_gc(state, LUA_GCCOUNT) - before), 32);
    lua_gc(state, LUA_GCCOLLECT);
    ck_assert_int_lt(abs(lua_gc(state, LUA_GCCOUNT) - before), 32);
    ck_assert(!luaL_dostring(state, "debug.getregistry().hoard = nil collectgarbage()"));
    ck_assert_int_lt(abs(lua_gc(state, LUA_GCCOUNT) - before), 32);
}

/* Without a debugger, the first list's search starts at its end and the second's at 5. */
TEST_EACH(a_debuggers_look_changes_no_border, 2) {
    at_last_line = measure_holes;
    run(iteration ? "_G.holes = { 1, 2, 3, 4, 5, nil, nil, nil } _ = #holes\nreturn\n"
                  : "_G.holes = { 1, 2, 3, 4, 5, nil, nil, nil }\nreturn\n",
        0);
    at_last_line = NULL;
    run(iteration ? "holes[2] = nil holes[4] = nil assert(#holes == 5)\n"
                  : "holes[4] = nil assert(#holes == 3)\n",
        0);
}
