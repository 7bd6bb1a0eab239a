#include <sys/stat.h>
#include <unistd.h>

#include "project.h"
#include "text/array.h"

TEST(every_style_of_name_binds_from_inside_and_outside_the_project) {
    static const char *const names[] = {
        "@$/game/lua/test.lua", "@lua/test.lua", "@./lua/test.lua", "lua/test.lua",
        "=lua/test.lua",        "/lua/test.lua", "lua.test",        "lua/test",
        "@lua\\test.lua",
    };
    MAKE_FILES("game/lua/test.lua", "game/other/test.lua", "host/program");
    for (size_t index = 0; index < 2 * COUNT_OF(names); index++) {
        ck_assert_int_eq(chdir(expand(index < COUNT_OF(names) ? "$/host" : "$/game")), 0);
        attach("{}");
        Chunk *chunk = load(names[index % COUNT_OF(names)]);
        ck_assert_msg(binds(chunk, "$/game/lua/test.lua"), "%zu", index);
        ck_assert(!binds(chunk, "$/game/other/test.lua"));
        ck_assert_str_eq(shown_source(chunk), "{'name':'test.lua','path':'$/game/lua/test.lua'}");
    }
}

TEST(a_module_finds_its_file_without_a_breakpoint_in_it) {
    MAKE_FILES("Assets/Game/A.lua.txt", "Assets/Game/A.lua.txt.meta", "Assets/Game/B/init.lua");
    ck_assert_contains(shown_source(load("Game.A")), "'path':'$/Assets/Game/A.lua.txt'");
    ck_assert_contains(shown_source(load("Game.B")), "'path':'$/Assets/Game/B/init.lua'");
}

TEST(one_breakpoint_shows_where_the_other_modules_are) {
    MAKE_FILES("project/Game/A.lua", "project/Game/B.lua", "host/program");
    ck_assert_int_eq(chdir("host"), 0);
    Chunk *other = load("Game.B");
    ck_assert_contains(shown_source(other), "'origin':'source not available'");
    ck_assert(binds(load("Game.A"), "$/project/Game/A.lua"));
    ck_assert_contains(shown_source(other), "'path':'$/project/Game/B.lua'");
}

TEST(a_module_is_not_the_program_of_the_same_name) {
    MAKE_FILES("main", "scripts/main.lua");
    ck_assert_contains(shown_source(load("=main")), "'path':'$/scripts/main.lua'");
}

TEST(a_bare_name_with_two_files_is_ambiguous) {
    MAKE_FILES("A/a.lua", "B/a.lua");
    Chunk *chunk = load("a.lua");
    ck_assert(!binds(chunk, "$/A/a.lua"));
    ck_assert_contains(why_unbound("$/A/a.lua"),
                       "'a.lua' is ambiguous: it could be $/A/a.lua or $/B/a.lua");
    ck_assert_contains(shown_source(chunk), "'sourceReference':1,'origin':'ambiguous chunk name'");
    ck_assert_contains(request_source("{'sourceReference':1}"), "ambiguous");

    attach("{'cwd':'$/B'}");
    ck_assert(binds(chunk, "$/B/a.lua"));
    ck_assert(!binds(chunk, "$/A/a.lua"));
}

TEST(rivals_are_found_in_the_repository_among_chunks_and_among_documents) {
    MAKE_FILES("host/program", "repository/.git/HEAD", "repository/A/a.lua", "repository/B/a.lua",
               "plain/A/b.lua", "plain/B/b.lua");
    ck_assert_int_eq(chdir("host"), 0);
    ck_assert(!binds(load("a.lua"), "$/repository/A/a.lua"));

    load("@$/plain/B/b.lua");
    ck_assert(!binds(load("b.lua"), "$/plain/A/b.lua"));

    Chunk *chunk = load("c.lua");
    ck_assert(binds(chunk, "/elsewhere/A/c.lua"));
    ck_assert(!binds(chunk, "/elsewhere/B/c.lua"));
    ck_assert(!binds(chunk, "/elsewhere/A/c.lua"));
}

