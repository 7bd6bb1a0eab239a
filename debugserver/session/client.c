#include "session/client.h"

#include "dap/sources.h"
#include "session/session.h"

bool client_is_attached(void) {
    return atomic_load_explicit(&session.attached, memory_order_relaxed);
}

bool client_flag(const char *name, bool fallback) {
    session_lock();
    const cJSON *flag = json_member(session.attach_arguments, name);
    if (!cJSON_IsBool(flag)) {
        flag = json_member(session.initialize_arguments, name);
    }
    bool value = cJSON_IsBool(flag) ? cJSON_IsTrue(flag) : fallback;
    session_unlock();
    return value;
}

int client_line_offset(void) {
    return session.line_offset;
}

int client_column_offset(void) {
    return session.column_offset;
}

void client_send_event(const char *event, cJSON *body) {
    ClientId client = session.client;
    if (client) {
        network_send(session.network, client, message_event(event, body));
    } else {
        cJSON_Delete(body);
    }
}

bool client_admits_output(size_t length) {
    ClientId client = session.client;
    return client && network_admit_output(session.network, client, length);
}

void client_notify_at(CodePlace place, const char *line) {
    Text text = {0};
    text_format(&text, "%s\n", line);
    if (client_admits_output(text.length)) {
        cJSON *body = cJSON_CreateObject();
        cJSON_AddStringToObject(body, "category", "console");
        cJSON_AddStringToObject(body, "output", text_string(&text));
        if (place.code && place.line > 0) {
            client_add_location(body, "source", place.code->unit->chunk,
                                (SourcePosition){place.line, 0});
        }
        client_send_event("output", body);
    }
    text_free(&text);
}

void client_notify(const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    client_notify_at((CodePlace){0}, text_string(&text));
    text_free(&text);
}

void client_add_position(cJSON *object, SourcePosition position) {
    cJSON_AddNumberToObject(object, "line", position.line + client_line_offset());
    if (position.column > 0) {
        cJSON_AddNumberToObject(object, "column", position.column + client_column_offset());
    }
}

void client_add_location(cJSON *object, const char *source_member, Chunk *chunk,
                         SourcePosition generated) {
    SourcePlace place = sources_place(session.sources, chunk, generated);
    client_add(object, source_member, dap_sources_describe(session.sources, chunk, place.original));
    client_add_position(object, place.position);
}

void client_add(cJSON *object, const char *name, cJSON *item) {
    if (!cJSON_AddItemToObject(object, name, item)) {
        cJSON_Delete(item);
    }
}
