#include "terminal/progress.h"

#include <stdio.h>

#include "platform/tty.h"

enum {
    /* Work that is quicker shows no progress. */
    QUIET_NANOSECONDS = 300 * 1000 * 1000,
    /* Without a terminal, a line is printed for each such step. */
    PERCENTAGE_STEP = 25,
};

static volatile sig_atomic_t is_interrupted;

static void on_interrupt(int signal) {
    (void)signal;
    is_interrupted = true;
}

const volatile sig_atomic_t *progress_catch_interrupt(void) {
    tty_handle_next_interrupt(on_interrupt);
    return &is_interrupted;
}

ProgressLine progress_begin(const volatile sig_atomic_t *interruptions) {
    fflush(stdout);
    return (ProgressLine){interruptions, uv_hrtime(), 0, 0};
}

static bool show(ProgressLine *line, const char *work, int percentage, const char *detail) {
    bool is_terminal = tty_is_terminal(stderr);
    if (uv_hrtime() - line->start > QUIET_NANOSECONDS &&
        percentage >= line->shown_percentage + (is_terminal ? 1 : PERCENTAGE_STEP)) {
        line->shown_percentage = percentage;
        int width = fprintf(stderr, "%s%s: %d%%%s. Ctrl-C cancels it.%s", is_terminal ? "\r" : "",
                            work, percentage, detail, is_terminal ? "" : "\n");
        line->shown_width = is_terminal ? width : 0;
    }
    return *line->interruptions == 0;
}

bool progress_show_saving(void *line, const DownloadProgress *progress) {
    char size[sizeof ", 18446744073709551615.0 MB"];
    snprintf(size, sizeof size, ", %.1f MB", (double)progress->size / (1 << 20));
    return show(line, "Saving", progress->percentage, size);
}

bool progress_show_analysis(void *line, int percentage) {
    return show(line, "Analyzing", percentage, "");
}

void progress_end(ProgressLine *line) {
    if (line->shown_width > 0) {
        /* The two more are for the echo of Ctrl-C. */
        fprintf(stderr, "\r%*s\r", line->shown_width + 2, "");
    }
    line->shown_percentage = line->shown_width = 0;
}
