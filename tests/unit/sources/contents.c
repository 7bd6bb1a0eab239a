#include "project.h"

TEST(a_string_is_served_by_reference_and_takes_breakpoints) {
    static const char code[] = "\n---@type number\nlocal a = 1\n\nreturn a";
    Chunk *chunk = load(code);
    ck_assert_str_eq(shown_source(chunk),
                     "{'name':'[string \\'---@type number...\\']','sourceReference':1}");
    ck_assert_str_eq(request_source("{'sourceReference':1}"), code);
    ck_assert_str_eq(request_source("{'source':{'sourceReference':1},'sourceReference':0}"), code);
    ck_assert(sources_matches(sources, chunk, open_source("{'path':'a','sourceReference':1}")));
    ck_assert(!sources_matches(sources, load("return 2"), open_source("{'sourceReference':1}")));
    ck_assert_ptr_eq(load(code), chunk);
}

TEST(texts_under_one_name_stay_apart) {
    Chunk *first = load_as("=plugin", (ChunkDescription){.text = "return 1", .just_loaded = true});
    Chunk *second = load_as("=plugin", (ChunkDescription){.text = "return 2", .just_loaded = true});
    ck_assert_ptr_ne(first, second);
    ck_assert_ptr_eq(load_as("=plugin", (ChunkDescription){.text = "return 1"}), first);
    ck_assert_str_eq(shown_source(second), "{'name':'plugin','sourceReference':2}");
    ck_assert_str_eq(request_source("{'sourceReference':2}"), "return 2");
}

TEST(a_name_that_is_not_utf8_is_served_by_reference) {
    write_file("\xD6\xD0.lua", "\xEF\xBB\xBFreturn '\xCE\xC4'\r\n");
    ck_assert_contains(shown_source(load("@\xD6\xD0.lua")), "'sourceReference':1");
    ck_assert_ptr_null(strstr(shown_source(load("@\xD6\xD0.lua")), "'path'"));
    ck_assert_str_eq(request_source("{'sourceReference':1}"), "return '\\206\\196'\r\n");
}

TEST(only_loaded_files_are_served_by_path) {
    write_file("a.lua", "return 1");
    write_file("secret", "hidden");
    load("@a.lua");
    ck_assert_str_eq(request_source("{'source':{'path':'$/a.lua'},'sourceReference':0}"),
                     "return 1");
    ck_assert_contains(request_source("{'source':{'path':'$/secret'}}"), "No loaded code");
    ck_assert_contains(request_source("{'sourceReference':99}"), "No loaded code");
    ck_assert_contains(request_source("{}"), "neither");
}

TEST(files_are_announced_once_and_listed_in_their_latest_version) {
    write_file("a.lua", "return 1");
    load("@a.lua");
    load("@a.lua");
    load("return 1");
    ck_assert_str_eq(take_events(),
                     "loadedSource {'reason':'new','source':{'name':'a.lua','path':'$/a.lua'}}\n");
    write_file("a.lua", "return 2");
    load("@a.lua");
    ck_assert_contains(take_events(), "'reason':'changed'");
    ck_assert_str_eq(show(dap_sources_loaded(sources)),
                     "{'sources':[{'name':'[string \\'return 1\\']','sourceReference':1},"
                     "{'name':'a.lua','path':'$/a.lua'}]}");
}

/* The events that showing a frame of the chunk causes. */
static const char *events_of_showing(Chunk *chunk) {
    take_events();
    shown_source(chunk);
    return take_events();
}

TEST(an_edited_file_is_warned_of_once_for_each_client) {
    write_file("a.lua", "return 1");
    Chunk *chunk = load("@a.lua");
    write_file("a.lua", "return 1");
    ck_assert_str_eq(events_of_showing(chunk), "");
    ck_assert_ptr_eq(load("@a.lua"), chunk);

    write_file("a.lua", "return 2");
    ck_assert_contains(events_of_showing(chunk), "$/a.lua has changed on disk since it was loaded");
    ck_assert_str_eq(events_of_showing(chunk), "");
    attach("{}");
    ck_assert_contains(events_of_showing(chunk), "has changed on disk");
    ck_assert_str_eq(events_of_showing(load("@a.lua")), "");
}

