/* A profile in the formats that other tools draw. */
#include <inttypes.h>
#include <string.h>

#include "library/client.h"
#include "library/files.h"
#include "platform/files.h"
#include "profile/profile.h"

enum {
    SHORTEST_TICK_MICROSECONDS = 1000,
    TICK_LIMIT = 200 * 1000,
};

/* ---- Folded stacks: a line for each stack, with its microseconds ---- */

static void append_folded_name(const ProfiledFunction *function, Text *text) {
    size_t start = text->length;
    profile_append_label(function, text);
    for (size_t index = start; index < text->length; index++) {
        if (text->bytes[index] == ';') {
            text->bytes[index] = ',';
        }
    }
}

static void format_folded(const Profile *profile, Text *text) {
    const CallNode *nodes = profile->nodes.items;
    ARRAY(int) path = {0};
    for (int leaf = 0; leaf < (int)profile->nodes.count; leaf++) {
        if (nodes[leaf].microseconds == 0) {
            continue;
        }
        for (int node = leaf; node != PROFILE_ROOT; node = nodes[node].parent) {
            text->failed |= !ARRAY_PUSH(&path, nodes[node].function);
        }
        while (path.count > 0) {
            append_folded_name(&profile->functions.items[path.items[--path.count]], text);
            text_append_string(text, path.count > 0 ? ";" : " ");
        }
        text_format(text, "%" PRIu64 "\n", nodes[leaf].microseconds);
    }
    ARRAY_FREE(&path);
}

/* ---- The type Profiler.Profile of the Chrome DevTools Protocol ---- */

/* Its lines count from 0, and -1 stands for none. A path is absolute if the file is here. */
static cJSON *describe_function(const ProfiledFunction *function) {
    Text name = {0};
    Text path = {0};
    if (function->chunk) {
        text_append_string(&name, function->name ? function->name : "");
        client_source_path(&path, function->chunk);
    } else {
        profile_append_label(function, &name);
    }
    cJSON *frame = cJSON_CreateObject();
    cJSON_AddStringToObject(frame, "functionName", text_string(&name));
    cJSON_AddStringToObject(frame, "scriptId", "0");
    cJSON_AddStringToObject(frame, "url", text_string(&path));
    int line = function->first_line > 0 ? function->first_line - 1 : 0;
    cJSON_AddNumberToObject(frame, "lineNumber", function->chunk ? line : -1);
    cJSON_AddNumberToObject(frame, "columnNumber", function->chunk ? 0 : -1);
    text_free(&name);
    text_free(&path);
    return frame;
}

static cJSON *add_node(const Profile *profile, int index, cJSON *list) {
    static const ProfiledFunction root = {.name = "(root)"};
    cJSON *object = json_append_object(list);
    cJSON_AddNumberToObject(object, "id", index + 1);
    json_add(
        object, "callFrame",
        describe_function(index == PROFILE_ROOT
                              ? &root
                              : &profile->functions.items[profile->nodes.items[index].function]));
    cJSON_AddNumberToObject(object, "hitCount", 0);
    cJSON *children = cJSON_AddArrayToObject(object, "children");
    for (int child = profile->nodes.count > 0 ? profile->nodes.items[index].first_child
                                              : PROFILE_NONE;
         child != PROFILE_NONE; child = profile->nodes.items[child].next_sibling) {
        cJSON_AddItemToArray(children, cJSON_CreateNumber(child + 1));
    }
    return object;
}

static void increment(cJSON *object, const char *name) {
    cJSON *count = cJSON_GetObjectItemCaseSensitive(object, name);
    if (count) {
        cJSON_SetNumberHelper(count, count->valuedouble + 1);
    }
}

static void count_line(cJSON *node, int line) {
    cJSON *lines = cJSON_GetObjectItemCaseSensitive(node, "positionTicks");
    lines = lines ? lines : cJSON_AddArrayToObject(node, "positionTicks");
    cJSON *entry = lines ? lines->child : NULL;
    while (entry && json_integer(entry, "line", 0) != line) {
        entry = entry->next;
    }
    if (!entry) {
        entry = json_append_object(lines);
        cJSON_AddNumberToObject(entry, "line", line);
        cJSON_AddNumberToObject(entry, "ticks", 0);
    }
    increment(entry, "ticks");
}

/* Some viewers add up the times between samples, and others only count them. So the CPU time is
 * laid end to end, and cut into equal ticks. Gives how long they last. */
