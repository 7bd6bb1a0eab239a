/* Which errors stop the program, at the line that raised them.
 *
 * By default a program that was already running is stopped only by an error that would end it. One
 * that its host or coroutine.resume catches goes to the console. Only the OS thread that is running
 * the state may call this.
 */
#ifndef MOONSTEP_CORE_CONTROL_ERRORS_H
#define MOONSTEP_CORE_CONTROL_ERRORS_H

#include "core/control/binding.h"
#include "core/control/error_repeats.h"

typedef struct Errors {
    const Debuggee *debuggee;
    const Bindings *bindings;
    bool was_awaited;       /* The program waited for its client, so it is no running service. */
    bool is_running_script; /* The stand-alone interpreter ends if an error reaches it. */
    bool saves_crashes;     /* A crash folder is set. */
    lua_State *rethrower;   /* The coroutine in which coroutine.wrap will repeat the last error. */
    bool is_judged;         /* The last error needs no second look in moonstep.on_error. */
    CaughtError caught;     /* The last one that stopped. */
    uint64_t informed_client;
} Errors;

/* For EVENT_ERROR and EVENT_UNHANDLED. Gives whether a filter stops for it, and fills the stop.
 * If none does, and the filter `uncaught` or `host` covers it, it may get a crash file. */
bool errors_check(Errors *errors, const Event *event, Stop *stop);

/* Tells each client once if its filters can see only some errors. */
void errors_explain_limits(Errors *errors, uint64_t client);

#endif
