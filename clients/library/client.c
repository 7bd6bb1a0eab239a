#include "library/client.h"

#include <stdlib.h>

#include "platform/files.h"
#include "platform/sigpipe.h"

struct DapClient {
    uv_loop_t loop;
    uv_timer_t deadline;
    Connection *connection; /* NULL once it has closed. */
    cJSON *unread;          /* An array, oldest first. */
    int64_t awaited;        /* The request whose response client_result wants. */
    cJSON *response;
    Text failure;
    bool opened;
    bool interrupted;
};

static void on_opened(void *context) {
    DapClient *client = context;
    client->opened = true;
}

static bool is_awaited(const DapClient *client, const cJSON *message) {
    return client->awaited != 0 && message_is(message, "response", NULL) &&
           json_integer(message, "request_seq", 0) == client->awaited;
}

static void on_message(void *context, cJSON *message) {
    DapClient *client = context;
    cJSON_AddItemToArray(client->unread, message);
    if (is_awaited(client, message)) {
        client->response = message;
    }
}

static void on_closed(void *context, const char *reason) {
    DapClient *client = context;
    client->connection = NULL;
    text_append_string(&client->failure, reason ? reason : "the connection was closed");
}

static const ConnectionHandlers handlers = {
    .opened = on_opened,
    .message = on_message,
    .closed = on_closed,
};

static void on_deadline(uv_timer_t *timer) {
    client_interrupt(timer->data);
}

/* Runs the loop until `is_done`, a failure, an interruption or the time-out. */
static void wait_until(DapClient *client, bool (*is_done)(const DapClient *), int64_t timeout) {
    if (is_done(client)) {
        return;
    }
    SigpipeGuard guard = sigpipe_block();
    client->interrupted = timeout == 0;
    uv_update_time(&client->loop);
    if (timeout > 0) {
        uv_timer_start(&client->deadline, on_deadline, (uint64_t)timeout, 0);
    }
    while (client->connection && !client->interrupted && !is_done(client)) {
        uv_run(&client->loop, UV_RUN_ONCE);
    }
    uv_timer_stop(&client->deadline);

    /* The caller may now wait on the loop's descriptor. That shows only what the kernel knows of,
     * so the loop runs until it has no work left that needs no waiting. */
    for (bool busy = timeout == 0; busy && client->connection && !is_done(client);) {
        uv_run(&client->loop, UV_RUN_NOWAIT);
        busy = uv_backend_timeout(&client->loop) == 0;
    }
    sigpipe_restore(guard);
}

static bool has_opened(const DapClient *client) {
    return client->opened;
}

static bool has_message(const DapClient *client) {
    return client->unread->child != NULL;
}

static bool has_response(const DapClient *client) {
    return client->response != NULL;
}

static DapClient *client_create(Text *error) {
    DapClient *client = calloc(1, sizeof *client);
    cJSON *unread = cJSON_CreateArray();
    int status = client && unread ? uv_loop_init(&client->loop) : UV_ENOMEM;
    if (status < 0) {
        text_format(error, "cannot make a client: %s", uv_strerror(status));
        cJSON_Delete(unread);
        free(client);
        return NULL;
    }
    client->unread = unread;
    uv_timer_init(&client->loop, &client->deadline);
    client->deadline.data = client;
    return client;
}

DapClient *client_connect(const Address *address, const char *token, int64_t timeout, Text *error) {
    DapClient *client = client_create(error);
    if (!client) {
        return NULL;
    }
    client->connection = connection_dial(&client->loop, address, token, &handlers, client);
    wait_until(client, has_opened, timeout);
    if (client->opened) {
        return client;
    }
    if (client->connection) {
        text_append_string(error, "timed out connecting to ");
        address_format(error, address);
    } else {
        text_append_string(error, client_failure(client));
    }
    client_close(client);
    return NULL;
}

DapClient *client_open_pipes(int input, int output, Text *error) {
    DapClient *client = client_create(error);
    if (client) {
        client->connection = connection_open_pipes(&client->loop, input, output, &handlers, client);
    }
    return client;
}

void client_close(DapClient *client) {
    SigpipeGuard guard = sigpipe_block();
    if (client->connection) {
        connection_abort(client->connection, NULL);
    }
    uv_close((uv_handle_t *)&client->deadline, NULL);
    uv_run(&client->loop, UV_RUN_DEFAULT);
    uv_loop_close(&client->loop);
    sigpipe_restore(guard);
    cJSON_Delete(client->unread);
    text_free(&client->failure);
    free(client);
}

const char *client_failure(const DapClient *client) {
    if (client->connection) {
        return NULL;
    }
    return client->failure.length > 0 ? text_string(&client->failure) : "out of memory";
}

static bool never(const DapClient *client) {
    (void)client;
    return false;
}

int64_t client_send(DapClient *client, cJSON *message) {
    if (!client->connection) {
        cJSON_Delete(message);
        return 0;
    }
    SigpipeGuard guard = sigpipe_block();
    int64_t sequence = connection_send(client->connection, message);
    sigpipe_restore(guard);
    if (sequence == 0) {
        wait_until(client, never, 0); /* The connection is closing: learn why. */
    }
    return sequence;
}

cJSON *client_receive(DapClient *client, int64_t timeout) {
    wait_until(client, has_message, timeout);
    return cJSON_DetachItemFromArray(client->unread, 0);
}

static cJSON *find_response(DapClient *client, int64_t sequence, int64_t timeout) {
    client->awaited = sequence;
    cJSON *message = NULL;
    cJSON_ArrayForEach(message, client->unread) {
        if (is_awaited(client, message)) {
            client->response = message;
        }
    }
    wait_until(client, has_response, timeout);
    cJSON *response = client->response;
    client->awaited = 0;
    client->response = NULL;
    return response;
}

bool client_await_response(DapClient *client, int64_t sequence, int64_t timeout) {
    return find_response(client, sequence, timeout) != NULL;
}

cJSON *client_result(DapClient *client, int64_t sequence, int64_t timeout, Text *error) {
    cJSON *response =
        cJSON_DetachItemViaPointer(client->unread, find_response(client, sequence, timeout));
    cJSON *body = NULL;
    if (json_is_true(response, "success")) {
        body = cJSON_DetachItemFromObjectCaseSensitive(response, "body");
        body = body ? body : cJSON_CreateObject();
    } else if (response) {
        text_append_string(error, json_string(response, "message", "the request failed"));
    } else {
        const char *failure = client_failure(client);
        text_append_string(error, failure ? failure : "the server did not answer in time");
    }
    cJSON_Delete(response);
    return body;
}

void client_source_path(Text *text, const char *path) {
    uv_fs_t request = {0};
    bool is_resolved =
        files_root_length(path) == 0 && uv_fs_realpath(NULL, &request, path, NULL) == 0;
    text_append_string(text, is_resolved ? request.ptr : path);
    uv_fs_req_cleanup(&request);
}

uv_loop_t *client_loop(DapClient *client) {
    return &client->loop;
}

void client_interrupt(DapClient *client) {
    client->interrupted = true;
    /* Timers run before the loop blocks, and it must not block now. */
    uv_stop(&client->loop);
}

int client_descriptor(const DapClient *client) {
    return uv_backend_fd(&client->loop);
}
