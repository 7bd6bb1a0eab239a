/* The entry that writes a file by itself, as it would at a breakpoint or an error with no client.
 */
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver.h"
#include "snapshots/reader.h"

static char folder[] = "/tmp/moonstep-test-XXXXXX";
static char path[sizeof folder + sizeof "/crash.moonstep"];
static SnapshotOrder order;
static char failure[256];

static void save(State *state) {
    const char *refusal = NULL;
    ProcessCopy *copy = state_snapshot(state, order, &refusal);
    ck_assert_msg(copy, "%s", refusal);
    CopyStatus status;
    while (!(status = process_copy_status(copy)).has_ended) {
        usleep(1000);
    }
    snprintf(failure, sizeof failure, "%s", status.failure ? status.failure : "");
    process_copy_free(copy);
}

static void crash(uint64_t size_limit) {
    strcpy(folder + strlen(folder) - strlen("XXXXXX"), "XXXXXX");
    ck_assert(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/crash.moonstep", folder);
    order = (SnapshotOrder){.path = path, .size_limit = size_limit, .occasion = "a test"};
    set_program("large = ('x'):rep(1 << 20)\n"
                "error('fatal', 0) -- @raise\n");
    set_filter("all", NULL);
    at_each_stop = save;
    ck_assert_str_eq(run(""), "all@raise failed");
    at_each_stop = NULL;
}

TEST(a_snapshot_at_an_error_is_a_private_file) {
    crash(0);
    ck_assert_str_eq(failure, "");
    struct stat status;
    ck_assert(stat(path, &status) == 0 && (status.st_mode & 0777) == 0600);
    Text error = {0};
    Snapshot *snapshot = snapshot_open(path, &error);
    ck_assert_msg(snapshot, "%s", text_string(&error));
    SavedText text = snapshot_text(snapshot, snapshot_find_fact(snapshot, "error"));
    ck_assert(text.length == strlen("fatal") && memcmp(text.bytes, "fatal", text.length) == 0);
    SavedValue large =
        snapshot_find_field(snapshot, snapshot_find_fact(snapshot, "globals"), "large");
    ck_assert_uint_eq(snapshot_text(snapshot, large).length, 1 << 20);
    snapshot_close(snapshot);
    ck_assert(unlink(path) == 0 && rmdir(folder) == 0);
}

TEST(a_snapshot_past_its_limit_leaves_nothing) {
    crash(1 << 19);
    ck_assert_contains(failure, "larger than its limit");
    ck_assert(rmdir(folder) == 0);
}

/* The system would end a process that got SIGXFSZ. */
TEST(a_write_that_fails_harms_nothing) {
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 19, limit.rlim_max});
    crash(0);
    setrlimit(RLIMIT_FSIZE, &limit);
    ck_assert_contains(failure, "too large");
    ck_assert(rmdir(folder) == 0);
}
