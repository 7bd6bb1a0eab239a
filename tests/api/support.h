/* What the tests of the C API share. Each test runs in its own process, with a fresh state that has
 * the standard libraries. Most compare the stack, written as text, with what the manual promises:
 *
 *     1 2.5 'text' true nil table function
 */
#ifndef TESTS_API_SUPPORT_H
#define TESTS_API_SUPPORT_H

#include <stdbool.h>
#include <string.h>

#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"
#include "test.h"

extern lua_State *state;

/* Runs `code` as the chunk "test", and leaves its results on the stack. */
void run(const char *code);

/* A coroutine, kept alive by the registry, with `code` loaded on its stack. */
lua_State *new_coroutine(const char *code);

/* The text lasts until the next call. */
const char *show_stack(lua_State *thread);
const char *take_stack(lua_State *thread);

/* Runs `action` and gives what it wrote to standard error. */
const char *capture_standard_error(void (*action)(void));

#define EXPECT_STACK(expected) ck_assert_str_eq(show_stack(state), expected)

/* These leave the stack empty. */
#define EXPECT_TAKEN(expected) ck_assert_str_eq(take_stack(state), expected)
#define EXPECT_RESULTS(code, expected) \
    do {                               \
        run(code);                     \
        EXPECT_TAKEN(expected);        \
    } while (0)

/* Resumes with the given number of arguments, and takes the values that come back. */
const char *resume_and_take(lua_State *coroutine, int argument_count, int expected_status);

#define EXPECT_RESUME(coroutine, argument_count, status, expected) \
    ck_assert_str_eq(resume_and_take(coroutine, argument_count, status), expected)

#endif
