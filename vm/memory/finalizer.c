#include "memory/finalizer.h"

#include "execute/call.h"
#include "execute/protect.h"
#include "memory/collector.h"
#include "memory/heap.h"
#include "memory/mark.h"
#include "object/metatable.h"

void finalizer_register(lua_State *thread, Object *object) {
    assert(object->tag == TAG_TABLE || object->tag == TAG_USERDATA);
    Collector *collector = &thread->global->collector;
    if ((object->marks & MARK_FINALIZABLE) || collector->closing) {
        return;
    }
    Finalizable *entry = heap_new_block(thread, sizeof *entry);
    *entry = (Finalizable){.object = object, .next = collector->finalizable};
    collector->finalizable = entry;
    collector->finalizable_count++;
    object->marks |= MARK_FINALIZABLE;
    collector_hasten(thread->global);
}

static void make_pending(Collector *collector, Finalizable **link) {
    Finalizable *entry = *link;
    *link = entry->next;
    collector->finalizable_count--;
    entry->next = NULL;
    *collector->pending_end = entry;
    collector->pending_end = &entry->next;
}

bool finalizer_queue_unreachable(Collector *collector) {
    Finalizable **end = collector->pending_end;
    Finalizable **link = &collector->finalizable;
    while (*link != collector->old_finalizable) {
        if (object_is_white((*link)->object)) {
            make_pending(collector, link);
        } else {
            link = &(*link)->next;
        }
    }
    collector->old_finalizable = collector->finalizable;
    collector->old_finalizable_count = collector->finalizable_count;
    return end != collector->pending_end;
}

void finalizer_mark_pending(Collector *collector) {
    for (Finalizable *entry = collector->pending; entry; entry = entry->next) {
        mark_object(collector, entry->object);
    }
}

static Object *take_pending(Global *global) {
    Collector *collector = &global->collector;
    Finalizable *entry = collector->pending;
    Object *object = entry->object;
    assert(object->marks & MARK_FINALIZABLE);
    collector->pending = entry->next;
    if (!collector->pending) {
        collector->pending_end = &collector->pending;
    }
    heap_free_block(&global->heap, entry, sizeof *entry);
    object->marks &= ~MARK_FINALIZABLE;
    return object;
}

static void warn_of_error(lua_State *thread) {
    const Value *error = thread->top - 1;
    Global *global = thread->global;
    global_warn(global, "error in __gc (", true);
    global_warn(global,
                value_is_string(error) ? error->as.string->bytes : "error object is not a string",
                true);
    global_warn(global, ")", false);
}

static void call_finalizer(lua_State *thread, void *context) {
    (void)context;
    call_value(thread, thread->top - 2, 0);
}

static void finalize(lua_State *thread, Object *object) {
    Value value = value_of_object(object);
    const Value *method = value_metamethod(thread->global, &value, METAMETHOD_COLLECT);
    if (!method) {
        return;
    }
    bool hooks_allowed = thread->hooks_allowed;
    thread->hooks_allowed = false;
    thread->global->collector.finalizing = true;
    thread->frame->kind.flags |= FRAME_FINALIZING;
    Value *function = thread->top;
    value_copy(thread->top++, method);
    value_copy(thread->top++, &value);
    if (protect_and_unwind(thread, call_finalizer, NULL, function, 0) != LUA_OK) {
        warn_of_error(thread);
        thread->top--;
    }
    thread->frame->kind.flags &= ~FRAME_FINALIZING;
    thread->global->collector.finalizing = false;
    thread->hooks_allowed = hooks_allowed;
}

void finalizer_run_pending(lua_State *thread, size_t limit) {
    for (; limit > 0 && thread->global->collector.pending; limit--) {
        finalize(thread, take_pending(thread->global));
    }
}

void finalizer_run_all(lua_State *thread) {
    Collector *collector = &thread->global->collector;
    collector->closing = true;
    while (collector->finalizable) {
        make_pending(collector, &collector->finalizable);
    }
    collector->old_finalizable = NULL;
    finalizer_run_pending(thread, SIZE_MAX);
}
