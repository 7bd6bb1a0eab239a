/* All that the terminal debugger prints. Whatever comes from a program is only ever text: control
 * sequences are escaped. Colour is used on a terminal only, and not under NO_COLOR. */
#ifndef MOONSTEP_TERMINAL_SCREEN_H
#define MOONSTEP_TERMINAL_SCREEN_H

#include <stdio.h>

typedef enum Style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_NAME,
    STYLE_PLACE,
    STYLE_ERROR, /* Goes to standard error. */
} Style;

__attribute__((format(printf, 2, 3))) void say(Style style, const char *format, ...);

/* Passes on what a far program wrote. Only a terminal needs it escaped. */
void screen_relay(FILE *stream, const char *output);

#endif
