#include "evaluate/declarations.h"

#include "evaluate/tokens.h"
#include "test.h"
#include "text/array.h"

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
    for (; *source; source++)
        line += *source == '\n';
    return line;
}

TEST_EACH(a_local_is_declared_until_its_block_ends, COUNT_OF(scopes)) {
    const char *source = scopes[iteration].source;
    ck_assert_msg(declarations_in_text(source, strlen(source), last_line(source), "x") ==
                      scopes[iteration].declared,
                  "%s", source);
}

TEST(a_method_declares_self) {
    ck_assert_int_eq(declarations_find("function a:b()\n", 2, "self"), DECLARATION_LOCAL);
    ck_assert_int_eq(declarations_find("function a.b()\n", 2, "self"), DECLARATION_NONE);
}

TEST(only_code_and_regular_files_are_read) {
    ck_assert_int_eq(declarations_find("=stdin", 2, "x"), DECLARATION_UNKNOWN);
    ck_assert_int_eq(declarations_find("@/dev/zero", 2, "x"), DECLARATION_UNKNOWN);
    ck_assert_int_eq(declarations_find("@", 2, "x"), DECLARATION_UNKNOWN);
}

/* Each copy has no terminator, so that a sanitizer sees any read past its end. */
TEST(text_that_is_cut_anywhere_is_read_to_its_end) {
    static const char text[] = "a.b:c '\\'' \"x\" [=[ ]] ]=] --[[ c ]] 1e3 ... ::l:: -- end";
    for (size_t length = 1; length < sizeof text; length++) {
        char *copy = memcpy(malloc(length), text, length);
        Tokens tokens = tokens_open(copy, length);
        while (tokens_next(&tokens))
            ck_assert_uint_gt(tokens.length, 0);
        ck_assert_ptr_eq(tokens.start, copy + length);
        free(copy);
    }
}
