#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TEXT_CAPACITY = 4096
};

lua_State *state;
static char text[TEXT_CAPACITY];

void test_set_up(void) {
    state = luaL_newstate();
    ck_assert_ptr_nonnull(state);
    luaL_openlibs(state);
}

void test_tear_down(void) {
    lua_close(state);
    state = NULL;
}

static void load(lua_State *thread, const char *code) {
    if (luaL_loadbuffer(thread, code, strlen(code), "=test") != LUA_OK) {
        ck_abort_msg("%s", lua_tostring(thread, -1));
    }
}

void run(const char *code) {
    load(state, code);
    if (lua_pcall(state, 0, LUA_MULTRET, 0) != LUA_OK) {
        ck_abort_msg("%s\nin: %s", lua_tostring(state, -1), code);
    }
}

lua_State *new_coroutine(const char *code) {
    lua_State *coroutine = lua_newthread(state);
    luaL_ref(state, LUA_REGISTRYINDEX);
    load(coroutine, code);
    return coroutine;
}

static void show_value(FILE *stream, lua_State *thread, int index) {
    int type = lua_type(thread, index);
    if (lua_isinteger(thread, index)) {
        fprintf(stream, "%lld", lua_tointeger(thread, index));
    } else if (type == LUA_TNUMBER) {
        fprintf(stream, "%.1f", lua_tonumber(thread, index));
    } else if (type == LUA_TSTRING) {
        fprintf(stream, "'%s'", lua_tostring(thread, index));
    } else if (type == LUA_TBOOLEAN) {
        fputs(lua_toboolean(thread, index) ? "true" : "false", stream);
    } else {
        fputs(lua_typename(thread, type), stream);
    }
}

static const char *show_top(lua_State *thread, int count) {
    text[0] = '\0';
    FILE *stream = fmemopen(text, sizeof text, "w");
    for (int index = -count; index < 0; index++) {
        show_value(stream, thread, index);
        if (index < -1) {
            fputc(' ', stream);
        }
    }
    fclose(stream);
    return text;
}

static const char *take_top(lua_State *thread, int count) {
    show_top(thread, count);
    lua_pop(thread, count);
    return text;
}

const char *show_stack(lua_State *thread) {
    return show_top(thread, lua_gettop(thread));
}

const char *take_stack(lua_State *thread) {
    return take_top(thread, lua_gettop(thread));
}

const char *resume_and_take(lua_State *coroutine, int argument_count, int expected_status) {
    int count = 0;
    int status = lua_resume(coroutine, state, argument_count, &count);
    ck_assert_msg(status == expected_status, "status %d instead of %d, with %s", status,
                  expected_status, show_stack(coroutine));
    return status > LUA_YIELD ? show_top(coroutine, 1) : take_top(coroutine, count);
}

const char *capture_standard_error(void (*action)(void)) {
    FILE *file = tmpfile();
    int saved = dup(STDERR_FILENO);
    ck_assert(file != NULL && saved >= 0);
    dup2(fileno(file), STDERR_FILENO);
    action();
    dup2(saved, STDERR_FILENO);
    close(saved);
    ssize_t length = pread(fileno(file), text, sizeof text - 1, 0);
    ck_assert_int_ge(length, 0);
    text[length] = '\0';
    fclose(file);
    return text;
}
