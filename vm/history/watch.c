/* Polling watches, in the present and while travelling. */
#include <limits.h>

#include "debug/frozen.h"
#include "execute/operator.h"
#include "execute/stack.h"
#include "history/watch_state.h"
#include "memory/mark.h"
#include "object/table.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `watch` is the name to declare. */
#define EACH_LIVE_WATCH(watch, global)                                 \
    for (Watch *watch = (global)->watches; watch; watch = watch->next) \
        if (watch->state != PROBE_WATCH_ENDED)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Stricter than `==`: 1 and 1.0 differ, and NaN is the same as itself. */
static bool are_identical(const Value *left, const Value *right) {
    return left->tag == right->tag &&
           (left->tag == TAG_FLOAT ? left->as.integer == right->as.integer
                                   : values_raw_equal(left, right));
}

static const Value *current_value(const Watch *watch) {
    const Value *slot = watch_slot(watch);
    return slot ? slot : &table_absent;
}

/* Says whether the value differs from the one last seen, which is older when going forward. */
static bool observe(Watch *watch, const Value *value, bool forward) {
    watch->is_stored = false;
    if (are_identical(value, &watch->seen)) {
        return false;
    }
    watch->before = forward ? watch->seen : *value;
    watch->after = forward ? *value : watch->seen;
    watch->seen = *value;
    watch->state = PROBE_WATCH_CHANGED;
    return true;
}

/* For the top frame, `pc` is used instead of the saved position. */
static bool is_in_scope(const WatchedLocal *watched, const Operation *pc) {
    if (watched->depth > thread_depth(watched->thread)) {
        return false;
    }
    const CallFrame *frame = &watched->thread->frames[watched->depth];
    if (watched->frozen_name) {
        Value *slot;
        return frozen_find_local(frame, watched->index + 1, &slot) == watched->frozen_name;
    }
    if (!frame_is_lua(frame) || frame_prototype(frame) != watched->prototype) {
        return false;
    }
    int position = pc && frame == watched->thread->frame
                       ? (int)(pc - watched->prototype->operations)
                       : frame_position(frame);
    return watched->local->start <= position && position < watched->local->end;
}

static bool poll_one(lua_State *thread, Watch *watch, const Operation *pc) {
    Global *global = thread->global;
    bool changed = observe(watch, current_value(watch), true);
    if (!watch->ends_with_scope) {
        if (watch->owner->tag == TAG_UPVALUE) {
            watch_follow_upvalue(global, watch);
        }
    } else if (is_in_scope(&watch->local, watch->local.thread == thread ? pc : NULL)) {
        watch_follow_local(global, watch);
    } else if (changed) {
        watch->frame_passed = true; /* It ends when this change has been seen. */
    } else {
        watch_end(global, watch);
    }
    return changed;
}

static bool take_ends(Global *global) {
    bool any = false;
    for (Watch *watch = global->watches; watch; watch = watch->next) {
        any |= watch->state == PROBE_WATCH_ENDED && !watch->end_is_reported;
        watch->end_is_reported = watch->state == PROBE_WATCH_ENDED;
    }
    return any;
}

bool watch_poll(lua_State *thread, const Operation *pc) {
    bool changed = false;
    EACH_LIVE_WATCH(watch, thread->global) {
        changed |= poll_one(thread, watch, pc);
    }
    return take_ends(thread->global) || changed;
}

/* Before its declaration a local counts as nil, so going back finds where it got its first value.
 * Its register means something else beyond that moment, and beyond the end of its scope. */
static bool poll_travelling_local(Watch *watch, long moment, bool forward) {
    bool was_passed = watch->frame_passed;
    watch->frame_passed = false;
    if (moment < watch->newest_moment) {
        return false;
    }
    if (moment > watch->oldest_moment) {
        return observe(watch, &table_absent, forward);
    }
    bool is_reentering = moment == (forward ? watch->oldest_moment : watch->newest_moment);
    if (is_reentering || (!was_passed && is_in_scope(&watch->local, NULL))) {
        return observe(watch, current_value(watch), forward);
    }
    if (forward) {
        watch->newest_moment = moment + 1;
        return false;
    }
    watch->oldest_moment = moment - 1;
    return observe(watch, &table_absent, false);
}

