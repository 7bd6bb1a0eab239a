/* An armed line is reported exactly where a line hook would be called for it. */
#include "lauxlib.h"
#include "lualib.h"
#include "moonstep_probe.h"
#include "test.h"

enum {
    STRIDE =
        3 /* One line in this many is armed, so that the lines around each run at full speed. */
};

static int phase;
static luaL_Buffer *trace;

void probe_state_created(lua_State *main_thread) {
    (void)main_thread;
}

static void note_line(void *context, lua_State *thread, unsigned events) {
    (void)context;
    (void)events;
    lua_Debug record;
    ck_assert(lua_getstack(thread, 0, &record) && lua_getinfo(thread, "l", &record));
    if (record.currentline % STRIDE == phase) {
        lua_pushfstring(trace->L, "%d ", record.currentline);
        luaL_addvalue(trace);
    }
}

static void arm_tree(ProbeCode *code, int last_line) {
    for (int line = phase; line <= last_line; line += STRIDE) {
        probe_arm_line(code, line, true);
    }
    for (int index = 0; index < probe_code_info(code).child_count; index++) {
        arm_tree(probe_code_child(code, index), last_line);
    }
}

/* Leaves the lines that were reported on the stack of `results`. */
static void run(lua_State *results, const char *text, bool by_traps) {
    luaL_Buffer lines;
    luaL_buffinit(results, trace = &lines);
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    ck_assert(!luaL_loadstring(state, text));
    probe_install(state, &(Probe){.event = note_line});
    if (by_traps) {
        arm_tree(probe_function_code(state, -1), 500);
    } else {
        probe_select(state, PROBE_LINE);
    }
    ck_assert_msg(lua_pcall(state, 0, 0, 0) == LUA_OK, "%s", lua_tostring(state, -1));
    lua_close(state);
    luaL_pushresult(&lines);
}

TEST_EACH(traps_fire_where_line_events_do, 60) {
    lua_State *results = luaL_newstate();
    luaL_openlibs(results);
    ck_assert(!luaL_dofile(results, TEST_FOLDER "/program.lua"));
    lua_pushinteger(results, iteration / STRIDE);
    lua_pushinteger(results, 30);
    lua_call(results, 2, 1);
    phase = iteration % STRIDE;
    run(results, lua_tostring(results, 1), false);
    run(results, lua_tostring(results, 1), true);
    ck_assert_uint_gt(lua_rawlen(results, 2), 20);
    ck_assert_str_eq(lua_tostring(results, 3), lua_tostring(results, 2));
    lua_close(results);
}
