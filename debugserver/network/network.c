/* The life of the network thread: starting, stopping, exit and fork. */
#include "network/network.h"

#include <string.h>

#include "network/admission.h"
#include "network/sending.h"
#include "network/tasks.h"
#include "platform/libraries.h"
#include "transport/records.h"
#include "transport/tls.h"
#include "transport/token.h"

enum {
    /* A thread that exits or forks may hold a lock that the network thread needs, so it waits no
     * longer than this. */
    WAIT_LIMIT_MILLISECONDS = 2 * FLUSH_LIMIT_MILLISECONDS,
};

Network *network_create(const NetworkHandlers *handlers, void *context) {
    Network *network = calloc(1, sizeof *network);
    if (network) {
        network->handlers = handlers;
        network->context = context;
        uv_mutex_init(&network->lock);
        uv_cond_init(&network->changed);
    }
    return network;
}

int network_port(const Network *network) {
    return network->run.port;
}

ServerRecord network_describe(Network *network) {
    uv_mutex_lock(&network->lock);
    ServerRecord record = {.address = network_local_address(network),
                           .needs_token = network->token != NULL};
    uv_mutex_unlock(&network->lock);
    return record;
}

/* ---- On the network thread ---- */

Address network_local_address(const Network *network) {
    Address local = network->run.listener.address;
    if (strcmp(local.host, "0.0.0.0") == 0 || strcmp(local.host, "::") == 0) {
        local.host[0] = '\0';
    }
    return local;
}

/* The record comes first, so that whoever reads the "listening" line can find it. */
static void announce(Network *network, bool is_first) {
    NetworkRun *run = &network->run;
    uv_mutex_lock(&network->lock);
    unsigned version = network->token_version;
    uv_mutex_unlock(&network->lock);
    if (!is_first && version == run->recorded_token_version) {
        return;
    }
    run->recorded_token_version = version;
    Address local = network_local_address(network);
    Text error = {0};
    bool is_published = record_publish(&run->record, &local, version != 0, &error);
    if (is_first) {
        Text name = {0};
        address_format(&name, &run->listener.address);
        log_line("listening on %s", text_string(&name));
        text_free(&name);
    }
    if (!is_published) {
        log_line("`moonstep-cli list` will not show this process: %s", text_string(&error));
    }
    text_free(&error);
}

static void on_flush_limit(uv_timer_t *timer) {
    const NetworkRun *run = timer->data;
    for (size_t index = 0; index < CLIENT_LIMIT; index++) {
        if (run->clients[index]) {
            connection_abort(run->clients[index]->connection, NULL);
        }
    }
}

/* The loop ends when the last connection has closed. The port goes first, so that a client which
 * sees its connection end finds no record of a port that is about to close. */
static void begin_stopping(Network *network) {
    NetworkRun *run = &network->run;
    pid_file_withdraw(&run->record);
    listener_close(&run->listener);
    tasks_finish(network);
    admission_close_all(network);
    run->limit_timer.data = run;
    uv_timer_start(&run->limit_timer, on_flush_limit, FLUSH_LIMIT_MILLISECONDS, 0);
}

/* Under the lock. */
static void ask_to_stop(Network *network) {
    if (network->run.phase == RUN_SERVING) {
        network->run.phase = RUN_STOP_WANTED;
        network->run.port = 0;
        network_wake(network);
    }
}

/* Under the lock. */
static void pause_for_forks(Network *network) {
    while (network->fork_count > 0) {
        network->run.is_paused = true;
        uv_cond_broadcast(&network->changed);
        uv_cond_wait(&network->changed, &network->lock);
    }
    network->run.is_paused = false;
}

/* Under the lock. */
static bool has_staying_client(const NetworkRun *run) {
    for (size_t index = 0; index < CLIENT_LIMIT; index++) {
        if (run->clients[index] && !run->clients[index]->outbox.wants_close) {
            return true;
        }
    }
    return false;
}

static void deliver_to_clients(const NetworkRun *run) {
    for (size_t index = 0; index < CLIENT_LIMIT; index++) {
        if (run->clients[index]) {
            sending_deliver(run->clients[index]);
        }
    }
}

