#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "dap/message.h"
#include "project.h"
#include "sources/catalog.h"
#include "text/hash.h"

static void load_and_drop(const char *name, size_t length) {
    ChunkDescription description = {.name = name, .name_length = length, .just_loaded = true};
    sources_release(sources, sources_register(sources, &description));
}

static void load_numbered_string(int number) {
    char code[32];
    load_and_drop(code, (size_t)snprintf(code, sizeof code, "return %d", number));
}

static int count_loaded(void) {
    cJSON *body = dap_sources_loaded(sources);
    int count = cJSON_GetArraySize(json_member(body, "sources"));
    cJSON_Delete(body);
    return count;
}

TEST(idle_chunks_are_bounded_in_number_and_held_ones_stay) {
    MAKE_FILES("held.lua", "dropped.lua");
    Chunk *held = load("@held.lua");
    load_and_drop("@dropped.lua", strlen("@dropped.lua"));
    for (int number = 0; number < 2 * REGISTRY_IDLE_CHUNK_LIMIT; number++) {
        load_numbered_string(number);
    }
    ck_assert_int_eq(count_loaded(), REGISTRY_IDLE_CHUNK_LIMIT + 1);
    ck_assert(binds(held, "$/held.lua"));
    ck_assert_contains(take_events(), "'reason':'removed','source':{'name':'dropped.lua'");
}

TEST(idle_chunks_are_bounded_in_bytes) {
    enum {
        COUNT = 5,
        SIZE = REGISTRY_IDLE_BYTE_LIMIT / (COUNT - 1)
    };
    char *code = memset(malloc(SIZE), ';', SIZE);
    for (int number = 0; number < COUNT; number++) {
        load_and_drop(code, SIZE - number);
    }
    free(code);
    ck_assert_int_lt(count_loaded(), COUNT);
    ck_assert_int_gt(count_loaded(), 0);
}

TEST(a_file_past_the_limit_binds_but_is_not_read) {
    MAKE_FILES("huge.lua");
    ck_assert_int_eq(truncate("huge.lua", SOURCE_FILE_LIMIT + 1), 0);
    ck_assert(binds(load("@huge.lua"), "$/huge.lua"));
    ck_assert_contains(request_source("{'source':{'path':'$/huge.lua'}}"), "not available");
}

TEST(a_client_can_name_only_so_many_documents) {
    cJSON *source = cJSON_CreateObject();
    cJSON *reference = cJSON_AddNumberToObject(source, "sourceReference", 0);
    const char *error = NULL;
    int count = 0;
    do {
        cJSON_SetNumberValue(reference, count + 1);
    } while (dap_sources_open(sources, source, &error) && ++count <= EDITOR_DOCUMENT_LIMIT);
    cJSON_Delete(source);
    ck_assert_int_eq(count, EDITOR_DOCUMENT_LIMIT);
    ck_assert_contains(error, formatted("at most %d", EDITOR_DOCUMENT_LIMIT));
    ck_assert_int_eq(open_path(formatted("/%020000d", 0)), 0);
}

TEST(settings_lists_are_bounded) {
    Text list = {0};
    for (int count = 0; count < SOURCE_LIST_LIMIT; count++) {
        text_append_string(&list, ",'a'");
    }
    ck_assert_ptr_null(attach(formatted("{'skipFiles':[%s]}", list.bytes + 1)));
    ck_assert_contains(attach(formatted("{'skipFiles':['a'%s]}", list.bytes)),
                       formatted("at most %d", SOURCE_LIST_LIMIT));
    text_free(&list);
}

TEST(the_search_of_folders_ends_at_its_limit) {
    MAKE_FILES("a/1.lua", "a/2.lua", "a/3.lua");
    Workspace workspace = {.entries_seen = WORKSPACE_ENTRY_LIMIT - 3};
    ck_assert(workspace_add(&workspace, expand("$/a")));
    ck_assert_uint_eq(workspace.files.count, 2);
    workspace_free(&workspace);
}

static void leave_entries(size_t count) {
    sources->editor.workspace.entries_seen = WORKSPACE_ENTRY_LIMIT - count;
}

TEST(a_name_is_not_taken_for_unique_after_a_search_that_was_cut_short) {
    MAKE_FILES("a/x.lua", "a/z/x.lua", "a/z/y.lua");
    leave_entries(4);
    Chunk *chunk = load("@x.lua");
    ck_assert_contains(shown_source(chunk), "ambiguous chunk name");
    ck_assert_contains(shown_source(load("@y.lua")), "the search of folders ended at its limit");
    take_events();
    ck_assert(binds(chunk, "$/a/x.lua"));
    shown_source(chunk);
    ck_assert_contains(take_events(), "may have missed a file");
}

TEST(a_partial_path_says_that_the_search_was_cut_short) {
    MAKE_FILES("a/x.lua");
    leave_entries(0);
    ck_assert_contains(why_unbound("x.lua"), "ended at its limit of 100000 entries");
    ck_assert(binds(load("@a/x.lua"), "x.lua"));
    ck_assert_contains(take_events(), "may have missed a file");
}

static void *load_many(void *unused) {
    for (int number = 0; number < 2000; number++) {
        load_numbered_string(number);
    }
    return unused;
}

TEST(threads_share_chunks_while_clients_come_and_go) {
    pthread_t threads[3];
    for (int index = 0; index < 3; index++) {
        ck_assert_int_eq(pthread_create(&threads[index], NULL, load_many, NULL), 0);
    }
    for (int round = 0; round < 100; round++) {
        attach("{'skipFiles':['a']}");
        why_unbound("$/a.lua");
    }
    for (int index = 0; index < 3; index++) {
        pthread_join(threads[index], NULL);
    }
    ck_assert_int_eq(count_loaded(), 2000);
}
