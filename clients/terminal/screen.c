#include "terminal/screen.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "platform/tty.h"
#include "text/encoding.h"

static const char *const colours[] = {
    [STYLE_STRONG] = "1", [STYLE_FAINT] = "2",  [STYLE_NAME] = "36",
    [STYLE_PLACE] = "32", [STYLE_ERROR] = "31",
};

static bool wants_colour(FILE *stream) {
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return !(refusal && refusal[0]) && !(terminal && strcmp(terminal, "dumb") == 0) &&
           tty_is_terminal(stream);
}

void say(Style style, const char *format, ...) {
    Text raw = {0};
    Text shown = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&raw, format, arguments);
    va_end(arguments);
    text_append_printable(&shown, text_string(&raw), raw.length);

    FILE *stream = style == STYLE_ERROR ? stderr : stdout;
    if (stream == stderr) {
        fflush(stdout);
    }
    if (style != STYLE_PLAIN && wants_colour(stream)) {
        fprintf(stream, "\033[%sm%s\033[0m", colours[style], text_string(&shown));
    } else {
        fputs(text_string(&shown), stream);
    }
    text_free(&raw);
    text_free(&shown);
}

void screen_relay(FILE *stream, const char *output) {
    fflush(stdout);
    if (!tty_is_terminal(stream)) {
        fputs(output, stream);
        return;
    }
    Text shown = {0};
    text_append_printable(&shown, output, strlen(output));
    fputs(text_string(&shown), stream);
    text_free(&shown);
}
