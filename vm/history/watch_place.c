/* Making and removing watches, and the marks and traps that wake the tracer for them. */
#include <limits.h>
#include <stdlib.h>

#include "api/index.h"
#include "debug/frame_info.h"
#include "debug/frozen.h"
#include "execute/flow.h"
#include "execute/lower.h"
#include "history/watch_state.h"
#include "object/table.h"

void watch_update_mark(const Global *global, Object *object) {
    if (global->journal.is_sealed) {
        return; /* The mark is the seal. */
    }
    bool observed = global->journal.recording;
    for (const Watch *watch = global->watches; watch && !observed; watch = watch->next) {
        observed = watch->owner == object;
    }
    object->marks = (object->marks & ~MARK_OBSERVED) | (observed ? MARK_OBSERVED : 0);
}

static bool local_covers(const Local *local, int position) {
    return local->start <= position && position < local->end;
}

/* The tracer must see what follows an instruction that writes or captures the local, or that may
 * leave its scope. */
static bool concerns_local(const WatchedLocal *watched, int position) {
    const Prototype *prototype = watched->prototype;
    int next[2];
    flow_successors(prototype, position, next);
    return flow_writes(prototype->instructions[position], watched->index) ||
           flow_captures(prototype, position, watched->index) || (next[0] < 0 && next[1] < 0) ||
           (next[0] >= 0 && !local_covers(watched->local, next[0])) ||
           (next[1] >= 0 && !local_covers(watched->local, next[1]));
}

static void place_traps(const Global *global, Prototype *prototype) {
    for (int position = 0; position < prototype->instruction_count; position++) {
        prototype->traps[position] &= ~TRAP_WATCH;
        for (const Watch *watch = global->watches; watch; watch = watch->next) {
            if (watch->local.prototype == prototype && local_covers(watch->local.local, position) &&
                concerns_local(&watch->local, position)) {
                prototype->traps[position] |= TRAP_WATCH;
            }
        }
    }
    lower_apply_traps(prototype);
}

static void set_owner(const Global *global, Watch *watch, Object *owner) {
    Object *old = watch->owner;
    watch->owner = owner;
    if (old) {
        watch_update_mark(global, old);
    }
    if (owner) {
        watch_update_mark(global, owner);
    }
}

static void set_local(const Global *global, Watch *watch, WatchedLocal local) {
    Prototype *old = watch->local.prototype;
    watch->local = local;
    if (old) {
        place_traps(global, old);
    }
    if (local.prototype) {
        place_traps(global, local.prototype);
        if (local.depth < thread_depth(local.thread) && !global->journal.past_thread) {
            local.thread->frames[local.depth + 1].kind.exit = EXIT_TRACED;
        }
    }
}

/* Without a prototype if the register holds no named local. */
static WatchedLocal describe_local(lua_State *thread, const CallFrame *frame, int index) {
    Prototype *prototype = frame_is_lua(frame) ? frame_prototype(frame) : NULL;
    const Local *local =
        prototype ? prototype_local(prototype, index, frame_position(frame)) : NULL;
    return (WatchedLocal){
        thread, local ? prototype : NULL, local, (int)(frame - thread->frames), index, NULL};
}

void watch_follow_upvalue(Global *global, Watch *watch) {
    const Upvalue *upvalue = (Upvalue *)watch->owner;
    lua_State *thread = watch->local.thread;
    if (!upvalue_is_open(upvalue)) {
        set_local(global, watch, (WatchedLocal){0});
    } else if (thread && !watch->local.prototype) {
        const CallFrame *frame = thread->frame;
        while (frame > thread->frames && frame->base > upvalue->location) {
            frame--;
        }
        set_local(global, watch,
                  describe_local(thread, frame, (int)(upvalue->location - frame->base)));
    }
}

void watch_follow_local(Global *global, Watch *watch) {
    const Value *slot = watch_slot(watch);
    Upvalue *upvalue = watch->local.thread->open_upvalues;
    while (upvalue && upvalue->location > slot) {
        upvalue = upvalue->next_open;
    }
    if (upvalue && upvalue->location == slot && !global->journal.past_thread) {
        set_owner(global, watch, &upvalue->header);
    }
}

