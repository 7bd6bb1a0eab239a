/* Tests that add themselves to their program, whose main function comes from `unit_main`:
 *
 *     TEST(an_empty_table_has_no_length) { ck_assert_int_eq(...); }
 *
 * Each runs in its own process. CK_RUN_CASE=file.c runs one file's tests, and CK_FORK=no suits gdb.
 */
#ifndef MOONSTEP_TESTS_TEST_H
#define MOONSTEP_TESTS_TEST_H

#include <check.h>
#include <stdlib.h>
#include <string.h>

/* Runs once for each `iteration` below `count`. */
#define TEST_EACH(name, count)                                       \
    static void name(int iteration);                                 \
    __attribute__((constructor)) static void add_##name(void) {      \
        static const TTest test = {#name, name, __FILE__, __LINE__}; \
        test_add(&test, (count));                                    \
    }                                                                \
    static void name(int iteration CK_ATTRIBUTE_UNUSED)

#define TEST(name) TEST_EACH(name, 1)

#define ck_assert_contains(string, part) \
    ck_assert_msg(strstr((string), (part)), "\"%s\" lacks \"%s\"", (string), (part))

void test_add(const TTest *test, int count);

/* A program may define these, to run before and after each of its tests. */
void test_set_up(void);
void test_tear_down(void);

#endif
