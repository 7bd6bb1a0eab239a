#include "driver.h"

/* The driver calls it with lua_pcall, as a host does. */
static const char program[] = "pcall(function() error('caught') end) -- @pcall\n"
                              "coroutine.resume(coroutine.create(function()\n"
                              "    error('resumed', 0) -- @resume\n"
                              "end))\n"
                              "coroutine.wrap(function()\n"
                              "    error('fatal', 0) -- @wrap\n"
                              "end)()\n";

static const char *const cases[][2] = {
    {"host", "host@wrap failed"},
    {"coroutine", "coroutine@resume failed"},
    {"all", "all@pcall all@resume all@wrap failed"},
};

TEST_EACH(a_filter_stops_once_for_each_of_its_errors, COUNT_OF(cases)) {
    set_program(program);
    set_filter(cases[iteration][0], NULL);
    ck_assert_str_eq(run(""), cases[iteration][1]);
}

TEST(the_narrowest_filter_names_the_stop) {
    set_program(program);
    set_filter("all", NULL);
    set_filter("coroutine", NULL);
    ck_assert_str_eq(run(""), "all@pcall coroutine@resume all@wrap failed");
}

TEST(a_condition_sees_the_error) {
    set_program(program);
    set_filter("all", "error == 'resumed'");
    ck_assert_str_eq(run(""), "all@resume failed");
}

TEST(uncaught_covers_the_host_in_a_program_that_waited) {
    set_program(program);
    set_filter("uncaught", NULL);
    ck_assert_contains(run(""), "'coroutine' is off: resumed uncaught@wrap failed");
}

TEST(uncaught_never_stops_a_service_that_would_survive) {
    was_awaited = false;
    set_program(program);
    set_filter("uncaught", NULL);
    const char *trace = run("");
    ck_assert_contains(trace, "'host' is off: fatal failed");
    ck_assert(!strchr(trace, '@'));
}

TEST(an_unknown_filter_is_refused) {
    set_program(program);
    set_filter("some", NULL);
    ck_assert_str_eq(run(""), "failed");
    ck_assert_contains(last_placement(), "The exception filters are");
}
