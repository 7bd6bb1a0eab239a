#include "core/control/error_frames.h"

#include <string.h>

#include "engine/compat/frames.h"
#include "engine/word_map.h"
#include "sources/libraries.h"

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* An installed command counts too. */
static bool is_library(const char *chunk_name) {
    return (chunk_name[0] == '@' && library_is_installed(chunk_name + 1)) ||
           ((chunk_name[0] == '@' || chunk_name[0] == '=') &&
            library_is_built_in(chunk_name + 1)) ||
           starts_with(chunk_name, "@/usr/bin/") || starts_with(chunk_name, "@/usr/local/bin/");
}

static bool is_file(const lua_Debug *record, const char *ending) {
    size_t length = record->source[0] == '@' ? compat_source_length(record) : 0;
    return length > strlen(ending) && strcmp(record->source + length - strlen(ending), ending) == 0;
}

/* Finding a frame's place takes time in proportion to its level, so each line is asked for once. */
static bool is_skipped(const Debuggee *debuggee, Frame frame, const lua_Debug *record,
                       WordMap *answers) {
    static bool yes = true;
    static bool no = false;
    uint64_t function =
        word_mix(word_mix((uintptr_t)record->source) + (uint64_t)record->linedefined);
    uint64_t line = word_mix(function + (uint64_t)record->currentline) | 1;
    bool *answer = word_map_get(answers, line);
    if (!answer) {
        Location location = location_of_place(debuggee_place(debuggee, frame));
        answer = location.chunk &&
                         sources_place(debuggee->sources, location.chunk, location.position).skipped
                     ? &yes
                     : &no;
        word_map_set(answers, line, answer);
    }
    return *answer;
}

/* A library that is called from no file, as from a host's configuration, is itself the program. */
bool error_frames_choose(const Debuggee *debuggee, bool is_caught, Frame *frame) {
    bool is_all_skipped = true;
    bool is_under_runner = false;
    bool is_assertion = false; /* One in tail position has replaced the spec's frame. */
    WordMap answers = {0};
    lua_Debug record;
    for (int level = 0; compat_next_frame(frame->thread, level, &record); level++) {
        lua_getinfo(frame->thread, "Sl", &record);
        is_under_runner |= is_file(&record, "busted/runner.lua");
        is_assertion |= !is_caught && is_file(&record, "luassert/assert.lua");
        if (!frame_record_is_program(&record) ||
            is_skipped(debuggee, (Frame){frame->thread, level}, &record, &answers)) {
            continue;
        }
        if (!is_library(record.source) && record.currentline > 0 &&
            (is_all_skipped || record.source[0] == '@')) {
            frame->level = level;
            word_map_free(&answers);
            return true;
        }
        is_all_skipped = false;
    }
    word_map_free(&answers);
    return (!is_under_runner || is_assertion) && !(is_caught && is_all_skipped) &&
           frame_find_program(*frame, frame);
}

/* ---- Runners ---- */

static bool is_pending_test(lua_State *thread) {
    int top = lua_gettop(thread);
    bool is_pending = lua_istable(thread, -1) && lua_getmetatable(thread, -1) &&
                      compat_raw_get_field(thread, -1, "__type") == LUA_TSTRING &&
                      strcmp(lua_tostring(thread, -1), "pending") == 0;
    lua_settop(thread, top);
    return is_pending;
}

static bool is_xpcall(Frame frame) {
    lua_Debug record;
    return lua_getstack(frame.thread, frame.level, &record) &&
           lua_getinfo(frame.thread, "n", &record) && record.name &&
           strcmp(record.name, "xpcall") == 0;
}

/* The lowest level that is neither C nor a library's, or -1. */
static int find_lowest_own_level(lua_State *thread) {
    int lowest = -1;
    lua_Debug record;
    for (int level = 0; compat_next_frame(thread, level, &record); level++) {
        lua_getinfo(thread, "S", &record);
        lowest = frame_record_is_program(&record) && !is_library(record.source) ? level : lowest;
    }
    return lowest;
}

/* Any other runner is a library that runs all of the user's code under its xpcall. */
CatchKind error_frames_judge_catch(lua_State *thread, Frame catcher) {
    lua_Debug caller;
    if (!lua_getstack(catcher.thread, catcher.level + 1, &caller) ||
        !lua_getinfo(catcher.thread, "S", &caller)) {
        return CATCH_ORDINARY;
    }
    if (is_file(&caller, "busted/core.lua")) {
        return is_xpcall(catcher) && !is_pending_test(thread) ? CATCH_AS_HOST : CATCH_NO_ERROR;
    }
    if (!is_library(caller.source) || !is_xpcall(catcher)) {
        return CATCH_ORDINARY;
    }
    if (strcmp(caller.source, "=[love \"boot.lua\"]") == 0) {
        return CATCH_AS_EXIT;
    }
    int lowest = find_lowest_own_level(catcher.thread);
    return lowest >= 0 && lowest < catcher.level ? CATCH_AS_HOST : CATCH_ORDINARY;
}
