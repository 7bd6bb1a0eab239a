#include "network/outbox.h"

#include "dap/framing.h"

static void report_dropped_output(Outbox *outbox) {
    if (outbox->dropped_writes == 0) {
        return;
    }
    Text line = {0};
    text_format(&line,
                "moonstep: dropped %zu bytes of output (%zu writes) that came too fast to send\n",
                outbox->dropped_bytes, outbox->dropped_writes);
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "category", "console");
    cJSON_AddStringToObject(body, "output", text_string(&line));
    cJSON *data = cJSON_AddObjectToObject(body, "data");
    cJSON_AddNumberToObject(data, "droppedBytes", (double)outbox->dropped_bytes);
    cJSON_AddNumberToObject(data, "droppedWrites", (double)outbox->dropped_writes);
    cJSON *event = message_event("output", body);

    Text json = {.failed = line.failed || json_take_memory_failure()};
    json_print(&json, event);
    frame_append(&outbox->frames, &json, ++outbox->last_sequence);
    outbox->dropped_writes = 0;
    outbox->dropped_bytes = 0;
    text_free(&json);
    cJSON_Delete(event);
    text_free(&line);
}

void outbox_add(Outbox *outbox, const Text *json) {
    report_dropped_output(outbox);
    frame_append(&outbox->frames, json, ++outbox->last_sequence);
}

/* Once it drops, it waits for real room, so that there are few gaps and few reports. */
bool outbox_admit_output(Outbox *outbox, size_t length) {
    size_t limit = outbox->dropped_writes > 0 ? OUTPUT_BACKLOG_LIMIT / 2 : OUTPUT_BACKLOG_LIMIT;
    bool is_admitted = outbox->frames.length + outbox->backlog + length <= limit;
    if (!is_admitted) {
        outbox->dropped_bytes += length;
        outbox->dropped_writes++;
    }
    return is_admitted;
}

Text outbox_take(Outbox *outbox, size_t backlog) {
    if (backlog == 0) {
        report_dropped_output(outbox);
    }
    Text frames = outbox->frames;
    outbox->frames = (Text){0};
    outbox->backlog = backlog + frames.length;
    return frames;
}

void outbox_free(Outbox *outbox) {
    text_free(&outbox->frames);
    ARRAY_FREE(&outbox->pending.requests);
}
