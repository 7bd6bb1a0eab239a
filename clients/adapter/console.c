#include "adapter/console.h"

#include <string.h>

#include "text/array.h"

enum {
    /* Milliseconds that text and its label wait for each other. They are usually microseconds
     * apart, and a person notices neither. */
    PATIENCE = 50,
    /* Bytes that may wait. More is a flood, which an editor takes better in large pieces. */
    WAITING_LIMIT = 16 << 10,
};

cJSON *console_event(const char *category, const char *text, size_t length) {
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "category", category);
    json_add_bytes(body, "output", text, length);
    return message_event("output", body);
}

static ConsoleStream *stream_named(Console *console, const char *category) {
    for (size_t index = 0; index < COUNT_OF(console->streams); index++) {
        if (strcmp(console->streams[index].category, category) == 0) {
            return &console->streams[index];
        }
    }
    return NULL;
}

static const char *label_field(const cJSON *label, const char *name) {
    return json_string(json_member(label, "body"), name, "");
}

static size_t waiting_length(const ConsoleStream *stream) {
    return stream->text.length - stream->shown;
}

static void pass_over(ConsoleStream *stream, size_t length) {
    stream->shown += length;
    if (stream->shown == stream->text.length) {
        text_truncate(&stream->text, 0);
        stream->shown = 0;
    }
}

static void show_unlabelled(Console *console, ConsoleStream *stream, size_t length) {
    if (length == 0) {
        return;
    }
    const char *text = text_string(&stream->text) + stream->shown;
    console->send(console->context, console_event(stream->category, text, length));
    pass_over(stream, length);
}

/* Sends the oldest label in place of its text, if that has come. */
static bool show_labelled(Console *console) {
    const cJSON *label = cJSON_GetArrayItem(console->labels, 0);
    if (!label) {
        return false;
    }
    ConsoleStream *stream = stream_named(console, label_field(label, "category"));
    const char *waiting = text_string(&stream->text) + stream->shown;
    const char *found = strstr(waiting, label_field(label, "output"));
    if (!found) {
        return false;
    }
    show_unlabelled(console, stream, (size_t)(found - waiting));
    pass_over(stream, strlen(label_field(label, "output")));
    console->send(console->context, cJSON_DetachItemFromArray(console->labels, 0));
    return true;
}

void console_flush(Console *console) {
    while (cJSON_GetArrayItem(console->labels, 0)) {
        if (!show_labelled(console)) {
            cJSON_DeleteItemFromArray(console->labels, 0);
        }
    }
    for (size_t index = 0; index < COUNT_OF(console->streams); index++) {
        show_unlabelled(console, &console->streams[index],
                        waiting_length(&console->streams[index]));
    }
    uv_timer_stop(&console->patience);
}

static void on_patience_over(uv_timer_t *timer) {
    console_flush(timer->data);
}

static void show_what_matches(Console *console) {
    while (show_labelled(console)) {
        uv_timer_stop(&console->patience);
    }
    size_t kept = console->streams[0].text.length + console->streams[1].text.length;
    if (kept > WAITING_LIMIT) {
        console_flush(console);
    } else if (kept == 0 && !cJSON_GetArrayItem(console->labels, 0)) {
        uv_timer_stop(&console->patience);
    } else if (!uv_is_active((uv_handle_t *)&console->patience)) {
        uv_timer_start(&console->patience, on_patience_over, PATIENCE, 0);
    }
}

void console_write(Console *console, const char *category, const char *bytes, size_t length) {
    ConsoleStream *stream = stream_named(console, category);
    Text *held = &stream->undecoded;
    text_append(held, bytes, length);
    size_t finished = encoding_finished_length(&console->encoding, text_string(held), held->length);
    if (finished > 0) {
        text_append_decoded(&stream->text, &console->encoding, held->bytes, finished);
        memmove(held->bytes, held->bytes + finished, held->length - finished);
        text_truncate(held, held->length - finished);
    }
    show_what_matches(console);
}

void console_finish(Console *console) {
    for (size_t index = 0; index < COUNT_OF(console->streams); index++) {
        ConsoleStream *stream = &console->streams[index];
        text_append_decoded(&stream->text, &console->encoding, text_string(&stream->undecoded),
                            stream->undecoded.length);
        text_truncate(&stream->undecoded, 0);
    }
    console_flush(console);
}

bool console_label(Console *console, cJSON *event) {
    if (!message_is(event, "event", "output") ||
        !stream_named(console, label_field(event, "category"))) {
        return false;
    }
    cJSON_AddItemToArray(console->labels, event);
    show_what_matches(console);
    return true;
}

void console_open(Console *console, uv_loop_t *loop, void (*send)(void *context, cJSON *event),
                  void *context) {
    *console = (Console){
        .send = send,
        .context = context,
        .streams = {{.category = "stdout"}, {.category = "stderr"}},
        .labels = cJSON_CreateArray(),
    };
    uv_timer_init(loop, &console->patience);
    console->patience.data = console;
}

void console_close(Console *console) {
    uv_close((uv_handle_t *)&console->patience, NULL);
    cJSON_Delete(console->labels);
    for (size_t index = 0; index < COUNT_OF(console->streams); index++) {
        text_free(&console->streams[index].text);
        text_free(&console->streams[index].undecoded);
    }
}
