#include "test.h"

#include <stdbool.h>

enum {
    /* For a sanitized test on a loaded machine. */
    TIME_LIMIT_SECONDS = 60,
};

static Suite *suite;

__attribute__((weak)) void test_set_up(void) {
}

__attribute__((weak)) void test_tear_down(void) {
}

/* Each file is one case. */
void test_add(const TTest *test, int count) {
    static const char *latest_file = "";
    static TCase *latest_case;
    if (!suite) {
        suite = suite_create("moonstep");
    }
    if (strcmp(latest_file, test->file) != 0) {
        latest_file = test->file;
        latest_case = tcase_create(basename(test->file));
        tcase_set_timeout(latest_case, TIME_LIMIT_SECONDS);
        tcase_add_checked_fixture(latest_case, test_set_up, test_tear_down);
        suite_add_tcase(suite, latest_case);
    }
    tcase_add_loop_test(latest_case, test, 0, count);
}

int main(void) {
    SRunner *runner = srunner_create(suite);
    srunner_set_tap(runner, "-");
    srunner_run_all(runner, CK_SILENT);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
