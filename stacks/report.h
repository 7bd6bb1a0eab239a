/* The Lua stacks of a process, read from its memory alone: docs/unprepared.md has the format. Any
 * thread may call these. */
#ifndef MOONSTEP_STACKS_REPORT_H
#define MOONSTEP_STACKS_REPORT_H

#include "dap/json.h"
#include "platform/process_memory.h"

/* Gives {pid, states} for the caller to delete, or NULL and the cause. */
cJSON *report_read(int pid, bool wants_locals, Text *error);

/* Appends it as lines for a person. The program's own texts are escaped. */
void report_format(const cJSON *report, Text *text);

#endif
