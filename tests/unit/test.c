#include "test.h"

enum {
    FILE_LIMIT = 64
};

/* One case for each file, and a NULL after them. */
static TCase *cases[FILE_LIMIT + 1];

__attribute__((weak)) void test_set_up(void) {
}

__attribute__((weak)) void test_tear_down(void) {
}

void test_add(const TTest *test) {
    static const char *latest_file = "";
    static int count;
    if (strcmp(latest_file, test->file) != 0) {
        if (count == FILE_LIMIT)
            abort();
        latest_file = test->file;
        cases[count] = tcase_create(basename(test->file));
        tcase_add_checked_fixture(cases[count++], test_set_up, test_tear_down);
    }
    tcase_add_test(cases[count - 1], test);
}

int main(void) {
    return run_cases("moonstep", cases);
}
