/* Words a report for people. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "leaks/leaks.h"
#include "leaks/references.h"

enum {
    KILOBYTE = 1024,
    /* Tables are what programmers think in, so they are named unless so many times outnumbered. */
    TABLE_PREFERENCE = 4,
};

/* Less than this share of shared memory is not worth a mention. */
static const double SHARED_SHARE = 0.05;

/* Every heap has some garbage and code, so the same goes for less than this. */
static const double UNATTRIBUTED_SHARE = 0.1;
static const double UNATTRIBUTED_BYTES = 64 * KILOBYTE;

static double number_in(const cJSON *object, const char *name) {
    const cJSON *member = json_member(object, name);
    return cJSON_IsNumber(member) ? member->valuedouble : 0;
}

static void append_count(Text *text, double count) {
    char digits[sizeof "18446744073709551615"];
    int length = snprintf(digits, sizeof digits, "%llu", (unsigned long long)fabs(count));
    for (int index = 0; index < length; index++) {
        text_format(text, "%s%c", index > 0 && (length - index) % 3 == 0 ? "," : "", digits[index]);
    }
}

static void append_size(Text *text, double bytes) {
    static const char *const units[] = {"bytes", "KB", "MB", "GB"};
    int unit = 0;
    for (bytes = fabs(bytes); bytes >= KILOBYTE && unit < 3; unit++) {
        bytes /= KILOBYTE;
    }
    text_format(text, "%.*f %s", unit > 0 && bytes < 10, bytes, units[unit]);
}

static const char *sign_of(double number, bool is_change) {
    return !is_change ? "" : number < 0 ? "-" : "+";
}

/* As in "200,000 tables, 31 MB". */
static void append_amount(Text *text, const cJSON *amount, bool is_change) {
    static const char *const nouns[RECORD_INTERNAL][2] = {
        {"table", "tables"},      {"string", "strings"}, {"function", "functions"},
        {"userdata", "userdata"}, {"cdata", "cdata"},    {"coroutine", "coroutines"},
    };
    RecordKind chosen = RECORD_TABLE;
    double count = 0;
    double score = 0;
    for (RecordKind kind = 0; kind < RECORD_INTERNAL; kind++) {
        double own = number_in(json_member(amount, "counts"), record_type_name(kind));
        double own_score = fabs(own) * (kind == RECORD_STRING ? 1 : TABLE_PREFERENCE);
        if (own_score > score) {
            chosen = kind;
            count = own;
            score = own_score;
        }
    }
    if (count != 0) {
        text_append_string(text, sign_of(count, is_change));
        append_count(text, count);
        text_format(text, " %s, ", nouns[chosen][fabs(count) != 1]);
    } else if (!is_change && json_member(amount, "type")) {
        text_format(text, "a %s of ", json_string(amount, "type", ""));
    }
    text_append_string(text, sign_of(number_in(amount, "bytes"), is_change));
    append_size(text, number_in(amount, "bytes"));
}

static void format_unattributed(const cJSON *report, bool is_change, Text *lines) {
    double bytes = number_in(report, "unattributed");
    if (bytes < UNATTRIBUTED_BYTES || bytes < number_in(report, "bytes") * UNATTRIBUTED_SHARE) {
        return;
    }
    double chunks = number_in(report, "chunks");
    text_format(lines, "The collector counts another %s", sign_of(bytes, is_change));
    append_size(lines, bytes);
    text_format(lines,
                " that no path accounts for: garbage, or the code, constants and text of loaded "
                "chunks (%s",
                sign_of(chunks, is_change));
    append_count(lines, chunks);
    text_append_string(lines, " in use).\n");
}

static void format_rows(const cJSON *report, bool is_change, Text *lines) {
    text_append_string(lines, is_change ? "The heap has changed by " : "The heap holds ");
    text_append_string(lines, sign_of(number_in(report, "bytes"), is_change));
    append_size(lines, number_in(report, "bytes"));
    text_format(lines, ".%s\n",
                json_is_true(report, "estimated") ? " This Lua's sizes are estimates." : "");
    format_unattributed(report, is_change, lines);
    const cJSON *rows = json_member(report, "rows");
    const cJSON *row = NULL;
    cJSON_ArrayForEach(row, rows) {
        text_format(lines, "%s: ", json_string(row, "path", ""));
        append_amount(lines, row, is_change);
        const cJSON *shared = json_member(row, "shared");
        if (number_in(shared, "bytes") > number_in(row, "bytes") * SHARED_SHARE) {
            text_append_string(lines, "; shared with other paths: ");
            append_amount(lines, shared, false);
        }
        text_append_string(lines, "\n");
    }
    if (is_change && cJSON_GetArraySize(rows) == 0) {
        text_append_string(lines, "No path has grown by much.\n");
    }
}

static void format_retainers(const cJSON *report, Text *lines) {
    const cJSON *paths = json_member(report, "paths");
    const cJSON *path = NULL;
    cJSON_ArrayForEach(path, paths) {
        text_format(lines, "%s\n", path->valuestring);
    }
    double more = number_in(report, "references") - cJSON_GetArraySize(paths);
    if (more > 0) {
        text_append_string(lines, "... and ");
        append_count(lines, more);
        text_append_string(lines, " more\n");
    } else if (cJSON_GetArraySize(paths) == 0) {
        text_append_string(lines, json_is_true(report, "found")
                                      ? "Nothing keeps it alive: only weak tables lead to it.\n"
                                      : "No variable or table of the program's holds it.\n");
    }
}

void leaks_format(const cJSON *report, Text *lines) {
    const char *kind = json_string(report, "report", "");
    if (strcmp(kind, "retainers") == 0) {
        format_retainers(report, lines);
    } else {
        format_rows(report, strcmp(kind, "growth") == 0, lines);
    }
}
