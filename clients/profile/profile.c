#include "profile/profile.h"

#include <limits.h>
#include <string.h>

#include "text/hash.h"

typedef ARRAY(int) Indices;

static uint64_t read_count(const cJSON *object, const char *name, int64_t limit) {
    int64_t count = json_integer(object, name, 0);
    return count > 0 && count <= limit ? (uint64_t)count : 0;
}

static char *copy_member(Profile *profile, const cJSON *object, const char *name) {
    const char *string = json_string(object, name, NULL);
    char *copy = string ? strdup(string) : NULL;
    profile->lacks_memory |= string && !copy;
    return copy;
}

/* A Lua function is the same in every process, and before and after its name has been found. */
static uint64_t key_of(const cJSON *description) {
    const char *chunk = json_string(description, "chunk", NULL);
    Text identity = {0};
    text_format(&identity, "%s %d %d %s", json_string(description, "kind", ""),
                (int)read_count(description, "lineDefined", INT_MAX),
                (int)read_count(description, "lastLineDefined", INT_MAX),
                chunk ? chunk : json_string(description, "name", ""));
    uint64_t key = hash_bytes(text_string(&identity), identity.length);
    text_free(&identity);
    return key;
}

static int find_function(Profile *profile, const cJSON *description) {
    uint64_t key = key_of(description);
    size_t index = 0;
    while (index < profile->functions.count && profile->functions.items[index].key != key) {
        index++;
    }
    if (index == profile->functions.count &&
        !ARRAY_PUSH(&profile->functions,
                    (ProfiledFunction){
                        .key = key,
                        .chunk = copy_member(profile, description, "chunk"),
                        .first_line = (int)read_count(description, "lineDefined", INT_MAX),
                        .is_c = strcmp(json_string(description, "kind", ""), "C") == 0,
                    })) {
        profile->lacks_memory = true;
        return PROFILE_NONE;
    }
    ProfiledFunction *function = &profile->functions.items[index];
    function->name = function->name ? function->name : copy_member(profile, description, "name");
    return (int)index;
}

static int add_node(Profile *profile, int parent, int function) {
    int sibling = parent == PROFILE_NONE ? PROFILE_NONE : profile->nodes.items[parent].first_child;
    if (!ARRAY_PUSH(&profile->nodes, (CallNode){function, parent, PROFILE_NONE, sibling, 0})) {
        profile->lacks_memory = true;
        return PROFILE_NONE;
    }
    int node = (int)profile->nodes.count - 1;
    if (parent != PROFILE_NONE) {
        profile->nodes.items[parent].first_child = node;
    }
    return node;
}

static int find_child(Profile *profile, int parent, int function) {
    int node = profile->nodes.items[parent].first_child;
    while (node != PROFILE_NONE && profile->nodes.items[node].function != function) {
        node = profile->nodes.items[node].next_sibling;
    }
    return node == PROFILE_NONE ? add_node(profile, parent, function) : node;
}

static int find_node(Profile *profile, const cJSON *stack, const Indices *functions) {
    int node =
        profile->nodes.count > 0 ? PROFILE_ROOT : add_node(profile, PROFILE_NONE, PROFILE_NONE);
    const cJSON *frame = NULL;
    cJSON_ArrayForEach(frame, stack) {
        bool is_listed = json_is_integer(frame) && frame->valuedouble >= 0 &&
                         frame->valuedouble < (double)functions->count;
        if (!is_listed || profile->lacks_memory) {
            return PROFILE_NONE;
        }
        node = find_child(profile, node, functions->items[frame->valueint]);
    }
    return node;
}

static void add_sample(Profile *profile, const cJSON *description, const Indices *functions) {
    ProfileSample sample = {find_node(profile, json_member(description, "stack"), functions),
                            (int)read_count(description, "line", INT_MAX),
                            read_count(description, "microseconds", UINT32_MAX)};
    if (sample.node == PROFILE_NONE || sample.node == PROFILE_ROOT || sample.microseconds == 0) {
        return;
    }
    if (!ARRAY_PUSH(&profile->samples, sample)) {
        profile->lacks_memory = true;
        return;
    }
    profile->nodes.items[sample.node].microseconds += sample.microseconds;
    profile->sampled += sample.microseconds;
    profile->compiled += json_is_true(description, "compiled") ? sample.microseconds : 0;
    profile->uncertain += json_is_true(description, "uncertain") ? sample.microseconds : 0;
}

void profile_add(Profile *profile, const cJSON *batch) {
    Indices functions = {0};
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, json_member(batch, "functions")) {
        int function = find_function(profile, item);
        profile->lacks_memory |= !ARRAY_PUSH(&functions, function);
    }
    cJSON_ArrayForEach(item, json_member(batch, "samples")) {
        add_sample(profile, item, &functions);
    }
    ARRAY_FREE(&functions);
    profile->used += read_count(batch, "microseconds", UINT32_MAX);
    profile->is_from_outside |= json_is_true(batch, "outside");
    const char *note = json_string(batch, "note", NULL);
    if (note) {
        profile->notes = profile->notes ? profile->notes : cJSON_CreateArray();
        cJSON_AddItemToArray(profile->notes, cJSON_CreateString(note));
    }
}

void profile_free(Profile *profile) {
    for (size_t index = 0; index < profile->functions.count; index++) {
        free(profile->functions.items[index].name);
        free(profile->functions.items[index].chunk);
    }
    ARRAY_FREE(&profile->functions);
    ARRAY_FREE(&profile->nodes);
    ARRAY_FREE(&profile->samples);
    cJSON_Delete(profile->notes);
    *profile = (Profile){0};
}

void profile_append_label(const ProfiledFunction *function, Text *text) {
    const char *name = function->name ? function->name : "function";
    text_append_line(text, name);
    if (function->chunk) {
        text_append_string(text, " ");
        text_append_line(text, function->chunk);
    }
    if (function->chunk && function->first_line > 0) {
        text_format(text, ":%d", function->first_line);
    }
    text_append_string(text, function->is_c ? " [C]" : "");
}
