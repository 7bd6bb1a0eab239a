#include "project.h"
#include "sources/source_map.h"
#include "text/encoding.h"

/* Real output of TypeScriptToLua. Of its three originals, main.ts is left out. */
static Chunk *load_bundle(void) {
    MAKE_FILES("out/bundle.lua", "src/foo.ts", "src/bar.ts");
    make_link(BUNDLE_MAP, "out/bundle.lua.map");
    return load("@out/bundle.lua");
}

static const char *generated_for(Chunk *chunk, const char *path, int line, int column) {
    SourcePosition generated[SOURCES_MAX_GENERATED];
    size_t count = sources_generated(sources, chunk, open_path(path),
                                     (SourcePosition){line, column}, generated);
    const char *text = "";
    for (size_t index = 0; index < count; index++) {
        text = formatted("%s%d:%d ", text, generated[index].line, generated[index].column);
    }
    return text;
}

static const char *place_of(Chunk *chunk, int line, int column) {
    SourcePlace place = sources_place(sources, chunk, (SourcePosition){line, column});
    return formatted("%d %d:%d%s", place.original, place.position.line, place.position.column,
                     place.skipped ? " skipped" : "");
}

TEST(an_original_line_gives_the_start_of_each_run_of_its_code) {
    Chunk *chunk = load_bundle();
    ck_assert_str_eq(generated_for(chunk, "$/src/foo.ts", 4, 0), "43:0 ");
    ck_assert_str_eq(generated_for(chunk, "$/src/bar.ts", 4, 0), "31:0 ");
    ck_assert_str_eq(generated_for(chunk, "$/src/foo.ts", 3, 0), "41:0 44:0 ");
    ck_assert_str_eq(generated_for(chunk, "$/src/foo.ts", 3, 21), "42:15 ");
    ck_assert_str_eq(generated_for(chunk, "$/src/foo.ts", 6, 0), "47:0 ");
    ck_assert_str_eq(generated_for(chunk, "$/src/foo.ts", 9, 0), "");
    ck_assert_str_eq(generated_for(chunk, "$/src/other.ts", 4, 0), "");
}

TEST(generated_lines_map_back_and_unmapped_ones_are_skipped) {
    Chunk *chunk = load_bundle();
    ck_assert_str_eq(place_of(chunk, 43, 0), "2 4:9");
    ck_assert_str_eq(place_of(chunk, 42, 16), "2 3:21");
    ck_assert_str_eq(place_of(chunk, 13, 0), "0 13:0 skipped");
    ck_assert_str_eq(place_of(chunk, 1000, 0), "0 1000:0 skipped");
    ck_assert_str_eq(show(dap_sources_describe(sources, chunk, 2)),
                     "{'name':'foo.ts','path':'$/src/foo.ts'}");
    attach("{'skipFiles':['bar.ts']}");
    ck_assert_str_eq(place_of(chunk, 30, 0), "1 3:11 skipped");
    ck_assert_str_eq(place_of(chunk, 43, 0), "2 4:9");
}

TEST(old_code_is_not_shown_against_an_original_that_has_changed) {
    Chunk *old = load_bundle();
    write_file("src/foo.ts", "edited");
    write_file("out/bundle.lua", "return");
    Chunk *new = load("@out/bundle.lua");
    ck_assert_str_eq(place_of(old, 43, 0), "-1 43:0");
    ck_assert_str_eq(generated_for(old, "$/src/foo.ts", 4, 0), "");
    ck_assert_contains(take_events(), "stop only in its new code");
    ck_assert_str_eq(place_of(old, 30, 0), "1 3:11");
    ck_assert_str_eq(generated_for(old, "$/src/bar.ts", 4, 0), "31:0 ");
    ck_assert_str_eq(generated_for(new, "$/src/foo.ts", 4, 0), "43:0 ");
}

TEST(the_generated_file_takes_breakpoints_in_its_own_lines) {
    Chunk *chunk = load_bundle();
    SourcePosition position = {43, 0};
    ck_assert_str_eq(generated_for(chunk, "$/out/bundle.lua", 43, 0), "43:0 ");
    ck_assert_int_eq(
        sources_in_document(sources, chunk, open_path("$/out/bundle.lua"), position).line, 43);
    ck_assert_int_eq(sources_in_document(sources, chunk, open_path("$/src/foo.ts"), position).line,
                     4);
    ck_assert_int_eq(sources_in_document(sources, chunk, open_path("$/src/bar.ts"), position).line,
                     0);
}

