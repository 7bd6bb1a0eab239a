/* The frames of a state that was rebuilt from a snapshot, for the debug interface.
 *
 * To the rest of the VM each is a C frame with no slots, under which lies its function.
 */
#ifndef MOONSTEP_DEBUG_FROZEN_H
#define MOONSTEP_DEBUG_FROZEN_H

#include "moonstep_snapshot.h"
#include "object/table.h"

/* A condition runs on top of these frames, in ordinary ones. */
ALWAYS_INLINE bool frame_is_frozen(const lua_State *thread, const CallFrame *frame) {
    return UNLIKELY(frame - thread->frames <= thread->frozen_depth) && frame > thread->frames;
}

Table *frozen_table(const CallFrame *frame);

/* One of the items that moonstep_snapshot.h lists. */
const Value *frozen_item(const CallFrame *frame, lua_Integer number);

/* The same for one that is a string, or NULL. */
const char *frozen_text(const CallFrame *frame, lua_Integer number);

/* As frame_find_local. The slot must not be written. */
const char *frozen_find_local(const CallFrame *frame, int number, Value **slot);

/* NULL for a C function. */
Prototype *frozen_code(const CallFrame *frame);

#endif
