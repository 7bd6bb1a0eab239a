#include "script/module.h"

#include <lauxlib.h>
#include <string.h>

#include "library/client.h"
#include "library/processes.h"
#include "lua_literals.h"
#include "multiplexer/multiplexer.h"
#include "platform/host.h"
#include "platform/libraries.h"
#include "profile/profile.h"
#include "script/download.h"
#include "script/json.h"
#include "snapshot/viewer.h"
#include "text/encoding.h"
#include "transport/token.h"

#define CONNECTION_TYPE "moonstep.client.connection"

static const double MILLISECONDS_PER_SECOND = 1e3;
static const double NANOSECONDS_PER_SECOND = 1e9;

/* Any call into Lua may raise an error, so what a binding holds meanwhile is left to __gc. */
typedef struct ClientHandle {
    DapClient *client;
    Multiplexer *multiplexer;
    ViewerProcess *viewer;
    JsonTree *message;
    Text text;
} ClientHandle;

static int connection_close_method(lua_State *state) {
    ClientHandle *handle = luaL_checkudata(state, 1, CONNECTION_TYPE);
    if (handle->client) {
        client_close(handle->client);
    }
    multiplexer_finish(handle->multiplexer);
    viewer_finish(handle->viewer);
    tree_free(handle->message);
    text_free(&handle->text);
    *handle = (ClientHandle){0};
    return 0;
}

static ClientHandle *push_handle(lua_State *state) {
    ClientHandle *handle = lua_newuserdata(state, sizeof *handle);
    *handle = (ClientHandle){0};
    luaL_getmetatable(state, CONNECTION_TYPE);
    lua_setmetatable(state, -2);
    return handle;
}

static ClientHandle *check_open_handle(lua_State *state) {
    ClientHandle *handle = luaL_checkudata(state, 1, CONNECTION_TYPE);
    if (!handle->client) {
        luaL_error(state, "the session has been closed");
    }
    return handle;
}

static int64_t check_milliseconds(lua_State *state, int index) {
    double milliseconds = luaL_checknumber(state, index) * MILLISECONDS_PER_SECOND;
    if (milliseconds >= INT32_MAX) {
        return INT32_MAX;
    }
    return milliseconds > 0 ? (int64_t)milliseconds + 1 : 0;
}

static int push_text(lua_State *state, Text *text) {
    if (text->failed) {
        return luaL_error(state, "out of memory");
    }
    lua_pushlstring(state, text_string(text), text->length);
    text_free(text);
    return 1;
}

static int push_failure(lua_State *state, const char *problem) {
    lua_pushnil(state);
    lua_pushstring(state, problem);
    return 2;
}

static JsonTree *optional_object(lua_State *state, int index) {
    if (lua_isnoneornil(state, index)) {
        return NULL;
    }
    const char *problem = NULL;
    JsonTree *json = json_from_lua(state, index, &problem);
    if (!json) {
        luaL_error(state, "cannot send the message: %s", problem);
    }
    JsonNode node = tree_read(json);
    if (node.kind != TREE_ARRAY || node.first_child) {
        return json;
    }
    tree_free(json);
    return tree_create((JsonNode){.kind = TREE_OBJECT});
}

static int send_message(lua_State *state, DapClient *client, JsonTree *message) {
    int64_t sequence = client_send(client, message);
    if (sequence == 0) {
        const char *failure = client_failure(client);
        return push_failure(state, failure ? failure : "the connection is closing");
    }
    lua_pushinteger(state, (lua_Integer)sequence);
    return 1;
}

static int connection_request(lua_State *state) {
    ClientHandle *handle = check_open_handle(state);
    const char *command = luaL_checkstring(state, 2);
    return send_message(state, handle->client, message_request(command, optional_object(state, 3)));
}

static void hold_message(ClientHandle *handle, JsonTree *message) {
    tree_free(handle->message);
    handle->message = message;
}

static int connection_respond(lua_State *state) {
    ClientHandle *handle = check_open_handle(state);
    hold_message(handle, optional_object(state, 2));
    JsonTree *response = message_response(handle->message, optional_object(state, 3));
    return send_message(state, handle->client, response);
}

static int connection_refuse_request(lua_State *state) {
    ClientHandle *handle = check_open_handle(state);
    const char *reason = luaL_checkstring(state, 3);
    hold_message(handle, optional_object(state, 2));
    return send_message(state, handle->client, message_error(handle->message, reason));
}

