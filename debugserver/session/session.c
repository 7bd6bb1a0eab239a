#include "session/session.h"

#include "control/error_log.h"
#include "network/log.h"
#include "platform/life_cycle.h"
#include "platform/standard_error.h"
#include "session/client.h"
#include "session/dispatch.h"
#include "transport/token.h"

Session session = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Why the server is listening, or why the next safe point should start it. */
typedef enum ListenCause {
    CAUSE_NONE,
    CAUSE_PROGRAM, /* It called `listen`. */
    CAUSE_ATTACH,  /* A client asked by pid. The port closes when that client leaves. */
    CAUSE_FORK,    /* The parent was listening. */
} ListenCause;

static _Atomic ListenCause pending_cause;

/* Orders starting and stopping, which wait for the network thread and so cannot hold its lock. It
 * guards the variables below. */
static pthread_mutex_t listen_lock = PTHREAD_MUTEX_INITIALIZER;
static ListenCause listen_cause;
static Address listen_address;
static bool has_token_file;

void session_settings_changed(void) {
    session.settings++;
    for (size_t index = 0; index < session.targets.count; index++) {
        target_wake(session.targets.items[index]);
    }
}

static void client_connected(void *context, ClientId client) {
    (void)context;
    session_lock();
    session.client = client;
    session_settings_changed();
    session_unlock();
}

static void forget_client(void) {
    session.client = 0;
    session.attached = false;
    session.line_offset = session.column_offset = 0;
    session.configured = session.refused = session.has_chosen_filters = false;
    session.has_launched = false;
    session.was_awaited = false;
    session.stop_timeout = 0;
    session.stop_review_time = session.errors_in_period = 0;
    cJSON_Delete(session.initialize_arguments);
    cJSON_Delete(session.attach_arguments);
    session.initialize_arguments = session.attach_arguments = NULL;
    dispatch_abandon_all();
    breakpoints_clear();
    session.history_megabytes = session.own_history_megabytes;
    sources_detach(session.sources);
    for (size_t index = 0; index < session.targets.count; index++) {
        session.targets.items[index]->pause_wanted = false;
        session.targets.items[index]->entry_wanted = false;
    }
    session_settings_changed();
}

static void client_request(void *context, ClientId client, cJSON *request) {
    (void)context;
    dispatch_request(client, request);
}

static void client_gone(void *context, ClientId client) {
    (void)context;
    (void)client;
    session_lock();
    forget_client();
    session_unlock();
}

static void update_listening(void *context) {
    (void)context;
    session_lock();
    session.listening = session_is_listening();
    session_settings_changed();
    session_unlock();
}

static void announce_exit(int status) {
    if (!session.client) {
        return;
    }
    session_lock();
    dispatch_stop_waiting();
    error_log_flush();
    session_unlock();
    cJSON *body = cJSON_CreateObject();
    cJSON_AddNumberToObject(body, "exitCode", status & 0xff);
    client_send_event("exited", body);
    client_send_event("terminated", NULL);
}

/* Another thread may be starting or stopping the server, and the exit must not wait for it. */
static void stop_at_exit(int status, void *unused) {
    (void)unused;
    announce_exit(status);
    if (pthread_mutex_trylock(&listen_lock) == 0) {
        network_stop_at_exit(session.network);
        pthread_mutex_unlock(&listen_lock);
    }
}

/* The network may be created while another thread is forking. */
static _Thread_local Network *paused_network;

static void before_fork(void) {
    if ((paused_network = session.network)) {
        network_before_fork(paused_network);
    }
    session_lock();
    sources_before_fork(session.sources);
    engine_before_fork();
}

static void after_fork_in_parent(void) {
    engine_after_fork(false);
    sources_after_fork(session.sources);
    session_unlock();
    if (paused_network) {
        network_after_fork(paused_network, false);
    }
}

/* Most children go on to exec, so this one listens only if it runs Lua again. */
static void after_fork_in_child(void) {
    if (session.network) {
        network_after_fork(session.network, true);
    }
    engine_after_fork(true);
    sources_after_fork(session.sources);
    pthread_mutex_init(&listen_lock, NULL);
    for (size_t index = 0; index < session.targets.count; index++) {
        Target *target = session.targets.items[index];
        pthread_cond_init(&target->woken, NULL);
        target->is_waiting = false; /* Its thread may not have come along. */
        target->awaits_client = false;
        target->budget.has_timer = false;
        wake_renew(&target->wake);
    }
    if (session.listening) {
        session.listening = false;
        pending_cause = listen_cause == CAUSE_ATTACH ? CAUSE_NONE : CAUSE_FORK;
        forget_client();
    }
    session_unlock();
}

