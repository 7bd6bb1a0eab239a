/* Shows on standard error how far long work has got. For the terminal's thread. */
#ifndef MOONSTEP_TERMINAL_PROGRESS_H
#define MOONSTEP_TERMINAL_PROGRESS_H

#include <signal.h>

#include "snapshot/download.h"

typedef struct ProgressLine {
    const volatile sig_atomic_t *interruptions;
    uint64_t start;
    int shown_percentage;
    int shown_width; /* Of the line that is on the terminal, or 0. */
} ProgressLine;

/* Outside a session, where nothing else counts Ctrl-C. */
const volatile sig_atomic_t *progress_catch_interrupt(void);

ProgressLine progress_begin(const volatile sig_atomic_t *interruptions);

/* Each takes a ProgressLine, and gives false after Ctrl-C. */
DownloadWatcher progress_show_saving;
bool progress_show_analysis(void *line, int percentage);

/* Wipes the line, which may then be used for other work. */
void progress_end(ProgressLine *line);

#endif
