/* Syntax errors. The messages are those of Lua 5.4.8. */
#include "support.h"

static const struct {
    const char *text;
    const char *message;
} errors[] = {
    {"goto x; local a; ::x:: print(a)",
     "s:1: <goto x> at line 1 jumps into the scope of local 'a'"},
    {"break", "s:1: break outside loop at line 1"},
    {"do goto y end\n\n", "s:3: no visible label 'y' for <goto> at line 1"},
    {"::a::\n::a::", "s:2: label 'a' already defined on line 2"},
    {"local x <foo> = 1", "s:1: unknown attribute 'foo'"},
    {"local a <close>, b <close>", "s:1: multiple to-be-closed variables in local list"},
    {"local a <const> = 1; a = 2", "s:1: attempt to assign to const variable 'a'"},
    {"local a <close> = nil function f() a = 1 end",
     "s:1: attempt to assign to const variable 'a'"},
    {"local f <const> = {} function f() end", "s:1: attempt to assign to const variable 'f'"},
    {"x = '\\xg'", "s:1: hexadecimal digit expected near ''\\xg'"},
    {"x = 'a\\u{110000000}'", "s:1: UTF-8 value too large near ''a\\u{110000000'"},
    {"x = '\\u{12'", "s:1: missing '}' near ''\\u{12''"},
    {"x = '\\u1'", "s:1: missing '{' near ''\\u1'"},
    {"x = '\\300x'", "s:1: decimal escape too large near ''\\300x'"},
    {"x = '\\q'", "s:1: invalid escape sequence near ''\\q'"},
    {"x = 'abc\n", "s:1: unfinished string near ''abc'"},
    {"x = 'abc\\", "s:1: unfinished string near <eof>"},
    {"x = [==[a\n]]", "s:2: unfinished long string (starting at line 1) near <eof>"},
    {"--[[\r\n\n\r", "s:3: unfinished long comment (starting at line 1) near <eof>"},
    {"x = [=a", "s:1: invalid long string delimiter near '[='"},
    {"x = 1e+z", "s:1: malformed number near '1e+z'"},
    {"x = 3..2", "s:1: malformed number near '3..2'"},
    {"x = \1", "s:1: unexpected symbol near '<\\1>'"},
    {"x = 1 'a\\65'", "s:1: unexpected symbol near ''aA''"},
    {"x = 1 [==[a]==]", "s:1: unexpected symbol near '[==[a]==]'"},
    {"for a do", "s:1: '=' or 'in' expected near 'do'"},
    {"f(", "s:1: unexpected symbol near <eof>"},
    {"f(1\n", "s:2: ')' expected (to close '(' at line 1) near <eof>"},
    {"x = { 1\n2 }", "s:2: '}' expected (to close '{' at line 1) near '2'"},
    {"a.b", "s:1: syntax error near <eof>"},
    {"a:b", "s:1: function arguments expected near <eof>"},
    {"(a) = 1", "s:1: syntax error near '='"},
    {"f() = 1", "s:1: syntax error near '='"},
    {"(f())", "s:1: syntax error near <eof>"},
    {"function f(1) end", "s:1: <name> or '...' expected near '1'"},
    {"function f() return ... end", "s:1: cannot use '...' outside a vararg function near '...'"},
    {"return 1 2", "s:1: <eof> expected near '2'"},
    {"if x then\nelse else", "s:2: 'end' expected (to close 'if' at line 1) near 'else'"},
    {"local 1", "s:1: <name> expected near '1'"},
    {"x.end = 1", "s:1: <name> expected near 'end'"},
};

TEST(a_syntax_error_reads_as_it_does_in_lua) {
    for (int index = 0; index < COUNT(errors); index++) {
        Bytes text = {(char *)errors[index].text, strlen(errors[index].text)};
        ck_assert_int_eq(load_text(text.bytes).status, LOAD_BAD_SYNTAX);
        ck_assert_str_eq(load_text(text.bytes).message, errors[index].message);
        ck_assert_str_eq(load_pieces(text, 1).message, errors[index].message);
    }
}

TEST(a_zero_byte_is_not_the_end_of_the_text) {
    ck_assert_str_eq(load_pieces((Bytes){"x = 1 \0", 7}, 7).message, "s:1: unexpected symbol");
    ck_assert_uint_eq(
        load_pieces((Bytes){"return 'a\0b'", 12}, 12).main->constants[0].string->length, 3);
}

TEST_EACH(running_out_of_memory_at_any_point_is_reported, 3) {
    const char *text =
        repeat(sample, " t = { function() end, 'text%d' }", 300, iteration == 1 ? "(" : "");
    Bytes chunk = iteration == 2 ? dump(compile(text), false) : (Bytes){(char *)text, strlen(text)};
    long failures = 0;
    LoadResult result;
    do {
        arena_release(&arena);
        ck_assert_uint_eq(memory.in_use, 0);
        memory.allowed = failures++;
        result = load_pieces(chunk, 100);
        ck_assert((result.status == LOAD_NO_MEMORY) == (memory.allowed < 0));
    } while (result.status == LOAD_NO_MEMORY);
    ck_assert_int_gt(failures, 10);
    ck_assert_int_eq(result.status, iteration == 1 ? LOAD_BAD_SYNTAX : LOAD_OK);
}
