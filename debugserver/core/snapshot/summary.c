/* Reads where and why a snapshot was taken. */
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "core/snapshot/rebuild.h"
#include "text/encoding.h"

static bool fact_equals(const Snapshot *snapshot, const char *name, const char *wanted) {
    SavedText text = snapshot_text(snapshot, snapshot_find_fact(snapshot, name));
    return text.length == strlen(wanted) && memcmp(text.bytes, wanted, text.length) == 0;
}

static void append_fact(Text *text, const Snapshot *snapshot, const char *before,
                        const char *name) {
    SavedValue value = snapshot_find_fact(snapshot, name);
    if (value.type == SAVED_INTEGER) {
        text_format(text, "%s%" PRId64, before, value.integer);
    } else if (value.type == SAVED_STRING) {
        SavedText fact = snapshot_text(snapshot, value);
        text_append_string(text, before);
        text_append_printable(text, fact.bytes, fact.length);
    }
}

void summary_read_stop(const Snapshot *snapshot, Stop *stop) {
    stop->reason = fact_equals(snapshot, "reason", "error")        ? STOP_ERROR
                   : fact_equals(snapshot, "reason", "breakpoint") ? STOP_BREAKPOINT
                   : fact_equals(snapshot, "reason", "step")       ? STOP_STEP
                                                                   : STOP_PAUSE;
    for (FilterId filter = 0; filter < FILTER_COUNT; filter++) {
        stop->filter =
            fact_equals(snapshot, "filter", filters[filter].name) ? filter : stop->filter;
    }
    SavedText text = snapshot_text(snapshot, snapshot_find_fact(snapshot, "text"));
    text_append_utf8(&stop->text, text.bytes, text.length);
}

static void append_time(Text *text, SavedValue value) {
    char date[64];
    struct tm parts;
    if (value.type == SAVED_INTEGER && gmtime_r(&(time_t){(time_t)value.integer}, &parts) &&
        strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S", &parts) > 0) {
        text_format(text, ", taken at %s UTC", date);
    }
}

void summary_describe(const Snapshot *snapshot, Text *text) {
    text_append_string(text, "A snapshot");
    append_fact(text, snapshot, " of ", "program");
    append_fact(text, snapshot, ", process ", "pid");
    append_fact(text, snapshot, ", on ", "lua");
    append_time(text, snapshot_find_fact(snapshot, "time"));
    append_fact(text, snapshot, ", for ", "occasion");
    text_append_string(text, ".\nIt is read-only, and lacks the code of functions and all C state, "
                             "such as the bytes of userdata");
    if (fact_equals(snapshot, "lua", "Lua 5.1")) {
        text_append_string(text, ", and the varargs that Lua 5.1 hides");
    }
    text_append_string(text, ".");
    if (snapshot_count(snapshot, SECTION_HISTORY) > 0) {
        text_append_string(
            text, "\nIt holds a history, so you can step back, or watch a value and reverse.");
    }
}
