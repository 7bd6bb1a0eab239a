#include "dap/crash_folder.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "dap/snapshot_requests.h"
#include "network/log.h"
#include "platform/files.h"
#include "platform/life_cycle.h"
#include "platform/private_file.h"

enum {
    FILE_LIMIT = 20,
    /* These two are for errors that the host catches. Each copy needs as much memory as the heap.
     */
    PLACE_LIMIT = 100,
    COPY_LIMIT = 4,
    /* After this the process ends, and leaves its copies to finish by themselves. */
    WAIT_LIMIT_MILLISECONDS = 60 * 1000,
    OWNER_ONLY_FOLDER = 0700,
};

/* For the older files together. A new one may be as large again. */
static const uint64_t KEPT_SIZE_LIMIT = UINT64_C(4) << 30;

static const char NAME_PATTERN[] = "crash-????????T??????Z-*-*.moonstep";

/* The server's lock guards it. */
typedef struct CrashFolder {
    char path[PRIVATE_PATH_CAPACITY];
    ARRAY(uint64_t) places;
    ARRAY(ProcessCopy *) copies;
    unsigned file_count;
    bool has_told_of_places;
    bool has_told_of_copies;
} CrashFolder;

/* ---- The files ---- */

static void make_folders(char *path) {
    for (char *end = path + files_root_length(path); *end;) {
        end += 1 + strcspn(end + 1, "/");
        char separator = *end;
        *end = '\0';
        uv_fs_t request;
        uv_fs_mkdir(NULL, &request, path, OWNER_ONLY_FOLDER, NULL);
        uv_fs_req_cleanup(&request);
        *end = separator;
    }
}

/* 0 if it is no regular file. */
static uint64_t size_of(const char *path) {
    uv_fs_t request;
    bool is_file = uv_fs_lstat(NULL, &request, path, NULL) == 0 &&
                   (request.statbuf.st_mode & S_IFMT) == S_IFREG;
    uint64_t size = is_file ? request.statbuf.st_size : 0;
    uv_fs_req_cleanup(&request);
    return size;
}

static int compare_newest_first(const void *one, const void *other) {
    return strcmp(((const Text *)other)->bytes, ((const Text *)one)->bytes);
}

/* The names begin with the time. The newest file always stays. */
static void remove_old_files(const char *folder) {
    ARRAY(Text) paths = {0};
    uv_fs_t request;
    uv_dirent_t entry;
    bool is_listed = uv_fs_scandir(NULL, &request, folder, 0, NULL) >= 0;
    while (is_listed && uv_fs_scandir_next(&request, &entry) == 0) {
        Text path = {0};
        text_format(&path, "%s/%s", folder, entry.name);
        if (path.failed || !files_name_matches(entry.name, NAME_PATTERN) ||
            !ARRAY_PUSH(&paths, path)) {
            text_free(&path);
        }
    }
    uv_fs_req_cleanup(&request);
    if (paths.count > 0) {
        qsort(paths.items, paths.count, sizeof(Text), compare_newest_first);
    }
    uint64_t older_size = 0;
    for (size_t index = 0; index < paths.count; index++) {
        older_size += index > 0 ? size_of(paths.items[index].bytes) : 0;
        if (index >= FILE_LIMIT || older_size > KEPT_SIZE_LIMIT) {
            uv_fs_unlink(NULL, &request, paths.items[index].bytes, NULL);
            uv_fs_req_cleanup(&request);
        }
        text_free(&paths.items[index]);
    }
    ARRAY_FREE(&paths);
}

/* In a container that restarts, the time and the process's number may both repeat. */
static void choose_path(CrashFolder *folder, Text *path) {
    char date[sizeof "20270102T130237Z"] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){time(NULL)}, &parts)) {
        (void)strftime(date, sizeof date, "%Y%m%dT%H%M%SZ", &parts);
    }
    do {
        text_truncate(path, 0);
        text_format(path, "%s/crash-%s-%d-%03u.moonstep", folder->path, date, (int)uv_os_getpid(),
                    ++folder->file_count);
    } while (!path->failed && size_of(path->bytes) > 0);
}

/* ---- The copies ---- */

static void tell_of_failure(const CrashFolder *folder, const char *failure) {
    log_warning("cannot save a crash file in %s: %s", folder->path, failure);
}

/* Under the lock. An old file goes only once a new one is whole. */
static void collect_copies(CrashFolder *folder) {
    for (size_t index = folder->copies.count; index-- > 0;) {
        CopyStatus status = process_copy_status(folder->copies.items[index]);
        if (!status.has_ended) {
            continue;
        }
        if (status.failure) {
            tell_of_failure(folder, status.failure);
        } else {
            remove_old_files(folder->path);
        }
        process_copy_free(folder->copies.items[index]);
        ARRAY_REMOVE(&folder->copies, index);
    }
}

