/* A request on its way through a handler, and the table that lists every request.
 *
 * A handler reads `arguments` and fills `body`, or gives up with request_fail. The dispatcher picks
 * the state, sends the response and frees everything. To add a request, write its handler, declare
 * it in handlers.h, and add a row to request_table.c.
 */
#ifndef MOONSTEP_DAP_REQUEST_H
#define MOONSTEP_DAP_REQUEST_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "dap/arguments.h"
#include "dap/target.h"

/* Returns false after request_fail. One that runs on a Lua thread is in protected mode, so core/
 * may also raise, and the error becomes the response. Link new JSON into `body` before calling it.
 */
typedef bool RequestHandler(Request *request);

/* Where a handler runs. A request goes to the state that issued its frameId, variablesReference,
 * memoryReference or locationReference, or else to its threadId. With none of them it goes to the
 * state that stopped last, or else to the oldest. */
typedef enum RequestPlace {
    REQUEST_AT_ONCE,       /* On the network thread, with no state. */
    REQUEST_WHILE_STOPPED, /* On the state's OS thread. Refused while it runs. */
    REQUEST_RESUMING,      /* The same, and if it succeeds the stop ends. */
    REQUEST_AT_SAFE_POINT, /* The same, but a running state is interrupted. Fails if it is idle. */
    REQUEST_IN_EACH_STATE, /* The same, in one state after another unless threadId names one. */
} RequestPlace;

typedef struct RequestRow {
    const char *command;
    RequestHandler *handler;
    RequestPlace place;
    EngineFeature needs;    /* Without it the request is refused, and nothing is declared. */
    const char *capability; /* What `initialize` declares for it, or NULL. */
} RequestRow;

/* When the response of a handler on the network thread is due. */
typedef enum RequestHold {
    HOLD_NONE,
    HOLD_FOR_LOCK, /* At once, but under the lock, so that no `stopped` event can overtake it. */
    HOLD_UNTIL_APPLIED,    /* Every state has applied the settings, or has been idle too long. */
    HOLD_UNTIL_CONFIGURED, /* The client has sent configurationDone. */
} RequestHold;

struct Request {
    const cJSON *arguments; /* Always an object. */
    cJSON *body;            /* An empty object at first. */
    cJSON *list;            /* The part of the body that a visitor is filling. */
    Text decoded;           /* The bytes of an exact string in the arguments. */

    Server *server;
    Client *client; /* It holds a reference. */
    Target *target; /* This and its state are NULL on the network thread. */
    State *state;

    /* Set by `cancel`, and when the client goes. Any OS thread may read it. */
    atomic_bool cancelled;

    /* Runs after a successful response has been sent, for events that must follow it. */
    void (*after_response)(Request *request);

    /* A held request runs `complete`, if it has one, under the server's lock when it is due. */
    RequestHold hold;
    void (*complete)(Request *request);

    /* For REQUEST_IN_EACH_STATE, which succeeds if it does in any state, and lists the others'
     * errors as `failures`. A handler sets this when it fails for having nothing to do. */
    bool is_irrelevant;

    /* The rest belongs to the dispatcher. */
    bool is_handled;    /* The handler's result in the last state. */
    bool has_succeeded; /* In any state. */
    const RequestRow *row;
    cJSON *message;
    uint64_t settings;
    uint64_t ticket;
    Request *next;
    Text error;
};

/* A capability that is an argument of some request, and has no row of its own. */
typedef struct Capability {
    const char *name;
    EngineFeature needs;
} Capability;

/* Each ends with a NULL name. */
extern const RequestRow request_table[];
extern const Capability request_refinements[];

/* Whether an observer may send it. Such a request leaves the program and its debugging client as
 * they are, and is never held. */
bool request_is_for_observers(const RequestRow *row);

/* Whether it makes no sense in a snapshot. */
bool request_needs_program(const RequestRow *row, bool has_history);

/* What the user wants from a request that needs a feature, as in "step backwards". */
const char *request_purpose(const RequestRow *row);

/* Typed readers of the arguments. After a mistake, the handler just returns false. */
static inline Arguments request_arguments(Request *request) {
    return (Arguments){request->arguments, &request->error};
}

/* Records why the request failed, in any bytes. Returns false. */
bool request_fail(Request *request, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline bool request_has_failed(Request *request) {
    return arguments_failed(request_arguments(request));
}

/* ---- Arguments that several requests have. A mistake goes to the request's error. ---- */

int request_frame_id(Request *request, int fallback);
DocumentId request_document(Request *request);
int request_history_megabytes(Request *request);

/* These convert from the client's way of counting. An absent column is 0. */
int request_line(const Request *request, int line);
SourcePosition request_position(const Request *request, Arguments arguments, const char *line,
                                const char *column);

#endif
