#include "dap/framing.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* The buffer that a large message needed is given back. */
    KEPT_CAPACITY = 256 << 10,
};

static const char end_of_header[] = "\r\n\r\n";

/* The program's locale could make `tolower` treat ASCII differently. */
static int to_lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Whether the bytes agree with `prefix` for as far as both go. Field names ignore case. */
static bool agrees_with(const char *bytes, size_t length, const char *prefix) {
    size_t index = 0;
    while (index < length && prefix[index] && to_lower(bytes[index]) == to_lower(prefix[index])) {
        index++;
    }
    return index == length || !prefix[index];
}

/* The bytes are a header's, so they are few, and they can hold NUL. */
static const char *find(const char *bytes, size_t length, const char *string) {
    size_t wanted = strlen(string);
    for (size_t offset = 0; offset + wanted <= length; offset++) {
        if (bytes[offset] == string[0] && memcmp(bytes + offset, string, wanted) == 0) {
            return bytes + offset;
        }
    }
    return NULL;
}

/* A browser can send any field, but never as its first line. */
static bool check_start(const char *bytes, size_t length, Text *reason) {
    if (agrees_with(bytes, length, "Content-Length:") ||
        agrees_with(bytes, length, "Content-Type:")) {
        return true;
    }
    bool is_http = find(bytes, length, " HTTP/") != NULL;
    text_format(reason, "expected a DAP header, but got %s",
                is_http ? "an HTTP request" : "something else");
    return false;
}

/* `value` runs to a carriage return. */
static bool read_length(const char *value, size_t limit, size_t *length, Text *reason) {
    value += strspn(value, " \t");
    size_t digits = strspn(value, "0123456789");
    if (digits == 0 || value[digits + strspn(value + digits, " \t")] != '\r') {
        text_append_string(reason, "Content-Length is not a number");
        return false;
    }
    *length = strtoul(value, NULL, 10);
    if (*length > limit) {
        text_format(reason, "the message is larger than the limit of %zu bytes", limit);
        return false;
    }
    return true;
}

/* Every line before `end` is followed by CR LF. */
static bool read_header(const char *line, const char *end, size_t limit, size_t *length,
                        Text *reason) {
    static const char name[] = "Content-Length:";
    const char *value = NULL;
    int count = 0;
    for (; line < end; line = (const char *)memchr(line, '\n', (size_t)(end - line) + 2) + 1) {
        if (agrees_with(line, SIZE_MAX, name)) {
            value = line + strlen(name);
            count++;
        }
    }
    if (count != 1) {
        text_append_string(reason, "the header must have exactly one Content-Length");
        return false;
    }
    return read_length(value, limit, length, reason);
}

static void discard_consumed(Framer *framer) {
    Text *input = &framer->input;
    size_t remaining = input->length - framer->consumed;
    if (remaining == 0 && input->capacity > KEPT_CAPACITY) {
        text_free(input);
    } else if (framer->consumed > 0) {
        memmove(input->bytes, input->bytes + framer->consumed, remaining);
        text_truncate(input, remaining);
    }
    framer->consumed = 0;
}

void framer_feed(Framer *framer, const char *bytes, size_t length) {
    text_append(&framer->input, bytes, length);
}

static FrameStatus find_frame(const Framer *framer, MessageFrame *frame, Text *reason) {
    const char *start = text_string(&framer->input) + framer->consumed;
    size_t available = framer->input.length - framer->consumed;
    size_t window = available < FRAME_HEADER_LIMIT ? available : FRAME_HEADER_LIMIT;
    if (!check_start(start, window, reason)) {
        return FRAME_INVALID;
    }
    const char *end = find(start, window, end_of_header);
    if (!end && window == FRAME_HEADER_LIMIT) {
        text_format(reason, "the header is longer than the limit of %d bytes", FRAME_HEADER_LIMIT);
        return FRAME_INVALID;
    }
    if (find(start, end ? (size_t)(end - start) : window, "\n\n")) {
        text_append_string(reason, "header lines must end with CR LF");
        return FRAME_INVALID;
    }
    if (!end) {
        return FRAME_INCOMPLETE;
    }
    if (!read_header(start, end, framer->body_limit, &frame->length, reason)) {
        return FRAME_INVALID;
    }
    frame->body = end + strlen(end_of_header);
    return frame->length <= (size_t)(start + available - frame->body) ? FRAME_READY
                                                                      : FRAME_INCOMPLETE;
}

FrameStatus framer_next(Framer *framer, MessageFrame *frame, Text *reason) {
    if (framer->input.failed) {
        text_append_string(reason, "there is no memory for the message");
        return FRAME_INVALID;
    }
    FrameStatus status = find_frame(framer, frame, reason);
    if (status == FRAME_READY) {
        framer->consumed = (size_t)(frame->body - framer->input.bytes) + frame->length;
    } else if (status == FRAME_INCOMPLETE) {
        discard_consumed(framer);
    }
    return status;
}

void framer_free(Framer *framer) {
    text_free(&framer->input);
    framer->consumed = 0;
}

void frame_append(Text *output, const Text *json, int64_t sequence) {
    if (json->failed) {
        output->failed = true;
        return;
    }
    char opening[32];
    int opening_length = snprintf(opening, sizeof opening, "{\"seq\":%" PRId64 "%s", sequence,
                                  json->bytes[1] == '}' ? "" : ",");
    text_format(output, "Content-Length: %zu%s%s", (size_t)opening_length + json->length - 1,
                end_of_header, opening);
    text_append(output, json->bytes + 1, json->length - 1);
}
