/* The dispatcher: finds a request's row, takes it to the right thread, and sends its response. */
#ifndef MOONSTEP_DAP_DISPATCH_H
#define MOONSTEP_DAP_DISPATCH_H

#include "dap/request.h"

enum {
    /* How long setBreakpoints waits to report where they landed. A running state needs a few
     * milliseconds at most; an idle one reports later, by events. */
    APPLY_WAIT_MILLISECONDS = 100,
    /* How long a request waits for a safe point before it fails with "host idle". */
    SAFE_POINT_WAIT_MILLISECONDS = 2000,
};

/* On the network thread. Takes `message`. */
void dispatch_request(Client *client, cJSON *message);

/* On the state's OS thread, without the lock: runs a request from its queue. Gives its outcome. */
bool dispatch_run(Request *request);

/* Sends the response and frees the request. */
void dispatch_answer(Request *request, bool succeeded);

/* ---- Under the server's lock ---- */

/* Fails a request that needs a stop, if its state is running. */
bool dispatch_is_allowed(Request *request);

/* A state is through with a request. True if that goes on to another state; otherwise `succeeded`
 * becomes the outcome of the whole. */
bool dispatch_pass_on(Request *request, bool *succeeded);

/* Answers the held requests that are due. */
void dispatch_answer_due(Server *server);

/* Answers those that wait for the settings, due or not, ahead of an event that must follow them. */
void dispatch_stop_waiting(Client *client);

/* Fails a state's waiting requests, and cancels the one that is running. */
void dispatch_withdraw(Target *target, const char *reason);

/* Cancels the client's request with this `seq`, if it is still waiting or running. */
void dispatch_cancel(const Client *client, int64_t sequence);

/* The client has gone: drops its requests that wait, and cancels those that run. */
void dispatch_abandon_all(Client *client);

#endif
