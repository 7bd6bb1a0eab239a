#include "driver.h"

static const char program[] = "local function inner()\n"
                              "    local value = 1 -- @inner\n"
                              "    return value -- @result\n"
                              "end\n"
                              "local task = coroutine.wrap(function()\n"
                              "    coroutine.yield() -- @yield\n"
                              "    error('failed') -- @resumed\n"
                              "end)\n"
                              "inner() -- @call\n"
                              "task() -- @start\n"
                              "pcall(task) -- @resume\n"
                              "return 1 -- @last\n";

static const struct {
    const char *start;
    const char *commands;
    const char *trace;
} cases[] = {
    {"call", "nn", "breakpoint@call step@start step@resume"},
    {"call", "inn", "breakpoint@call step@inner step@result step@call"},
    {"inner", "on", "breakpoint@inner step@call step@start"},
    {"start", "i", "breakpoint@start step@yield"},
    {"yield", "n", "breakpoint@yield step@resumed"},
    {"resumed", "nn", "breakpoint@resumed step@resume step@last"},
};

TEST_EACH(a_step_ends_where_it_should, COUNT_OF(cases)) {
    set_program(program);
    set_breakpoint((BreakpointSetting){.name = cases[iteration].start});
    ck_assert_str_eq(run(cases[iteration].commands), cases[iteration].trace);
}

TEST(a_breakpoint_on_the_way_ends_a_step) {
    set_program(program);
    set_breakpoint((BreakpointSetting){.name = "call"});
    set_breakpoint((BreakpointSetting){.name = "result"});
    ck_assert_str_eq(run("n"), "breakpoint@call breakpoint@result");
}
