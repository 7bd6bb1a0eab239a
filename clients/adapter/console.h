/* A launched program's output, on its way to the debug console.
 *
 * The program's pipes carry all of it, from C and from child processes too, but not where it came
 * from. The server's mirror of print and io.write knows the source line, but may drop output. So
 * the pipes decide what is shown, and the mirror only labels it: text waits a moment for the
 * mirrored event that has the same text, and otherwise goes without a line.
 *
 * It belongs to the thread that runs its loop.
 */
#ifndef MOONSTEP_ADAPTER_CONSOLE_H
#define MOONSTEP_ADAPTER_CONSOLE_H

#include <uv.h>

#include "dap/message.h"
#include "text/legacy.h"

typedef struct ConsoleStream {
    const char *category;
    Text text;
    size_t shown;   /* Bytes of `text` that have been sent. */
    Text undecoded; /* The start of a character in a legacy encoding. */
} ConsoleStream;

typedef struct Console {
    void (*send)(void *context, cJSON *event);
    void *context;
    uv_timer_t patience;
    ConsoleStream streams[2];
    cJSON *labels; /* Mirrored events whose text has not come through a pipe, oldest first. */
    Encoding encoding;
} Console;

void console_open(Console *console, uv_loop_t *loop, void (*send)(void *context, cJSON *event),
                  void *context);
void console_close(Console *console);

/* What a pipe gave. `category` is "stdout" or "stderr". */
void console_write(Console *console, const char *category, const char *bytes, size_t length);

/* Takes over `event` and gives true, if it is mirrored output. */
bool console_label(Console *console, cJSON *event);

/* Sends all that is waiting. */
void console_flush(Console *console);

/* The same at the end of a program, with any character that it has left unfinished. */
void console_finish(Console *console);

/* An `output` event, of text that is valid UTF-8. */
cJSON *console_event(const char *category, const char *text, size_t length);

#endif
