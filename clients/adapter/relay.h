/* The adapter's connection to a server. It passes the editor's requests on, and gives each exactly
 * one response, even if the server goes away. It belongs to the thread that runs the loop. */
#ifndef MOONSTEP_ADAPTER_RELAY_H
#define MOONSTEP_ADAPTER_RELAY_H

#include "text/array.h"
#include "transport/connection.h"

typedef struct RelayHandlers {
    /* The handler owns `capabilities`. */
    void (*initialized)(void *context, cJSON *capabilities);

    /* An event, or a response under the editor's own number. The handler owns it. */
    void (*message)(void *context, cJSON *message);

    /* Takes over a request for the editor, and gives the number under which it was sent. */
    int64_t (*request)(void *context, cJSON *request);

    /* Appends why the connection has closed, if more is known than `reason`, which may be NULL. */
    void (*explain)(void *context, const char *reason, Text *explanation);

    /* `reason` is NULL after an orderly end, or when a failed response has told it. */
    void (*closed)(void *context, const char *reason);
} RelayHandlers;

typedef struct RelayedRequest {
    int64_t sequence; /* Ours. */
    cJSON *request;   /* The editor's, without its arguments. */
} RelayedRequest;

/* A request of the server's, such as `startDebugging`, that has gone on to the editor. */
typedef struct ReverseRequest {
    int64_t editor_sequence;
    int64_t server_sequence;
} ReverseRequest;

/* Start one as `Relay relay = {.handlers = ..., .context = ...}`. It can be opened again. */
typedef struct Relay {
    const RelayHandlers *handlers;
    void *context;
    Connection *connection; /* NULL while closed. */
    ARRAY(RelayedRequest) unanswered;
    ARRAY(ReverseRequest) reversed;
    int64_t initialize_sequence;
    int64_t disconnect_sequence; /* 0 until we leave. */
} Relay;

/* Connects, and sends `initialize` with a copy of `initialize_arguments`. */
bool relay_open(Relay *relay, uv_loop_t *loop, const Address *address, const char *token,
                const cJSON *initialize_arguments);

/* The same with another adapter, through descriptors that it takes over. */
bool relay_open_pipes(Relay *relay, uv_loop_t *loop, int input, int output,
                      const cJSON *initialize_arguments);

/* Takes over `request`, and sends it on. With a `command`, sends that in its place. */
void relay_forward(Relay *relay, cJSON *request, const char *command);

/* Takes over a response of the editor's, and sends it on if the server has asked. */
void relay_respond(Relay *relay, cJSON *response);

/* Detaches from the program, and then closes. */
void relay_leave(Relay *relay);

#endif
