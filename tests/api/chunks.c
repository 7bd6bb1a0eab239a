/* Loading and dumping chunks. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support.h"

/* Reuses one byte of storage, and collects garbage between bytes. */
static const char *read_byte(lua_State *thread, void *context, size_t *size) {
    static char byte;
    int next = fgetc(context);
    lua_gc(thread, LUA_GCCOLLECT);
    byte = (char)next;
    *size = next != EOF;
    return &byte;
}

static int load_by_bytes(char *bytes, size_t size, const char *name, const char *mode) {
    FILE *stream = fmemopen(bytes, size, "r");
    int status = lua_load(state, read_byte, stream, name, mode);
    fclose(stream);
    return status;
}

static int write_stream(lua_State *thread, const void *bytes, size_t size, void *stream) {
    (void)thread;
    return fwrite(bytes, 1, size, stream) != size;
}

static void dump_and_load(int strip) {
    char *bytes = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&bytes, &size);
    int top = lua_gettop(state);
    ck_assert(lua_dump(state, write_stream, stream, strip) == 0 && lua_gettop(state) == top);
    fclose(stream);
    ck_assert_mem_eq(bytes, LUA_SIGNATURE "\x54", 5);
    ck_assert_int_eq(load_by_bytes(bytes, size, "=dump", "b"), LUA_OK);
    free(bytes);
}

TEST(load_takes_text_in_any_pieces) {
    char code[] = "local text = [[long]] .. 'short' -- comment\r\nreturn text, 0x10, ...";
    ck_assert_int_eq(load_by_bytes(code, strlen(code), "=pieces", NULL), LUA_OK);
    lua_pushinteger(state, 1);
    lua_call(state, 1, LUA_MULTRET);
    EXPECT_STACK("'longshort' 16 1");
}

TEST(a_syntax_error_names_the_chunk) {
    const char *const names[] = {"=plain", "@file.lua", "one\ntwo", NULL};
    const char *const prefixes[] = {"plain", "file.lua", "[string \"one...\"]", "[string \"?\"]"};
    for (int index = 0; index < 4; index++) {
        ck_assert_int_eq(luaL_loadbuffer(state, "\nx =", 4, names[index]), LUA_ERRSYNTAX);
        lua_pushfstring(state, "%s:2: unexpected symbol near <eof>", prefixes[index]);
        ck_assert_str_eq(lua_tostring(state, 1), lua_tostring(state, 2));
        lua_settop(state, 0);
    }
    ck_assert_int_eq(luaL_loadstring(state, "?"), LUA_ERRSYNTAX);
    EXPECT_STACK("'[string \"?\"]:1: unexpected symbol near '?''");
}

static const char *read_and_fail(lua_State *thread, void *context, size_t *size) {
    *size = 0;
    luaL_error(thread, "%s", (const char *)context);
    return NULL;
}

TEST(load_catches_an_error_in_the_reader) {
    char message[] = "cannot read";
    ck_assert_int_eq(lua_load(state, read_and_fail, message, "=reader", NULL), LUA_ERRRUN);
    EXPECT_STACK("'cannot read'");
}

TEST(the_mode_is_enforced) {
    ck_assert_int_eq(luaL_loadbufferx(state, "", 0, "=empty", "t"), LUA_OK);
    ck_assert_int_eq(luaL_loadbufferx(state, "x = 1", 5, "=text", "b"), LUA_ERRSYNTAX);
    ck_assert_int_eq(luaL_loadbufferx(state, LUA_SIGNATURE, 4, "=binary", "t"), LUA_ERRSYNTAX);
    EXPECT_STACK("function 'attempt to load a text chunk (mode is 'b')' "
                 "'attempt to load a binary chunk (mode is 't')'");
}

TEST(a_dump_loads_with_fresh_upvalues) {
    run("local first, second = 1, 2 "
        "return function() return first, second, 2.5, (function() return 'inner' end)() end");
    dump_and_load(0);
    ck_assert_str_eq(lua_getupvalue(state, 2, 2), "second");
    lua_pop(state, 1);
    lua_call(state, 0, LUA_MULTRET);
    EXPECT_STACK("function table nil 2.5 'inner'");
}

TEST(a_stripped_dump_has_no_names_or_lines) {
    run("return function(value) return value.field, print end");
    dump_and_load(1);
    ck_assert_str_eq(lua_getupvalue(state, 2, 1), "(no name)");
    lua_pop(state, 1);
    ck_assert_int_eq(lua_pcall(state, 0, 0, 0), LUA_ERRRUN);
    ck_assert_ptr_nonnull(strstr(lua_tostring(state, 2), ": attempt to index a nil value"));
    ck_assert_int_eq(lua_tostring(state, 2)[0], '?');
}

static int refuse_to_write(lua_State *thread, const void *bytes, size_t size, void *calls) {
    (void)thread, (void)bytes, (void)size;
    ++*(int *)calls;
    return 7;
}

TEST(dump_stops_at_the_first_refusal) {
    int calls = 0;
    run("return function() end, print");
    ck_assert(lua_dump(state, refuse_to_write, &calls, 0) != 0 && calls == 0);
    lua_pop(state, 1);
    ck_assert(lua_dump(state, refuse_to_write, &calls, 0) == 7 && calls == 1);
}

/* Saves the string that `code` returns as a file, and runs that. */
static int run_as_file(const char *code, const char *mode) {
    char path[] = "/tmp/moonstep-chunk-XXXXXX";
    int file = mkstemp(path);
    run(code);
    ssize_t size = (ssize_t)lua_rawlen(state, -1);
    ck_assert(write(file, lua_tostring(state, -1), size) == size && close(file) == 0);
    lua_pop(state, 1);
    int status = luaL_loadfilex(state, path, mode);
    unlink(path);
    return status == LUA_OK ? lua_pcall(state, 0, LUA_MULTRET, 0) : status;
}

TEST(loadfile_skips_a_mark_and_a_comment) {
    run_as_file("return '\\u{FEFF}#!/bin/lua\\nreturn debug.getinfo(1).currentline'", NULL);
    run_as_file("return '#!/bin/lua\\n' .. string.dump(load 'return 7')", "b");
    run_as_file("return 'return debug.getinfo(1).source:sub(1, 6)'", "t");
    ck_assert_int_eq(run_as_file("return '# only a comment'", NULL), LUA_OK);
    EXPECT_TAKEN("2 7 '@/tmp/'");
    ck_assert_int_eq(run_as_file("return 'return'", "b"), LUA_ERRSYNTAX);
}

TEST(loadfile_says_why_a_file_is_unreadable) {
    ck_assert_int_eq(luaL_loadfile(state, "/absent/file.lua"), LUA_ERRFILE);
    EXPECT_TAKEN("'cannot open /absent/file.lua: No such file or directory'");
    ck_assert_int_eq(luaL_loadfile(state, "/"), LUA_ERRFILE);
    ck_assert_ptr_nonnull(strstr(take_stack(state), "'cannot read /"));
}

TEST(loadfile_reads_standard_input_without_a_name) {
    const char code[] = "return debug.getinfo(1).source";
    int ends[2];
    ck_assert(pipe(ends) == 0 && write(ends[1], code, strlen(code)) > 0 && close(ends[1]) == 0);
    dup2(ends[0], STDIN_FILENO);
    ck_assert(!luaL_dofile(state, NULL) && !luaL_dostring(state, "return 1, 2"));
    EXPECT_STACK("'=stdin' 1 2");
}
