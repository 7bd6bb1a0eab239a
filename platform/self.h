/* What the system knows of this process. Any thread may call these. */
#ifndef MOONSTEP_PLATFORM_SELF_H
#define MOONSTEP_PLATFORM_SELF_H

#include <stdbool.h>

/* Calls `visit` for each word of its command line, after those of a loader that was run as a
 * command. */
void self_visit_arguments(void (*visit)(void *context, const char *word), void *context);

/* Whether an address lies in the program or in one of its libraries, and not in the heap. */
bool self_is_in_image(const void *address);

/* Whether it lies in the program itself. */
bool self_is_in_program(const void *address);

/* Whether the program's own constants include that text, other than `text` itself. */
bool self_program_has_text(const char *text);

#endif
