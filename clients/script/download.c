#include "script/download.h"

#include <lauxlib.h>

#include "leaks/leaks.h"
#include "script/json.h"
#include "snapshot/download.h"

#define DOWNLOAD_TYPE "moonstep.client.download"

/* Any call into Lua may raise an error, so the others too are left to __gc. */
typedef struct DownloadHandle {
    Download *download;
    JsonTree *report;
    Text error;
} DownloadHandle;

static int raise_unless(lua_State *state, const DownloadHandle *handle, bool has_succeeded) {
    if (!has_succeeded) {
        lua_pushstring(state, text_string(&handle->error));
        lua_error(state);
    }
    return 0;
}

static DownloadHandle *check_open(lua_State *state) {
    DownloadHandle *handle = luaL_checkudata(state, 1, DOWNLOAD_TYPE);
    luaL_argcheck(state, handle->download, 1, "the download has ended");
    return handle;
}

/* The server answers at once, so an empty part must not be asked for again at once. */
static int add(lua_State *state) {
    DownloadHandle *handle = check_open(state);
    size_t length = 0;
    const char *base64 = luaL_checklstring(state, 2, &length);
    if (length == 0) {
        uv_sleep(DOWNLOAD_POLL_MILLISECONDS);
    }
    return raise_unless(state, handle,
                        download_add(handle->download, base64, length, &handle->error));
}

static int finish(lua_State *state) {
    DownloadHandle *handle = check_open(state);
    Download *download = handle->download;
    handle->download = NULL;
    return raise_unless(state, handle, download_finish(download, &handle->error));
}

static int discard(lua_State *state) {
    DownloadHandle *handle = luaL_checkudata(state, 1, DOWNLOAD_TYPE);
    download_discard(handle->download);
    text_free(&handle->error);
    tree_free(handle->report);
    *handle = (DownloadHandle){0};
    return 0;
}

/* ---- Reports on the heap. The function for progress, or nil, is at PROGRESS_INDEX. ---- */

enum {
    PROGRESS_INDEX = 2,
};

typedef struct ScriptWatcher {
    lua_State *state;
    bool has_raised; /* The error is on top of the stack. */
} ScriptWatcher;

static bool call_progress(void *context, int percentage) {
    ScriptWatcher *watcher = context;
    lua_State *state = watcher->state;
    if (lua_isnoneornil(state, PROGRESS_INDEX)) {
        return true;
    }
    lua_pushvalue(state, PROGRESS_INDEX);
    lua_pushinteger(state, percentage);
    watcher->has_raised = lua_pcall(state, 1, 1, 0) != 0;
    if (watcher->has_raised) {
        return false;
    }
    bool goes_on = lua_isnil(state, -1) || lua_toboolean(state, -1);
    lua_pop(state, 1);
    return goes_on;
}

static int push_report(const ScriptWatcher *watcher, DownloadHandle *handle) {
    lua_State *state = watcher->state;
    if (watcher->has_raised) {
        return lua_error(state);
    }
    raise_unless(state, handle, handle->report != NULL);
    json_push(state, handle->report);
    Text *lines = &handle->error;
    leaks_format(handle->report, lines);
    lua_pushstring(state, text_string(lines));
    lua_setfield(state, -2, "text");
    return 1;
}

static int report(lua_State *state) {
    DownloadHandle *handle = check_open(state);
    ScriptWatcher watcher = {.state = state};
    LeakQuery query = {luaL_optstring(state, PROGRESS_INDEX + 1, NULL), call_progress, &watcher};
    const char *earlier_path = luaL_optstring(state, PROGRESS_INDEX + 2, NULL);
    Snapshot *snapshot = download_parse(handle->download, &handle->error);
    handle->download = NULL;
    Snapshot *earlier =
        snapshot && earlier_path ? snapshot_open(earlier_path, &handle->error) : NULL;
    if (snapshot && (earlier || !earlier_path)) {
        handle->report = leaks_report(snapshot, earlier, &query, &handle->error);
    }
    snapshot_close(snapshot);
    snapshot_close(earlier);
    return push_report(&watcher, handle);
}

static DownloadHandle *push_handle(lua_State *state) {
    static const luaL_Reg methods[] = {{"add", add},         {"finish", finish}, {"report", report},
                                       {"discard", discard}, {"__gc", discard},  {0}};
    DownloadHandle *handle = lua_newuserdata(state, sizeof *handle);
    *handle = (DownloadHandle){0};
    luaL_newmetatable(state, DOWNLOAD_TYPE);
    for (const luaL_Reg *method = methods; method->name; method++) {
        lua_pushcfunction(state, method->func);
        lua_setfield(state, -2, method->name);
    }
    lua_pushvalue(state, -1);
    lua_setfield(state, -2, "__index");
    lua_setmetatable(state, -2);
    return handle;
}

int script_heap(lua_State *state) {
    lua_settop(state, PROGRESS_INDEX + 1);
    const char *path = luaL_checkstring(state, 1);
    const char *later_path = luaL_optstring(state, PROGRESS_INDEX + 1, NULL);
    DownloadHandle *handle = push_handle(state);
    ScriptWatcher watcher = {.state = state};
    LeakQuery query = {NULL, call_progress, &watcher};
    handle->report = leaks_report_files(path, later_path, &query, &handle->error);
    return push_report(&watcher, handle);
}

int script_download(lua_State *state) {
    const char *path = luaL_optstring(state, 1, NULL);
    DownloadHandle *handle = push_handle(state);
    handle->download = download_open(path, &handle->error);
    return 1 + raise_unless(state, handle, handle->download != NULL);
}
