/* Hooks: their events, hooks that yield or raise, and hooks set by a signal handler. */
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#include "support.h"

static char events[1024];
static int event_count;

static void note(const char *format, int number) {
    size_t length = strlen(events);
    snprintf(events + length, sizeof events - length, format, number);
}

static void record(lua_State *thread, lua_Debug *event) {
    static const char *const FORMATS[] = {"call ", "return ", "%d ", "count ", "tail "};
    (void)thread;
    note(FORMATS[event->event], event->currentline);
}

static void count(lua_State *thread, lua_Debug *event) {
    (void)thread, (void)event;
    event_count++;
}

TEST(a_hook_is_read_back_and_inherited) {
    ck_assert(lua_gethook(state) == NULL && lua_gethookmask(state) == 0);
    lua_State *older = lua_newthread(state);
    lua_sethook(state, record, LUA_MASKLINE | LUA_MASKCOUNT, 50);
    lua_State *newer = lua_newthread(state);
    ck_assert(lua_gethook(older) == NULL && lua_gethook(newer) == record);
    ck_assert_int_eq(lua_gethookmask(newer), LUA_MASKLINE | LUA_MASKCOUNT);
    ck_assert_int_eq(lua_gethookcount(newer), 50);
    lua_sethook(state, record, 0, 0);
    lua_sethook(newer, NULL, LUA_MASKLINE, 0);
    ck_assert(lua_gethook(state) == NULL && lua_gethookmask(newer) == 0);
}

TEST(events_come_in_order) {
    lua_sethook(state, record, LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE, 0);
    run("local function last() return 1 end\n"
        "local function first() return last() end\n"
        "for _ = 1, 2 do math.abs(1) end\n"
        "first()");
    ck_assert_str_eq(events, "call 1 2 3 call return 3 call return 4 call 2 tail 1 return return ");
}

TEST(a_hook_belongs_to_one_thread) {
    lua_State *coroutine = new_coroutine("shared()");
    run("\nfunction shared() return 1 end");
    lua_sethook(coroutine, record, LUA_MASKLINE, 0);
    run("shared()");
    EXPECT_RESUME(coroutine, 0, LUA_OK, "");
    run("shared()");
    ck_assert_str_eq(events, "1 2 ");
}

TEST(the_count_is_of_instructions) {
    lua_sethook(state, count, LUA_MASKCOUNT, 100);
    run("local sum = 0 for n = 1, 5000 do sum = sum + n end");
    ck_assert_int_eq(event_count, 100);
}

static void record_transfer(lua_State *thread, lua_Debug *event) {
    ck_assert(lua_getinfo(thread, "rS", event));
    if (strcmp(event->what, "main") == 0) {
        return;
    }
    for (int offset = 0; offset < event->ntransfer; offset++) {
        ck_assert_ptr_nonnull(lua_getlocal(thread, event, event->ftransfer + offset));
        note("%d ", (int)lua_tointeger(thread, -1));
    }
    note("| ", 0);
}

TEST(call_and_return_hooks_see_the_values) {
    lua_sethook(state, record_transfer, LUA_MASKCALL | LUA_MASKRET, 0);
    run("local function swap(a, b) return b, a, 0 end swap(1, 2) math.max(3, 4)");
    ck_assert_str_eq(events, "1 2 | 2 1 0 | 3 4 | 4 | ");
}

static void use_the_stack(lua_State *thread, lua_Debug *event) {
    (void)event;
    for (int slot = 0; slot < LUA_MINSTACK - 1; slot++) {
        lua_pushinteger(thread, -1);
    }
    lua_getglobal(thread, "in_hook");
    lua_call(thread, 0, 0);
    event_count++;
}