static bool poll_travelling(Global *global, Watch *watch, bool forward) {
    long moment = global->journal.moments_back;
    if (!watch->ends_with_scope && watch->owner->tag == TAG_UPVALUE &&
        moment <= watch->oldest_moment) {
        watch_follow_upvalue(global, watch);
    }
    if (watch->ends_with_scope || watch->local.prototype) {
        return poll_travelling_local(watch, moment, forward);
    }
    bool is_undeclared = watch->local.thread != NULL;
    return observe(watch, is_undeclared ? &table_absent : current_value(watch), forward);
}

bool watch_poll_travelling(Global *global, bool forward) {
    bool changed = false;
    EACH_LIVE_WATCH(watch, global) {
        changed |= poll_travelling(global, watch, forward);
        if (!global->journal.past_thread) {
            if (watch->ends_with_scope && watch->newest_moment > 0) {
                watch_end(global, watch);
            }
            watch->newest_moment = 0;
            watch->oldest_moment = LONG_MAX;
        }
    }
    return changed;
}

void watch_settle(Global *global) {
    EACH_LIVE_WATCH(watch, global) {
        watch->state = PROBE_WATCH_UNCHANGED;
        if (global->journal.past_thread) {
            continue;
        }
        if (watch->frame_passed) {
            watch_end(global, watch);
        } else if (!watch->is_stored) {
            watch->seen = *current_value(watch);
        }
    }
}

void watch_on_store(Global *global, const Object *owner, const Value *slot) {
    for (Watch *watch = global->watches; watch; watch = watch->next) {
        if (watch->owner == owner && watch_slot(watch) == slot && !global->probe.busy) {
            watch->is_stored = true;
            global_call_attention(global);
        }
    }
}

void watch_end_frames(lua_State *thread, int depth) {
    EACH_LIVE_WATCH(watch, thread->global) {
        if (watch->ends_with_scope && watch->local.thread == thread &&
            watch->local.depth >= depth) {
            watch_end(thread->global, watch);
        }
    }
}

void watch_pass_frame_end(lua_State *thread, int depth) {
    EACH_LIVE_WATCH(watch, thread->global) {
        watch->frame_passed |=
            watch->ends_with_scope && watch->local.thread == thread && watch->local.depth == depth;
    }
}

void watch_on_reopen(lua_State *thread, const Upvalue *upvalue) {
    EACH_LIVE_WATCH(watch, thread->global) {
        if (watch->owner == &upvalue->header && !watch->local.thread) {
            watch->local.thread = thread;
        }
    }
}

ProbeWatchState probe_watch_state(const ProbeWatch *watch) {
    return watch->state;
}

void probe_watch_push_change(lua_State *thread, const ProbeWatch *watch) {
    stack_push(thread, &watch->before);
    stack_push(thread, &watch->after);
}

/* A value is held only while a change is on its way to the debugger. */
void watch_mark(Global *global) {
    Collector *collector = &global->collector;
    EACH_LIVE_WATCH(watch, global) {
        if (watch->state == PROBE_WATCH_CHANGED) {
            mark_value(collector, &watch->before);
            mark_value(collector, &watch->after);
        }
        const Value *value = current_value(watch);
        watch->is_stored |= !are_identical(&watch->seen, value);
        if (watch->is_stored) {
            mark_value(collector, &watch->seen);
        } else {
            watch->seen = *value; /* An equal long string may be another object. */
        }
        if (value_is_string(&watch->key)) {
            mark_value(collector, &watch->key);
        }
        mark_object(collector, watch->local.prototype);
    }
}

/* A dying thread closes its upvalues, and a weak table loses values with no change to report. */
void watch_forget_dead(Global *global) {
    EACH_LIVE_WATCH(watch, global) {
        const Object *holder = watch->ends_with_scope ? &watch->local.thread->header : watch->owner;
        if (object_is_white(holder) || value_is_white(&watch->key)) {
            watch_end(global, watch);
            continue;
        }
        if (!watch->ends_with_scope && watch->owner->tag == TAG_UPVALUE) {
            watch_follow_upvalue(global, watch);
        } else if (watch->owner && object_is_white(watch->owner)) {
            watch->owner = NULL;
        }
        if (!watch->is_stored) {
            watch->seen = *current_value(watch);
        }
    }
}
