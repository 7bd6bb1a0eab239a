/* What every part of core/ knows: the state that it works on, and the front end that drives it.
 *
 * The rules of debugging know no protocol. They give plain values to the front end, which is dap/
 * in the product and a few lines of C in the unit tests. Only the OS thread that is running the
 * state may call these, and the callbacks run on it.
 */
#ifndef MOONSTEP_CORE_COMMON_DEBUGGEE_H
#define MOONSTEP_CORE_COMMON_DEBUGGEE_H

#include "core/common/stop.h"

/* A position in the text of a chunk. The chunk is NULL when there is none. */
typedef struct Location {
    Chunk *chunk;
    SourcePosition position;
} Location;

/* What became of a breakpoint in one state. */
typedef struct Placement {
    Location location;   /* Where it is armed, if it has a place in the code. */
    const char *problem; /* Why it is not armed, or NULL. It is a literal. */
    bool has_ended;      /* It was armed, and can never fire again. */
} Placement;

/* None may raise. Only those for crashes and captures may be NULL, if neither is ever set. */
typedef struct Frontend {
    /* A safe point: apply settings and serve requests. If `waits`, do so until a client is ready.
     */
    void (*serve)(void *context, bool waits);

    /* Serve requests until state_resume has been called. */
    void (*stop)(void *context, const Stop *stop);

    /* These surround a stop and all those in the past that are reached from it. The second gives
     * whether the client's last command still holds. */
    void (*hold)(void *context);
    bool (*release)(void *context);

    /* STOP_PAUSE, STOP_ENTRY or STOP_NONE. */
    StopReason (*wanted_stop)(void *context);

    /* Whether the work that is under way is no longer wanted. A signal handler may ask. */
    bool (*is_cancelled)(void *context);

    /* Asks for budget_tick to be called from another thread. False if it will not be. */
    bool (*start_timer)(void *context);

    /* A number that the process has never issued before, or 0 when none is left. */
    int (*new_id)(void *context);

    void (*placed)(void *context, const Breakpoint *breakpoint, Placement placement);

    /* New code may have changed why a breakpoint is not armed. */
    void (*code_changed)(void *context);

    /* One line of the debugger's own, for the console. */
    void (*notify)(void *context, Location location, const char *line);

    /* Whether the console has room for one more error that did not stop the program. */
    bool (*admits_error)(void *context);

    /* Whether an error that is fatal, or that only the host catches, still needs a crash file.
     * `place` stands for the line that raised it. After true, the second callback follows. */
    bool (*wants_crash)(void *context, uint64_t place, bool is_fatal);
    void (*save_crash)(void *context, const Stop *stop);

    /* The condition of a capture holds in this frame. The hit has not been counted yet. */
    void (*capture)(void *context, Breakpoint *breakpoint, Frame frame);

    /* The program has written to its standard output or error. */
    bool (*wants_output)(void *context);
    void (*output)(void *context, Location location, bool is_error, const char *bytes,
                   size_t length);

    /* The state is closing. No callback follows. */
    void (*closing)(void *context);
} Frontend;

typedef struct Debuggee {
    int id; /* Tells it from the other states of the process, and counts from 1. */
    Engine *engine;
    Sources *sources;
    lua_State *main_thread;
    /* Requests and the debugger's own work run here, so that they shift no level of the program. */
    lua_State *spare_thread;
    const Frontend *frontend;
    void *context;
} Debuggee;

static inline Location location_of_place(CodePlace place) {
    bool has_line = place.code && place.line > 0;
    return (Location){has_line ? place.code->unit->chunk : NULL, {place.line, 0}};
}

static inline CodePlace debuggee_place(const Debuggee *debuggee, Frame frame) {
    return engine_place(debuggee->engine, frame.thread, frame.level);
}

/* A line of the function that a record filled with "S" is about. The caller releases its chunk. */
Location debuggee_locate(const Debuggee *debuggee, const lua_Debug *record, int line);

/* Writes a line in the console. The arguments may be any bytes. */
__attribute__((format(printf, 3, 4))) void
debuggee_notify(const Debuggee *debuggee, Location location, const char *format, ...);

#endif