/* A container or a service manager kills what is left when its main process ends. */
static void await_copies(Server *server) {
    for (int waited = 0; waited < WAIT_LIMIT_MILLISECONDS; waited++) {
        server_lock(server);
        collect_copies(server->crash_folder);
        size_t count = server->crash_folder->copies.count;
        server_unlock(server);
        if (count == 0) {
            return;
        }
        uv_sleep(1);
    }
}

/* Lua raises a lack of memory past every handler, so only its outcome shows: an interpreter closes
 * its state and fails. A plain os.exit leaves the state open, and a client has seen for itself. */
static void explain_missing_file(Server *server, int status) {
    int code = 0;
    server_lock(server);
    if (life_cycle_exit_code(status, &code) && code == EXIT_FAILURE && server->targets.count == 0 &&
        server->last_stop == 0 && server->crash_folder->file_count == 0) {
        log_warning("the program failed, but has no crash file: none can be saved for 'not enough "
                    "memory', a script that does not load, or os.exit");
    }
    server_unlock(server);
}

static void await_copies_at_exit(int status, void *server) {
    await_copies(server);
    explain_missing_file(server, status);
}

void crash_folder_after_fork(Server *server) {
    CrashFolder *folder = server->crash_folder;
    while (folder && folder->copies.count > 0) {
        process_copy_free(folder->copies.items[--folder->copies.count]);
    }
}

/* ---- Setting it, and saving ---- */

bool crash_folder_set(Server *server, const char *path) {
    char *portable = files_copy_path(path);
    char base[PRIVATE_PATH_CAPACITY];
    bool has_base =
        portable && files_root_length(portable) == 0 && files_current_folder(base, sizeof base);
    server_lock(server);
    CrashFolder *folder = portable ? server->crash_folder : NULL;
    if (portable && !folder && (folder = calloc(1, sizeof *folder))) {
        server->crash_folder = folder;
        life_cycle_on_exit(await_copies_at_exit, server);
    }
    if (folder) {
        Text whole = {0};
        text_format(&whole, "%s%s%s", has_base ? base : "", has_base ? "/" : "", portable);
        /* One that is cut here leaves no room for a name, and so is refused as too long. */
        snprintf(folder->path, sizeof folder->path, "%s", whole.failed ? portable : whole.bytes);
        text_free(&whole);
        server_settings_changed(server);
    }
    server_unlock(server);
    free(portable);
    return folder != NULL;
}

static bool admits_place(CrashFolder *folder, uint64_t place, bool is_fatal) {
    for (size_t index = 0; index < folder->places.count; index++) {
        if (folder->places.items[index] == place) {
            return false;
        }
    }
    if (!is_fatal && folder->places.count >= PLACE_LIMIT) {
        if (!folder->has_told_of_places) {
            log_warning("errors at %d places have crash files: only a fatal one gets another",
                        PLACE_LIMIT);
        }
        folder->has_told_of_places = true;
        return false;
    }
    if (!is_fatal && folder->copies.count >= COPY_LIMIT) {
        if (!folder->has_told_of_copies) {
            log_warning("%d crash files are being written: this error gets one if it comes again",
                        COPY_LIMIT);
        }
        folder->has_told_of_copies = true;
        return false;
    }
    return ARRAY_PUSH(&folder->places, place);
}

/* A line whose error the host has survived may yet end the program. */
bool crash_folder_admits(Server *server, uint64_t place, bool is_fatal) {
    server_lock(server);
    collect_copies(server->crash_folder);
    bool is_admitted = admits_place(server->crash_folder, is_fatal ? ~place : place, is_fatal);
    server_unlock(server);
    return is_admitted;
}

/* The folder is made only now, so that it belongs to the user that a worker has become. */
void crash_folder_save(Target *target, const Stop *stop) {
    Server *server = target->server;
    bool is_fatal = stop->filter == FILTER_UNCAUGHT;
    Text path = {0};
    server_lock(server);
    CrashFolder *folder = server->crash_folder;
    make_folders(folder->path);
    /* A process that was killed has not removed what its last files made too many. */
    remove_old_files(folder->path);
    choose_path(folder, &path);
    server_unlock(server);

    const char *failure = "there is not enough memory";
    SnapshotOrder order = {stop, is_fatal ? "a fatal error" : "an error that the host caught",
                           .path = path.bytes};
    ProcessCopy *copy = path.failed ? NULL : snapshot_begin(target, order, &failure);
    text_free(&path);

    server_lock(server);
    if (!copy || !ARRAY_PUSH(&folder->copies, copy)) {
        process_copy_free(copy);
        tell_of_failure(folder, failure);
    }
    server_unlock(server);
    if (is_fatal) {
        await_copies(server);
    }
}
