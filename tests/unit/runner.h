/* What the main function of every unit test program calls. */
#ifndef MOONSTEP_TESTS_RUNNER_H
#define MOONSTEP_TESTS_RUNNER_H

#include <check.h>
#include <stdlib.h>
#include <string.h>

#define ck_assert_contains(string, part)                                              \
    do {                                                                              \
        const char *whole_ = (string);                                                \
        ck_assert_msg(strstr(whole_, (part)), "\"%s\" lacks \"%s\"", whole_, (part)); \
    } while (0)

/* Runs a NULL-terminated list of cases, reports in TAP, and gives the exit status. */
static inline int run_cases(const char *name, TCase *const *cases) {
    enum {
        LOADED_MACHINE_SECONDS = 60
    };
    Suite *suite = suite_create(name);
    for (; *cases; cases++) {
        tcase_set_timeout(*cases, LOADED_MACHINE_SECONDS);
        suite_add_tcase(suite, *cases);
    }
    SRunner *runner = srunner_create(suite);
    srunner_set_tap(runner, "-");
    srunner_run_all(runner, CK_SILENT);
    int status = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0
                     ? EXIT_SUCCESS
                     : EXIT_FAILURE;
    srunner_free(runner);
    return status;
}

#endif