TEST(originals_that_were_not_deployed_bind_by_their_names) {
    ck_assert(binds(load_bundle(), "/me/project/src/main.ts"));
}

TEST(an_inline_map_works_in_a_string_and_serves_its_content) {
    static const char map[] = "{\"version\":3,\"sourceRoot\":\"src\",\"sources\":[\"a.ts\"],"
                              "\"sourcesContent\":[\"\\n\\nlet a\"],\"mappings\":\"AAEA\"}";
    Text code = {0};
    text_append_string(&code, "local a\r\n--# sourceMappingURL=data:application/json;base64,");
    text_append_base64(&code, map, strlen(map));
    text_append_string(&code, "\r\n");
    Chunk *chunk = load(keep(text_take(&code)));
    ck_assert_str_eq(place_of(chunk, 1, 0), "1 3:1");
    ck_assert_str_eq(show(dap_sources_describe(sources, chunk, 1)),
                     "{'name':'src/a.ts','sourceReference':1}");
    ck_assert_str_eq(request_source("{'sourceReference':1}"), "\n\nlet a");
}

TEST(a_comment_can_name_an_index_map_in_another_folder) {
    MAKE_FILES("maps/a.ts", "maps/b.ts");
    write_file("a.lua", "f() g()\n--# sourceMappingURL=maps/the%20map.json\n");
    write_file("maps/the map.json", "\xEF\xBB\xBF{\"version\":3,\"sections\":["
                                    "{\"offset\":{\"line\":0,\"column\":0},\"map\":{\"sources\":["
                                    "\"a.ts\"],\"mappings\":\"AAAA\"}},"
                                    "{\"offset\":{\"line\":0,\"column\":4},\"map\":{\"sources\":["
                                    "\"b.ts\"],\"mappings\":\"AACA\"}}]}");
    Chunk *chunk = load("@a.lua");
    ck_assert_str_eq(place_of(chunk, 1, 5), "2 2:1");
    ck_assert_str_eq(generated_for(chunk, "$/maps/b.ts", 2, 0), "1:5 ");
}

TEST(a_broken_map_is_reported_and_the_lua_is_debugged_as_it_is) {
    write_file("a.lua", "f()\n--# sourceMappingURL=missing.map");
    Chunk *chunk = load("@a.lua");
    ck_assert_str_eq(place_of(chunk, 1, 0), "0 1:0");
    shown_source(chunk);
    ck_assert_contains(take_events(),
                       "source map of $/a.lua is ignored: missing.map cannot be read");
    ck_assert_contains(why_unbound("$/a.ts"), "missing.map cannot be read");
}

static const char *refusal_of(const char *json) {
    SourceMap map;
    Text reason = {0};
    ck_assert_msg(!source_map_parse(&map, json, strlen(json), &reason), "%s", json);
    ck_assert(map.files.count == 0 && reason.length > 0);
    return keep(text_take(&reason));
}

static const char *refusal_of_mappings(const char *mappings) {
    return refusal_of(
        formatted("{\"version\":3,\"sources\":[null],\"mappings\":\"%s\"}", mappings));
}

TEST(malformed_maps_are_refused_with_a_reason) {
    refusal_of("");
    refusal_of("{\"version\":3,");
    ck_assert_contains(refusal_of("[]"), "version 3");
    ck_assert_contains(refusal_of("{\"version\":3,\"sources\":[]}"), "lacks");
    ck_assert_contains(refusal_of("{\"version\":3,\"sections\":[{}]}"), "offset");
    ck_assert_contains(refusal_of_mappings("AA!A"), "VLQ");
    ck_assert_contains(refusal_of_mappings("AAAg"), "VLQ");
    ck_assert_contains(refusal_of_mappings("AAAAAA"), "VLQ");
    ck_assert_contains(refusal_of_mappings("////////////////A"), "VLQ");
    ck_assert_contains(refusal_of_mappings("AA"), "incomplete");
    ck_assert_contains(refusal_of_mappings("AADA"), "out of range");
    ck_assert_contains(refusal_of_mappings("AA+////fA;AA+////fA"), "out of range");
    ck_assert_contains(refusal_of_mappings("ACAA"), "does not list");
}
