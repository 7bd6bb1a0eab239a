/* Closures, and the upvalues through which Lua closures share locals. */
#ifndef MOONSTEP_OBJECT_CLOSURE_H
#define MOONSTEP_OBJECT_CLOSURE_H

#include "object/state.h"

/* Open while its local is in scope, and then `location` is in a stack. Invariant: a slot has at
 * most one open upvalue, and an open upvalue is never black, since its slot changes with no
 * barrier. */
struct Upvalue {
    Object header;
    union {
        Object *gray_link;  /* Closed. */
        Upvalue *next_open; /* Open. */
    };
    Value *location;
    Value closed;
};

struct LuaClosure {
    Object header;
    uint8_t upvalue_count;
    uint32_t shown_in_event; /* The last probe event that took it from a frame; 0 for none. */
    Object *gray_link;
    Prototype *prototype;
    Upvalue *upvalues[];
};

struct CClosure {
    Object header;
    uint8_t upvalue_count;
    Object *gray_link;
    lua_CFunction function;
    Value upvalues[];
};

/* NULL for anything but a C function. */
ALWAYS_INLINE lua_CFunction value_c_function(const Value *value) {
    if (value->tag == TAG_LIGHT_FUNCTION) {
        return value->as.function;
    }
    return value->tag == TAG_C_CLOSURE ? value->as.c_closure->function : NULL;
}

ALWAYS_INLINE bool upvalue_is_open(const Upvalue *upvalue) {
    return upvalue->location != &upvalue->closed;
}

/* Puts a closure in `result` that captures from the Lua frame at `base`. */
void closure_instantiate(lua_State *thread, Value *result, Prototype *prototype, Value *base);

/* Puts a closure in `result` whose upvalues are new and nil. */
LuaClosure *closure_new_detached(lua_State *thread, Value *result, Prototype *prototype);

/* Its upvalues are for the caller to set, before anything else is allocated. */
CClosure *closure_new_c(lua_State *thread, lua_CFunction function, int upvalue_count);

/* Closes the upvalues of the slots from `level` up. */
void upvalues_close(lua_State *thread, const Value *level);

ALWAYS_INLINE bool upvalues_open_from(const lua_State *thread, const Value *level) {
    return thread->open_upvalues && thread->open_upvalues->location >= level;
}

/* Tells the collector, which must close them if the thread dies. */
ALWAYS_INLINE void thread_register_open_upvalues(lua_State *thread) {
    if (thread->next_with_upvalues == thread) {
        thread->next_with_upvalues = thread->global->collector.threads_with_upvalues;
        thread->global->collector.threads_with_upvalues = thread;
    }
}

#endif
