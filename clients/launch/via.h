/* The far side's adapter, reached through a command such as `ssh HOST`. Only fixed words are added
 * to that command. The user's own travel inside the protocol, where no shell reads them.
 *
 * It belongs to the thread that starts it.
 */
#ifndef MOONSTEP_LAUNCH_VIA_H
#define MOONSTEP_LAUNCH_VIA_H

#include <uv.h>

#include "dap/arguments.h"

typedef struct Via Via;

/* The far adapter's ends of the conversation, for the caller to take over. */
typedef struct ViaPipes {
    uv_file input;
    uv_file output;
} ViaPipes;

/* Starts the command in the setting `via`, out of reach of the terminal's Ctrl-C. */
Via *via_start(Arguments settings, ViaPipes *pipes);

/* The same, with some fixed words, ended by NULL, in place of "adapter". */
Via *via_start_command(Arguments settings, const char *const *far_words, ViaPipes *pipes);

/* Runs the far side's moonstep-cli with some fixed words, ended by NULL, and gives the JSON that it
 * prints. */
cJSON *via_ask(Arguments settings, const char *const *far_words);

/* Gives the settings that the far adapter needs. `token` may be NULL. */
cJSON *via_far_settings(const cJSON *settings, const char *token);

/* Asks the command to end now. via_finish must still follow. */
void via_terminate(Via *via);

/* Call it once the pipes are closed. It waits a moment for the command to end, or else kills it. If
 * the conversation broke for a `reason`, which may be NULL, or the command failed, it appends why.
 */
void via_finish(Via *via, const char *reason, Text *failure);

#endif
