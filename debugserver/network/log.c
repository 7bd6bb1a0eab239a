#include "network/log.h"

#include <stdatomic.h>
#include <uv.h>

#include "platform/standard_error.h"
#include "text/encoding.h"

enum {
    /* Anyone who reaches the port can cause a refusal, and must not be able to fill a disk. */
    REFUSAL_LIMIT = 10,
    PERIOD_SECONDS = 60,
    NANOSECONDS_PER_SECOND = 1000 * 1000 * 1000,
};

static atomic_bool is_log_quiet;

void log_set_quiet(bool is_quiet) {
    is_log_quiet = is_quiet;
}

__attribute__((format(printf, 1, 0))) static void print(const char *format, va_list arguments) {
    Text raw = {0};
    text_format_list(&raw, format, arguments);

    Text line = {0};
    text_append_string(&line, "moonstep: ");
    text_append_printable(&line, text_string(&raw), raw.length);
    text_append_string(&line, "\n");
    if (raw.failed || line.failed) {
        static const char fallback[] = "moonstep: not enough memory\n";
        standard_error_write(fallback, sizeof fallback - 1);
    } else {
        standard_error_write(text_string(&line), line.length);
    }
    text_free(&line);
    text_free(&raw);
}

void log_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!is_log_quiet) {
        print(format, arguments);
    }
    va_end(arguments);
}

void log_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print(format, arguments);
    va_end(arguments);
}

static bool is_within_rate(RefusalLog *log) {
    uint64_t now = uv_hrtime() / NANOSECONDS_PER_SECOND;
    if (now >= log->period_end) {
        if (log->count > REFUSAL_LIMIT) {
            log_line("%lu more refusals were not logged", log->count - REFUSAL_LIMIT);
        }
        *log = (RefusalLog){.period_end = now + PERIOD_SECONDS};
    }
    if (++log->count == REFUSAL_LIMIT + 1) {
        log_line("further refusals are only counted for up to %d seconds", PERIOD_SECONDS);
    }
    return log->count <= REFUSAL_LIMIT;
}

void log_refusal(RefusalLog *log, const char *verb, const Address *peer, const char *reason) {
    if (is_within_rate(log)) {
        Text name = {0};
        address_format(&name, peer);
        log_line("%s %s: %s", verb, text_string(&name), reason);
        text_free(&name);
    }
}
