/* The life of the network thread: starting, stopping, exit and fork. */
#include "network/network.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include "network/admission.h"
#include "network/descriptors.h"
#include "network/listener.h"
#include "network/log.h"
#include "network/outbox.h"
#include "network/rest.h"
#include "network/tasks.h"
#include "transport/records.h"
#include "transport/tls.h"
#include "transport/token.h"

/* Orders starting and stopping. The network thread never takes it. */
static pthread_mutex_t lifetime_lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    atomic_int port; /* Not 0 exactly while the thread runs. */
    atomic_bool is_exiting;
    Address address;
    const NetworkHandlers *handlers;
    char *token;
    pthread_t thread;
    uv_loop_t loop;
    uv_async_t doorbell;
    uv_async_t stop_request;
} network;

/* On the network thread */

static void on_doorbell(uv_async_t *doorbell) {
    (void)doorbell;
    outbox_deliver();
    if (!network.is_exiting) {
        tasks_run_due();
    }
}

/* The loop ends when the last connection has closed. Until then the doorbell can still be rung. */
static void on_stop_request(uv_async_t *request) {
    listener_close();
    tasks_stop(!network.is_exiting);
    admission_stop(request->loop, !network.is_exiting);
    uv_unref((uv_handle_t *)&network.doorbell);
    uv_unref((uv_handle_t *)&network.stop_request);
}

static void *run_loop(void *unused) {
    pthread_setname_np(pthread_self(), "moonstep");
    uv_run(&network.loop, UV_RUN_DEFAULT);
    return unused;
}

/* Stopping */

static void close_handle(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (!uv_is_closing(handle)) {
        uv_close(handle, NULL);
    }
}

static void close_loop(void) {
    uv_walk(&network.loop, close_handle, NULL);
    uv_run(&network.loop, UV_RUN_DEFAULT);
    descriptors_unlist_all();
    uv_loop_close(&network.loop);
}

void network_stop(void) {
    pthread_mutex_lock(&lifetime_lock);
    if (network.port != 0) {
        record_withdraw();
        uv_async_send(&network.stop_request);
        pthread_join(network.thread, NULL);
        close_loop();
        network.port = 0;
    }
    pthread_mutex_unlock(&lifetime_lock);
}

/* The exiting thread can be anywhere and hold any lock, so nothing here waits without a limit. */
static void stop_at_exit(void) {
    if (pthread_mutex_trylock(&lifetime_lock) != 0) {
        return;
    }
    if (network.port != 0) {
        network.is_exiting = true;
        record_withdraw();
        uv_async_send(&network.stop_request);
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += 2 * FLUSH_LIMIT_MILLISECONDS / 1000;
        pthread_timedjoin_np(network.thread, NULL, &deadline);
        network.port = 0;
    }
    pthread_mutex_unlock(&lifetime_lock);
}

/* Forking */

static void before_fork(void) {
    rest_begin();
    network.handlers->before_fork();
    descriptors_lock();
}

static void after_fork_in_parent(void) {
    descriptors_unlock();
    network.handlers->after_fork(false);
    rest_end();
}

/* The parent's threads may have been halfway through anything, so its memory is left as it is. */
static void after_fork_in_child(void) {
    descriptors_unlock();
    lifetime_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    descriptors_close_inherited();
    record_forget();
    outbox_forget();
    tasks_forget();
    rest_forget();
    network.port = 0;
    network.handlers->after_fork(true);
}

/* Starting */

static void register_with_process(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    (void)atexit(stop_at_exit);
}

static bool choose_token(Text *error) {
    const char *token = token_from_environment();
    free(network.token);
    network.token = token ? strdup(token) : NULL;
    if (token && !network.token) {
        text_append_string(error, "there is no memory for the token");
        return false;
    }
    return !token || (token_check(token, error) && tls_prepare(error));
}

/* libuv has no call that closes these in a forked child and leaves the parent's alone. */
static void list_loop_descriptors(const uv_loop_t *loop) {
    descriptors_list(uv_backend_fd(loop));
    descriptors_list(loop->async_io_watcher.fd);
    descriptors_list(loop->signal_pipefd[0]);
    descriptors_list(loop->signal_pipefd[1]);
    descriptors_list(loop->emfile_fd);
}

/* libuv opens a spare descriptor with its first stream, so one is made now, to be listed too. */
static int open_loop(void) {
    static uv_tcp_t first_stream;
    int status = uv_loop_init(&network.loop);
    if (status == 0) {
        /* These cannot fail: the loop has already opened the descriptor that they share. */
        uv_async_init(&network.loop, &network.doorbell, on_doorbell);
        uv_async_init(&network.loop, &network.stop_request, on_stop_request);
        uv_tcp_init(&network.loop, &first_stream);
        list_loop_descriptors(&network.loop);
    }
    return status;
}

/* With every signal blocked, the program's handlers never run there, and SIGPIPE does no harm. */
static int start_thread(void) {
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int status = pthread_create(&network.thread, NULL, run_loop, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return uv_translate_sys_error(status);
}

static int start_loop(void) {
    int status = open_loop();
    if (status != 0) {
        listener_close();
        descriptors_unlist_all();
        return status;
    }
    outbox_start(&network.doorbell);
    tasks_start(&network.doorbell);
    admission_start(network.token, network.handlers);
    listener_start(&network.loop);
    status = start_thread();
    if (status != 0) {
        on_stop_request(&network.stop_request);
        close_loop();
    }
    return status;
}

static void announce(const Address *bound) {
    Address local = *bound;
    if (strcmp(local.host, "0.0.0.0") == 0 || strcmp(local.host, "::") == 0) {
        local.host[0] = '\0';
    }
    Text error = {0};
    bool is_published = record_publish(&local, network.token != NULL, &error);
    Text name = {0};
    address_format(&name, bound);
    log_line("listening on %s", text_string(&name));
    if (!is_published) {
        log_line("`moonstep-cli list` will not show this process: %s", text_string(&error));
    }
    text_free(&name);
    text_free(&error);
}

static bool start(const Address *address, const NetworkHandlers *handlers, Text *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    Address bound;
    if (network.port != 0) {
        text_format(error, "already listening on port %d", network.port);
        return false;
    }
    if (!choose_token(error) || !listener_bind(address, network.token != NULL, &bound, error)) {
        return false;
    }
    network.address = *address;
    network.handlers = handlers;
    pthread_once(&once, register_with_process);
    network.port = bound.port;
    int status = start_loop();
    if (status != 0) {
        network.port = 0;
        text_format(error, "cannot start the network thread: %s", uv_strerror(status));
        return false;
    }
    announce(&bound);
    return true;
}

int network_start(const Address *address, const NetworkHandlers *handlers, Text *error) {
    pthread_mutex_lock(&lifetime_lock);
    StandIns stand_ins = stand_ins_open();
    int port = start(address, handlers, error) ? network.port : -1;
    stand_ins_close(&stand_ins);
    pthread_mutex_unlock(&lifetime_lock);
    return port;
}

int network_restart(Text *error) {
    Address address = network.address;
    address.port = 0;
    return network_start(&address, network.handlers, error);
}

int network_port(void) {
    return network.port;
}
