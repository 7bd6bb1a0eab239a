/* The inside of a Multiplexer, which only the files of this folder see. Once its thread has
 * started, no other touches it. */
#ifndef MOONSTEP_MULTIPLEXER_STATE_H
#define MOONSTEP_MULTIPLEXER_STATE_H

#include "multiplexer/arrivals.h"
#include "multiplexer/ids.h"
#include "multiplexer/multiplexer.h"
#include "transport/connection.h"

/* A request of the client's, while one or more workers have yet to answer it. */
typedef struct Fanout {
    cJSON *request;
    int unanswered;
    cJSON *body;      /* What the successes so far add up to, or NULL. */
    cJSON *refusal;   /* The first failed response. */
    cJSON *failures;  /* For a reload: each process that has refused. */
    bool is_for_all;  /* So a worker that ends meanwhile is no failure. */
    bool is_answered; /* Workers that are too slow have been passed over. */
    uint64_t asked_at;
} Fanout;

/* A request that has been sent to a worker. */
typedef struct Question {
    int64_t sequence;
    Fanout *fanout;        /* NULL for one of our own. */
    cJSON *breakpoint_ids; /* If it sets breakpoints: the client's id for each. */
} Question;

/* What one worker has said of one breakpoint. */
typedef struct WorkerBreakpoint {
    int id;        /* The client's. */
    cJSON *status; /* With the worker's own id. */
} WorkerBreakpoint;

/* One process, and the connection to its server. The parent is one too. */
typedef struct Worker {
    Multiplexer *multiplexer;
    int number; /* The owner of its ids. */
    ServerRecord server;
    Connection *connection;
    bool has_answered;  /* Its server has let us in. */
    bool is_admitted;   /* It has also accepted `initialize`. */
    bool has_ended;     /* In good order, or it has been left. */
    int waiting_thread; /* It has stopped at its first line, unknown to the client. */
    cJSON *sent;        /* The request of each question, while it may yet be dialled again. */
    int redial_count;
    ARRAY(Question) questions;
    ARRAY(int) threads; /* By the client's ids. */
    ARRAY(WorkerBreakpoint) breakpoints;
} Worker;

/* A request that sets the breakpoints of one file or kind, kept for the workers to come. */
typedef struct BreakpointGroup {
    const Fanout *fanout; /* Until the client has its response. */
    cJSON *request;
    cJSON *statuses; /* What the client knows of each. */
} BreakpointGroup;

/* A process that is not a worker yet. */
typedef struct Candidate {
    ServerRecord server;
    bool is_held;     /* It has announced itself, and waits. */
    int64_t sequence; /* Of the `startDebugging` that offers it to the client, or 0. */
} Candidate;

/* A process that replaces its program keeps its pid, and gets another port. */
typedef struct KnownServer {
    int pid;
    int port;
} KnownServer;

typedef enum EntryPhase {
    ENTRY_AWAITED,
    ENTRY_STOPPED,
    ENTRY_PASSED,
} EntryPhase;

struct Multiplexer {
    uv_thread_t thread;
    uv_loop_t loop;
    uv_async_t stop;
    uv_timer_t clock;
    uint64_t started_at;
    Connection *client; /* NULL once it has closed. */
    Arrivals arrivals;
    char *token;
    int parent; /* The process that was attached to, or 0 for a command. */
    bool follows_workers;
    Text omissions; /* Lines on what the attach could not reach, until the client has been told. */

    cJSON *initialize_arguments;
    cJSON *attach_arguments; /* NULL until the client has sent them. */
    Fanout *held_attach;     /* To a master, until a worker has let us in or all have refused. */
    Text worker_refusal;     /* Why the first of them is not debugged. */
    bool is_configured;
    bool is_profiling;
    EntryPhase entry;
    int entry_worker; /* The one that has stopped there. */
    bool is_leaving;
    bool has_told_of_no_lua;
    cJSON *exit; /* The body of the first worker's `exited` event. */

    ARRAY(Worker *) workers; /* Oldest first. */
    ARRAY(Candidate) candidates;
    ARRAY(KnownServer) known; /* Every one that has ever been a candidate. */
    int last_worker;
    int current_worker; /* The one that the client has named last. */
    Ids ids;

