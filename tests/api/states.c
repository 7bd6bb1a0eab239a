/* Opening and closing states: allocators, panics, extra space and warnings. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ledger.h"
#include "support.h"

enum {
    MEGABYTE = 1 << 20
};

static Ledger ledger;

static void reopen(void) {
    lua_close(state);
    state = luaL_newstate();
}

TEST(all_memory_comes_from_the_allocator_and_returns_to_it) {
    state = ledger_reopen(state, &ledger);
    void *context = NULL;
    ck_assert(lua_getallocf(state, &context) == ledger_allocate && context == &ledger);
    ck_assert(lua_getallocf(state, NULL) == ledger_allocate);
    run("kept = {} for n = 1, 300 do kept[n] = {('x'):rep(n * 30), coroutine.create(print)} end");
    ck_assert_uint_gt(ledger.bytes, MEGABYTE);
    ck_assert_uint_ge(ledger.bytes, (size_t)lua_gc(state, LUA_GCCOUNT) * 1024);
    reopen();
    ck_assert_uint_eq(ledger.bytes, 0);
}

TEST(newstate_gives_null_whichever_request_is_refused) {
    for (size_t first = 1;; first++) {
        ledger = (Ledger){.refuse_from = first};
        lua_State *opened = lua_newstate(ledger_allocate, &ledger);
        if (opened != NULL) {
            lua_close(opened);
        }
        ck_assert_uint_eq(ledger.bytes, 0);
        if (opened != NULL) {
            ck_assert_uint_gt(first, 1);
            break;
        }
    }
}

TEST(a_memory_limit_gives_an_error_that_skips_the_handler) {
    state = ledger_reopen(state, &ledger);
    ledger.byte_limit = ledger.bytes + MEGABYTE;
    for (int attempt = 0; attempt < 2; attempt++) {
        run("return string.upper, function() local list while true do"
            "  list = {list, ('x'):rep(3000)} end end");
        ck_assert_int_eq(lua_pcall(state, 0, 0, 1), LUA_ERRMEM);
        EXPECT_TAKEN("function 'not enough memory'");
        lua_gc(state, LUA_GCCOLLECT);
    }
    ck_assert(!lua_checkstack(state, MEGABYTE / 2));
}

TEST(garbage_is_collected_before_memory_runs_out) {
    state = ledger_reopen(state, &ledger);
    ledger.byte_limit = ledger.bytes + MEGABYTE;
    lua_gc(state, LUA_GCSTOP);
    EXPECT_RESULTS("local piece = ('x'):rep(50000) for n = 1, 200 do local _ = piece .. n end "
                   "return 'done'",
                   "'done'");
}

static int allocate_too_much(lua_State *thread) {
    lua_newuserdatauv(thread, (size_t)-1, 0);
    return 1;
}

TEST(an_impossible_size_is_an_error) {
    lua_register(state, "allocate", allocate_too_much);
    EXPECT_RESULTS("return pcall(allocate)", "false 'memory allocation error: block too big'");
}

typedef struct Wrapper {
    lua_Alloc allocate;
    void *context;
    size_t largest;
} Wrapper;

static void *allocate_through(void *context, void *block, size_t old_size, size_t new_size) {
    Wrapper *wrapper = context;
    if (new_size > wrapper->largest) {
        wrapper->largest = new_size;
    }
    return wrapper->allocate(wrapper->context, block, old_size, new_size);
}

TEST(setallocf_takes_over_the_existing_blocks) {
    state = ledger_reopen(state, &ledger);
    Wrapper wrapper = {0};
    wrapper.allocate = lua_getallocf(state, &wrapper.context);
    lua_setallocf(state, allocate_through, &wrapper);
    ck_assert(lua_getallocf(state, NULL) == allocate_through);
    lua_newuserdatauv(state, MEGABYTE, 0);
    ck_assert_uint_ge(wrapper.largest, MEGABYTE);
    reopen();
    ck_assert_uint_eq(ledger.bytes, 0);
}

TEST(the_allocator_serves_modules_directly) {
    void *context = NULL;
    lua_Alloc allocate = lua_getallocf(state, &context);
    char *block = allocate(context, NULL, 0, 5);
    memcpy(block, "kept", 5);
    block = allocate(context, block, 5, MEGABYTE);
    ck_assert_str_eq(block, "kept");
    ck_assert_ptr_null(allocate(context, block, MEGABYTE, 0));
    ck_assert_ptr_null(allocate(context, NULL, 0, 0));
}

static jmp_buf recovery;

static int jump_out(lua_State *thread) {
    ck_assert_str_eq(lua_tostring(thread, -1), "unprotected");
    longjmp(recovery, 1);
}

static void fail_unprotected(void) {
    luaL_loadstring(state, "error('unprotected', 0)");
    lua_call(state, 0, 0);
}

TEST(the_panic_function_can_jump_out) {
    ck_assert(lua_atpanic(state, jump_out) != NULL);
    if (setjmp(recovery) == 0) {
        fail_unprotected();
        ck_abort_msg("the call returned");
    }
    ck_assert(lua_atpanic(state, NULL) == jump_out);
    lua_settop(state, 0);
    EXPECT_RESULTS("return pcall(error, 'usable')", "false 'usable'");
}

static void expect_abort_in_child(void) {
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        signal(SIGABRT, SIG_DFL);
        fail_unprotected();
        _exit(0);
    }
    int status = 0;
    ck_assert(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    ck_assert_int_eq(WTERMSIG(status), SIGABRT);
}

TEST(a_panic_aborts) {
    ck_assert_str_eq(capture_standard_error(expect_abort_in_child),
                     "PANIC: unprotected error in call to Lua API (unprotected)\n");
    state = ledger_reopen(state, &ledger);
    ck_assert(lua_atpanic(state, NULL) == NULL);
    ck_assert_str_eq(capture_standard_error(expect_abort_in_child), "");
}

TEST(extra_space_is_copied_from_the_main_thread) {
    void **main_space = lua_getextraspace(state);
    *main_space = &ledger;
    lua_State *first = lua_newthread(state);
    void **first_space = lua_getextraspace(first);
    ck_assert_ptr_eq(*first_space, &ledger);
    *first_space = &recovery;
    ck_assert_ptr_eq(*(void **)lua_getextraspace(lua_newthread(first)), &ledger);
    lua_gc(state, LUA_GCCOLLECT);
    ck_assert(*main_space == &ledger && *first_space == &recovery);
}

static char warnings[256];

static void record_warning(void *context, const char *piece, int continues) {
    size_t length = strlen(context);
    snprintf((char *)context + length, sizeof warnings - length, continues ? "%s" : "%s\n", piece);
}

TEST(warnings_arrive_in_pieces) {
    lua_setwarnf(state, record_warning, warnings);
    lua_warning(state, "one ", 1);
    lua_warning(state, "two", 0);
    run("warn('@on') warn('a', 'b')");
    lua_setwarnf(state, NULL, NULL);
    lua_warning(state, "dropped", 0);
    ck_assert_str_eq(warnings, "one two\n@on\nab\n");
}

TEST(an_error_in_a_finalizer_is_a_warning) {
    lua_setwarnf(state, record_warning, warnings);
    run("setmetatable({}, {__gc = function() error('failed', 0) end})");
    lua_gc(state, LUA_GCCOLLECT);
    ck_assert(strstr(warnings, "error in __gc") == warnings && strstr(warnings, " (failed)\n"));
}

static void warn_on_and_off(void) {
    run("warn('hidden') warn('@on') warn('a', 'b') warn('@other') warn('@o', 'ff') warn('@off')"
        "warn('hidden')");
}

TEST(the_standard_warning_function_starts_off) {
    ck_assert_str_eq(capture_standard_error(warn_on_and_off),
                     "Lua warning: ab\nLua warning: @off\n");
}

TEST(close_runs_variables_and_then_finalizers_newest_first) {
    lua_setwarnf(state, record_warning, warnings);
    run("local function say(text) return function() warn(text) end end "
        "first = setmetatable({}, {__gc = say('first')})"
        "second = setmetatable({}, {__gc = say('second')})"
        "return setmetatable({}, {__close = say('variable')})");
    lua_toclose(state, 1);
    state = lua_newthread(state); /* Any thread closes the whole state. */
    reopen();
    ck_assert_str_eq(warnings, "variable\nsecond\nfirst\n");
}

static void *compute_alone(void *result) {
    lua_State *own = luaL_newstate();
    luaL_openlibs(own);
    if (!luaL_dostring(own, "local sum = 0 for n = 1, 300 do"
                            "  sum = sum + coroutine.wrap(load('return ' .. n))()"
                            "  pcall(error, {}) end return sum")) {
        *(lua_Integer *)result = lua_tointeger(own, -1);
    }
    lua_close(own);
    return NULL;
}

TEST(separate_states_run_on_separate_os_threads) {
    pthread_t threads[4];
    lua_Integer sums[4] = {0};
    for (int index = 0; index < 4; index++) {
        ck_assert_int_eq(pthread_create(&threads[index], NULL, compute_alone, &sums[index]), 0);
    }
    for (int index = 0; index < 4; index++) {
        pthread_join(threads[index], NULL);
        ck_assert_int_eq(sums[index], 45150);
    }
}
