/* One client: what it has asked for, and the way to send it events.
 *
 * Any OS thread that holds a reference may call these. What is sent to one that has left is
 * dropped.
 */
#ifndef MOONSTEP_DAP_CLIENT_H
#define MOONSTEP_DAP_CLIENT_H

#include "core/common/debuggee.h"
#include "dap/server.h"
#include "dap/sources.h"
#include "text/legacy.h"

typedef struct Request Request;

enum {
    /* Each is a copy of the process, which may need as much memory as the heap. */
    UNREAD_CAPTURE_LIMIT = 4,
};

/* A snapshot that the client has yet to read. */
typedef struct SnapshotSlot {
    struct ProcessCopy *copy;
    const char *failure; /* Why there is no copy, or NULL. */
    int capture_id;      /* 0 if the slot is free, or is not a capture's. */
} SnapshotSlot;

/* Invariant: once it has left, it holds no request and no breakpoint. */
struct Client {
    Server *server;
    ClientId id;
    bool is_observer;  /* It may send only what request_is_for_observers allows. */
    bool is_profiling; /* For the network thread alone. */
    atomic_int references;
    SourceEvents source_events;

    /* These are written under the server's lock, and may be read without it. */
    atomic_bool has_left;
    atomic_int line_offset; /* What to add to a line counted from 1 to get the client's: 0 or -1. */
    atomic_int column_offset;
    atomic_bool pages_variables;
    atomic_bool acts_like_vscode;
    atomic_bool takes_types;
    atomic_bool takes_invalidated_events;

    /* The server's lock guards the rest. */
    SourceStyle source_style;
    bool shows_raw_values;
    Encoding encoding;
    bool stops_on_entry;
    bool pauses_first_target;  /* It asked for a pause while there was none. */
    uint64_t first_pause_time; /* When it did so, by uv_hrtime. */
    bool is_attached;
    bool is_configured; /* It has sent configurationDone. */
    bool is_refused;    /* Its attach failed, so a waiting program waits on. */
    bool has_chosen_filters;
    bool has_launched; /* It started the program, and did not merely attach to it. */
    bool was_awaited;  /* The program waited for it, so it is no running service. */
    double stop_timeout;
    int history_megabytes;
    uint64_t rebind_at; /* The change of settings at which it set the rules for matching sources. */
    uint64_t survey_at; /* The change at which it last asked what is loaded. */
    Request *held;      /* Handled, but not answered until something else has happened. */

    SnapshotSlot snapshot; /* The one that it has asked for. */
    SnapshotSlot captures[UNREAD_CAPTURE_LIMIT];
    int last_capture_id;
    bool was_told_of_captures; /* That there is no slot for another. */
    uint64_t snapshot_reads;

    ARRAY(struct BreakpointStatus) breakpoints; /* By rising id. */
    bool has_breakpoint_review;
    uint64_t stop_review_time; /* When the stop timers are next looked at, or 0. */
    uint64_t errors_in_period;
};

/* Under the server's lock. Gives one reference, or NULL when memory is short. */
Client *client_create(Server *server, ClientId id);

/* Both accept NULL. */
Client *client_retain(Client *client);
void client_release(Client *client);

/* Under the server's lock: the server's client if it has this id, or else NULL. */
static inline Client *client_find(const Server *server, ClientId id) {
    return server->client && server->client->id == id ? server->client : NULL;
}

/* The same, but it may also be an observer. */
Client *client_find_any(const Server *server, ClientId id);

/* Takes `body`, which may be NULL. */
void client_send_event(const Client *client, const char *event, cJSON *body);

/* Sends an `output` event, unless the client has fallen behind. */
void client_send_output(const Client *client, const char *category, Location location,
                        const char *bytes, size_t length);

/* Writes one line of the debugger's own in the client's console. The arguments may be any bytes. */
__attribute__((format(printf, 3, 4))) void client_notify(const Client *client, Location location,
                                                         const char *format, ...);

/* Adds `line`, and `column` if it is known, counted as the client counts. */
void client_add_position(const Client *client, cJSON *object, SourcePosition position);

/* The same for a position in a chunk, as the editor knows it, with its DAP Source. */
void client_add_location(const Client *client, cJSON *object, const char *source_member,
                         Location location);

#endif
