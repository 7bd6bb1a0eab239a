/* Memory runs out at each allocation in turn: that is a Lua error, the state then works as before,
 * and nothing leaks. The scripts in programs/ check their own results. */
#include <glob.h>

#include "ledger.h"
#include "support.h"

static int open_libraries(lua_State *thread) {
    luaL_openlibs(thread);
    return 0;
}

static int run_program(lua_State *thread) {
    if (luaL_loadfile(thread, lua_touserdata(thread, 1)) != LUA_OK) {
        return lua_error(thread);
    }
    lua_call(thread, 0, 0);
    return 0;
}

static int attempt(lua_State *thread, lua_CFunction action, char *argument) {
    lua_settop(thread, 0);
    lua_pushcfunction(thread, action);
    lua_pushlightuserdata(thread, argument);
    return lua_pcall(thread, 1, 0, 0);
}

/* Says whether the action got as far as the refused request. */
static bool refuse_from(size_t request, lua_CFunction action, char *argument) {
    Ledger ledger = {0};
    lua_State *thread = lua_newstate(ledger_allocate, &ledger);
    if (action != open_libraries) {
        luaL_openlibs(thread);
    }
    ledger.refuse_from = ledger.requests + request;
    int status = attempt(thread, action, argument);
    ledger.refuse_from = 0;
    /* A program that catches the error may go on to raise another. */
    if (status != LUA_OK && ledger.refusals > 0) {
        status = attempt(thread, action, argument);
    }
    ck_assert_msg(status == LUA_OK, "%s, request %zu: %s", argument, request, show_stack(thread));
    lua_close(thread);
    ck_assert_msg(ledger.bytes == 0, "%s, request %zu: a leak", argument, request);
    return ledger.refusals > 0;
}

static void refuse_each_request(lua_CFunction action, char *argument) {
    size_t request = 1;
    while (refuse_from(request, action, argument)) {
        request++;
    }
#ifdef MOONSTEP_STRESS /* Otherwise the pages that the state already has may be enough. */
    ck_assert_uint_gt(request, 20);
#endif
}

TEST(programs_survive_each_refusal) {
    glob_t programs;
    ck_assert_int_eq(glob(PROGRAM_FOLDER "/*.lua", 0, NULL, &programs), 0);
    for (size_t index = 0; index < programs.gl_pathc; index++) {
        refuse_each_request(run_program, programs.gl_pathv[index]);
    }
    globfree(&programs);
}

TEST(opening_the_libraries_survives_each_refusal) {
    refuse_each_request(open_libraries, "libraries");
}

/* Refuses a request and its retry, and then has memory again for a wrong message. */
static void *refuse_briefly(void *context, void *block, size_t old_size, size_t new_size) {
    Ledger *ledger = context;
    if (ledger->refusals == 2) {
        ledger->refuse_from = 0;
    }
    return ledger_allocate(ledger, block, old_size, new_size);
}

TEST(library_functions_report_a_refusal_as_such) {
    bool was_refused = true;
    for (size_t request = 1; was_refused; request++) {
        Ledger ledger = {0};
        lua_State *thread = lua_newstate(refuse_briefly, &ledger);
        luaL_openlibs(thread);
        luaL_loadstring(thread, "string.dump(function() end):rep(100):gsub('%a', '%0%0')");
        ledger.refuse_from = ledger.requests + request;
        int status = lua_pcall(thread, 0, 0, 0);
        ck_assert_msg(status == LUA_OK || status == LUA_ERRMEM, "%s", lua_tostring(thread, -1));
        was_refused = ledger.refusals > 0;
        lua_close(thread);
    }
}

static int build_values(lua_State *thread) {
    luaL_checkstack(thread, 300, NULL);
    lua_createtable(thread, 4, 4);
    for (int count = 0; count < 6; count++) {
        lua_pushfstring(thread, "key %d %f", count, 0.5);
        lua_newuserdatauv(thread, 100, 2);
        luaL_newmetatable(thread, "Thing");
        lua_setmetatable(thread, -2);
        lua_pushinteger(thread, count);
        lua_tostring(thread, -1);
        lua_setiuservalue(thread, -2, 2);
        lua_pushcclosure(thread, build_values, 1);
        lua_settable(thread, 2);
        lua_newthread(thread);
        luaL_ref(thread, 2);
    }
    luaL_Buffer buffer;
    luaL_buffinit(thread, &buffer);
    for (int count = 0; count < 4; count++) {
        memset(luaL_prepbuffsize(&buffer, 900), 'x', 900);
        luaL_addsize(&buffer, 900);
        luaL_traceback(thread, thread, "message", 0);
        luaL_addvalue(&buffer);
    }
    luaL_pushresult(&buffer);
    luaL_tolstring(thread, 2, NULL);
    luaL_gsub(thread, "a.b", ".", "/");
    lua_concat(thread, 3);
    lua_setglobal(thread, "result");
    return 0;
}

TEST(api_calls_survive_each_refusal) {
    refuse_each_request(build_values, "values");
}

static int yield_a_table(lua_State *thread, int status, lua_KContext remaining) {
    (void)status;
    lua_newtable(thread);
    return remaining == 0 ? 1 : lua_yieldk(thread, 1, remaining - 1, yield_a_table);
}

static int start_yielding(lua_State *thread) {
    return yield_a_table(thread, LUA_OK, 3);
}

static void yield_from_hook(lua_State *thread, lua_Debug *event) {
    lua_getinfo(thread, "L", event);
    lua_yield(thread, 0);
}

static int drive_coroutine(lua_State *thread) {
    lua_register(thread, "generate", start_yielding);
    lua_State *coroutine = lua_newthread(thread);
    int status = luaL_loadstring(coroutine, "local list = {generate()}\n"
                                            "list[2] = function() return list end\n"
                                            "return assert(pcall(generate))");
    lua_sethook(coroutine, yield_from_hook, LUA_MASKLINE, 0);
    for (int count = 0; status <= LUA_YIELD; lua_pop(coroutine, status == LUA_YIELD ? count : 0)) {
        if ((status = lua_resume(coroutine, thread, 0, &count)) == LUA_OK) {
            return 0;
        }
    }
    lua_xmove(coroutine, thread, 1);
    return lua_error(thread);
}

TEST(continuations_and_hooks_survive_each_refusal) {
    refuse_each_request(drive_coroutine, "coroutine");
}

TEST(loading_collects_garbage_before_it_fails) {
    for (size_t room = 0; room < 400000; room += 20000) {
        Ledger ledger = {0};
        lua_State *thread = lua_newstate(ledger_allocate, &ledger);
        luaL_openlibs(thread);
        lua_gc(thread, LUA_GCSTOP);
        ck_assert(!luaL_dostring(thread, "local garbage = ('x'):rep(2000000)\n"
                                         "local body = ('n = n + 1 '):rep(2000)\n"
                                         "return 'n = 0' .. (' do (function() ' .. body ..\n"
                                         "  ' end)() end'):rep(3) .. ' return n'"));
        ledger.byte_limit = ledger.bytes + room;
        ck_assert_msg(!luaL_dostring(thread, lua_tostring(thread, -1)), "with %zu to spare", room);
        ck_assert_int_eq(lua_tointeger(thread, -1), 6000);
        lua_close(thread);
    }
}
