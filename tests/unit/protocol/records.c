#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test.h"
#include "transport/records.h"

static char parent[] = "/tmp/moonstep-test-XXXXXX";
static Text error;
static PidFile file;

void test_set_up(void) {
    ck_assert(mkdtemp(parent) && chdir(parent) == 0);
    setenv("MOONSTEP_RUNTIME_DIR", "records", true);
}

/* Fails if a record is left. */
void test_tear_down(void) {
    ck_assert(rmdir("records") == 0 && rmdir(parent) == 0);
}

static bool find(int pid, ServerRecord *found) {
    ServerRecords records = {0};
    ck_assert(records_list(&records, &error));
    const ServerRecord *record = records_find(&records, pid);
    *found = record ? *record : (ServerRecord){0};
    ARRAY_FREE(&records);
    return record != NULL;
}

TEST(a_record_lasts_until_it_is_replaced_or_withdrawn) {
    ServerRecord found;
    for (int needs_token = 0; needs_token < 2; needs_token++) {
        ck_assert(
            record_publish(&file, &(Address){.host = "::1", .port = 4711}, needs_token, &error));
        ck_assert(find(getpid(), &found));
        ck_assert_str_eq(found.address.host, "::1");
        ck_assert(found.address.port == 4711 && found.needs_token == needs_token);
    }
    pid_file_withdraw(&file);
    ck_assert(!find(getpid(), &found));
}

/* The pid of a child that has not been waited for is still in use. */
TEST(a_stale_record_is_removed) {
    pid_t child = fork();
    if (child == 0) {
        _exit(!record_publish(&file, &(Address){.port = 1}, false, &error));
    }
    siginfo_t end;
    ck_assert(waitid(P_PID, (id_t)child, &end, WEXITED | WNOWAIT) == 0 && end.si_status == 0);
    ck_assert(!find(child, &(ServerRecord){0}));
}

static void expect_distrust(void) {
    text_free(&error);
    ck_assert(!record_publish(&file, &(Address){0}, false, &error));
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