static void on_woken(void *context) {
    Network *network = context;
    NetworkRun *run = &network->run;
    uv_mutex_lock(&network->lock);
    pause_for_forks(network);
    if (run->lifetime != PORT_PERMANENT && run->may_close && !has_staying_client(run)) {
        ask_to_stop(network);
    }
    RunPhase phase = run->phase;
    run->phase = phase == RUN_STOP_WANTED ? RUN_STOPPING : phase;
    uv_mutex_unlock(&network->lock);

    if (phase == RUN_STOP_WANTED) {
        begin_stopping(network);
    } else {
        deliver_to_clients(run);
    }
    if (phase == RUN_SERVING) {
        announce(network, false);
        tasks_run_due(network);
    }
}

static void on_temporary_limit(uv_timer_t *timer) {
    Network *network = timer->data;
    network->run.may_close = true;
    on_woken(network);
}

/* What the starting thread hands over while it waits. */
typedef struct Start {
    Endpoints endpoints;
    int status;
} Start;

static void on_opened(void *context, LoopThread *thread, uv_loop_t *loop, void *argument) {
    Network *network = context;
    Start *start = argument;
    NetworkRun *run = &network->run;
    start->status =
        listener_open(&run->listener, loop, &start->endpoints, admission_receive, network);
    if (start->status != 0) {
        return;
    }
    uv_timer_init(loop, &run->task_timer);
    uv_timer_init(loop, &run->limit_timer);
    uv_unref((uv_handle_t *)&run->limit_timer);
    run->task_timer.data = run->limit_timer.data = network;
    uv_timer_start(&run->limit_timer, on_temporary_limit, TEMPORARY_LIMIT_MILLISECONDS, 0);

    uv_mutex_lock(&network->lock);
    log_set_quiet(run->lifetime == PORT_INVITED);
    run->phase = RUN_SERVING;
    run->thread = thread;
    run->port = run->listener.address.port;
    uv_mutex_unlock(&network->lock);

    announce(network, true);
}

static void on_closed(void *context) {
    Network *network = context;
    assert(network->run.peer_count == 0 && !network->run.clients[DEBUGGING_CLIENT]);
    if (!network->run.is_exiting) {
        network->handlers->stopped(network->context);
    }
    uv_mutex_lock(&network->lock);
    log_set_quiet(false);
    network->run.phase = RUN_NONE;
    uv_cond_broadcast(&network->changed);
    uv_mutex_unlock(&network->lock);
}

/* ---- Stopping ---- */

void network_stop(Network *network) {
    uv_mutex_lock(&network->lock);
    ask_to_stop(network);
    LoopThread *thread = network->run.thread;
    uv_mutex_unlock(&network->lock);
    if (thread) {
        loop_thread_join(thread);
    }
    uv_mutex_lock(&network->lock);
    assert(network->run.phase == RUN_NONE);
    network->run.thread = NULL;
    uv_mutex_unlock(&network->lock);
}

static bool has_ended(const NetworkRun *run) {
    return run->phase == RUN_NONE;
}

static bool is_safe_to_fork(const NetworkRun *run) {
    return has_ended(run) || run->is_paused;
}

/* Under the lock. Gives whether the condition came true within the limit. */
static bool await(Network *network, bool (*condition)(const NetworkRun *run)) {
    uint64_t deadline = uv_hrtime() + WAIT_LIMIT_MILLISECONDS * NANOSECONDS_PER_MILLISECOND;
    for (uint64_t now; !condition(&network->run) && (now = uv_hrtime()) < deadline;) {
        uv_cond_timedwait(&network->changed, &network->lock, deadline - now);
    }
    return condition(&network->run);
}

void network_stop_at_exit(Network *network) {
    network->run.is_exiting = true;
    uv_mutex_lock(&network->lock);
    ask_to_stop(network);
    bool can_join = await(network, has_ended);
    uv_mutex_unlock(&network->lock);
    if (can_join) {
        network_stop(network);
    }
}

/* ---- Forking ---- */

