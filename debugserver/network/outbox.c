#include "network/outbox.h"

#include <pthread.h>
#include <time.h>

#include "dap/framing.h"
#include "network/pending.h"

typedef struct Outbox {
    ClientId client;        /* 0 when nothing may be sent. */
    Connection *connection; /* Only the network thread uses it. */
    bool wants_close;
    int64_t last_sequence;
    Text frames;    /* Not yet handed to the connection. */
    size_t backlog; /* Handed over, and not yet with the kernel. */
    size_t dropped_writes;
    size_t dropped_bytes;
    Pending pending;
} Outbox;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t emptied = PTHREAD_COND_INITIALIZER;
static Outbox outbox;
static ClientId last_client;

/* Rung only under the lock and for a client, which keeps it from being closed meanwhile. */
static uv_async_t *network_doorbell;

/* Under the lock */

static bool is_current(ClientId client) {
    return client != 0 && client == outbox.client;
}

static size_t unsent_length(void) {
    return outbox.frames.length + outbox.backlog;
}

static void report_dropped_output(void) {
    if (outbox.dropped_writes == 0) {
        return;
    }
    Text line = {0};
    text_format(&line,
                "moonstep: dropped %zu bytes of output (%zu writes) that came too fast to send\n",
                outbox.dropped_bytes, outbox.dropped_writes);
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "category", "console");
    cJSON_AddStringToObject(body, "output", text_string(&line));
    cJSON *data = cJSON_AddObjectToObject(body, "data");
    cJSON_AddNumberToObject(data, "droppedBytes", (double)outbox.dropped_bytes);
    cJSON_AddNumberToObject(data, "droppedWrites", (double)outbox.dropped_writes);
    cJSON *event = message_event("output", body);

    Text json = {0};
    json_print(&json, event);
    frame_append(&outbox.frames, &json, ++outbox.last_sequence);
    outbox.dropped_writes = 0;
    outbox.dropped_bytes = 0;
    text_free(&json);
    cJSON_Delete(event);
    text_free(&line);
}

/* The report of a gap stands where the gap is. */
static void enqueue(const Text *json) {
    report_dropped_output();
    frame_append(&outbox.frames, json, ++outbox.last_sequence);
}

/* Any thread */

/* A response that cannot be sent still gets its request answered. */
static void print_within_limit(Text *json, const cJSON *message) {
    json_print(json, message);
    bool fits = !json->failed && json->length + FRAME_HEADER_LIMIT <= RESPONSE_SIZE_LIMIT;
    if (fits) {
        return;
    }
    text_free(json);
    if (message_is(message, "response", NULL)) {
        cJSON *request = message_request(json_string(message, "command", ""), NULL);
        cJSON_AddNumberToObject(request, "seq", (double)json_integer(message, "request_seq", 0));
        cJSON *failure = message_error(request, "the response is too large to send");
        json_print(json, failure);
        cJSON_Delete(failure);
        cJSON_Delete(request);
    }
}

void network_send(ClientId client, cJSON *message) {
    Text json = {0};
    print_within_limit(&json, message);
    pthread_mutex_lock(&lock);
    if (is_current(client) && json.length > 0) {
        if (message_is(message, "response", NULL)) {
            pending_remove(&outbox.pending, json_integer(message, "request_seq", 0));
        }
        enqueue(&json);
        uv_async_send(network_doorbell);
    }
    pthread_mutex_unlock(&lock);
    text_free(&json);
    cJSON_Delete(message);
}

bool network_admit_output(ClientId client, size_t length) {
    pthread_mutex_lock(&lock);
    /* Once it drops, it waits for real room, so that there are few gaps and few reports. */
    size_t limit = outbox.dropped_writes > 0 ? OUTPUT_BACKLOG_LIMIT / 2 : OUTPUT_BACKLOG_LIMIT;
    bool is_admitted = is_current(client) && unsent_length() + length <= limit;
    if (is_current(client) && !is_admitted) {
        outbox.dropped_bytes += length;
        if (outbox.dropped_writes++ == 0) {
            uv_async_send(network_doorbell);
        }
    }
    pthread_mutex_unlock(&lock);
    return is_admitted;
}

void network_disconnect(ClientId client) {
    pthread_mutex_lock(&lock);
    if (is_current(client)) {
        outbox.client = 0;
        outbox.wants_close = true;
        uv_async_send(network_doorbell);
    }
    pthread_mutex_unlock(&lock);
}

void network_flush(void) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += FLUSH_LIMIT_MILLISECONDS / 1000;
    pthread_mutex_lock(&lock);
    int status = 0;
    while (unsent_length() > 0 && status == 0) {
        status = pthread_cond_clockwait(&emptied, &lock, CLOCK_MONOTONIC, &deadline);
    }
    pthread_mutex_unlock(&lock);
}

/* The network thread */

void outbox_start(uv_async_t *doorbell) {
    network_doorbell = doorbell;
}

void outbox_forget(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    emptied = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    outbox = (Outbox){0};
}

ClientId outbox_attach(Connection *connection, int64_t last_sequence) {
    pthread_mutex_lock(&lock);
    ClientId client = ++last_client;
    outbox.client = client;
    outbox.connection = connection;
    outbox.last_sequence = last_sequence;
    pthread_mutex_unlock(&lock);
    return client;
}

void outbox_detach(void) {
    pthread_mutex_lock(&lock);
    text_free(&outbox.frames);
    outbox = (Outbox){0};
    pthread_cond_broadcast(&emptied);
    pthread_mutex_unlock(&lock);
}

bool outbox_is_ending(void) {
    outbox_deliver();
    return connection_is_ending(outbox.connection);
}

bool outbox_expect_response(const cJSON *request) {
    /* These are how a client gets out of having too much pending. */
    bool is_exempt =
        message_is(request, "request", "cancel") || message_is(request, "request", "disconnect");
    PendingRequest entry = {json_integer(request, "seq", 0), pending_size_of(request)};
    Text reason = {0};
    pthread_mutex_lock(&lock);
    bool is_served =
        outbox.client != 0 && (is_exempt || pending_add(&outbox.pending, entry, &reason));
    pthread_mutex_unlock(&lock);
    if (reason.length > 0) {
        outbox_send_now(message_error(request, text_string(&reason)));
    }
    text_free(&reason);
    return is_served;
}

void outbox_deliver(void) {
    if (!outbox.connection) {
        return;
    }
    pthread_mutex_lock(&lock);
    if (connection_backlog(outbox.connection) == 0) {
        report_dropped_output();
    }
    Text frames = outbox.frames;
    bool wants_close = outbox.wants_close;
    outbox.frames = (Text){0};
    outbox.backlog += frames.length;
    pthread_mutex_unlock(&lock);

    connection_send_frames(outbox.connection, &frames);
    if (wants_close) {
        connection_close(outbox.connection);
    }

    pthread_mutex_lock(&lock);
    outbox.backlog = connection_backlog(outbox.connection);
    if (outbox.backlog == 0 && outbox.dropped_writes > 0) {
        uv_async_send(network_doorbell);
    }
    if (unsent_length() == 0) {
        pthread_cond_broadcast(&emptied);
    }
    pthread_mutex_unlock(&lock);
}

void outbox_send_now(cJSON *message) {
    Text json = {0};
    json_print(&json, message);
    pthread_mutex_lock(&lock);
    enqueue(&json);
    pthread_mutex_unlock(&lock);
    text_free(&json);
    cJSON_Delete(message);
    outbox_deliver();
}
