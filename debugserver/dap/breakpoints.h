/* A client's breakpoints, and what it has been told of each. */
#ifndef MOONSTEP_DAP_BREAKPOINTS_H
#define MOONSTEP_DAP_BREAKPOINTS_H

#include "dap/client.h"

/* Takes the lock: a state has armed the breakpoint, or cannot. */
void breakpoints_report(Server *server, const Breakpoint *breakpoint, Placement placement);

/* ---- Under the server's lock ---- */

/* Replaces the breakpoints of one kind and document. One that is set again as it was keeps its id
 * and hit count. Appends {"id": N} for each to `described`. False when memory is short. */
bool breakpoints_replace(Client *client, BreakpointKind kind, DocumentId document,
                         const BreakpointSetting *settings, size_t count, cJSON *described);

/* Fills in the status of each item that breakpoints_replace appended. */
void breakpoints_describe(Client *client, cJSON *described);

/* References to all of them, by rising id. */
BreakpointList breakpoints_retain_all(const Client *client);

void breakpoints_clear(Client *client);

/* Soon brings the explanations of unverified breakpoints up to date, on the network thread. */
void breakpoints_review_later(Server *server);

#endif