void network_before_fork(Network *network) {
    uv_mutex_lock(&network->lock);
    network->fork_count++;
    if (network->run.phase != RUN_NONE) {
        network_wake(network);
    }
    await(network, is_safe_to_fork);
    uv_mutex_unlock(&network->lock);
}

/* The parent's threads may have been halfway through anything, so a child frees nothing. */
void network_after_fork(Network *network, bool is_child) {
    if (is_child) {
        uv_mutex_init(&network->lock);
        uv_cond_init(&network->changed);
        network->fork_count = 0;
        log_set_quiet(false);
        if (network->run.thread) {
            network->inherited = network->run;
        }
        memset(&network->run, 0, sizeof network->run);
        return;
    }
    uv_mutex_lock(&network->lock);
    assert(network->fork_count > 0);
    network->fork_count--;
    uv_cond_broadcast(&network->changed);
    uv_mutex_unlock(&network->lock);
}

/* ---- Starting ---- */

void network_copy_token(Network *network, Text *token) {
    uv_mutex_lock(&network->lock);
    if (network->token) {
        text_append_string(token, network->token);
    }
    uv_mutex_unlock(&network->lock);
}

bool network_require_token(Network *network, const char *token, Text *error) {
    if (network->token && strcmp(network->token, token) == 0) {
        return true;
    }
    if (!token_check(token, error) || !tls_prepare(error)) {
        return false;
    }
    char *copy = strdup(token);
    if (!copy) {
        text_append_string(error, "there is no memory for the token");
        return false;
    }
    uv_mutex_lock(&network->lock);
    char *previous = network->token;
    network->token = copy;
    network->token_version++;
    if (network->run.phase == RUN_SERVING) {
        network_wake(network);
    }
    uv_mutex_unlock(&network->lock);
    free(previous);
    return true;
}

void network_refuse_clients(Network *network, const char *reason) {
    uv_mutex_lock(&network->lock);
    snprintf(network->refusal, sizeof network->refusal, "%s", reason ? reason : "");
    uv_mutex_unlock(&network->lock);
}

int network_keep_port(Network *network) {
    uv_mutex_lock(&network->lock);
    network->run.lifetime = PORT_PERMANENT;
    log_set_quiet(false);
    int port = network->run.port;
    uv_mutex_unlock(&network->lock);
    return port;
}

static bool is_all_loopback(const Endpoints *endpoints) {
    for (size_t index = 0; index < endpoints->count; index++) {
        if (!endpoint_is_loopback(&endpoints->items[index])) {
            return false;
        }
    }
    return true;
}

/* Gives NULL, or the cause of the failure. */
static const char *start_thread(Network *network, Start *start, PortLifetime lifetime) {
    static const LoopHandlers handlers = {on_opened, on_woken, on_closed};
    if (!network->token && !is_all_loopback(&start->endpoints)) {
        return "an address beyond loopback needs MOONSTEP_TOKEN or a token file; "
               "`moonstep-cli token` makes one";
    }
    if (libraries_why_shared()) {
        return libraries_why_shared();
    }
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, json_watch_memory);
    network_stop(network); /* A temporary port leaves its thread to be joined. */
    uv_mutex_lock(&network->lock);
    network->run = (NetworkRun){.lifetime = lifetime};
    uv_mutex_unlock(&network->lock);
    LoopThread *thread = NULL;
    int status = loop_thread_start(&thread, &handlers, network, start);
    if (status == 0 && (status = start->status) != 0) {
        loop_thread_join(thread);
    }
    return status == 0 ? NULL : uv_strerror(status);
}

int network_start(Network *network, const Address *address, PortLifetime lifetime, Text *error) {
    assert(network_port(network) == 0);
    Start start = {0};
    if (!address_resolve(address, &start.endpoints, error)) {
        return -1;
    }
    const char *cause = start_thread(network, &start, lifetime);
    if (cause) {
        text_append_string(error, "cannot listen on ");
        address_format(error, address);
        text_format(error, ": %s", cause);
        return -1;
    }
    return network->run.listener.address.port;
}
