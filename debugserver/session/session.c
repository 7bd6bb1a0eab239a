#include "session/session.h"

#include <stdio.h>
#include <unistd.h>

#include "control/error_log.h"
#include "session/client.h"
#include "session/dispatch.h"

Session session = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Why the next safe point should start listening. */
typedef enum ListenWish {
    WISH_NONE,
    WISH_LOOPBACK,
    WISH_AS_PARENT,
} ListenWish;

static _Atomic ListenWish listen_wish;

/* Orders starting and stopping, which wait for the network thread and so cannot hold its lock. */
static pthread_mutex_t listen_lock = PTHREAD_MUTEX_INITIALIZER;

/* Nobody asked for the port in use, so a request for a particular one may replace it. */
static bool port_is_incidental;

void session_settings_changed(void) {
    session.settings++;
    for (size_t index = 0; index < session.targets.count; index++) {
        target_wake(session.targets.items[index]);
    }
}

static void client_connected(ClientId client) {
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
    session.has_launched = session.was_awaited = false;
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

static void client_gone(ClientId client) {
    (void)client;
    session_lock();
    forget_client();
    session_unlock();
}

static void announce_exit(int status, void *unused) {
    (void)unused;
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

static void before_fork(void) {
    session_lock();
    sources_before_fork(session.sources);
    engine_before_fork();
}

/* Most children go on to exec, so this one listens only if it runs Lua again. */
static void start_afresh_in_child(void) {
    pthread_mutex_init(&listen_lock, NULL);
    for (size_t index = 0; index < session.targets.count; index++) {
        Target *target = session.targets.items[index];
        pthread_cond_init(&target->woken, NULL);
        target->is_waiting = false; /* Its thread may not have come along. */
        target->awaits_client = false;
        target_renew_descriptor(target);
    }
    if (session.listening) {
        session.listening = false;
        listen_wish = WISH_AS_PARENT;
        forget_client();
    }
}

static void after_fork(bool is_child) {
    engine_after_fork(is_child);
    sources_after_fork(session.sources);
    if (is_child) {
        start_afresh_in_child();
    }
    session_unlock();
}

static const NetworkHandlers network_handlers = {
    .connected = client_connected,
    .request = dispatch_request,
    .gone = client_gone,
    .before_fork = before_fork,
    .after_fork = after_fork,
};

static void create_sources(void) {
    session.sources = sources_create();
}

bool session_prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_sources);
    return session.sources != NULL;
}

/* This comes after the network's own, which must flush last. */
static void add_exit_handler(void) {
    on_exit(announce_exit, NULL);
}

static void set_listening(bool listening) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (listening) {
        pthread_once(&once, add_exit_handler);
    }
    session_lock();
    session.listening = listening;
    session_settings_changed();
    session_unlock();
}

int session_listen(const Address *address, Text *error) {
    if (!session_prepare()) {
        text_append_string(error, "not enough memory");
        return -1;
    }
    pthread_mutex_lock(&listen_lock);
    listen_wish = WISH_NONE;
    int port = network_port();
    bool wants_another = address->host[0] != '\0' || (address->port != 0 && address->port != port);
    if (port == 0 || (port_is_incidental && wants_another && !session.client)) {
        network_stop();
        port = network_start(address, &network_handlers, error);
        port_is_incidental = false;
        set_listening(port > 0);
    }
    pthread_mutex_unlock(&listen_lock);
    return port;
}

void session_stop(void) {
    pthread_mutex_lock(&listen_lock);
    listen_wish = WISH_NONE;
    if (network_port() != 0) {
        client_send_event("terminated", NULL);
        network_stop();
        set_listening(false);
    }
    pthread_mutex_unlock(&listen_lock);
}

void session_listen_soon(void) {
    Target *target = session.attachable;
    if (target) {
        listen_wish = WISH_LOOPBACK;
        engine_interrupt(target->engine);
    }
}

void session_listen_if_wanted(void) {
    if (listen_wish == WISH_NONE) {
        return;
    }
    pthread_mutex_lock(&listen_lock);
    ListenWish wish = atomic_exchange(&listen_wish, WISH_NONE);
    if (wish != WISH_NONE && network_port() == 0) {
        Text error = {0};
        int port = wish == WISH_AS_PARENT ? network_restart(&error)
                                          : network_start(&(Address){0}, &network_handlers, &error);
        if (port < 0) {
            fprintf(stderr, "moonstep: %s\n", text_string(&error));
        }
        text_free(&error);
        port_is_incidental = true;
        set_listening(port > 0);
    }
    pthread_mutex_unlock(&listen_lock);
}
