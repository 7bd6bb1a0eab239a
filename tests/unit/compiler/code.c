/* What the compiler emits. tests/generator compares far more of it with luac's. */
#include <setjmp.h>
#include <stdio.h>

#include "support.h"

static const struct {
    const char *body;
    const char *code;
} bodies[] = {
    {"return 2^3 + 1, 7 // 2, ~5 & 0xF", "LOADF 2 9 | LOADI 3 3 | LOADI 4 10 | RETURN 2 4 0"},
    {"return 1 // 0", "LOADI 2 1 | IDIVK 2 2 0 ; 0 | MMBINK 2 0 12 ; 0 | RETURN1 2"},
    {"return -0.0", "LOADF 2 0 | UNM 2 2 | RETURN1 2"},
    {"local k <const> = 5 return a - k", "ADDI 2 0 -5 | MMBINI 0 5 7 | RETURN1 2"},
    {"a = 1.5 * b", "MULK 0 1 0 ; 1.5 | MMBINK 1 0 8k ; 1.5"},
    {"a = 1 << b", "SHLI 0 1 1 | MMBINI 1 1 16k"},
    {"a = a .. b .. 'c'", "MOVE 2 0 | MOVE 3 1 | LOADK 4 0 ; \"c\" | CONCAT 2 3 | MOVE 0 2"},
    {"a = b or 1", "TESTSET 0 1 1 | JMP 1 ; to 4 | LOADI 0 1"},
    {"a = 1 < b", "GTI 1 1 0 1 | JMP 1 ; to 4 | LFALSESKIP 0 | LOADTRUE 0"},
    {"if not (a and b) then return end",
     "TEST 0 0 | JMP 2 ; to 5 | TEST 1 1 | JMP 1 ; to 6 | RETURN0"},
    {"while a do if b then a = 1 end end",
     "TEST 0 0 | JMP 4 ; to 7 | TEST 1 0 | JMP -4 ; to 1 | LOADI 0 1 | JMP -6 ; to 1"},
    {"while true do if a then break end end", "TEST 0 1 | JMP 1 ; to 4 | JMP -3 ; to 1"},
    {"local c local d, e", "LOADNIL 2 2"},
    {"local c, d = nil, false or nil", "LOADNIL 2 0 | LOADNIL 3 0"},
    {"a[b], b = 1, 2", "MOVE 2 1 | LOADI 3 1 | LOADI 1 2 | SETTABLE 0 2 3"},
    {"x = { 1, y = 2, z = 3, w = 4 }",
     "NEWTABLE 2 3 1 | EXTRAARG 0 | LOADI 3 1 | SETFIELD 2 1 2k ; \"y\" 2"},
    {"return a:m(b[1])", "SELF 2 0 0k ; \"m\" | GETI 4 1 1 | TAILCALL 2 3 0 | RETURN 2 0 0"},
    {"local c <close> = a return c()", "MOVE 2 0 | TBC 2 | MOVE 3 2 | CALL 3 1 0 | RETURN 3 0 0k"},
    {"a = '\\27[2J\"\\n'", "LOADK 0 0 ; \"\\027[2J\\\"\\n\""},
    {"print()", "GETTABUP 2 0 0 ; _ENV \"print\" | CALL 2 1 1"},
};

TEST_EACH(a_function_starts_with_the_code_that_luac_gives_it, COUNT(bodies)) {
    const FunctionImage *image =
        compile(repeat("function f(a, b) ", bodies[iteration].body, 1, " end"));
    ck_assert_contains(disassembly(image->children[0]), bodies[iteration].code);
}

/* "line:column" for each instruction, with a star where a statement starts. */
static const struct {
    const char *text;
    const char *places;
} layouts[] = {
    {"x = 1; y = 2", "*1:1 *1:8"},
    {"local a = 1\r\n  a = f(g(a), a.b:m())", "*1:1 *2:3 2:9 2:11 2:9 2:17 2:19 2:19 2:7 2:7"},
    {"local a = f(1,\n2\n)", "*1:1 1:13 3:1 1:11"},
    {"local a = x\n+\ny", "*2:1 3:1 2:1 2:1"},
    {"if x then y = 1 elseif z then end", "*1:1 1:4 1:4 *1:11 1:15 *1:17 1:24 1:24"},
    {"--[[é]] do x = [[\n]] end y = 2", "*2:1 *2:8"},
};

TEST_EACH(instructions_know_their_line_and_column, COUNT(layouts)) {
    const FunctionImage *image = compile(layouts[iteration].text);
    char places[200];
    int length = 0;
    for (int position = 1; position < image->instruction_count - 1; position++) {
        int mark = image->marks[position];
        length += snprintf(places + length, sizeof places - (size_t)length, " %s%d:%d",
                           mark & MARK_STARTS_STATEMENT ? "*" : "", image->lines[position],
                           mark & MARK_COLUMN);
    }
    ck_assert_str_eq(places + 1, layouts[iteration].places);
}

TEST(a_minified_file_keeps_its_columns) {
    ck_assert_int_eq(compile(repeat("", " ", 99999, "x = 1"))->marks[1],
                     MARK_STARTS_STATEMENT | 100000);
}

TEST(equal_strings_are_one_string) {
    LoadResult result = load_text("name = 'other' return function() return [[name]] end");
    const ImageString *name = result.main->constants[0].string;
    ck_assert_str_eq(name->bytes, "name");
    ck_assert_ptr_eq(result.main->children[0]->constants[0].string, name);
    ck_assert_int_ne(result.main->constants[1].string->index, name->index);
    ck_assert_int_lt(name->index, result.string_count);
}

TEST(an_integer_and_an_equal_float_are_two_constants) {
    ck_assert_int_eq(compile("return 100000, 100000.0, 100000")->constant_count, 2);
}

TEST_EACH(pieces_of_any_size_give_the_same_image, 8) {
    const FunctionImage *whole = compile(sample);
    const FunctionImage *split =
        load_pieces((Bytes){(char *)sample, strlen(sample)}, (size_t)iteration + 1).main;
    Bytes expected = dump(whole, false);
    ck_assert_mem_eq(dump(split, false).bytes, expected.bytes, expected.size);
    ck_assert_mem_eq(split->children[0]->marks, whole->children[0]->marks,
                     (size_t)whole->children[0]->instruction_count * sizeof(uint16_t));
}

static const char *give_once_then_jump(void *context, size_t *size) {
    static bool has_given;
    if (has_given) {
        longjmp(*(jmp_buf *)context, 1);
    }
    has_given = true;
    *size = strlen(sample) / 2;
    return sample;
}

TEST(the_arena_owns_everything_when_the_reader_jumps_away) {
    jmp_buf escape;
    if (setjmp(escape) == 0) {
        compile_chunk(&arena, &(Input){.read = give_once_then_jump, .context = &escape}, "", "", 0);
        ck_abort_msg("the reader was not asked for more");
    }
    ck_assert_uint_gt(memory.in_use, 0);
}

TEST(disassembly_is_cut_to_fit) {
    const FunctionImage *image = compile("local a = 12345");
    char text[8];
    image_disassemble(image->instructions, 1, &(ImageNames){0}, text, sizeof text);
    ck_assert_str_eq(text, "LOADI 0");
}