TEST(code_that_was_found_late_is_doubted_only_if_its_file_is_new) {
    MAKE_FILES("old.lua");
    write_file("new.lua", "");
    ck_assert_str_eq(events_of_showing(load_as("@old.lua", (ChunkDescription){0})), "");
    ck_assert_contains(events_of_showing(load_as("@new.lua", (ChunkDescription){0})),
                       "since the program started");
}

TEST(a_checkout_that_differs_from_the_installed_copy_is_warned_of) {
    write_file("installed/a.lua", "return 1");
    write_file("checkout/a.lua", "return 1");
    attach("{'pathMappings':[{'localRoot':'$/checkout','remoteRoot':'$/installed'}]}");
    Chunk *chunk = load("@installed/a.lua");
    ck_assert_str_eq(events_of_showing(chunk), "");
    write_file("checkout/a.lua", "return 2");
    ck_assert_contains(events_of_showing(chunk), "$/checkout/a.lua differs from the copy");
}

TEST(an_editor_elsewhere_tells_of_its_copy_by_a_fingerprint) {
    write_file("installed/a.lua", "\xEF\xBB\xBF"
                                  "a\r\n");
    attach("{'pathMappings':[{'localRoot':'/laptop','remoteRoot':'$/installed'}]}");
    Chunk *chunk = load("@installed/a.lua");
    open_source("{'path':'/laptop/a.lua','fingerprint':'89bdc07b544e7b2'}");
    ck_assert_str_eq(events_of_showing(chunk), "");
    open_source("{'path':'/laptop/a.lua','fingerprint':'1'}");
    ck_assert_contains(take_events(), "/laptop/a.lua differs from the copy");
}

TEST(a_one_word_name_is_not_taken_for_a_file_with_other_code) {
    write_old_file("lib/config.lua", "return 1");
    ChunkDescription other = {.text = "return 2", .just_loaded = true};
    ChunkDescription wrapped = {.text = "local _ENV = ...; return 1", .just_loaded = true};
    ck_assert_str_eq(shown_source(load_as("=config", other)),
                     "{'name':'config','sourceReference':1}");
    ck_assert(binds(load_as("=config", wrapped), "$/lib/config.lua"));
}

TEST(the_file_of_a_module_is_watched_by_its_date) {
    write_file("Game/A.lua", "");
    Chunk *chunk = load("Game.A");
    ck_assert_str_eq(events_of_showing(chunk), "");
    write_file("Game/A.lua", "return 1");
    ck_assert_contains(events_of_showing(chunk), "$/Game/A.lua has changed on disk");
}

static void check_loaded_text(Chunk *chunk, TextTrust trust, const char *expected) {
    Text text = {0};
    ck_assert_int_eq(sources_loaded_text(sources, chunk, &text), trust);
    ck_assert_str_eq(text_string(&text), expected);
    text_free(&text);
}

TEST(the_text_that_was_loaded_outlasts_its_file) {
    write_file("a.lua", "return 1");
    Chunk *chunk = load("@a.lua");
    write_file("a.lua", "return 22");
    check_loaded_text(chunk, TEXT_CERTAIN, "return 1");
    check_loaded_text(load("f()\ng()"), TEXT_CERTAIN, "f()\ng()");
    check_loaded_text(load("=stdin"), TEXT_UNKNOWN, "");
    write_file("late.lua", "return 3");
    check_loaded_text(load_as("@late.lua", (ChunkDescription){0}), TEXT_DOUBTFUL, "return 3");
}

TEST(columns_are_bytes_in_a_chunk_and_utf16_units_in_the_editor) {
    write_file("a.lua", "-- é\r\nf('中😀') g()\nh() i()");
    Chunk *chunk = load("@a.lua");
    DocumentId document = open_path("$/a.lua");
    static const int cases[][3] = {{2, 1, 1}, {2, 14, 10}, {3, 5, 5}, {2, 0, 0}};
    for (int index = 0; index < 4; index++) {
        SourcePosition bytes = {cases[index][0], cases[index][1]};
        SourcePosition units = {cases[index][0], cases[index][2]};
        SourcePosition generated[SOURCES_MAX_GENERATED];
        ck_assert_int_eq(sources_place(sources, chunk, bytes).position.column, units.column);
        ck_assert_uint_eq(sources_generated(sources, chunk, document, units, generated), 1);
        ck_assert_int_eq(generated[0].column, bytes.column);
    }
}
