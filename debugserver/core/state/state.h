/* One Lua state under the debugger. It puts the parts of core/ together, passes the engine's events
 * to their rules, and stops when one says so.
 *
 * Only the OS thread that is running the state may call these, unless a comment says otherwise.
 */
#ifndef MOONSTEP_CORE_STATE_STATE_H
#define MOONSTEP_CORE_STATE_STATE_H

#include "core/control/errors.h"
#include "core/reload/reload.h"
#include "core/rewind/rewind.h"
#include "core/snapshot/save.h"

typedef struct State State;

/* What the client has asked of every state. */
typedef struct StateSettings {
    uint64_t client; /* 0 for none. */
    bool is_attached;
    bool is_listening;
    bool was_awaited;
    bool saves_crashes;
    bool shows_raw_values;
    Encoding encoding;
    bool rebinds; /* The rules for matching sources have changed. */
    bool surveys; /* The client wants to know what is loaded. */
    int history_megabytes;
    BreakpointList breakpoints; /* By rising id. */
} StateSettings;

/* Gives NULL when memory is short, and does not raise. The state frees itself after the callback
 * `closing`. No event comes before state_join. */
State *state_open(lua_State *thread, Sources *sources, const Frontend *frontend, void *context);
void state_join(State *state, lua_State *thread, int id);

/* The context that was given to state_open, or NULL. `thread` needs one free slot. */
void *state_context_of(lua_State *thread);

/* Its parts. Any OS thread may ask for one. */
const Debuggee *state_debuggee(const State *state);
Stack *state_stack(State *state);
Budget *state_budget(State *state);
struct Evaluator *state_evaluator(State *state);
Inspector *state_inspector(State *state);
Stepper *state_stepper(State *state);
Errors *state_errors(State *state);
Rewind *state_rewind(State *state);

bool state_is_past(const State *state);

/* For a state that was rebuilt from a snapshot: EVENT_BREAK then tells the summary, and shows this
 * stop. Both must last as long as the state. */
void state_freeze(State *state, const Stop *stop, const char *summary);

/* During any event: snapshot_take. If the order has no stop, it is the present one, or else the
 * place of the event. */
ProcessCopy *state_snapshot(State *state, SnapshotOrder order, const char **failure);

/* ---- During the callbacks `serve` and `stop` ---- */

void state_apply(State *state, const StateSettings *settings);

/* Runs `work` in protected mode on the spare coroutine. False, with the message, if it raises. */
bool state_protect(State *state, void (*work)(void *argument), void *argument, Text *error);

/* Ends the stop, if there is one, and lets go of every id and of the value that it stands for. */
void state_resume(State *state);

/* In protected mode. `text` may be NULL, to read the file again. */
ReloadOutcome state_reload(State *state, DocumentId document, ReloadEdit edit,
                           ReloadReport *report);

#endif
