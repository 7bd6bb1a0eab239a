/* Watches on fields, upvalues and locals.
 *
 * A watch remembers a value and is polled. What makes it cheap is when: the tracer is woken only by
 * a store to the watched place, or by a trap on an instruction that writes the watched register.
 */
#ifndef MOONSTEP_HISTORY_WATCH_H
#define MOONSTEP_HISTORY_WATCH_H

#include "object/closure.h"

/* Says whether a watch has changed or ended. `pc` is the current frame's next operation, if any. */
bool watch_poll(lua_State *thread, const Operation *pc);
bool watch_poll_travelling(Global *global, bool forward);

/* Marks reported changes as seen, and ignores those that a debugger has made. */
void watch_settle(Global *global);

/* A slot of an observed object is about to be stored to. */
void watch_on_store(Global *global, const Object *owner, const Value *slot);

/* The frames of the thread from `depth` on are ending, or travel is passing such an end. */
void watch_end_frames(lua_State *thread, int depth);
void watch_pass_frame_end(lua_State *thread, int depth);

void watch_on_reopen(lua_State *thread, const Upvalue *upvalue);

/* Sets MARK_OBSERVED if a watch or the history needs it, and clears it otherwise. */
void watch_update_mark(const Global *global, Object *object);

/* For the collector, before marking ends and after weak tables have been cleared. */
void watch_mark(Global *global);
void watch_forget_dead(Global *global);

void watch_free_all(Global *global);

#endif
