#include "syntax/syntax.h"
#include "test.h"

/* Whether `x` is a local at the start of the last line. */
static const struct {
    const char *source;
    bool declared;
} scopes[] = {
    {"local x\n", true},
    {"\xEF\xBB\xBFlocal x\r\n", true},
    {"local a <const>, x <close> = 1\n", true},
    {"local function x()\n", true},
    {"function a.b(y, x)\n", true},
    {"for _, x in f(function() end) do\n", true},
    {"local x do local x end\n", true},
    {"repeat local x\n", true},
    {"#!/bin/lua\nlocal x\n", true},
    {"const x = 1\n", true},
    {"f(|a, x| -> do\n", true},
    {"local x = f(function()\nend)\n", true},
    {"function f(... x)\n", true},
    {"local x global x\n", false},
    {"local x = function()\n", false},
    {"f(x -> x)\n", false},
    {"\nlocal x", false},
    {"local a = x\n", false},
    {"local xx, y\n", false},
    {"function x()\n", false},
    {"local function f(x) end\n", false},
    {"for x = 1, 2 do end\n", false},
    {"if a then local x else\n", false},
    {"if a then local x elseif b then\n", false},
    {"repeat local x until true\n", false},
    {"-- local x\n", false},
    {"--[==[ ]]\nlocal x ]==]\n", false},
    {"a = 'it\\'s local x' .. [[\nlocal x]]\n", false},
    {"do local x = '--' end\n", false},
};

static int last_line(const char *source) {
    int line = 1;
    for (; *source; source++) {
        line += *source == '\n';
    }
    return line;
}

static bool is_local(const char *source, const char *name) {
    Syntax syntax;
    syntax_read(&syntax, source, strlen(source));
    bool is_found = syntax_look_up_at_line(&syntax, name, last_line(source)) != NONE;
    syntax_free(&syntax);
    return is_found;
}

TEST_EACH(a_local_is_declared_until_its_block_ends, COUNT_OF(scopes)) {
    const char *source = scopes[iteration].source;
    ck_assert_msg(is_local(source, "x") == scopes[iteration].declared, "%s", source);
}

TEST(a_method_declares_self) {
    ck_assert(is_local("function a:b()\n", "self"));
    ck_assert(!is_local("function a.b()\n", "self"));
}
