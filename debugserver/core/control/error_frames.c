#include "core/control/error_frames.h"

#include <string.h>

#include "engine/compat/frames.h"

/* Where LuaRocks, distributions, OpenResty and Neovim install code. */
static const char *const library_folders[] = {
    "/share/lua/",
    "/lib/luarocks/",
    "/openresty/lualib/",
    "/share/nvim/runtime/",
};

/* Installed commands, and the code that is built into LÖVE and Neovim. */
static const char *const library_prefixes[] = {
    "@/usr/bin/",
    "@/usr/local/bin/",
    "=[love ",
    "@vim/",
};

static bool is_library(const char *chunk_name) {
    bool is_found = false;
    for (size_t index = 0; chunk_name[0] == '@' && index < COUNT_OF(library_folders); index++) {
        is_found |= strstr(chunk_name, library_folders[index]) != NULL;
    }
    for (size_t index = 0; index < COUNT_OF(library_prefixes); index++) {
        const char *prefix = library_prefixes[index];
        is_found |= strncmp(chunk_name, prefix, strlen(prefix)) == 0;
    }
    return is_found;
}

static bool is_file(const lua_Debug *record, const char *ending) {
    size_t length = record->source[0] == '@' ? compat_source_length(record) : 0;
    return length > strlen(ending) && strcmp(record->source + length - strlen(ending), ending) == 0;
}

static bool is_skipped(const Debuggee *debuggee, Frame frame) {
    Location location = location_of_place(debuggee_place(debuggee, frame));
    return location.chunk &&
           sources_place(debuggee->sources, location.chunk, location.position).skipped;
}

/* A library that is called from no file, as from a host's configuration, is itself the program. */
bool error_frames_choose(const Debuggee *debuggee, bool is_caught, Frame *frame) {
    bool is_all_skipped = true;
    bool is_under_runner = false;
    lua_Debug record;
    for (int level = 0; compat_next_frame(frame->thread, level, &record); level++) {
        lua_getinfo(frame->thread, "Sl", &record);
        if (!frame_record_is_program(&record) ||
            is_skipped(debuggee, (Frame){frame->thread, level})) {
            continue;
        }
        if (!is_library(record.source) && record.currentline > 0 &&
            (is_all_skipped || record.source[0] == '@')) {
            frame->level = level;
            return true;
        }
        is_all_skipped = false;
        is_under_runner |= is_file(&record, "busted/runner.lua");
    }
    return !(is_caught && (is_all_skipped || is_under_runner)) && frame_find_program(*frame, frame);
}

/* ---- busted ---- */

static bool is_pending_test(lua_State *thread) {
    int top = lua_gettop(thread);
    bool is_pending = lua_istable(thread, -1) && lua_getmetatable(thread, -1) &&
                      compat_raw_get_field(thread, -1, "__type") == LUA_TSTRING &&
                      strcmp(lua_tostring(thread, -1), "pending") == 0;
    lua_settop(thread, top);
    return is_pending;
}

/* busted words a failure by giving `error` itself to pcall, and then raises it for good. */
TestOutcome error_frames_test_outcome(lua_State *thread, Frame catcher) {
    lua_Debug caller;
    if (!lua_getstack(catcher.thread, catcher.level + 1, &caller) ||
        !lua_getinfo(catcher.thread, "S", &caller) || !is_file(&caller, "busted/core.lua")) {
        return NOT_A_TEST;
    }
    bool is_wording =
        catcher.thread == thread && catcher.level == 1 && !frame_is_program((Frame){thread, 0});
    return is_wording || is_pending_test(thread) ? TEST_GOES_ON : TEST_FAILS;
}
