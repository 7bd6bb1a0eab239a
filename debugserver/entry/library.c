/* The debugger in any program that links or preloads our VM. */
#include "moonstep.h"

#include <stdio.h>
#include <string.h>

#include "engine/fingerprints.h"
#include "entry/module.h"
#include "entry/process.h"
#include "moonstep_probe.h"
#include "platform/environment.h"
#include "platform/preload.h"
#include "transport/token.h"

int moonstep_listen(lua_State *state, const char *address, int wait) {
    ListenOptions options = {.waits = wait};
    Text error = {0};
    int port = address_parse(&options.address, address ? address : "0", &error)
                   ? module_listen(state, &options, &error)
                   : -1;
    if (port < 0) {
        fprintf(stderr, "moonstep: %s\n", text_string(&error));
    }
    text_free(&error);
    return port;
}

int moonstep_fd(lua_State *state) {
    Target *target = process_open_target(state);
    return target ? target_descriptor(target) : -1;
}

void moonstep_poll(lua_State *state) {
    module_inject(state, EVENT_POLL);
}

/* The variables are removed, so that a child which also uses the library does not listen too. */
static void listen_as_environment_says(lua_State *state) {
    token_capture_environment();
    const char *address = environment_get("MOONSTEP_LISTEN");
    const char *wait = environment_get("MOONSTEP_WAIT");
    char *kept_address = address && address[0] ? strdup(address) : NULL;
    bool waits = wait && wait[0] && strcmp(wait, "0") != 0;
    if (address) {
        environment_unset("MOONSTEP_LISTEN");
        environment_unset("MOONSTEP_WAIT");
    }
    if (kept_address) {
        moonstep_listen(state, kept_address, waits);
        free(kept_address);
    }
}

static int preload_module(lua_State *state) {
    luaL_getsubtable(state, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_pushcfunction(state, module_open);
    lua_setfield(state, -2, "moonstep");
    lua_pushcfunction(state, module_open);
    lua_setfield(state, LUA_REGISTRYINDEX, MODULE_BUILT_IN_KEY);
    return 0;
}

void probe_state_created(lua_State *main_thread) {
    static atomic_flag has_read_environment = ATOMIC_FLAG_INIT;
    if (fingerprints_is_making_state()) {
        return;
    }
    if (compat_protect(main_thread, preload_module, NULL) != LUA_OK) {
        lua_pop(main_thread, 1);
    }
    module_inherit_crash_folder(main_thread, false);
    if (!atomic_flag_test_and_set(&has_read_environment)) {
        listen_as_environment_says(main_thread);
    }
    Invitation invitation;
    if (process_is_listening()) {
        process_open_target(main_thread);
    } else if (invitation_set(&invitation, environment_get(PRELOAD_INVITATION_VARIABLE))) {
        module_accept_invitation(main_thread, &invitation);
    }
}
