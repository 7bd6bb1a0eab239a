/* What a profile comes to: its hottest functions and lines, and how far they can be trusted. */
#include "profile/profile.h"
#include "text/encoding.h"

enum {
    SHOWN_FUNCTIONS = 15,
    SHOWN_LINES = 10,
    /* The time since each thread's last sample is always missing. */
    USUAL_GAP_MICROSECONDS = 100 * 1000,
};

static const double MICROSECONDS_PER_SECOND = 1e6;
static const double PERCENT = 100;
/* A smaller share of doubtful time is not worth a note. */
static const double NOTABLE_SHARE = 0.05;

/* The time of a function, or of one of its lines. */
typedef struct Tally {
    int function;
    int line;
    uint64_t self;
    uint64_t total;
    int last_node; /* A recursive function counts once in each stack. */
} Tally;

typedef ARRAY(Tally) Tallies;

static int compare_places(const void *left, const void *right) {
    const Tally *first = left;
    const Tally *second = right;
    return first->function != second->function ? first->function - second->function
                                               : first->line - second->line;
}

static int compare_heat(const void *left, const void *right) {
    const Tally *first = left;
    const Tally *second = right;
    if (first->self != second->self) {
        return first->self > second->self ? -1 : 1;
    }
    if (first->total != second->total) {
        return first->total > second->total ? -1 : 1;
    }
    return compare_places(left, right);
}

static void sort(Tallies *tallies, int (*compare)(const void *left, const void *right)) {
    if (tallies->count > 0) {
        qsort(tallies->items, tallies->count, sizeof(Tally), compare);
    }
}

static bool tally_functions(const Profile *profile, Tallies *tallies) {
    for (size_t index = 0; index < profile->functions.count; index++) {
        if (!ARRAY_PUSH(tallies, (Tally){.function = (int)index})) {
            return false;
        }
    }
    const CallNode *nodes = profile->nodes.items;
    for (int leaf = PROFILE_ROOT + 1; tallies->items && leaf < (int)profile->nodes.count; leaf++) {
        uint64_t time = nodes[leaf].microseconds;
        tallies->items[nodes[leaf].function].self += time;
        for (int node = leaf; time > 0 && node != PROFILE_ROOT; node = nodes[node].parent) {
            Tally *tally = &tallies->items[nodes[node].function];
            tally->total += tally->last_node == leaf ? 0 : time;
            tally->last_node = leaf;
        }
    }
    return true;
}

/* A line's time includes that of the C functions that it calls. */
static bool tally_lines(const Profile *profile, Tallies *tallies) {
    const CallNode *nodes = profile->nodes.items;
    for (size_t index = 0; index < profile->samples.count; index++) {
        ProfileSample sample = profile->samples.items[index];
        int node = sample.node;
        while (node != PROFILE_ROOT && !profile->functions.items[nodes[node].function].chunk) {
            node = nodes[node].parent;
        }
        Tally tally = {nodes[node].function, sample.line, sample.microseconds, 0, 0};
        if (node != PROFILE_ROOT && sample.line > 0 && !ARRAY_PUSH(tallies, tally)) {
            return false;
        }
    }
    sort(tallies, compare_places);
    size_t count = 0;
    for (size_t index = 0; index < tallies->count; index++) {
        if (count > 0 && compare_places(&tallies->items[count - 1], &tallies->items[index]) == 0) {
            tallies->items[count - 1].self += tallies->items[index].self;
        } else {
            tallies->items[count++] = tallies->items[index];
        }
    }
    tallies->count = count;
    return true;
}

static double share_of(const Profile *profile, uint64_t microseconds) {
    return profile->sampled > 0 ? (double)microseconds / (double)profile->sampled : 0;
}

static void add_row(const Profile *profile, const Tally *tally, cJSON *rows) {
    const ProfiledFunction *function = &profile->functions.items[tally->function];
    cJSON *row = json_append_object(rows);
    Text label = {0};
    profile_append_label(function, &label);
    cJSON_AddStringToObject(row, "label", text_string(&label));
    text_free(&label);
    if (function->name) {
        cJSON_AddStringToObject(row, "name", function->name);
    }
    if (function->chunk) {
        cJSON_AddStringToObject(row, "source", function->chunk);
        cJSON_AddNumberToObject(row, "line", tally->line > 0 ? tally->line : function->first_line);
    }
    cJSON_AddNumberToObject(row, "self", share_of(profile, tally->self));
    if (tally->line == 0) {
        cJSON_AddNumberToObject(row, "total", share_of(profile, tally->total));
    }
}

static bool add_rows(const Profile *profile, bool (*tally)(const Profile *, Tallies *),
                     cJSON *rows) {
    Tallies tallies = {0};
    bool is_whole = tally(profile, &tallies);
    sort(&tallies, compare_heat);
    for (size_t index = 0; is_whole && index < tallies.count; index++) {
        add_row(profile, &tallies.items[index], rows);
    }
    ARRAY_FREE(&tallies);
    return is_whole;
}

