/* Says what holds the memory in a snapshot, what has grown, and what keeps a value alive.
 * docs/leaks.md describes the reports. Any thread may call these. */
#ifndef MOONSTEP_LEAKS_LEAKS_H
#define MOONSTEP_LEAKS_LEAKS_H

#include "dap/json.h"
#include "snapshots/reader.h"

typedef struct LeakQuery {
    /* The value whose retainers are wanted, as in "table: 0x55d0c8", or NULL. */
    const char *subject;

    /* Gives false to cancel. It may be NULL. */
    bool (*watch)(void *context, int percentage);
    void *context;
} LeakQuery;

/* With an earlier snapshot it lists what has grown. Gives NULL after a failure. */
cJSON *leaks_report(const Snapshot *snapshot, const Snapshot *earlier, const LeakQuery *query,
                    Text *error);

/* `later_path` may be NULL. */
cJSON *leaks_report_files(const char *path, const char *later_path, const LeakQuery *query,
                          Text *error);

/* Appends a report as lines for people. */
void leaks_format(const cJSON *report, Text *lines);

#endif