TEST(links_are_seen_through_in_both_directions) {
    MAKE_FILES("real/a.lua", "real/deep/b.lua", "a.lua");
    make_link("real/a.lua", "link.lua");
    make_link("real", "folder");
    make_link("real/deep", "shortcut");
    ck_assert(binds(load("@link.lua"), "$/real/a.lua"));
    ck_assert(binds(load("@real/a.lua"), "$/link.lua"));
    ck_assert(binds(load("@folder/a.lua"), "$/real/a.lua"));
    ck_assert(binds(load("@shortcut/../a.lua"), "$/real/a.lua"));
    ck_assert(!binds(load("@shortcut/../a.lua"), "$/a.lua"));
}

TEST(a_project_opened_through_a_link_keeps_that_path) {
    MAKE_FILES("real/a.lua");
    make_link("real", "opened");
    attach("{'cwd':'$/opened'}");
    ck_assert_contains(shown_source(load("@real/a.lua")), "'path':'$/opened/a.lua'");
}

TEST(a_relative_name_belongs_to_the_folder_that_it_was_loaded_in) {
    MAKE_FILES("A/a.lua", "B/a.lua");
    ck_assert_int_eq(chdir("A"), 0);
    Chunk *first = load("@a.lua");
    ck_assert_int_eq(chdir("../B"), 0);
    Chunk *second = load("@a.lua");
    ck_assert(binds(first, "$/A/a.lua") && !binds(first, "$/B/a.lua"));
    ck_assert(binds(second, "$/B/a.lua") && !binds(second, "$/A/a.lua"));
}

TEST(a_deleted_file_still_binds) {
    MAKE_FILES("a.lua");
    Chunk *chunk = load("@a.lua");
    ck_assert_int_eq(unlink("a.lua"), 0);
    ck_assert(binds(chunk, "$/a.lua"));
}

TEST(a_pipe_is_never_read) {
    ck_assert_int_eq(mkfifo("pipe.lua", 0600), 0);
    ck_assert_contains(shown_source(load("@pipe.lua")), "source not available");
}

TEST(mappings_work_in_both_directions_and_the_deepest_wins) {
    MAKE_FILES("srv/app/a.lua", "srv/app/lib/b.lua", "usr/lib/b.lua");
    attach("{'pathMappings':[{'localRoot':'/home/me/app','remoteRoot':'$/srv/app/'},"
           "{'localRoot':'/home/me/app/lib/','remoteRoot':'$/usr/lib'}]}");
    ck_assert_contains(shown_source(load("@srv/app/a.lua")), "'path':'/home/me/app/a.lua'");
    ck_assert_contains(shown_source(load("@usr/lib/b.lua")), "'path':'/home/me/app/lib/b.lua'");
    ck_assert(binds(load("@usr/lib/b.lua"), "/home/me/app/lib/b.lua"));
    ck_assert(!binds(load("@srv/app/lib/b.lua"), "/home/me/app/lib/b.lua"));
    ck_assert(!binds(load("@srv/app/a.lua"), "/home/me/application/a.lua"));
}

TEST(a_mapping_needs_no_file_and_sees_through_a_linked_root) {
    MAKE_FILES("releases/5/a.lua");
    make_link("releases/5", "current");
    attach("{'pathMappings':[{'localRoot':'/me/kong','remoteRoot':'/nowhere/kong'},"
           "{'localRoot':'/me/site','remoteRoot':'$/current'}]}");
    ck_assert_contains(shown_source(load("@/nowhere/kong/init.lua")), "'path':'/me/kong/init.lua'");
    ck_assert(binds(load("@/nowhere/kong/init.lua"), "/me/kong/init.lua"));
    ck_assert_contains(shown_source(load("@releases/5/a.lua")), "'path':'/me/site/a.lua'");
}

TEST(a_windows_editor_gets_windows_paths) {
    MAKE_FILES("app/lib/a.lua", "app/lib/b.lua");
    attach("{'pathMappings':[{'localRoot':'C:\\\\Work\\\\App','remoteRoot':'$/app'}]}");
    ck_assert(binds(load("@app/lib/a.lua"), "c:\\work\\app\\lib\\a.lua"));
    ck_assert(binds(load("lib.a"), "file:///c%3A/Work/App/lib/a.lua"));
    ck_assert_contains(shown_source(load("@app/lib/b.lua")),
                       "'path':'C:\\\\Work\\\\App\\\\lib\\\\b.lua'");
}

