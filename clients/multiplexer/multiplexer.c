/* The multiplexer's thread, and its connection to the client. */
#include <string.h>

#include "library/files.h"
#include "library/processes.h"
#include "multiplexer/state.h"
#include "platform/preload.h"
#include "platform/sigpipe.h"

enum {
    /* Unsent bytes at which the workers have to wait for the client. */
    CLIENT_BACKLOG_LIMIT = 1 << 20,
    TICK_MILLISECONDS = 1000,
    /* A server that has no Lua of ours never ends, so its user is told before that. */
    NO_LUA_MILLISECONDS = 10 * 1000,
};

static void pause_workers(const Multiplexer *multiplexer, bool paused) {
    for (size_t index = 0; index < multiplexer->workers.count; index++) {
        connection_pause(multiplexer->workers.items[index]->connection, paused);
    }
}

int64_t multiplexer_send(Multiplexer *multiplexer, cJSON *message) {
    if (!multiplexer->client) {
        cJSON_Delete(message);
        return 0;
    }
    int64_t sequence = connection_send(multiplexer->client, message);
    if (connection_backlog(multiplexer->client) > CLIENT_BACKLOG_LIMIT) {
        pause_workers(multiplexer, true);
    }
    return sequence;
}

void multiplexer_notify(Multiplexer *multiplexer, const char *format, ...) {
    Text line = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_line(&line, format, arguments);
    va_end(arguments);
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "category", "important");
    json_add_bytes(body, "output", text_string(&line), line.length);
    multiplexer_send(multiplexer, message_event("output", body));
    text_free(&line);
}

void multiplexer_explain_no_lua(Multiplexer *multiplexer) {
    if (multiplexer->parent != 0 || !multiplexer->attach_arguments ||
        multiplexer->last_worker != 0 || multiplexer->candidates.count > 0 ||
        multiplexer->has_told_of_no_lua) {
        return;
    }
    multiplexer->has_told_of_no_lua = true;
    multiplexer_notify(multiplexer,
                       "No Lua was seen in the command%s. It has run none, or its Lua does not "
                       "export its API, or it has lost LD_PRELOAD on the way, as through sudo.",
                       multiplexer->is_leaving ? "" : " so far");
}

static void on_tick(uv_timer_t *timer) {
    Multiplexer *multiplexer = timer->data;
    requests_pass_over_slow_workers(multiplexer);
    if (uv_now(timer->loop) - multiplexer->started_at >= NO_LUA_MILLISECONDS) {
        multiplexer_explain_no_lua(multiplexer);
    }
}

/* ---- The client ---- */

static void on_message(void *context, cJSON *message) {
    if (message_is(message, "request", NULL)) {
        requests_take(context, message);
    } else {
        candidates_take_response(context, message);
    }
}

static void on_drained(void *context) {
    pause_workers(context, false);
}

static void let_go(Multiplexer *multiplexer) {
    multiplexer->is_leaving = true;
    arrivals_close(&multiplexer->arrivals);
    for (size_t index = 0; index < multiplexer->workers.count; index++) {
        connection_abort(multiplexer->workers.items[index]->connection, NULL);
    }
}

static void on_closed(void *context, const char *reason) {
    (void)reason;
    Multiplexer *multiplexer = context;
    multiplexer->client = NULL;
    let_go(multiplexer);
}

static void on_announced(void *context, const ServerRecord *server) {
    candidates_add(context, server, true);
    candidates_place(context);
}

/* ---- The thread ---- */

static void on_stop(uv_async_t *handle) {
    Multiplexer *multiplexer = handle->data;
    if (multiplexer->client) {
        connection_abort(multiplexer->client, NULL);
    }
    let_go(multiplexer);
    uv_close((uv_handle_t *)&multiplexer->clock, NULL);
    uv_close((uv_handle_t *)&multiplexer->stop, NULL);
}

static void run_loop(void *argument) {
    Multiplexer *multiplexer = argument;
    SigpipeGuard guard = sigpipe_block();
    uv_run(&multiplexer->loop, UV_RUN_DEFAULT);
    sigpipe_restore(guard);
}

static void destroy(Multiplexer *multiplexer) {
    uv_loop_close(&multiplexer->loop);
    breakpoints_forget_all(multiplexer);
    text_free(&multiplexer->omissions);
    text_free(&multiplexer->worker_refusal);
    ids_free(&multiplexer->ids);
    ARRAY_FREE(&multiplexer->workers);
    ARRAY_FREE(&multiplexer->candidates);
    ARRAY_FREE(&multiplexer->known);
    cJSON_Delete(multiplexer->initialize_arguments);
    cJSON_Delete(multiplexer->attach_arguments);
    cJSON_Delete(multiplexer->exit);
    free(multiplexer->token);
    free(multiplexer);
}