__attribute__((format(printf, 2, 3))) static void add_note(cJSON *notes, const char *format, ...) {
    Text note = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&note, format, arguments);
    va_end(arguments);
    cJSON_AddItemToArray(notes, cJSON_CreateString(text_string(&note)));
    text_free(&note);
}

static bool has_lua(const Profile *profile) {
    for (size_t index = 0; index < profile->functions.count; index++) {
        if (profile->functions.items[index].chunk || profile->functions.items[index].is_c) {
            return true;
        }
    }
    return false;
}

static void add_notes(const Profile *profile, cJSON *notes) {
    uint64_t gap = profile->used > profile->sampled ? profile->used - profile->sampled : 0;
    if (gap > USUAL_GAP_MICROSECONDS && (double)gap > NOTABLE_SHARE * (double)profile->used) {
        add_note(notes, "Another %.2f s of CPU time has no samples: %s.",
                 (double)gap / MICROSECONDS_PER_SECOND,
                 profile->is_from_outside
                     ? "it was used in bursts between two readings"
                     : "its threads ran only briefly, or they block signals, which --outside does "
                       "not need");
    } else if (profile->sampled == 0) {
        add_note(notes, "The program was idle, blocked or stopped.");
    }
    if (profile->sampled > 0 && !has_lua(profile)) {
        add_note(notes, "No Lua was seen running. Either none ran, or it was built with a layout "
                        "that Moonstep does not know, which `moonstep-cli stack` can tell.");
    }
    if (share_of(profile, profile->compiled) >= NOTABLE_SHARE) {
        add_note(notes,
                 "%.0f%% was in compiled code. That counts for the line where its trace starts, "
                 "with the calls that LuaJIT has inlined.",
                 PERCENT * share_of(profile, profile->compiled));
    }
    if (share_of(profile, profile->uncertain) >= NOTABLE_SHARE) {
        add_note(notes,
                 "%.0f%% may belong to another function than the one shown: the call was "
                 "too brief, or the interpreter had not saved its place.",
                 PERCENT * share_of(profile, profile->uncertain));
    }
    if (profile->is_from_outside && profile->sampled > 0) {
        add_note(notes, "Read from outside, a line is the last that the interpreter saved.");
    }
}

cJSON *profile_summarize(const Profile *profile) {
    cJSON *summary = cJSON_CreateObject();
    cJSON_AddNumberToObject(summary, "cpuSeconds",
                            (double)profile->sampled / MICROSECONDS_PER_SECOND);
    cJSON_AddNumberToObject(summary, "samples", (double)profile->samples.count);
    bool is_whole =
        add_rows(profile, tally_functions, cJSON_AddArrayToObject(summary, "functions"));
    is_whole &= add_rows(profile, tally_lines, cJSON_AddArrayToObject(summary, "lines"));
    cJSON *notes = profile->notes ? cJSON_Duplicate(profile->notes, true) : cJSON_CreateArray();
    add_notes(profile, notes);
    if (!is_whole || profile->lacks_memory) {
        add_note(notes, "Memory was short, so part of the profile is missing.");
    }
    json_add(summary, "notes", notes);
    return summary;
}

/* ---- For a person ---- */

static double percent_of(const cJSON *row, const char *name) {
    return PERCENT * cJSON_GetNumberValue(json_member(row, name));
}

static void format_functions(const cJSON *row, Text *text) {
    text_append_string(text, row ? "\n  SELF   TOTAL  FUNCTION\n" : "");
    for (int count = 0; row && count < SHOWN_FUNCTIONS; row = row->next, count++) {
        text_format(text, "%5.1f%%  %5.1f%%  %s\n", percent_of(row, "self"),
                    percent_of(row, "total"), json_string(row, "label", ""));
    }
}

static void format_lines(const cJSON *row, Text *text) {
    text_append_string(text, row ? "\n  SELF  LINE\n" : "");
    for (int count = 0; row && count < SHOWN_LINES; row = row->next, count++) {
        text_format(text, "%5.1f%%  ", percent_of(row, "self"));
        text_append_line(text, json_string(row, "source", ""));
        text_format(text, ":%d in ", (int)json_integer(row, "line", 0));
        text_append_line(text, json_string(row, "name", "function"));
        text_append_string(text, "\n");
    }
}

void profile_format_summary(const cJSON *summary, Text *text) {
    text_format(text, "%.2f s of CPU time, in %d samples\n",
                cJSON_GetNumberValue(json_member(summary, "cpuSeconds")),
                (int)json_integer(summary, "samples", 0));
    format_functions(cJSON_GetArrayItem(json_member(summary, "functions"), 0), text);
    format_lines(cJSON_GetArrayItem(json_member(summary, "lines"), 0), text);
    const cJSON *note = cJSON_GetArrayItem(json_member(summary, "notes"), 0);
    for (text_append_string(text, note ? "\n" : ""); note; note = note->next) {
        text_append_line(text, note->valuestring);
        text_append_string(text, "\n");
    }
}