static void create_sources(void) {
    if ((session.sources = sources_create())) {
        life_cycle_on_fork(before_fork, after_fork_in_parent, after_fork_in_child);
    }
}

bool session_prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_sources);
    return session.sources != NULL;
}

static bool create_network(Text *error) {
    static const NetworkHandlers handlers = {
        .connected = client_connected,
        .request = client_request,
        .gone = client_gone,
        .stopped = update_listening,
    };
    if (session.network) {
        return true;
    }
    session.network = session_prepare() ? network_create(&handlers, NULL) : NULL;
    if (!session.network) {
        text_append_string(error, "not enough memory");
        return false;
    }
    life_cycle_on_exit(stop_at_exit, NULL);
    return true;
}

/* A token that the program has named outranks the environment's from then on. */
static bool apply_token(const char *token_file, Text *error) {
    Text text = {0};
    const char *token = NULL;
    bool is_known = token_file ? token_read_file(token_file, &text, error)
                               : has_token_file || token_from_environment(&token, error);
    token = token_file ? text.bytes : token;
    bool is_applied = is_known && (!token || network_require_token(session.network, token, error));
    has_token_file |= is_applied && token_file;
    text_free(&text);
    return is_applied;
}

static int start_network(const Address *address, ListenCause cause, Text *error) {
    listen_cause = cause;
    listen_address = *address;
    PortLifetime lifetime = cause == CAUSE_ATTACH ? PORT_TEMPORARY : PORT_PERMANENT;
    int port = network_start(session.network, address, lifetime, error);
    update_listening(NULL);
    return port;
}

/* A port that the program did not choose gives way to one that it asks for. */
static int listen_for_program(const Address *address, Text *error) {
    int port = network_keep_port(session.network);
    bool wants_another = address->host[0] != '\0' || (address->port != 0 && address->port != port);
    if (port != 0 && (listen_cause == CAUSE_PROGRAM || !wants_another || session.client)) {
        /* Like a forked child's, it can still be replaced later, and children inherit it. */
        listen_cause = listen_cause == CAUSE_ATTACH ? CAUSE_FORK : listen_cause;
        return port;
    }
    network_stop(session.network);
    standard_error_remember();
    return start_network(address, CAUSE_PROGRAM, error);
}

int session_listen(const Address *address, const char *token_file, Text *error) {
    pthread_mutex_lock(&listen_lock);
    pending_cause = CAUSE_NONE;
    int port = create_network(error) && apply_token(token_file, error)
                   ? listen_for_program(address, error)
                   : -1;
    pthread_mutex_unlock(&listen_lock);
    return port;
}

bool session_is_listening(void) {
    return session.network && network_port(session.network) != 0;
}

void session_stop(void) {
    pthread_mutex_lock(&listen_lock);
    pending_cause = CAUSE_NONE;
    if (session_is_listening()) {
        client_send_event("terminated", NULL);
        network_stop(session.network);
    }
    pthread_mutex_unlock(&listen_lock);
}

void session_listen_soon(void) {
    session_lock();
    Target *target = session.attachable;
    if (target) {
        atomic_compare_exchange_strong(&pending_cause, &(ListenCause){CAUSE_NONE}, CAUSE_ATTACH);
        engine_interrupt(target->engine);
    }
    session_unlock();
}

void session_listen_if_wanted(void) {
    if (pending_cause == CAUSE_NONE) {
        return;
    }
    pthread_mutex_lock(&listen_lock);
    ListenCause cause = atomic_exchange(&pending_cause, CAUSE_NONE);
    if (cause != CAUSE_NONE && !session_is_listening()) {
        Address address = cause == CAUSE_FORK ? listen_address : (Address){0};
        address.port = 0;
        Text error = {0};
        if (!create_network(&error) || !apply_token(NULL, &error) ||
            start_network(&address, cause, &error) < 0) {
            log_line("%s", text_string(&error));
        }
        text_free(&error);
    }
    pthread_mutex_unlock(&listen_lock);
}
