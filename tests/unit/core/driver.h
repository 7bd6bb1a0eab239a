/* Runs a program under the rules of debugging, with a front end that has no socket and no JSON. */
#ifndef MOONSTEP_TESTS_CORE_DRIVER_H
#define MOONSTEP_TESTS_CORE_DRIVER_H

#include "core/state/state.h"
#include "test.h"

/* A line of the program is marked by a comment such as "-- @name". */
void set_program(const char *text);

/* The place of a source breakpoint is a mark, given as the setting's name. */
void set_breakpoint(BreakpointSetting setting);
void set_filter(const char *name, const char *condition);

/* Whether the program counts as having waited for the debugger. It does unless a test says not. */
extern bool was_awaited;

/* It may be NULL. */
extern void (*at_each_stop)(State *state);

/* Runs the program, and at each stop takes the next command: n, i or o for a step, and otherwise
 * continues. Gives what happened, as in "breakpoint@first step@second log:text". */
const char *run(const char *commands);

/* The mark at which the last breakpoint was placed, or its problem. */
const char *last_placement(void);

#endif