TEST(a_hook_can_run_code_without_disturbing_the_function) {
    run("local function down(n) return n > 0 and down(n - 1) or nil end "
        "function in_hook() down(200) collectgarbage() end");
    lua_sethook(state, use_the_stack, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
    EXPECT_RESULTS("local function echo(...) return ... end "
                   "return #{echo(1, 2, 3)}, 'a' .. 1 .. 'b', echo(select(2, 4, 5, 6))",
                   "3 'a1b' 5 6");
    ck_assert(event_count > 20 && event_count < 100);
}

static void raise_once(lua_State *thread, lua_Debug *event) {
    (void)event;
    lua_sethook(thread, NULL, 0, 0);
    lua_pushliteral(thread, "interrupted");
    lua_error(thread);
}

TEST(hooks_work_again_after_one_raises) {
    for (int attempt = 0; attempt < 2; attempt++) {
        lua_sethook(state, raise_once, LUA_MASKCOUNT, 1000);
        EXPECT_RESULTS("return pcall(function() while true do end end)", "false 'interrupted'");
    }
}

static void yield(lua_State *thread, lua_Debug *event) {
    (void)event;
    lua_yield(thread, 0);
}

TEST(a_line_hook_can_yield_once_for_each_line) {
    lua_State *coroutine = new_coroutine("local a = 1\nlocal b = a + 1\nreturn a, b");
    lua_sethook(coroutine, yield, LUA_MASKLINE, 0);
    for (int line = 1; line <= 3; line++) {
        lua_Debug frame;
        EXPECT_RESUME(coroutine, 0, LUA_YIELD, "");
        ck_assert(lua_getstack(coroutine, 0, &frame) && lua_getinfo(coroutine, "S", &frame));
        ck_assert_str_eq(frame.what, "main");
#if LUA_VERSION_RELEASE_NUM >= 50408 /* Earlier releases give the line before. */
        ck_assert(lua_getinfo(coroutine, "l", &frame) && frame.currentline == line);
#endif
    }
    lua_pushliteral(coroutine, "ignored");
    EXPECT_RESUME(coroutine, 1, LUA_OK, "1 2");
}

TEST(a_count_hook_can_yield_at_every_instruction) {
    lua_State *coroutine = new_coroutine(
        "local function echo(...) return ... end "
        "local object = setmetatable({}, {__index = function(_, key) return key end,"
        "  __lt = function() return true end, __concat = function() return 'joined' end})"
        "local sum = 0 for _, n in ipairs{echo(1, 2, 3)} do sum = sum + n end "
        "return sum, object.key, object < object, 'a' .. object .. 'b', select(2, pcall(echo, 7))");
    lua_sethook(coroutine, yield, LUA_MASKCOUNT, 1);
    int status, result_count, yields = 0;
    while ((status = lua_resume(coroutine, state, 0, &result_count)) == LUA_YIELD) {
        ck_assert_int_eq(result_count, 0);
        lua_gc(state, LUA_GCCOLLECT);
        yields++;
    }
    ck_assert(status == LUA_OK && yields > 50);
    ck_assert_str_eq(show_stack(coroutine), "6 'key' true 'ajoined' 7");
}

TEST(a_hook_can_be_removed_while_it_has_yielded) {
    lua_State *coroutine = new_coroutine("local sum = 0 for n = 1, 99 do sum = sum + n end "
                                         "return sum");
    lua_sethook(coroutine, yield, LUA_MASKCOUNT, 50);
    EXPECT_RESUME(coroutine, 0, LUA_YIELD, "");
    lua_sethook(coroutine, NULL, 0, 0);
    EXPECT_RESUME(coroutine, 0, LUA_OK, "4950");
}

static lua_State *volatile signalled;

static void set_hook_on_signal(int number) {
    (void)number;
    /* NOLINTNEXTLINE(bugprone-signal-handler): the manual allows this one function. */
    lua_sethook(signalled, raise_once, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
}

/* The timer counts processor time, so it fires when the loop is well under way. */
static int start_timer(lua_State *thread) {
    signalled = thread;
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = set_hook_on_signal}, NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 2000}, NULL);
    return 0;
}

TEST(a_signal_handler_can_stop_any_loop) {
    static const char *const LOOPS[] = {
        "while true do end",
        "local n = 0 repeat n = n + 1 until n < 0",
        "for _ = 1, math.maxinteger do end",
        "for _ = 1.0, math.huge do end",
        "for _ in math.abs, 1 do end",
        "::again:: goto again",
        "local function spin() return spin() end spin()",
    };
    lua_register(state, "start_timer", start_timer);
    for (size_t index = 0; index < sizeof LOOPS / sizeof *LOOPS; index++) {
        const char *code = lua_pushfstring(state, "start_timer() %s", LOOPS[index]);
        EXPECT_RESUME(new_coroutine(code), 0, LUA_ERRRUN, "'interrupted'");
        ck_assert(luaL_dostring(state, code));
        ck_assert_str_eq(lua_tostring(state, -1), "interrupted");
        lua_settop(state, 0);
    }
}