/* Gives a message, and its JSON if asked to; nil after a time-out; or nil and a failure. */
static int connection_receive(lua_State *state) {
    ClientHandle *handle = check_open_handle(state);
    bool with_json = lua_toboolean(state, 3);
    hold_message(handle, client_receive(handle->client, check_milliseconds(state, 2)));
    if (!handle->message) {
        return push_failure(state, client_failure(handle->client));
    }
    json_push(state, handle->message);
    if (with_json) {
        json_print(&handle->text, handle->message);
    }
    hold_message(handle, NULL);
    return with_json ? 1 + push_text(state, &handle->text) : 1;
}

static int connection_descriptor(lua_State *state) {
    lua_pushinteger(state, client_descriptor(check_open_handle(state)->client));
    return 1;
}

/* The string stays on the stack, which keeps it alive. */
static const char *string_option(lua_State *state, const char *name) {
    lua_getfield(state, 1, name);
    if (!lua_isnil(state, -1) && !lua_isstring(state, -1)) {
        luaL_error(state, "'%s' must be a string", name);
    }
    return lua_tostring(state, -1);
}

static int integer_option(lua_State *state, const char *name) {
    lua_getfield(state, 1, name);
    lua_Number number = lua_tonumber(state, -1);
    if (!lua_isnil(state, -1) && !(number >= 1 && number <= INT32_MAX && number == (int)number)) {
        luaL_error(state, "'%s' must be a positive integer", name);
    }
    return (int)number;
}

static bool wants_workers(lua_State *state) {
    lua_getfield(state, 1, "workers");
    return lua_isnil(state, -1) || lua_toboolean(state, -1);
}

static DapClient *connect_by_options(lua_State *state, ClientHandle *handle, int64_t timeout) {
    Text *error = &handle->text;
    int input = integer_option(state, "input");
    int output = integer_option(state, "output");
    if (input && output) {
        return client_open_pipes(input, output, error);
    }

    const char *token = string_option(state, "token");
    const char *address = string_option(state, "address");
    const char *host = string_option(state, "host");
    int port = integer_option(state, "port");
    int pid = integer_option(state, "pid");
    if (!token && !pid && !token_from_environment(&token, error)) {
        return NULL;
    }
    const char *snapshot = string_option(state, "snapshot");
    lua_getfield(state, 1, "observer");
    if (pid && !lua_toboolean(state, -1) && multiplexer_is_available()) {
        MultiplexerPipes pipes;
        handle->multiplexer =
            multiplexer_attach(pid, wants_workers(state), token, timeout, &pipes, error);
        return handle->multiplexer ? client_open_pipes(pipes.input, pipes.output, error) : NULL;
    }
    ServerRecord server = {0};
    bool found = false;
    if (snapshot) {
        handle->viewer = viewer_start(snapshot, &server, error);
        found = handle->viewer && process_choose_token(&server, &token, error);
    } else if (pid) {
        found = process_find_server(pid, timeout, &server, error) &&
                process_choose_token(&server, &token, error);
    } else if (address) {
        found = address_parse(&server.address, address, error);
    } else if (port) {
        found = address_set(&server.address, host, port, error);
    } else {
        text_append_string(error, "nothing to connect to: give an address, a port or a pid");
    }
    return found ? client_connect(&server.address, token, timeout, error) : NULL;
}

static int native_connect(lua_State *state) {
    luaL_checktype(state, 1, LUA_TTABLE);
    int64_t timeout = check_milliseconds(state, 2);
    ClientHandle *handle = push_handle(state);
    int position = lua_gettop(state);
    handle->client = connect_by_options(state, handle, timeout);
    lua_settop(state, position);
    return handle->client ? 1 : push_failure(state, text_string(&handle->text));
}

static int native_list(lua_State *state) {
    ClientHandle *holder = push_handle(state);
    holder->message = processes_describe(&holder->text);
    if (!holder->message) {
        return luaL_error(state, "%s", text_string(&holder->text));
    }
    json_push(state, holder->message);
    return 1;
}

static int native_check_profile_path(lua_State *state) {
    const char *path = luaL_optstring(state, 1, NULL);
    Text *error = &push_handle(state)->text;
    return !path || profile_check_path(path, error) ? 0
                                                    : luaL_error(state, "%s", text_string(error));
}

