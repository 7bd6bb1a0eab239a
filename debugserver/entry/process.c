#include "entry/process.h"

#include "network/log.h"
#include "platform/life_cycle.h"
#include "platform/standard_error.h"
#include "transport/token.h"

/* Why the server is listening, or why the next safe point should start it. */
typedef enum ListenCause {
    CAUSE_NONE,
    CAUSE_PROGRAM, /* It called `listen`. */
    CAUSE_ATTACH,  /* A client asked by pid. The port closes when that client leaves. */
    CAUSE_FORK,    /* The parent was listening. */
    CAUSE_INVITED, /* A debugger has started it, or follows its parent. As for CAUSE_ATTACH. */
} ListenCause;

static struct {
    Server *_Atomic server;
    _Atomic ListenCause pending_cause;

    /* It orders starting and stopping, which wait for the network thread and so cannot hold the
     * server's lock. It guards the members below. */
    uv_mutex_t lock;
    ListenCause cause;
    Address address;
    bool has_token_file;
    bool lacks_token_file; /* The program has named one that could not be used. */
} process;

static bool is_temporary(ListenCause cause) {
    return cause == CAUSE_ATTACH || cause == CAUSE_INVITED;
}

/* ---- Exiting and forking ---- */

/* Another thread may be starting or stopping the server, and the exit must not wait for it. */
static void stop_at_exit(int status, void *unused) {
    (void)unused;
    server_announce_exit(process.server, status);
    if (uv_mutex_trylock(&process.lock) == 0) {
        network_stop_at_exit(process.server->network);
        uv_mutex_unlock(&process.lock);
    }
}

/* The network may be created while another thread is forking. */
static _Thread_local Network *paused_network;

static void before_fork(void) {
    if ((paused_network = process.server->network)) {
        network_before_fork(paused_network);
    }
    server_before_fork(process.server);
}

static void after_fork_in_parent(void) {
    server_after_fork_in_parent(process.server);
    if (paused_network) {
        network_after_fork(paused_network, false);
    }
}

/* Most children go on to exec, so this one listens only if it runs Lua again. */
static void after_fork_in_child(void) {
    if (process.server->network) {
        network_after_fork(process.server->network, true);
    }
    uv_mutex_init(&process.lock);
    bool was_listening = server_after_fork_in_child(process.server);
    if (was_listening && !is_temporary(process.cause)) {
        process.pending_cause = CAUSE_FORK;
    } else if (process.server->invitation.text[0] && process.pending_cause != CAUSE_FORK) {
        process.pending_cause = CAUSE_INVITED;
    } else if (was_listening) {
        process.pending_cause = CAUSE_NONE;
    }
}

/* ---- The server ---- */

static void listen_if_wanted(void);

static void create_server(void) {
    if (uv_mutex_init(&process.lock) != 0) {
        return;
    }
    Server *server = server_create(listen_if_wanted);
    process.server = server;
    if (server) {
        life_cycle_on_fork(before_fork, after_fork_in_parent, after_fork_in_child);
    }
}

Server *process_server(void) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, create_server);
    return process.server;
}

static _Thread_local bool is_opening_target;

Target *process_open_target(lua_State *thread) {
    is_opening_target = true;
    Target *target = process_server() ? target_open(process.server, thread) : NULL;
    is_opening_target = false;
    return target;
}

bool process_is_opening_target(void) {
    return is_opening_target;
}

/* ---- Listening ---- */

static bool create_network(Text *error) {
    if (process.server->network) {
        return true;
    }
    if (!server_create_network(process.server)) {
        text_append_string(error, "not enough memory");
        return false;
    }
    life_cycle_on_exit(stop_at_exit, NULL);
    return true;
}

static bool has_client(Server *server) {
    server_lock(server);
    bool has_one = server->client != NULL;
    server_unlock(server);
    return has_one;
}

static void refuse_clients(const char *cause) {
    Text reason = {0};
    text_format(&reason, "no client is admitted until the process has its token: %s", cause);
    network_refuse_clients(process.server->network, reason.length > 0 ? reason.bytes : cause);
    text_free(&reason);
}

/* A token that the program has named outranks the environment's from then on. */
static bool apply_token(const char *token_file, Text *error) {
    if (!token_file && process.lacks_token_file) {
        text_append_string(error, "an earlier listen named a token file that could not be used");
        return false;
    }
    Text text = {0};
    const char *token = NULL;
    bool is_known = token_file ? token_read_file(token_file, &text, error)
                               : process.has_token_file || token_from_environment(&token, error);
    token = token_file ? text.bytes : token;
    bool is_applied =
        is_known && (!token || network_require_token(process.server->network, token, error));
    process.has_token_file |= is_applied && token_file;
    process.lacks_token_file = token_file && !process.has_token_file;
    if (is_applied) {
        network_refuse_clients(process.server->network, NULL);
    } else if (!process.has_token_file) {
        refuse_clients(error->length > 0 ? text_string(error) : "not enough memory");
    }
    text_free(&text);
    return is_applied;
}

void process_expect_token_file(void) {
    if (!process_server()) {
        return;
    }
    uv_mutex_lock(&process.lock);
    process.lacks_token_file = !process.has_token_file;
    Text error = {0};
    if (process.lacks_token_file && create_network(&error)) {
        refuse_clients("a listen that named a token file has not succeeded");
    }
    text_free(&error);
    uv_mutex_unlock(&process.lock);
}

