/* The `moonstep` program: the command line of `lua5.4`, with the debug server. */
#include "entry/module.h"
#include "entry/process.h"
#include "entry/viewer.h"
#include "moonstep_command.h"
#include "platform/attach.h"
#include "platform/environment.h"
#include "script/module.h"
#include "transport/token.h"

typedef struct Options {
    bool listens;
    ListenOptions listen;
    ProgramLimits limits;
    const char *snapshot;
    const char *crash_folder;
    Text error;
} Options;

static const char *apply_listen(void *context, const char *value) {
    Options *options = context;
    options->listens = true;
    environment_unset("MOONSTEP_LISTEN");
    bool is_valid = address_parse(&options->listen.address, value, &options->error);
    return is_valid ? NULL : text_string(&options->error);
}

static const char *apply_wait(void *context, const char *value) {
    (void)value;
    Options *options = context;
    options->listens = options->listen.waits = true;
    return NULL;
}

static const char *apply_record_limit(void *context, const char *value) {
    Options *options = context;
    char *end;
    long megabytes = strtol(value, &end, 10);
    if (*end != '\0' || megabytes < 1 || megabytes > MOST_HISTORY_MEGABYTES) {
        return "the limit is a whole number of megabytes, from 1 to 1048576";
    }
    options->limits.history_megabytes = (int)megabytes;
    return NULL;
}

static const char *apply_record(void *context, const char *value) {
    Options *options = context;
    (void)value;
    if (options->limits.history_megabytes == 0) {
        options->limits.history_megabytes = DEFAULT_HISTORY_MEGABYTES;
    }
    return NULL;
}

static const char *apply_stop_timeout(void *context, const char *value) {
    Options *options = context;
    char *end;
    double seconds = strtod(value, &end);
    if (*end != '\0' || !stop_timeout_is_valid(seconds)) {
        return "the limit is a number of seconds above 0";
    }
    options->limits.stop_timeout = seconds;
    return NULL;
}

static const char *apply_snapshot(void *context, const char *value) {
    ((Options *)context)->snapshot = value;
    return NULL;
}

static const char *apply_crash_folder(void *context, const char *value) {
    ((Options *)context)->crash_folder = value;
    return value[0] ? NULL : "it must name a folder";
}

static void set_running_script(lua_State *state, bool is_running) {
    Target *target = target_of(state);
    if (target) {
        state_errors(target->state)->is_running_script = is_running;
    }
}

static void interact(void *context, lua_State *state) {
    (void)context;
    set_running_script(state, false);
}

static void start(void *context, lua_State *state) {
    Options *options = context;
    if (options->snapshot) {
        viewer_run(state, options->snapshot, options->listen);
    }
    luaL_getsubtable(state, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_pushcfunction(state, luaopen_moonstep_client);
    lua_setfield(state, -2, "moonstep.client");
    lua_pop(state, 1);

    if (process_server()) {
        server_set_limits(process_server(), options->limits);
        process_open_target(state);
        attach_accept_requests(process_listen_soon);
    }
    set_running_script(state, true);
    if ((options->crash_folder &&
         !module_save_crashes(state, options->crash_folder, &options->error)) ||
        (options->listens && module_listen(state, &options->listen, &options->error) < 0)) {
        lua_pushstring(state, text_string(&options->error));
        lua_error(state);
    }
}

int main(int argc, char **argv) {
    static Options options;
    static const CommandOption own_options[] = {
        {"--listen", "[HOST:]PORT", "serve the Debug Adapter Protocol; port 0 picks a free one",
         apply_listen},
        {"--wait", NULL, "run no Lua until a client has attached", apply_wait},
        {"--record", NULL, "keep history, for stepping back", apply_record},
        {"--record-limit", "MEGABYTES", "the same, with another limit than 256",
         apply_record_limit},
        {"--stop-timeout", "SECONDS", "let no stop hold the program for longer",
         apply_stop_timeout},
        {"--crash-dir", "DIR", "save a snapshot there at a fatal error", apply_crash_folder},
        {"--snapshot", "FILE", "run no Lua, and serve this snapshot to one client", apply_snapshot},
        {0},
    };
    token_capture_environment();
    command_main(argc, argv,
                 &(CommandExtension){
                     .version = "Moonstep " MOONSTEP_VERSION,
                     .options = own_options,
                     .start = start,
                     .interact = interact,
                     .context = &options,
                 });
}
