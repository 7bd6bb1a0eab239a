/* DAP's framing: a Content-Length header, an empty line, and that many bytes of JSON.
 * Any thread may use a Framer that it owns. */
#ifndef MOONSTEP_DAP_FRAMING_H
#define MOONSTEP_DAP_FRAMING_H

#include <stdint.h>

#include "text/text.h"

enum {
    /* A real header is about 25 bytes. */
    FRAME_HEADER_LIMIT = 1024,
};

/* Start one as `Framer framer = {.body_limit = ...}`. */
typedef struct Framer {
    size_t body_limit;
    Text input;
    size_t consumed; /* Bytes of `input` that have been given out. */
} Framer;

typedef enum FrameStatus {
    FRAME_READY,
    FRAME_INCOMPLETE,
    FRAME_INVALID, /* The stream cannot be read any further. */
} FrameStatus;

typedef struct MessageFrame {
    const char *body;
    size_t length;
} MessageFrame;

void framer_feed(Framer *framer, const char *bytes, size_t length);

/* Gives the next body, which is valid until the next call on the framer. Bytes that cannot begin a
 * DAP header are invalid at once, with the cause in `reason`. */
FrameStatus framer_next(Framer *framer, MessageFrame *frame, Text *reason);

void framer_free(Framer *framer);

/* Appends one whole frame. `json` is a printed object with no `seq`, which is put in here, so that
 * a sender can print outside the lock under which it numbers. */
void frame_append(Text *output, const Text *json, int64_t sequence);

#endif