static int start_network(const Address *address, ListenCause cause, Text *error) {
    process.cause = cause;
    process.address = *address;
    PortLifetime lifetime = cause == CAUSE_INVITED  ? PORT_INVITED
                            : cause == CAUSE_ATTACH ? PORT_TEMPORARY
                                                    : PORT_PERMANENT;
    int port = network_start(process.server->network, address, lifetime, error);
    server_update_listening(process.server);
    return port;
}

/* A port that the program did not choose gives way to one that it asks for. */
static int listen_for_program(const Address *address, Text *error) {
    int port = network_keep_port(process.server->network);
    bool wants_another = address->host[0] != '\0' || (address->port != 0 && address->port != port);
    if (port != 0 &&
        (process.cause == CAUSE_PROGRAM || !wants_another || has_client(process.server))) {
        /* Like a forked child's, it can still be replaced later, and children inherit it. */
        process.cause = is_temporary(process.cause) ? CAUSE_FORK : process.cause;
        return port;
    }
    network_stop(process.server->network);
    standard_error_remember();
    return start_network(address, CAUSE_PROGRAM, error);
}

int process_listen(const Address *address, const char *token_file, Text *error) {
    if (!process_server()) {
        text_append_string(error, "not enough memory");
        return -1;
    }
    uv_mutex_lock(&process.lock);
    process.pending_cause = CAUSE_NONE;
    int port = create_network(error) && apply_token(token_file, error)
                   ? listen_for_program(address, error)
                   : -1;
    uv_mutex_unlock(&process.lock);
    return port;
}

bool process_is_listening(void) {
    return process.server && process.server->network && network_port(process.server->network) != 0;
}

bool process_expects_states(void) {
    return process_is_listening() || process.pending_cause != CAUSE_NONE || process_saves_crashes();
}

bool process_saves_crashes(void) {
    return process.server && process.server->crash_folder;
}

/* A `moonstep` that was asked by its signal too says so as usual. Any other host prints nothing. */
bool process_listen_for_attach(ServerRecord *record, Text *error) {
    if (!process_server()) {
        text_append_string(error, "not enough memory");
        return false;
    }
    uv_mutex_lock(&process.lock);
    bool was_asked = atomic_compare_exchange_strong(&process.pending_cause,
                                                    &(ListenCause){CAUSE_ATTACH}, CAUSE_NONE);
    bool listens =
        process_is_listening() ||
        (create_network(error) && apply_token(NULL, error) &&
         start_network(&(Address){0}, was_asked ? CAUSE_ATTACH : CAUSE_INVITED, error) > 0);
    if (listens) {
        *record = network_describe(process.server->network);
    }
    uv_mutex_unlock(&process.lock);
    return listens;
}

void process_stop_listening(void) {
    if (!process.server) {
        return;
    }
    uv_mutex_lock(&process.lock);
    process.pending_cause = CAUSE_NONE;
    if (process_is_listening()) {
        server_announce_end(process.server);
        network_stop(process.server->network);
    }
    uv_mutex_unlock(&process.lock);
}

void process_listen_soon(void) {
    Server *server = process.server;
    server_lock(server);
    if (server->targets.count > 0) {
        atomic_compare_exchange_strong(&process.pending_cause, &(ListenCause){CAUSE_NONE},
                                       CAUSE_ATTACH);
        engine_interrupt(target_engine(server->targets.items[0]));
    }
    server_unlock(server);
}

/* Under the lock. A debugger that has gone costs the process nothing. */
static void listen_unasked(ListenCause cause, const Invitation *invitation) {
    bool is_expected = cause != CAUSE_ATTACH && invitation_is_open(invitation);
    if (process_is_listening() || (cause == CAUSE_INVITED && !is_expected)) {
        return;
    }
    Address address = cause == CAUSE_FORK ? process.address : (Address){0};
    address.port = 0;
    Text error = {0};
    /* Without its token the port admits nobody, but it can tell the client that has asked why. */
    if (!create_network(&error) || (!apply_token(NULL, &error) && cause != CAUSE_ATTACH) ||
        start_network(&address, cause, &error) < 0) {
        log_line("%s", text_string(&error));
    } else if (is_expected) {
        server_hold_for(process.server, invitation);
    }
    text_free(&error);
}

Invitation process_invitation(void) {
    server_lock(process.server);
    Invitation invitation = process.server->invitation;
    server_unlock(process.server);
    return invitation;
}

void process_accept_invitation(const Invitation *invitation) {
    uv_mutex_lock(&process.lock);
    listen_unasked(CAUSE_INVITED, invitation);
    uv_mutex_unlock(&process.lock);
}

static void listen_if_wanted(void) {
    if (process.pending_cause == CAUSE_NONE) {
        return;
    }
    uv_mutex_lock(&process.lock);
    ListenCause cause = atomic_exchange(&process.pending_cause, CAUSE_NONE);
    Invitation invitation = process_invitation();
    if (cause != CAUSE_NONE) {
        listen_unasked(cause, &invitation);
    }
    uv_mutex_unlock(&process.lock);
}
