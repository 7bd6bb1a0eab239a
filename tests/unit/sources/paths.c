#include "project.h"
#include "sources/loose_name.h"
#include "sources/path.h"
#include "text/array.h"

TEST(editors_spellings_have_one_clean_form) {
    static const char *const cases[][2] = {
        {"/a//b/./c/../d.lua", "/a/b/d.lua"},
        {"/../a/", "/a"},
        {"/", "/"},
        {"../../a/../b", "../../b"},
        {"./a/..", ""},
        {"/a/back\\slash.lua", "/a/back\\slash.lua"},
        {"/a/100%25.lua", "/a/100%25.lua"},
        {"C:\\Game\\main.lua", "c:/Game/main.lua"},
        {"\\\\server\\share\\a.lua", "/server/share/a.lua"},
        {"file:///a/b%20c/%E4%B8%AD.lua", "/a/b c/中.lua"},
        {"file://localhost/a/50%.lua", "/a/50%.lua"},
        {"file:/a/b.lua", "/a/b.lua"},
        {"file:///C%3A/Game/main.lua", "c:/Game/main.lua"},
        {"vscode-remote://ssh-remote+box/home/a.lua", "/home/a.lua"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        ck_assert_str_eq(keep(path_from_editor(cases[index][0])), cases[index][1]);
    }
}

TEST(a_path_is_extended_in_the_style_of_its_root) {
    ck_assert_str_eq(keep(path_extend_in_style("/a", "b/c d.lua")), "/a/b/c d.lua");
    ck_assert_str_eq(keep(path_extend_in_style("/", "b")), "/b");
    ck_assert_str_eq(keep(path_extend_in_style("C:\\a\\", "b/c")), "C:\\a\\b\\c");
    ck_assert_str_eq(keep(path_extend_in_style("C:/a", "b/c")), "C:/a/b/c");
    ck_assert_str_eq(keep(path_extend_in_style("file:///a", "b/c #中")),
                     "file:///a/b/c%20%23%E4%B8%AD");
}

TEST(a_root_covers_whole_components) {
    ck_assert_str_eq(path_below("/app/a.lua", "/app"), "a.lua");
    ck_assert_str_eq(path_below("/app/a.lua", "/"), "app/a.lua");
    ck_assert_str_eq(path_below("/app", "/app"), "");
    ck_assert_str_eq(path_below("c:/GAME/A.lua", "c:/game"), "A.lua");
    ck_assert_str_eq(path_below("c:/ИГРА/A.lua", "c:/игра"), "A.lua");
    ck_assert(path_matches_glob("c:/ÉTÉ/Main.lua", "c:/été/[l-n]*.LUA"));
    ck_assert(!path_matches_glob("/ÉTÉ/main.lua", "/été/*"));
    ck_assert_ptr_null(path_below("/application/a.lua", "/app"));
    ck_assert_ptr_null(path_below("/APP/a.lua", "/app"));
}

TEST(globs_match_by_component) {
    static const char path[] = "/usr/share/lua/[old]/pl/path.lua";
    static const char *const matching[] = {
        "/usr/share/**",
        "/usr/share",
        "**/pl/*.lua",
        "pl/**",
        "*.lua",
        "/usr/**/lua/**/p?th.lua",
        "/usr/share/lua/[old]/**",
        "/**",
        "p[a-z]th.lua",
    };
    static const char *const others[] = {"/usr/sh", "/share/**", "/usr/*.lua", "l/**", "**/*.tl"};
    for (size_t index = 0; index < COUNT_OF(matching); index++) {
        ck_assert_msg(path_matches_glob(path, matching[index]), "%s", matching[index]);
    }
    for (size_t index = 0; index < COUNT_OF(others); index++) {
        ck_assert_msg(!path_matches_glob(path, others[index]), "%s", others[index]);
    }
    ck_assert(path_matches_glob("c:/Game/Lib/a.lua", "c:/game/lib/**"));
}

TEST(many_double_stars_take_no_exponential_time) {
    const char *path = "";
    const char *pattern = "";
    for (int count = 0; count < 100; count++) {
        path = formatted("%s/a/a", path);
        pattern = formatted("%s/**/a", pattern);
    }
    ck_assert(path_matches_glob(path, pattern));
    ck_assert(!path_matches_glob(path, formatted("%s/b", pattern)));
}

TEST(loose_names_fit_their_files_and_share_a_key) {
    static const char *const cases[][2] = {
        {"Game.Director", "/p/Game/Director.lua"},
        {"Game/Director", "/p/Game/Director.lua.txt"},
        {"Game/Director.lua", "/p/Game/Director.lua.bytes"},
        {"Game.Director", "/p/Game/Director/init.lua"},
        {"Game.init", "/p/Game/init.lua"},
        {"lua-5.1/a", "/p/lua-5.1/a.lua"},
        {"main/main.script", "/p/main/main.script"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        const char *path = cases[index][1];
        uint64_t key = loose_name_key(cases[index][0]);
        ck_assert_ptr_eq(loose_name_fit(cases[index][0], path), path + strlen("/p/"));
        ck_assert(key == loose_name_key(path) || key == loose_name_package_key(path));
    }
}

TEST(loose_names_fit_no_lookalike) {
    static const char *const cases[][2] = {
        {"a.lua", "/p/aa.lua"},
        {"B/aa.lua", "/p/B/AA.lua"},
        {"a.lua", "/p/a/init.lua"},
        {"Game.Director", "/p/Game/Director.cs"},
        {"a.lua", "/p/a.lua.meta"},
        {"main", "/p/main"},
        {"main.script", "/p/main/script"},
        {"Game/Director", "/p/Game.Director.lua"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        ck_assert_msg(!loose_name_fit(cases[index][0], cases[index][1]), "%s", cases[index][1]);
    }
}

TEST(code_is_told_from_a_name) {
    ck_assert(loose_name_is_plausible("Game.Director"));
    ck_assert(loose_name_is_plausible("my dir/[1] (copy).lua"));
    ck_assert(!loose_name_is_plausible("return config.lua"));
    ck_assert(!loose_name_is_plausible("x=1"));
    ck_assert(!loose_name_is_plausible("print'a'"));
    ck_assert(!loose_name_is_plausible("f()\n-- a.lua"));
    ck_assert(!loose_name_is_plausible(""));
}
