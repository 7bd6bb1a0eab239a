#include "object/closure.h"

#include "history/record.h"
#include "memory/collector.h"
#include "memory/heap.h"
#include "object/prototype.h"

ALWAYS_INLINE LuaClosure *allocate_closure(lua_State *thread, Value *result, Prototype *prototype) {
    size_t count = prototype->upvalue_count;
    LuaClosure *closure =
        heap_new_object(thread, TAG_LUA_CLOSURE, sizeof *closure + count * sizeof(Upvalue *));
    closure->upvalue_count = 0; /* It counts up, so that the collector sees none that is unset. */
    closure->shown_in_event = 0;
    closure->prototype = prototype;
    value_set_object(result, closure);
    return closure;
}

ALWAYS_INLINE Upvalue *capture(lua_State *thread, Value *slot) {
    assert(slot > thread->stack && slot < thread->stack_limit + STACK_RESERVE);
    Upvalue **link = &thread->open_upvalues;
    while (*link && (*link)->location > slot) {
        link = &(*link)->next_open;
    }
    if (*link && (*link)->location == slot) {
        return *link;
    }
    Upvalue *upvalue = heap_new_object(thread, TAG_UPVALUE, sizeof *upvalue);
    upvalue->location = slot;
    upvalue->next_open = *link;
    *link = upvalue;
    thread_register_open_upvalues(thread);
    return upvalue;
}

void closure_instantiate(lua_State *thread, Value *result, Prototype *prototype, Value *base) {
    const LuaClosure *parent = base[-1].as.lua_closure;
    LuaClosure *closure = allocate_closure(thread, result, prototype);
    for (int index = 0; index < prototype->upvalue_count; index++) {
        const UpvalueSource *source = &prototype->upvalues[index];
        closure->upvalues[index] = source->is_local ? capture(thread, base + source->index)
                                                    : parent->upvalues[source->index];
        closure->upvalue_count++;
    }
}

LuaClosure *closure_new_detached(lua_State *thread, Value *result, Prototype *prototype) {
    LuaClosure *closure = allocate_closure(thread, result, prototype);
    for (int index = 0; index < prototype->upvalue_count; index++) {
        Upvalue *upvalue = heap_new_object(thread, TAG_UPVALUE, sizeof *upvalue);
        upvalue->location = &upvalue->closed;
        value_set_nil(&upvalue->closed);
        closure->upvalues[closure->upvalue_count++] = upvalue;
    }
    return closure;
}

CClosure *closure_new_c(lua_State *thread, lua_CFunction function, int upvalue_count) {
    assert(upvalue_count > 0 && upvalue_count <= UINT8_MAX);
    size_t size = sizeof(CClosure) + (size_t)upvalue_count * sizeof(Value);
    CClosure *closure = heap_new_object(thread, TAG_C_CLOSURE, size);
    closure->upvalue_count = (uint8_t)upvalue_count;
    closure->function = function;
    return closure;
}

void upvalues_close(lua_State *thread, const Value *level) {
    while (upvalues_open_from(thread, level)) {
        Upvalue *upvalue = thread->open_upvalues;
        assert(upvalue_is_open(upvalue) && !(upvalue->header.marks & MARK_BLACK));
        if (record_focus(thread)) {
            record_upvalue_close(thread, upvalue);
        }
        thread->open_upvalues = upvalue->next_open;
        value_copy(&upvalue->closed, upvalue->location);
        upvalue->location = &upvalue->closed;
        if (!object_is_white(&upvalue->header)) {
            collector_rescan(thread->global, &upvalue->header);
        }
    }
}