Value *watch_slot(const Watch *watch) {
    const WatchedLocal *local = &watch->local;
    if (watch->ends_with_scope && !local->frozen_name) {
        return local->thread->frames[local->depth].base + local->index;
    }
    if (watch->owner->tag == TAG_TABLE) {
        return table_find((Table *)watch->owner, &watch->key);
    }
    return watch->owner->tag == TAG_UPVALUE
               ? ((Upvalue *)watch->owner)->location
               : &((CClosure *)watch->owner)->upvalues[watch->key.as.integer];
}

void watch_end(Global *global, Watch *watch) {
    set_owner(global, watch, NULL);
    set_local(global, watch, (WatchedLocal){0});
    watch->state = PROBE_WATCH_ENDED;
    global_call_attention(global);
}

static Watch *add_watch(Global *global, Object *owner, Value key, WatchedLocal local) {
    Watch *watch = malloc(sizeof *watch);
    if (!watch) {
        return NULL;
    }
    *watch = (Watch){.next = global->watches,
                     .ends_with_scope = !owner || local.frozen_name,
                     .key = key,
                     .oldest_moment = LONG_MAX};
    global->watches = watch;
    set_owner(global, watch, owner);
    set_local(global, watch, local);
    if (!owner) {
        watch_follow_local(global, watch);
    } else if (owner->tag == TAG_UPVALUE) {
        watch_follow_upvalue(global, watch);
    }
    const Value *slot = watch_slot(watch);
    watch->seen = slot ? *slot : table_absent;
    return watch;
}

ProbeWatch *probe_watch_field(lua_State *thread, int table_index, int key_index) {
    const Value *table = index_value(thread, table_index);
    const Value *key = index_value(thread, key_index);
    if (table->tag != TAG_TABLE || value_is_nil(key)) {
        return NULL;
    }
    return add_watch(thread->global, table->as.object, *key, (WatchedLocal){0});
}

typedef struct StackSearch {
    const Value *slot;
    lua_State *found;
} StackSearch;

static void search_stack(void *context, lua_State *thread) {
    StackSearch *search = context;
    if ((uintptr_t)search->slot - (uintptr_t)thread->stack <
        (uintptr_t)thread->stack_limit - (uintptr_t)thread->stack) {
        search->found = thread;
    }
}

ProbeWatch *probe_watch_upvalue(lua_State *thread, int function_index, int number) {
    const Value *function = index_value(thread, function_index);
    Object *identity = lua_upvalueid(thread, function_index, number);
    if (!identity) {
        return NULL;
    }
    if (function->tag == TAG_C_CLOSURE) {
        return add_watch(thread->global, function->as.object, value_of_integer(number - 1),
                         (WatchedLocal){0});
    }
    StackSearch search = {((Upvalue *)identity)->location, NULL};
    if (upvalue_is_open((Upvalue *)identity)) {
        probe_each_thread(thread, search_stack, &search);
    }
    return add_watch(thread->global, identity, table_absent,
                     (WatchedLocal){.thread = search.found});
}

static Watch *watch_frozen_local(lua_State *thread, const CallFrame *frame, int number) {
    Value *slot;
    WatchedLocal local = {.thread = thread,
                          .depth = (int)(frame - thread->frames),
                          .index = number - 1,
                          .frozen_name = frozen_find_local(frame, number, &slot)};
    Value item = value_of_integer(FROZEN_FIRST_LOCAL + 2 * (lua_Integer)number - 1);
    return local.frozen_name ? add_watch(thread->global, &frozen_table(frame)->header, item, local)
                             : NULL;
}

ProbeWatch *probe_watch_local(lua_State *thread, int level, int number) {
    const CallFrame *frame = frame_at_level(thread, level);
    if (frame && number > 0 && frame_is_frozen(thread, frame)) {
        return watch_frozen_local(thread, frame, number);
    }
    WatchedLocal local =
        frame && number > 0 ? describe_local(thread, frame, number - 1) : (WatchedLocal){0};
    return local.prototype ? add_watch(thread->global, NULL, table_absent, local) : NULL;
}

void probe_unwatch(lua_State *thread, ProbeWatch *watch) {
    Watch **link = &thread->global->watches;
    while (*link != watch) {
        link = &(*link)->next;
    }
    *link = watch->next;
    watch_end(thread->global, watch);
    free(watch);
}

void watch_free_all(Global *global) {
    while (global->watches) {
        probe_unwatch(global->main_thread, global->watches);
    }
}