static void close_pipes(int first, int second) {
    file_close(first);
    file_close(second);
}

/* Gives 0 or a libuv error. */
static int connect_and_run(Multiplexer *multiplexer, MultiplexerPipes *pipes) {
    static const ConnectionHandlers handlers = {
        .message = on_message,
        .drained = on_drained,
        .closed = on_closed,
    };
    uv_file down[2];
    uv_file up[2];
    int status = uv_pipe(down, 0, 0);
    if (status < 0) {
        return status;
    }
    if ((status = uv_pipe(up, 0, 0)) < 0) {
        close_pipes(down[0], down[1]);
        return status;
    }
    *pipes = (MultiplexerPipes){.input = up[0], .output = down[1]};
    multiplexer->client =
        connection_open_pipes(&multiplexer->loop, down[0], up[1], &handlers, multiplexer);
    if (!multiplexer->client) {
        close_pipes(down[0], up[1]);
    }
    status = multiplexer->client ? uv_thread_create(&multiplexer->thread, run_loop, multiplexer)
                                 : UV_ENOMEM;
    if (status < 0) {
        close_pipes(pipes->input, pipes->output);
    }
    return status;
}

/* Gives 0 or a libuv error. */
static int open_loop(Multiplexer *multiplexer) {
    int status = uv_loop_init(&multiplexer->loop);
    if (status == 0 && (status = uv_async_init(&multiplexer->loop, &multiplexer->stop, on_stop))) {
        uv_loop_close(&multiplexer->loop);
    }
    if (status == 0) {
        uv_timer_init(&multiplexer->loop, &multiplexer->clock);
        multiplexer->stop.data = multiplexer->clock.data = multiplexer;
        multiplexer->started_at = uv_now(&multiplexer->loop);
        uv_timer_start(&multiplexer->clock, on_tick, TICK_MILLISECONDS, TICK_MILLISECONDS);
    }
    return status;
}

static Multiplexer *start(const ServerSearch *search, const char *token, MultiplexerPipes *pipes,
                          Text *error) {
    Multiplexer *multiplexer = calloc(1, sizeof *multiplexer);
    int status = multiplexer ? open_loop(multiplexer) : UV_ENOMEM;
    if (status < 0) {
        free(multiplexer);
    } else {
        multiplexer->parent = search->pid;
        multiplexer->follows_workers = search->includes_descendants;
        text_append_string(&multiplexer->omissions, text_string(&search->omissions));
        text_append_string(&multiplexer->worker_refusal, text_string(&search->refusal));
        multiplexer->token = token ? strdup(token) : NULL;
        multiplexer->arrivals = (Arrivals){.announced = on_announced, .context = multiplexer};
        for (size_t index = 0; index < search->servers.count; index++) {
            candidates_add(multiplexer, &search->servers.items[index], false);
        }
        status = arrivals_open(&multiplexer->arrivals, &multiplexer->loop, search->pid);
        if (status == 0 && (status = connect_and_run(multiplexer, pipes)) == 0) {
            return multiplexer;
        }
        on_stop(&multiplexer->stop);
        run_loop(multiplexer);
        destroy(multiplexer);
    }
    text_format(error, "cannot start a session: %s", uv_strerror(status));
    return NULL;
}

bool multiplexer_is_available(void) {
    return !preload_obstacle();
}

Multiplexer *multiplexer_attach(int pid, bool follows_workers, const char *token, int64_t timeout,
                                MultiplexerPipes *pipes, Text *error) {
    ServerSearch search = {.pid = pid, .includes_descendants = follows_workers, .timeout = timeout};
    bool is_found = process_find_servers(&search, error) &&
                    process_choose_token(&search.servers.items[0], &(const char *){token}, error);
    Multiplexer *multiplexer = is_found ? start(&search, token, pipes, error) : NULL;
    ARRAY_FREE(&search.servers);
    text_free(&search.omissions);
    text_free(&search.refusal);
    return multiplexer;
}

Multiplexer *multiplexer_await(const char *token, MultiplexerPipes *pipes, Text *error) {
    if (preload_obstacle()) {
        text_append_string(error, preload_obstacle());
        return NULL;
    }
    return start(&(ServerSearch){.includes_descendants = true}, token, pipes, error);
}

const char *multiplexer_invitation(const Multiplexer *multiplexer) {
    return multiplexer->arrivals.invitation.text;
}

void multiplexer_finish(Multiplexer *multiplexer) {
    if (multiplexer) {
        uv_async_send(&multiplexer->stop);
        uv_thread_join(&multiplexer->thread);
        destroy(multiplexer);
    }
}
