/* What the probe can do beyond looking: watch a value, go back in time, move the point of
 * execution, and replace code. The rules of moonstep_probe.h apply.
 */
#ifndef MOONSTEP_REWIND_H
#define MOONSTEP_REWIND_H

#include "moonstep_probe.h"

/* Watches. A change is reported as PROBE_WATCH at the instruction that made it, or as the C
 * function that made it returns or calls Lua. A watch keeps nothing alive. */

typedef struct Watch ProbeWatch;

typedef enum ProbeWatchState {
    PROBE_WATCH_UNCHANGED,
    PROBE_WATCH_CHANGED,
    PROBE_WATCH_ENDED, /* Its local has left its scope, or its object has been collected. */
} ProbeWatchState;

/* Each gives NULL if there is no such place, or no memory. The numbers are those of lua_getupvalue
 * and lua_getlocal. */
ProbeWatch *probe_watch_field(lua_State *thread, int table_index, int key_index);
ProbeWatch *probe_watch_upvalue(lua_State *thread, int function_index, int number);
ProbeWatch *probe_watch_local(lua_State *thread, int level, int number);
void probe_unwatch(lua_State *thread, ProbeWatch *watch);

/* A change stands until the event handler returns, or the next probe_travel. */
ProbeWatchState probe_watch_state(const ProbeWatch *watch);

/* Pushes the values before and after the change, in the program's order of time. */
void probe_watch_push_change(lua_State *thread, const ProbeWatch *watch);

/* History. It covers stacks, locals, upvalues, tables and their metatables, and the status of
 * coroutines. The limit counts the journal and the garbage that it keeps from being freed. */

enum {
    PROBE_SMALLEST_HISTORY = 1 << 20
};

/* Starts recording, or stops it for a limit of 0. A new limit discards what has been recorded. */
void probe_record(lua_State *thread, size_t limit);
size_t probe_history_limit(lua_State *thread);

/* Leaves a table or coroutine out of the history for good, so that it can be used in the past.
 * Those made during an event are left out anyway, until they are stored in the program. */
void probe_exempt(lua_State *thread, int index);

/* While this is on, new objects are exempt, and can be told from all that the program has made.
 * `object` is from lua_upvalueid, or from lua_topointer for a table or a closure. */
void probe_mark_new_objects(lua_State *thread, bool marks);
bool probe_is_marked_new(const void *object);

/* A request to move through the moments at which a line event happened. */
typedef struct ProbeTravel {
    bool forward;
    /* Stops at any moment in `coroutine` that is at most `depth` deep, or at any moment at all if
     * that is NULL. Leaving a frame lowers the depth, and leaving the coroutine makes it NULL. A
     * negative depth stops at neither. */
    lua_State *coroutine;
    int depth;
} ProbeTravel;

/* Only during an event. Moves the whole state to the next moment that `travel` asks for, that is
 * at an armed place, or that has another value under a watch. Says which, as PROBE_LINE,
 * PROBE_ARMED_LINE, PROBE_ARMED_POSITION, PROBE_CALL, PROBE_WATCH, and PROBE_HISTORY_END if it can
 * go no further.
 *
 * In the past, a store to anything recorded raises an error, and temporaries are nil. A recorded
 * coroutine cannot be resumed or closed, and runs code only under lua_pcall. Values pushed on it do
 * no harm, and last until the next travel. An error raised on it goes to the innermost protected
 * call of any thread. The handler's return brings back the present. */
unsigned probe_travel(lua_State *thread, ProbeTravel *travel);

/* The coroutine that is running at the moment shown, or NULL in the present. */
lua_State *probe_past_thread(lua_State *thread);
void probe_return_to_present(lua_State *thread);

/* Redirection. It happens when the event handler returns, closes the variables that it leaves, and
 * is reported as PROBE_REDIRECTED. During PROBE_ERROR it cancels the error. */

typedef enum ProbeRefusal {
    PROBE_ACCEPTED,
    PROBE_REFUSED_NOT_LUA,      /* The frame is a C function's. */
    PROBE_REFUSED_C_FRAME,      /* C code, or a coroutine's resume, is in the way. */
    PROBE_REFUSED_NO_STATEMENT, /* No statement is known to start at the position. */
    PROBE_REFUSED_ENTERS_SCOPE,
    PROBE_REFUSED_PAST,
} ProbeRefusal;

/* Calls the frame's function again with its arguments. */
ProbeRefusal probe_restart_frame(lua_State *thread, int level);

/* For PROBE_REFUSED_ENTERS_SCOPE, `*local` is the name of the local. */
ProbeRefusal probe_jump(lua_State *thread, int level, int position, const char **local);

/* Makes functions keep their arguments before they first assign to a parameter. */
void probe_keep_arguments(lua_State *thread, bool keeps);

/* True if the frame may have assigned to a parameter before that was asked for. */
bool probe_arguments_are_lost(lua_State *thread, int level);

/* Forwarding. Frames that are running keep their code, and so does the past. */

/* Pushes a closure of the code whose upvalues are new and nil. It raises when memory is short. */
void probe_push_closure(lua_State *thread, ProbeCode *code);

/* From now on every closure of `code`, which must have no successor yet, behaves as a closure of
 * the model's code. It keeps each upvalue whose name that code uses, and shares the others with the
 * model. The VM keeps its closures in the table at `substitutes_index`, which must be exempt from
 * the history and have weak keys. */
void probe_forward(lua_State *thread, ProbeCode *code, int model_index, int substitutes_index);

/* The newest code that it is forwarded to, or NULL. */
ProbeCode *probe_successor(const ProbeCode *code);

/* If its successor has the same instructions, gives it that one's lines and columns, for the sake
 * of running frames. No line of it may be armed. */
bool probe_adopt_lines(lua_State *thread, ProbeCode *code);

#endif