static uint64_t add_ticks(const Profile *profile, cJSON *const *nodes, cJSON *file) {
    uint64_t tick = profile->sampled / TICK_LIMIT;
    tick = tick > SHORTEST_TICK_MICROSECONDS ? tick : SHORTEST_TICK_MICROSECONDS;
    cJSON *samples = cJSON_AddArrayToObject(file, "samples");
    cJSON *deltas = cJSON_AddArrayToObject(file, "timeDeltas");
    uint64_t time = 0;
    uint64_t end = 0;
    for (size_t index = 0; index < profile->samples.count; index++) {
        ProfileSample sample = profile->samples.items[index];
        bool is_lua = profile->functions.items[profile->nodes.items[sample.node].function].chunk;
        for (end += sample.microseconds; time < end; time += tick) {
            cJSON_AddItemToArray(samples, cJSON_CreateNumber(sample.node + 1));
            cJSON_AddItemToArray(deltas, cJSON_CreateNumber(time == 0 ? 0 : (double)tick));
            increment(nodes[sample.node], "hitCount");
            if (is_lua && sample.line > 0) {
                count_line(nodes[sample.node], sample.line);
            }
        }
    }
    return time;
}

static void format_cpuprofile(const Profile *profile, Text *text) {
    size_t count = profile->nodes.count > 0 ? profile->nodes.count : 1;
    cJSON **nodes = (cJSON **)calloc(count, sizeof(cJSON *));
    if (!nodes) {
        text->failed = true;
        return;
    }
    cJSON *file = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(file, "nodes");
    for (size_t index = 0; index < count; index++) {
        nodes[index] = add_node(profile, (int)index, list);
    }
    cJSON_AddNumberToObject(file, "startTime", 0);
    cJSON_AddNumberToObject(file, "endTime", (double)add_ticks(profile, nodes, file));
    json_print(text, file);
    cJSON_Delete(file);
    free((void *)nodes);
}

/* ---- The file ---- */

typedef void ProfileFormatter(const Profile *profile, Text *text);

static ProfileFormatter *choose_formatter(const char *path, Text *error) {
    const char *ending = strrchr(files_base_name(path), '.');
    if (ending && strcmp(ending, ".cpuprofile") == 0) {
        return format_cpuprofile;
    }
    if (ending && strcmp(ending, ".folded") == 0) {
        return format_folded;
    }
    text_format(error, "cannot write %s: its name must end in .cpuprofile or .folded", path);
    return NULL;
}

static int write_all(uv_file file, const Text *text) {
    int status = text->failed ? UV_ENOMEM : 0;
    for (size_t done = 0; status >= 0 && done < text->length; done += (size_t)status) {
        uv_fs_t request;
        size_t rest = text->length - done;
        uv_buf_t buffer =
            uv_buf_init(text->bytes + done, rest < INT32_MAX ? (unsigned)rest : INT32_MAX);
        status = uv_fs_write(NULL, &request, file, &buffer, 1, -1, NULL);
        uv_fs_req_cleanup(&request);
    }
    return status < 0 ? status : 0;
}

/* With no text, it only tries whether a file can be made there. */
static bool replace_file(const char *path, const Text *text, Text *error) {
    Text pattern = {0};
    text_format(&pattern, "%s.XXXXXX", path);
    bool is_folder = false;
    file_examine(path, &is_folder);
    uv_fs_t creation;
    uv_file file = uv_fs_mkstemp(NULL, &creation, text_string(&pattern), NULL);
    int status = file;
    if (file >= 0) {
        status = is_folder ? UV_EISDIR : text ? write_all(file, text) : 0;
        file_close(file);
        uv_fs_t request;
        if (text && status == 0) {
            status = uv_fs_rename(NULL, &request, creation.path, path, NULL);
            uv_fs_req_cleanup(&request);
        }
        if (!text || status < 0) {
            uv_fs_unlink(NULL, &request, creation.path, NULL);
            uv_fs_req_cleanup(&request);
        }
    }
    uv_fs_req_cleanup(&creation);
    text_free(&pattern);
    if (status < 0) {
        text_format(error, "cannot write %s: %s", path, uv_strerror(status));
    }
    return status == 0;
}

bool profile_check_path(const char *path, Text *error) {
    return choose_formatter(path, error) && replace_file(path, NULL, error);
}

bool profile_save(const Profile *profile, const char *path, Text *error) {
    ProfileFormatter *format = choose_formatter(path, error);
    if (!format) {
        return false;
    }
    Text text = {0};
    format(profile, &text);
    bool is_saved = replace_file(path, &text, error);
    text_free(&text);
    return is_saved;
}
