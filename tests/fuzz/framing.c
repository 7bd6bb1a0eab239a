/* Bytes from a peer, through framing and parsing and back out. The first byte says how they are
 * split, which must not change the messages; and whatever is accepted must print as valid UTF-8
 * that parses again. */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "dap/framing.h"
#include "dap/message.h"
#include "text/encoding.h"

enum {
    BODY_LIMIT = 4096,
    VALUE_LIMIT = 256
};

static void check_printing(const cJSON *message, Text *transcript) {
    Text json = {0};
    Text reason = {0};
    json_print(&json, message);
    assert(utf8_is_valid(json.bytes, json.length));
    cJSON *again = json_parse(json.bytes, json.length, SIZE_MAX, &reason);
    assert(again && reason.length == 0);
    text_append(transcript, json.bytes, json.length);
    cJSON_Delete(again);
    text_free(&json);
}

static void read_frame(MessageFrame frame, Text *transcript) {
    /* A copy of the exact size, so that the sanitizer sees any read past the end. */
    char *body = memcpy(malloc(frame.length), frame.body, frame.length);
    Text reason = {0};
    cJSON *message = message_parse(body, frame.length, VALUE_LIMIT, &reason);
    assert(message || reason.length > 0);
    if (message) {
        check_printing(message, transcript);
    }
    text_append(transcript, reason.bytes, reason.length);
    cJSON_Delete(message);
    text_free(&reason);
    free(body);
}

static Text read_stream(const char *bytes, size_t length, size_t piece) {
    Framer framer = {.body_limit = BODY_LIMIT};
    Text transcript = {0};
    Text reason = {0};
    for (size_t offset = 0; offset < length && reason.length == 0; offset += piece) {
        framer_feed(&framer, bytes + offset, piece < length - offset ? piece : length - offset);
        MessageFrame frame;
        while (framer_next(&framer, &frame, &reason) == FRAME_READY) {
            read_frame(frame, &transcript);
        }
        assert(reason.length > 0 || framer.input.length < FRAME_HEADER_LIMIT + BODY_LIMIT);
    }
    framer_free(&framer);
    text_free(&reason);
    return transcript;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) {
        return 0;
    }
    const char *bytes = (const char *)data + 1;
    Text whole = read_stream(bytes, size - 1, size);
    Text split = read_stream(bytes, size - 1, (size_t)data[0] + 1);
    assert(strcmp(text_string(&whole), text_string(&split)) == 0);
    text_free(&whole);
    text_free(&split);
    return 0;
}
