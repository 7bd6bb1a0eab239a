/* Exception filters: which errors stop the program, at the line that raised them.
 *
 * By default a program that was already running is stopped only by an error that would end it. One
 * that its host or coroutine.resume catches goes to the console.
 */
#ifndef MOONSTEP_CONTROL_EXCEPTION_H
#define MOONSTEP_CONTROL_EXCEPTION_H

#include "session/request.h"

/* Appends those that the engine can serve, for `initialize`. */
void exception_describe_filters(cJSON *described);

/* Why a filter cannot be set, or NULL. */
const char *exception_check_filter(const char *name);

/* A bit that stands for the filter, or 0 for any other kind of breakpoint. */
unsigned exception_filter_bit(const BreakpointSetting *setting);

/* Under the session's lock, for a client that has not chosen any yet. */
void exception_add_default_filters(void);

/* On the state's OS thread, for EVENT_ERROR and EVENT_UNHANDLED: stops if a filter says so. */
void exception_check(Target *target, const Event *event);

bool handle_exception_info(Request *request);

#endif