    ARRAY(BreakpointGroup) groups; /* Oldest first. */
    ARRAY(int) spent_captures;     /* By the client's ids. */
    int last_breakpoint;
};

/* Each function that takes a message which is not const takes it over. */

/* ---- multiplexer.c ---- */

int64_t multiplexer_send(Multiplexer *multiplexer, cJSON *message);

/* Writes one line in the client's console. */
__attribute__((format(printf, 2, 3))) void multiplexer_notify(Multiplexer *multiplexer,
                                                              const char *format, ...);

/* Says that a command has run no Lua, if that is so and has not been said. */
void multiplexer_explain_no_lua(Multiplexer *multiplexer);

/* ---- candidates.c: which processes become workers ---- */

void candidates_add(Multiplexer *multiplexer, const ServerRecord *server, bool is_held);

/* Makes a worker of each, or offers it to the client, if the session has come far enough. */
void candidates_place(Multiplexer *multiplexer);

/* Adds the descendants that have begun to listen while we were attaching to their parent. */
void candidates_add_missed(Multiplexer *multiplexer);

/* The client's answer to an offer. */
void candidates_take_response(Multiplexer *multiplexer, cJSON *response);

/* ---- workers.c: the connection to each process ---- */

/* Connects, and sends nothing. NULL if that cannot be done, which the client has been told. */
Worker *worker_open(Multiplexer *multiplexer, const ServerRecord *server);

/* Tells a new worker all that the client has said so far. */
void worker_catch_up(Worker *worker, bool is_held);

/* Takes over `arguments` and `breakpoint_ids`. */
void worker_ask(Worker *worker, const char *command, cJSON *arguments, Fanout *fanout,
                cJSON *breakpoint_ids);

/* The client's arguments for an attach, as they hold for the first process or for a later one. */
cJSON *worker_attach_arguments(const Multiplexer *multiplexer, bool is_first);

/* Appends what the process calls itself now. */
void worker_append_name(Text *name, int pid);

/* ---- entry.c: the stop at a command's first line ---- */

/* Whether a process that joins now is to stop at its first line. */
bool entry_is_wanted(const Multiplexer *multiplexer, bool is_first);

/* Sees each stop, and gives whether the client is to hear nothing of it. */
bool entry_hides_stop(Worker *worker, const cJSON *stop);

/* Call it whenever a worker is resumed, or ends. */
void entry_pass(Multiplexer *multiplexer, const Worker *resumed);

/* ---- requests.c: from the client to the workers, and back ---- */

void requests_take(Multiplexer *multiplexer, cJSON *request);

/* A worker's response, with the client's ids, or NULL and why it will never come. */
void requests_take_response(Worker *worker, Fanout *fanout, cJSON *response, const char *reason);

/* Answers an attach to a master, if its outcome is known by now. */
void requests_settle_attach(Multiplexer *multiplexer);

/* Answers the requests that wait only for a process that seems to be frozen. */
void requests_pass_over_slow_workers(Multiplexer *multiplexer);

/* ---- breakpoints.c: one breakpoint of the client's is one in each worker ---- */

bool breakpoints_are_set_by(const cJSON *request);

/* Keeps the request, and sends it to every worker. */
void breakpoints_set(Multiplexer *multiplexer, Fanout *fanout);

/* Ends that. Gives the body of the response, if the request has succeeded. */
cJSON *breakpoints_finish(Multiplexer *multiplexer, const Fanout *fanout, bool has_succeeded);

void breakpoints_replay(Worker *worker);
void breakpoints_take_response(Worker *worker, const cJSON *ids, const cJSON *response);
void breakpoints_take_event(Worker *worker, const cJSON *body);

/* Puts the client's ids in the body of a `stopped` event. */
void breakpoints_export_hits(const Worker *worker, cJSON *stop);

/* For the event moonstep/captured. Gives whether the client wants that snapshot, or cancels it. */
bool breakpoints_admit_capture(Worker *worker, cJSON *body);

void breakpoints_forget_worker(Worker *worker);
void breakpoints_forget_all(Multiplexer *multiplexer);

#endif