static int native_summarize_profile(lua_State *state) {
    const char *path = luaL_optstring(state, 2, NULL);
    ClientHandle *holder = push_handle(state);
    hold_message(holder, optional_object(state, 1));
    Profile profile = {0};
    for (const JsonTree *batch = holder->message->child; batch; batch = batch->next) {
        profile_add(&profile, batch);
    }
    hold_message(holder, profile_summarize(&profile));
    bool is_saved = !path || profile_save(&profile, path, &holder->text);
    profile_free(&profile);
    if (!is_saved) {
        return luaL_error(state, "%s", text_string(&holder->text));
    }
    json_push(state, holder->message);
    return 1;
}

static int native_clock(lua_State *state) {
    lua_pushnumber(state, (double)uv_hrtime() / NANOSECONDS_PER_SECOND);
    return 1;
}

static int native_source_path(lua_State *state) {
    const char *path = luaL_checkstring(state, 1);
    Text *text = &push_handle(state)->text;
    client_source_path(text, path);
    return push_text(state, text);
}

static int native_to_base64(lua_State *state) {
    size_t length = 0;
    const char *bytes = luaL_checklstring(state, 1, &length);
    Text *text = &push_handle(state)->text;
    text_append_base64(text, bytes, length);
    return push_text(state, text);
}

static int native_from_base64(lua_State *state) {
    size_t length = 0;
    const char *base64 = luaL_checklstring(state, 1, &length);
    Text *text = &push_handle(state)->text;
    if (!text_decode_base64(text, base64, length)) {
        return luaL_error(state, "the server sent a string that is not base64");
    }
    return push_text(state, text);
}

static const luaL_Reg connection_methods[] = {
    {"request", connection_request},       {"respond", connection_respond},
    {"refuse", connection_refuse_request}, {"receive", connection_receive},
    {"descriptor", connection_descriptor}, {"close", connection_close_method},
    {"__gc", connection_close_method},
};

static const luaL_Reg native_functions[] = {
    {"connect", native_connect},
    {"list", native_list},
    {"clock", native_clock},
    {"source_path", native_source_path},
    {"to_base64", native_to_base64},
    {"from_base64", native_from_base64},
    {"download", script_download},
    {"heap", script_heap},
    {"object", json_mark_object},
    {"check_profile_path", native_check_profile_path},
    {"summarize_profile", native_summarize_profile},
};

static void set_functions(lua_State *state, const luaL_Reg *functions, size_t count) {
    for (size_t index = 0; index < count; index++) {
        lua_pushcfunction(state, functions[index].func);
        lua_setfield(state, -2, functions[index].name);
    }
}

static void push_native(lua_State *state) {
    luaL_newmetatable(state, CONNECTION_TYPE);
    set_functions(state, connection_methods, COUNT_OF(connection_methods));
    lua_pushvalue(state, -1);
    lua_setfield(state, -2, "__index");
    lua_pop(state, 1);

    lua_newtable(state);
    set_functions(state, native_functions, COUNT_OF(native_functions));
    lua_pushlightuserdata(state, NULL);
    lua_setfield(state, -2, "null");
}

/* Each part is called with a table of what the parts before it returned. */
int luaopen_moonstep_client(lua_State *state) {
    static const struct {
        const char *name;
        const char *code;
    } parts[] = {
        {"channel", SCRIPT_CHANNEL_LUA},       {"values", SCRIPT_VALUES_LUA},
        {"session", SCRIPT_SESSION_LUA},       {"breakpoints", SCRIPT_BREAKPOINTS_LUA},
        {"inspection", SCRIPT_INSPECTION_LUA}, {"profiling", SCRIPT_PROFILING_LUA},
        {"snapshots", SCRIPT_SNAPSHOTS_LUA},   {"leaks", SCRIPT_LEAKS_LUA},
        {"client", SCRIPT_CLIENT_LUA},
    };

    if (!host_bind(state, __builtin_return_address(0))) {
        return 0;
    }
    if (libraries_load()) {
        return luaL_error(state, "%s", libraries_load());
    }
    lua_newtable(state);
    int loaded = lua_gettop(state);
    push_native(state);
    lua_setfield(state, loaded, "native");
    for (size_t index = 0; index < COUNT_OF(parts); index++) {
        const char *name = lua_pushfstring(state, "=moonstep.client/%s", parts[index].name);
        if (luaL_loadbuffer(state, parts[index].code, strlen(parts[index].code), name) != 0) {
            return lua_error(state);
        }
        lua_pushvalue(state, loaded);
        lua_call(state, 1, 1);
        lua_setfield(state, loaded, parts[index].name);
        lua_settop(state, loaded);
    }
    lua_getfield(state, loaded, "client");
    return 1;
}
