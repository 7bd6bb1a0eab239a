#include "snapshot/download.h"

#include <stdlib.h>
#include <string.h>

#include "platform/private_file.h"
#include "snapshots/format.h"
#include "text/encoding.h"

enum {
    /* Milliseconds: between calls of the watcher while there is no answer, and for a server to
     * confirm that it has cancelled. */
    WATCH_INTERVAL = 100,
    CANCEL_LIMIT = 1000,
};

struct Download {
    PrivateFile file;
    bool has_file;
    Text part; /* Without a file, all parts. */
    uint64_t size;
};

static bool check_status(const char *path, int status, Text *error) {
    if (status != 0) {
        text_format(error, "cannot write %s: %s", path,
                    status == UV_EEXIST ? "it is not a regular file" : uv_strerror(status));
    }
    return status == 0;
}

Download *download_open(const char *path, Text *error) {
    Download *download = calloc(1, sizeof *download);
    if (!download) {
        text_append_string(error, "there is not enough memory");
        return NULL;
    }
    download->has_file = path != NULL;
    if (path && !check_status(path, private_file_open(&download->file, path), error)) {
        free(download);
        return NULL;
    }
    return download;
}

bool download_add(Download *download, const char *base64, size_t length, Text *error) {
    Text *part = &download->part;
    text_truncate(part, download->has_file ? 0 : part->length);
    if (!text_decode_base64(part, base64, length) || part->failed) {
        text_append_string(error, part->failed ? "there is not enough memory"
                                               : "the server sent a part that is not base64");
        return false;
    }
    if (!download->has_file) {
        download->size = part->length;
        if (download->size > SNAPSHOT_SIZE_LIMIT) {
            text_append_string(error, "the snapshot is larger than " SNAPSHOT_SIZE_LIMIT_TEXT);
        }
        return download->size <= SNAPSHOT_SIZE_LIMIT;
    }
    download->size += part->length;
    int status = download->size > SNAPSHOT_SIZE_LIMIT
                     ? UV_EFBIG
                     : private_file_write(&download->file, part->bytes, part->length);
    return check_status(download->file.path, status, error);
}

bool download_finish(Download *download, Text *error) {
    bool is_placed = check_status(download->file.path, private_file_finish(&download->file), error);
    text_free(&download->part);
    free(download);
    return is_placed;
}

Snapshot *download_parse(Download *download, Text *error) {
    Snapshot *snapshot = snapshot_parse(text_string(&download->part), download->part.length, error);
    download_discard(download);
    return snapshot;
}

void download_discard(Download *download) {
    if (download && download->has_file) {
        private_file_discard(&download->file);
    }
    if (download) {
        text_free(&download->part);
    }
    free(download);
}

/* ---- The whole conversation ---- */

typedef struct Conversation {
    DapClient *client;
    DownloadProgress *progress;
    DownloadWatcher *watch;
    void *context;
    Text *error;
    int64_t unanswered; /* A request's number, or 0. */
} Conversation;

static void ask(Conversation *talk, const char *command, cJSON *arguments) {
    if (talk->progress->thread != 0) {
        cJSON_AddNumberToObject(arguments, "threadId", talk->progress->thread);
    }
    if (talk->progress->capture != 0) {
        cJSON_AddNumberToObject(arguments, "captureId", talk->progress->capture);
    }
    talk->unanswered = client_send(talk->client, message_request(command, arguments));
}

static cJSON *await_answer(Conversation *talk) {
    while (talk->watch(talk->context, talk->progress)) {
        if (client_await_response(talk->client, talk->unanswered, WATCH_INTERVAL) ||
            client_failure(talk->client)) {
            int64_t sequence = talk->unanswered;
            talk->unanswered = 0;
            cJSON *body = client_result(talk->client, sequence, 0, talk->error);
            if (!body && client_failure(talk->client)) {
                text_append_string(talk->error, ": the program has ended or was cut off before "
                                                "the snapshot was complete");
            }
            return body;
        }
    }
    text_append_string(talk->error, "cancelled");
    return NULL;
}

/* Takes the answer to the request that starts it. `subject` may be NULL. */
static bool begin(Conversation *talk, Text *subject) {
    cJSON *body = await_answer(talk);
    if (subject && json_string(body, "subject", NULL)) {
        text_append_string(subject, json_string(body, "subject", ""));
    }
    talk->progress->thread = (int)json_integer(body, "threadId", talk->progress->thread);
    if (!body && strcmp(text_string(talk->error), "host idle") == 0) {
        text_append_string(talk->error, ": the program is running no Lua, and may be waiting for "
                                        "input. Try again while it works");
    }
    cJSON_Delete(body);
    return body != NULL;
}

/* The server prepares the next part while this one is written. */
static bool receive(Conversation *talk, Download *download) {
    ask(talk, "moonstep/readSnapshot", cJSON_CreateObject());
    for (bool is_done = false; !is_done;) {
        cJSON *body = await_answer(talk);
        const char *data = json_string(body, "data", "");
        is_done = !body || json_is_true(body, "done");
        if (!is_done) {
            uv_sleep(data[0] ? 0 : DOWNLOAD_POLL_MILLISECONDS);
            ask(talk, "moonstep/readSnapshot", cJSON_CreateObject());
        }
        bool is_added = body && download_add(download, data, strlen(data), talk->error);
        talk->progress->percentage = (int)json_integer(body, "percentage", 0);
        talk->progress->size = download->size;
        cJSON_Delete(body);
        if (!is_added) {
            return false;
        }
    }
    return true;
}

/* A session goes on afterwards, and must find no copy of the process left. */
static void cancel(Conversation *talk) {
    Text ignored = {0};
    if (talk->unanswered != 0) {
        cJSON *arguments = cJSON_CreateObject();
        cJSON_AddNumberToObject(arguments, "requestId", (double)talk->unanswered);
        client_send(talk->client, message_request("cancel", arguments));
        cJSON_Delete(client_result(talk->client, talk->unanswered, CANCEL_LIMIT, &ignored));
    }
    cJSON *cancelling = cJSON_CreateObject();
    cJSON_AddTrueToObject(cancelling, "cancel");
    ask(talk, "moonstep/readSnapshot", cancelling);
    cJSON_Delete(client_result(talk->client, talk->unanswered, CANCEL_LIMIT, &ignored));
    text_free(&ignored);
}

bool download_snapshot(DapClient *client, const char *path, DownloadProgress *progress,
                       DownloadWatcher *watch, void *context, Text *error) {
    Download *download = download_open(path, error);
    if (!download && progress->capture == 0) {
        return false;
    }
    Conversation talk = {client, progress, watch, context, error, 0};
    if (progress->capture == 0) {
        ask(&talk, "moonstep/snapshot", cJSON_CreateObject());
    }
    if (download && (progress->capture != 0 || begin(&talk, NULL)) && receive(&talk, download)) {
        return download_finish(download, error);
    }
    download_discard(download);
    cancel(&talk);
    return false;
}

Snapshot *download_heap(DapClient *client, HeapDownload order, Text *subject, Text *error) {
    DownloadProgress progress = {.thread = order.thread};
    Conversation talk = {client, &progress, order.watch, order.context, error, 0};
    ask(&talk, "moonstep/snapshotHeap", order.arguments);
    Download *download = download_open(NULL, error);
    if (download && begin(&talk, subject) && receive(&talk, download)) {
        return download_parse(download, error);
    }
    download_discard(download);
    cancel(&talk);
    return NULL;
}
