#include "script/download.h"

#include <lauxlib.h>

#include "snapshot/download.h"

#define DOWNLOAD_TYPE "moonstep.client.download"

/* Any call into Lua may raise an error, so the text too is left to __gc. */
typedef struct DownloadHandle {
    Download *download;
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
    handle->download = NULL;
    return 0;
}

int script_download(lua_State *state) {
    static const luaL_Reg methods[] = {
        {"add", add}, {"finish", finish}, {"discard", discard}, {"__gc", discard}, {0}};
    const char *path = luaL_checkstring(state, 1);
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
    handle->download = download_open(path, &handle->error);
    return 1 + raise_unless(state, handle, handle->download != NULL);
}