TEST(a_file_that_no_mapping_covers_is_served) {
    write_file("system/a.lua", "return 1\n");
    attach("{'pathMappings':[{'localRoot':'/me','remoteRoot':'$/app'}]}");
    ck_assert_str_eq(shown_source(load("@system/a.lua")),
                     "{'name':'a.lua','sourceReference':1,'origin':'$/system/a.lua'}");
    ck_assert_str_eq(request_source("{'sourceReference':1}"), "return 1\n");
}

TEST(a_client_that_speaks_in_uris_gets_uris) {
    MAKE_FILES("a b.lua", "c d.lua");
    ck_assert(binds(load("@a b.lua"), "file://$/a%20b.lua"));
    ck_assert_contains(shown_source(load("@a b.lua")), "'path':'file://$/a%20b.lua'");
    attach("{'wantsUris':true}");
    ck_assert_contains(shown_source(load("@c d.lua")), "'path':'file://$/c%20d.lua'");
}

TEST(wrong_settings_are_refused_by_name) {
    ck_assert_contains(attach("{'pathMappings':{'/a':'/b'}}"), "'pathMappings' must be an array");
    ck_assert_contains(attach("{'pathMappings':[{'localRoot':'/a'}]}"), "'remoteRoot'");
    ck_assert_contains(attach("{'pathMappings':[{'localRoot':'a','remoteRoot':''}]}"), "absolute");
    ck_assert_contains(attach("{'skipFiles':'a'}"), "'skipFiles' must be an array");
    ck_assert_contains(attach("{'skipFiles':[1]}"), "'skipFiles' must be an array");
    ck_assert_contains(attach("{'cwd':1}"), "'cwd'");
    ck_assert_ptr_null(attach("{'pathMappings':null,'skipFiles':null,'cwd':null}"));
}

static bool is_skipped(const char *name) {
    return sources_place(sources, load(name), (SourcePosition){1, 0}).skipped;
}

TEST(skip_patterns_see_both_sides_of_a_mapping_and_take_exceptions) {
    MAKE_FILES("app/vendor/a.lua", "app/vendor/mine.lua", "app/b.lua", "system/c.lua");
    attach("{'pathMappings':[{'localRoot':'/me','remoteRoot':'$/app'}],"
           "'skipFiles':['/me/vendor/**','!mine.lua','$/system','Engine.*']}");
    ck_assert(is_skipped("@app/vendor/a.lua"));
    ck_assert(is_skipped("@system/c.lua"));
    ck_assert(is_skipped("Engine.Loop"));
    ck_assert(!is_skipped("@app/vendor/mine.lua"));
    ck_assert(!is_skipped("@app/b.lua"));
    ck_assert_contains(shown_source(load("@app/vendor/a.lua")), "'presentationHint':'deemphasize'");
    attach("{}");
    ck_assert(!is_skipped("@app/vendor/a.lua"));
}

TEST(an_unbound_file_is_told_the_nearest_chunks_and_a_mapping) {
    ck_assert_str_eq(why_unbound("/me/app/lib/util.lua"), "This file is not loaded yet.");
    MAKE_FILES("a.lua", "b.lua", "other/util.lua", "srv/lib/util.lua");
    load("@$/a.lua");
    load("@$/b.lua");
    load("@other/util.lua");
    load("@$/srv/lib/util.lua");
    ck_assert_str_eq(
        why_unbound("/me/app/lib/util.lua"),
        "This file is not loaded yet. Nearest chunks: '$/srv/lib/util.lua', "
        "'other/util.lua' ($/other/util.lua), '$/a.lua'. If the first is this file, "
        "add to pathMappings: {\"localRoot\": \"/me/app\", \"remoteRoot\": \"$/srv\"}.");
    load_as("=?", (ChunkDescription){.stripped = true});
    ck_assert_contains(why_unbound("/me/app/lib/util.lua"), "debug information is missing");
}

TEST(documents_end_with_their_client) {
    MAKE_FILES("a.lua");
    DocumentId document = open_path("$/a.lua");
    ck_assert_int_eq(open_path("$/./a.lua"), document);
    attach("{}");
    ck_assert_int_ne(open_path("$/a.lua"), document);
    ck_assert(!sources_matches(sources, load("@a.lua"), document));
    ck_assert_int_eq(open_source("{'name':'a.lua'}"), 0);
    ck_assert_int_eq(open_source("{'path':7}"), 0);
}
