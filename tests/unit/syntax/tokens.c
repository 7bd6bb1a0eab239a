#include "syntax/syntax.h"
#include "test.h"

/* A letter for the kind of each token. */
static const char *const kinds[][2] = {
    {"a.b:c(d)", "v.f.f.v."},
    {"false ? a : b", "k.v.v"},
    {"a ? b ? c : d : e:f()", "v.v.v.v.v.f.."},
    {"a ? (b:c()) : d(e)", "v..v.f....v.v."},
    {"a ? function() b:c() end : d", "v.k..v.f..k.v"},
    {"a?.b?.:c() ?? d", "v.f..f...v"},
    {"a .. b", "v.v"},
    {"1e-3 .5 0x1p+4 0xe-1 1_0e_+5 2ULL", "nnnn.nnn"},
    {"a.goto", "v.f"},
};

TEST_EACH(each_token_has_its_kind, COUNT_OF(kinds)) {
    Text found = {0};
    Tokens tokens = tokens_open(kinds[iteration][0], strlen(kinds[iteration][0]));
    while (tokens_next(&tokens)) {
        text_append(&found, &" vfksn."[tokens.kind], 1);
    }
    ck_assert_str_eq(text_string(&found), kinds[iteration][1]);
    text_free(&found);
}

TEST(lines_are_counted_as_lua_counts_them) {
    static const char text[] = "a\r\nb\rc\n\rd\n[[\n]]e";
    static const int lines[] = {1, 2, 3, 4, 5, 6};
    Tokens tokens = tokens_open(text, strlen(text));
    for (size_t index = 0; index < COUNT_OF(lines); index++) {
        ck_assert(tokens_next(&tokens));
        ck_assert_int_eq(tokens.line, lines[index]);
    }
}

/* Each copy has no terminator, so that a sanitizer sees any read past its end. */
TEST(text_that_is_cut_anywhere_is_read_to_its_end) {
    static const char text[] =
        "\xEF\xBB\xBF#!\na.b:c '\\'' \"x\" [=[ ]] ]=] --[[ c ]] (1e3, ...) ::l:: -- end";
    for (size_t length = 1; length < sizeof text; length++) {
        char *copy = memcpy(malloc(length), text, length);
        Tokens tokens = tokens_open(copy, length);
        while (tokens_next(&tokens)) {
            ck_assert_uint_gt(tokens.length, 0);
        }
        ck_assert_ptr_eq(tokens.start, copy + length);
        Syntax syntax;
        syntax_read(&syntax, copy, length);
        syntax_free(&syntax);
        free(copy);
    }
}
