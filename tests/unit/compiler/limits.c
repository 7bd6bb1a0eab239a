/* Each limit from both sides, and input that is long without being deep. */
#include <pthread.h>

#include "support.h"

static const struct {
    const char *head, *item;
    int most;
    const char *tail, *message;
} limits[] = {
    {"local a", ", a", 199, "",
     "s:1: too many local variables (limit is 200) in main function near <eof>"},
    {"\nfunction f(a", ", a", 199, ") end",
     "s:2: too many local variables (limit is 200) in function at line 2 near ')'"},
    {"f(x", ", x", 252, ")", "s:1: function or expression needs too many registers near <eof>"},
    {"", "do local a end ", 32767, "", "too many local variables (limit is 32767)"},
    {"", "goto a ", 32767, "::a::", "too many labels/gotos (limit is 32767)"},
    {"", "f = function() end ", 131071, "", "too many functions (limit is 131071)"},
    {"for i = 1, 2 do ", "x = 1 ", 131070, "end", "s:1: control structure too long near 'end'"},
    {"x = ", "- ", 197, "x", "C stack overflow"},
    {"x = ", "x .. ", 197, "x", "C stack overflow"},
    {"x", ", x", 197, " = 1", "C stack overflow"},
    {"", "::a%d::", 199, "", "C stack overflow"},
};

TEST_EACH(a_limit_can_be_reached_but_not_passed, COUNT(limits)) {
    const char *head = limits[iteration].head, *item = limits[iteration].item,
               *tail = limits[iteration].tail;
    compile(repeat(head, item, limits[iteration].most, tail));
    LoadResult result = load_text(repeat(head, item, limits[iteration].most + 1, tail));
    ck_assert_int_ne(result.status, LOAD_OK);
    ck_assert_str_eq(result.message, limits[iteration].message);
}

TEST(an_overlong_list_is_refused_where_it_overflows) {
    ck_assert_str_eq(load_text(repeat("f(0", ", %d", 300, ")")).message,
                     "s:1: function or expression needs too many registers near '254'");
}

static const char *use_upvalues(int count) {
    const char *locals =
        repeat(repeat("", "local a%d ", 150, "function f() "), "local b%d ", 150, "function g() ");
    return repeat(repeat(locals, "a%d = 1 ", 150, ""), "b%d = 1 ", count - 150, "end end");
}

TEST(a_function_has_at_most_255_upvalues) {
    compile(use_upvalues(255));
    ck_assert_str_eq(load_text(use_upvalues(256)).message,
                     "s:1: too many upvalues (limit is 255) in function at line 1 near '='");
}

TEST(a_constant_beyond_the_reach_of_loadk_gets_an_extra_instruction) {
    const FunctionImage *image = compile(repeat("local a ", "a = %d.5 ", OPERAND_MAX_BX + 2, ""));
    const Instruction *last = image->instructions + image->instruction_count - 1;
    ck_assert_int_eq(instruction_opcode(last[-3]), OP_LOADK);
    ck_assert_int_eq(instruction_opcode(last[-2]), OP_LOADKX);
    ck_assert_double_eq(image->constants[instruction_ax(last[-1])].real, OPERAND_MAX_BX + 2.5);
}

static void *load_in_thread(void *text) {
    static LoadResult result;
    result = load_text(text);
    return &result;
}

static LoadStatus load_on_small_stack(const char *text, size_t stack_size) {
    pthread_attr_t attributes;
    pthread_t thread;
    void *result;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    ck_assert_int_eq(pthread_create(&thread, &attributes, load_in_thread, (void *)text), 0);
    pthread_join(thread, &result);
    pthread_attr_destroy(&attributes);
    return ((LoadResult *)result)->status;
}

static const char *const chains[][3] = {
    {"return x", " + x", ""},
    {"return x", " < x", ""},
    {"return not (x", " and x", ")"},
    {"return x", " and x or x", ""},
    {"x", ".a[1]:m()()", ""},
    {"x", ".a", " = 1"},
    {"if x", ".a", " == 1 then end"},
    {"function x", ".a", "() end"},
    {"if x then", " elseif x then", " end"},
};

TEST_EACH(a_chain_of_any_length_needs_no_stack, COUNT(chains)) {
    const char *text =
        repeat(chains[iteration][0], chains[iteration][1], 20000, chains[iteration][2]);
    ck_assert_int_eq(load_on_small_stack(text, 256 << 10), LOAD_OK);
}

static const char *const nests[][2] = {
    {"(", ")"},
    {"{", "}"},
    {"f(", ")"},
    {"x[", "]"},
    {"function() return ", " end"},
    {"(", " + x .. x < x and x or x)"},
};

TEST_EACH(nesting_is_refused_before_it_fills_the_stack, COUNT(nests)) {
    for (int depth = 90; depth < 100000; depth = depth * 2 + 1) {
        const char *text = repeat(repeat("return ", nests[iteration][0], depth, "x"),
                                  nests[iteration][1], depth, "");
        LoadStatus status = load_on_small_stack(text, 2 << 20);
        ck_assert(depth > 90 || status == LOAD_OK);
        ck_assert(depth < IMAGE_MAX_NESTING || status == LOAD_OVER_LIMIT);
    }
}

TEST(a_huge_constructor_needs_little_more_memory_than_its_code) {
    const FunctionImage *image =
        compile(repeat("return f(1, {", "{ x = 1, y = { 2, 3 } }, ", 20000, "})"));
    size_t instruction_size = sizeof(Instruction) + sizeof *image->lines + sizeof *image->marks;
    ck_assert_uint_lt(memory.peak, 5 * instruction_size * (size_t)image->instruction_count / 2);
}
