#include "driver.h"

static const char program[] = "local total = 0\n"
                              "local function add(n)\n"
                              "    -- @comment\n"
                              "    total = total + n -- @add\n"
                              "end\n"
                              "for i = 1, 6 do\n"
                              "    add(i) -- @call\n"
                              "end\n"
                              "return total -- @last\n"
                              "-- @after\n";

TEST(a_breakpoint_stops_at_each_visit) {
    set_program(program);
    set_breakpoint((BreakpointSetting){.name = "add", .condition = "n > 4"});
    set_breakpoint((BreakpointSetting){.name = "last"});
    ck_assert_str_eq(run(""), "breakpoint@add breakpoint@add breakpoint@last");
}

TEST(a_line_without_code_moves_down) {
    set_program(program);
    set_breakpoint((BreakpointSetting){.name = "comment", .hit_condition = "1"});
    ck_assert_str_eq(run(""), "breakpoint@add");
    ck_assert_str_eq(last_placement(), "@add");
}

TEST(a_line_after_all_code_has_a_problem) {
    set_program(program);
    set_breakpoint((BreakpointSetting){.name = "after"});
    ck_assert_str_eq(run(""), "");
    ck_assert_contains(last_placement(), "no code");
}

static const char *const hit_rules[][2] = {
    {"2", "log:2"},         {">= 5", "log:5 log:6"}, {"> 5", "log:6"},
    {"< 3", "log:1 log:2"}, {"<= 1", "log:1"},       {"% 3", "log:3 log:6"},
};

TEST_EACH(a_hit_condition_picks_hits, COUNT_OF(hit_rules)) {
    set_program(program);
    set_breakpoint((BreakpointSetting){
        .name = "call", .hit_condition = hit_rules[iteration][0], .log_message = "{i}"});
    ck_assert_str_eq(run(""), hit_rules[iteration][1]);
}

TEST(only_hits_that_pass_the_condition_count) {
    set_program(program);
    set_breakpoint((BreakpointSetting){
        .name = "add", .condition = "n % 2 == 0", .hit_condition = "2", .log_message = "{total}"});
    ck_assert_str_eq(run(""), "log:6");
}

TEST(a_malformed_hit_condition_is_refused) {
    set_program(program);
    set_breakpoint((BreakpointSetting){.name = "add", .hit_condition = "often"});
    ck_assert_str_eq(run(""), "");
    ck_assert_contains(last_placement(), "A hit condition is a number");
}

TEST(a_failing_condition_is_reported_once_and_never_stops) {
    set_program(program);
    set_breakpoint((BreakpointSetting){.name = "add", .condition = "n.field"});
    const char *trace = run("");
    ck_assert_contains(trace, "log:The condition 'n.field' failed");
    ck_assert(!strstr(trace + 1, "log:") && !strstr(trace, "breakpoint@"));
}
