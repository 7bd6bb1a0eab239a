/* The part of a reload that differs between the engines: how a closure comes to run new code.
 *
 * Our VM forwards the old code to the new (swap_native.c). On a stock Lua each closure gets a
 * successor, and every reference to it is rewritten (swap_stock.c).
 */
#ifndef MOONSTEP_CORE_RELOAD_SWAP_H
#define MOONSTEP_CORE_RELOAD_SWAP_H

#include "core/reload/plan.h"

/* Whether a running frame of old code makes closures of the new. */
extern const bool swap_reaches_future_closures;

/* Pushes a table whose keys are the closures that earlier reloads left behind for their own use. */
void swap_push_leftovers(Plan *plan);

/* Pushes the cell of a closure's upvalue. False, with nothing pushed, if it has none so named. */
bool swap_push_upvalue(Plan *plan, int index, const char *name);

/* Pushes the globals of a closure that has no variable _ENV. */
void swap_push_globals(Plan *plan, int index);

/* Pushes a closure of a function of the new text. Its upvalues are nil until swap_prepare. */
void swap_push_function(Plan *plan, int function);

/* Makes all that the swap needs, and may still refuse. */
void swap_prepare(Plan *plan);

/* Changes the code, and moves the breakpoints. It does not raise. */
void swap_commit(Plan *plan, const ChunkDescription *description);

/* Pushes what the program will hold for the closure at `index` once that is done. */
void swap_push_outcome(Plan *plan, int index);

#endif
