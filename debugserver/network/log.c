#include "network/log.h"

#include <fcntl.h>
#include <poll.h>
#include <time.h>
#include <unistd.h>

#include "text/encoding.h"
#include "transport/sigpipe.h"

/* If it was closed from the start, whatever has that number now is one of the program's files. */
static bool has_standard_error;

__attribute__((constructor)) static void look_for_standard_error(void) {
    has_standard_error = fcntl(STDERR_FILENO, F_GETFD) >= 0;
}

/* Not through stdio: the program may hold the stream's lock, or have made it buffered. */
static bool write_if_ready(const Text *line) {
    struct pollfd watch = {.fd = STDERR_FILENO, .events = POLLOUT};
    SigpipeGuard guard = sigpipe_block();
    bool written = poll(&watch, 1, 0) == 1 && watch.revents == POLLOUT &&
                   write(STDERR_FILENO, line->bytes, line->length) >= 0;
    sigpipe_restore(&guard);
    return written;
}

void log_line(const char *format, ...) {
    Text raw = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&raw, format, arguments);
    va_end(arguments);

    Text line = {0};
    text_append_string(&line, "moonstep: ");
    text_append_printable(&line, text_string(&raw), raw.length);
    text_append_string(&line, "\n");
    if (has_standard_error) {
        write_if_ready(&line);
    }
    text_free(&line);
    text_free(&raw);
}

static bool is_within_rate(void) {
    static time_t period_end;
    static unsigned long count;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (now.tv_sec >= period_end) {
        if (count > REFUSAL_LOG_LIMIT) {
            log_line("%lu more refusals were not logged", count - REFUSAL_LOG_LIMIT);
        }
        period_end = now.tv_sec + REFUSAL_LOG_PERIOD_SECONDS;
        count = 0;
    }
    if (++count == REFUSAL_LOG_LIMIT + 1) {
        log_line("further refusals are only counted for up to %d seconds",
                 REFUSAL_LOG_PERIOD_SECONDS);
    }
    return count <= REFUSAL_LOG_LIMIT;
}

void log_refusal(const char *verb, const Address *peer, const char *reason) {
    if (is_within_rate()) {
        Text name = {0};
        address_format(&name, peer);
        log_line("%s %s: %s", verb, text_string(&name), reason);
        text_free(&name);
    }
}
