#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test.h"
#include "transport/records.h"

static char parent[] = "/tmp/moonstep-test-XXXXXX";
static Text error;

void test_set_up(void) {
    ck_assert(mkdtemp(parent) && chdir(parent) == 0);
    setenv("MOONSTEP_RUNTIME_DIR", "records", true);
}

/* Fails if a record is left. */
void test_tear_down(void) {
    ck_assert(rmdir("records") == 0 && rmdir(parent) == 0);
}

TEST(a_record_lasts_until_it_is_withdrawn) {
    ServerRecords records = {0};
    ServerRecord found;
    ck_assert(record_publish(&(Address){"::1", 4711}, true, &error));
    ck_assert(records_list(&records, &error));
    ck_assert_uint_eq(records.count, 1);
    ck_assert_int_eq(records.items[0].pid, getpid());
    ck_assert(record_find(getpid(), &found, &error));
    ck_assert_str_eq(found.address.host, "::1");
    ck_assert(found.address.port == 4711 && found.needs_token);
    ck_assert_contains(found.command, "test-records");
    record_withdraw();
    ck_assert(!record_find(getpid(), &found, &error));
    ck_assert_uint_eq(error.length, 0);
    ARRAY_FREE(&records);
}

/* The pid of a child that has not been waited for is still in use. */
TEST(a_stale_record_is_removed) {
    pid_t child = fork();
    if (child == 0) {
        _exit(!record_publish(&(Address){.port = 1}, false, &error));
    }
    siginfo_t end;
    ck_assert(waitid(P_PID, (id_t)child, &end, WEXITED | WNOWAIT) == 0 && end.si_status == 0);
    ServerRecords records = {0};
    ck_assert(records_list(&records, &error));
    ck_assert_uint_eq(records.count, 0);
}

static void expect_distrust(void) {
    text_free(&error);
    ck_assert(!record_publish(&(Address){0}, false, &error));
    ck_assert(!records_list(&(ServerRecords){0}, &error));
    ck_assert_contains(error.bytes, "not a private directory");
}

TEST(a_directory_that_others_control_is_not_used) {
    ck_assert(mkdir("real", S_IRWXU) == 0 && symlink("real", "records") == 0);
    expect_distrust();
    ck_assert(unlink("records") == 0 && rename("real", "records") == 0);
    ck_assert(chmod("records", S_IRWXU | S_IWOTH) == 0);
    expect_distrust();
    if (geteuid() == 0) {
        ck_assert(chmod("records", S_IRWXU) == 0 && chown("records", 1, 1) == 0);
        expect_distrust();
    }
}
