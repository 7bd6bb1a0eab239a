#include "memory/mark.h"

#include "execute/stack.h"
#include "history/arguments.h"
#include "history/watch.h"
#include "memory/finalizer.h"
#include "memory/verify.h"
#include "memory/weak.h"
#include "object/closure.h"
#include "object/metatable.h"
#include "object/prototype.h"
#include "object/string.h"

static_assert(offsetof(Table, gray_link) == CONTAINER_LINK_OFFSET, "Table");
static_assert(offsetof(LuaClosure, gray_link) == CONTAINER_LINK_OFFSET, "LuaClosure");
static_assert(offsetof(CClosure, gray_link) == CONTAINER_LINK_OFFSET, "CClosure");
static_assert(offsetof(Upvalue, gray_link) == CONTAINER_LINK_OFFSET, "Upvalue");
static_assert(offsetof(Userdata, gray_link) == CONTAINER_LINK_OFFSET, "Userdata");
static_assert(offsetof(Prototype, gray_link) == CONTAINER_LINK_OFFSET, "Prototype");
static_assert(offsetof(lua_State, gray_link) == CONTAINER_LINK_OFFSET, "lua_State");

#define CACHE_LINE ((size_t)64)

void mark_white_object(Collector *collector, Object *object) {
    assert(object_is_white(object) && object->tag >= TAG_SHORT_STRING);
    object->marks &= ~MARK_GHOST;
    if (object->tag <= TAG_LONG_STRING) {
        object->marks = (object->marks & ~MARK_COLOR) | MARK_BLACK;
    } else {
        /* It is scanned soon, and a table's nodes usually follow it. */
        __builtin_prefetch((char *)object + CACHE_LINE);
        __builtin_prefetch((char *)object + 2 * CACHE_LINE);
        object_push_gray(&collector->gray, object);
    }
}

/* An open upvalue stays gray and unlisted: its value is in a stack, which is scanned again. */
static void mark_upvalue(Collector *collector, Upvalue *upvalue) {
    if (upvalue && object_is_white(&upvalue->header)) {
        upvalue->header.marks &= ~(MARK_COLOR | MARK_GHOST);
        upvalue->header.marks |= upvalue_is_open(upvalue) ? 0 : MARK_BLACK;
        mark_value(collector, upvalue->location);
    }
}

static size_t mark_values(Collector *collector, const Value *values, size_t count) {
    for (size_t index = 0; index < count; index++) {
        mark_value(collector, &values[index]);
    }
    return count * sizeof(Value);
}

static size_t scan_table(Global *global, Table *table) {
    Collector *collector = &global->collector;
    if (table->metatable) {
        mark_object(collector, table->metatable);
        if (UNLIKELY(metatable_find(global, table->metatable, METAMETHOD_MODE)) &&
            weak_adopt(global, table)) {
            return sizeof(Table);
        }
    }
    size_t node_count = table_node_count(table);
    for (size_t index = 0; index < node_count; index++) {
        TableNode *node = &table->nodes[index];
        if (value_is_nil(&node->value)) {
            mark_drop_key(global, table, node);
        } else {
            Value key = node_key(node);
            mark_value(collector, &key);
            mark_value(collector, &node->value);
        }
    }
    return sizeof(Table) + node_count * sizeof(TableNode) +
           mark_values(collector, table->array, table->array_size);
}

static size_t scan_lua_closure(Collector *collector, LuaClosure *closure) {
    mark_object(collector, closure->prototype);
    for (int index = 0; index < closure->upvalue_count; index++) {
        mark_upvalue(collector, closure->upvalues[index]);
    }
    return sizeof(LuaClosure) + closure->upvalue_count * sizeof(Upvalue);
}

static size_t scan_prototype(Collector *collector, Prototype *prototype) {
    mark_object(collector, prototype->source);
    mark_object(collector, prototype->successor);
    mark_object(collector, prototype->substitutes);
    for (int index = 0; index < prototype->child_count; index++) {
        mark_object(collector, prototype->children[index]);
    }
    for (int index = 0; index < prototype->upvalue_count; index++) {
        mark_object(collector, prototype->upvalues[index].name);
    }
    for (int index = 0; index < prototype->local_count; index++) {
        mark_object(collector, prototype->locals[index].name);
    }
    return sizeof(Prototype) +
           mark_values(collector, prototype->constants, (size_t)prototype->constant_count);
}

/* Stacks change with no barrier, so a thread is scanned again whenever marking finishes. */
static size_t scan_thread(Global *global, lua_State *thread) {
    Collector *collector = &global->collector;
    object_push_gray(&collector->gray_again, &thread->header);
    if (!thread->stack) {
        return sizeof(lua_State);
    }
    for (Upvalue *upvalue = thread->open_upvalues; upvalue; upvalue = upvalue->next_open) {
        mark_upvalue(collector, upvalue);
    }
    if (collector->finishing_marks) {
        stack_tidy(thread, !collector->in_emergency);
        if (thread->open_upvalues) {
            thread_register_open_upvalues(thread);
        }
    }
    return sizeof(lua_State) +
           mark_values(collector, thread->stack, (size_t)(thread->top - thread->stack));
}

static size_t scan(Global *global, Object *object) {
    Collector *collector = &global->collector;
    switch (object->tag) {
    case TAG_TABLE:
        return scan_table(global, (Table *)object);
    case TAG_LUA_CLOSURE:
        return scan_lua_closure(collector, (LuaClosure *)object);
    case TAG_C_CLOSURE: {
        CClosure *closure = (CClosure *)object;
        return sizeof(CClosure) + mark_values(collector, closure->upvalues, closure->upvalue_count);
    }
    case TAG_USERDATA: {
        Userdata *userdata = (Userdata *)object;
        mark_object(collector, userdata->metatable);
        return sizeof(Userdata) + mark_values(collector, userdata->values, userdata->value_count);
    }
    case TAG_UPVALUE:
        return sizeof(Upvalue) + mark_values(collector, ((Upvalue *)object)->location, 1);
    case TAG_PROTOTYPE:
        return scan_prototype(collector, (Prototype *)object);
    default:
        return scan_thread(global, (lua_State *)object);
    }
}

bool mark_some(Global *global, size_t budget) {
    Collector *collector = &global->collector;
    for (size_t work = 0; collector->gray && work < budget;) {
        Object *object = collector->gray;
        assert(!(object->marks & MARK_COLOR));
        collector->gray = *object_gray_link(object);
        object->marks |= MARK_BLACK;
        work += scan(global, object);
    }
    return !collector->gray;
}

void mark_roots(Global *global) {
    Collector *collector = &global->collector;
    mark_object(collector, global->main_thread);
    mark_value(collector, &global->registry);
    for (int type = 0; type < LUA_NUMTYPES; type++) {
        mark_object(collector, global->type_metatables[type]);
        mark_object(collector, global->type_names[type]);
    }
    for (int method = 0; method < METAMETHOD_COUNT; method++) {
        mark_object(collector, global->metamethod_names[method]);
    }
    mark_object(collector, global->memory_message);
    mark_object(collector, global->handler_message);
    mark_object(collector, global->probe.followed);
    for (lua_State *thread = global->running; thread; thread = thread->resumer) {
        mark_object(collector, thread);
    }
    finalizer_mark_pending(collector);
}

/* A coroutine may have changed a captured local, and then become unreachable without being scanned
 * again. The closures that captured the local still need its new value. */
static void mark_orphaned_upvalues(Collector *collector) {
    for (lua_State *thread = collector->threads_with_upvalues; thread;
         thread = thread->next_with_upvalues) {
        if (!object_is_white(&thread->header)) {
            continue;
        }
        for (Upvalue *upvalue = thread->open_upvalues; upvalue; upvalue = upvalue->next_open) {
            if (!object_is_white(&upvalue->header)) {
                mark_value(collector, upvalue->location);
            }
        }
    }
}

/* Moving those values out now lets the sweep free threads and upvalues in any order. */
static void close_orphaned_upvalues(Collector *collector) {
    lua_State **link = &collector->threads_with_upvalues;
    while (*link) {
        lua_State *thread = *link;
        if (object_is_white(&thread->header)) {
            upvalues_close(thread, thread->stack);
        }
        if (thread->open_upvalues) {
            link = &thread->next_with_upvalues;
        } else {
            *link = thread->next_with_upvalues;
            thread->next_with_upvalues = thread;
        }
    }
}

static void mark_to_fixed_point(Global *global) {
    do {
        mark_some(global, SIZE_MAX);
    } while (weak_mark_ephemerons(global));
}

/* Kept arguments are marked last, so that they delay no finalizer and fill no weak table. */
static void mark_kept_arguments(Global *global) {
    Collector *collector = &global->collector;
    for (Object *thread = collector->gray_again; thread; thread = *object_gray_link(thread)) {
        arguments_mark(collector, (lua_State *)thread);
    }
    if (collector->gray) {
        mark_to_fixed_point(global);
        weak_clear_values(global);
        weak_clear_keys(global);
    }
}

void mark_finish(Global *global, lua_State *running) {
    Collector *collector = &global->collector;
    assert(collector->phase == PHASE_MARKING && !collector->finishing_marks);
    mark_some(global, SIZE_MAX);
    collector->finishing_marks = true;
    collector->gray = collector->gray_again;
    collector->gray_again = NULL;
    mark_object(collector, running);
    watch_mark(global);
    mark_roots(global);
    mark_some(global, SIZE_MAX);
    mark_orphaned_upvalues(collector);
    mark_to_fixed_point(global);

    /* An object that lives on only for its finalizer leaves weak values now, and weak keys later.
     */
    weak_clear_values(global);
    if (finalizer_queue_unreachable(collector)) {
        finalizer_mark_pending(collector);
        mark_to_fixed_point(global);
        weak_clear_values(global);
    }
    weak_clear_keys(global);

    mark_kept_arguments(global);
    close_orphaned_upvalues(collector);
    watch_forget_dead(global);
    string_clear_cache(global);
    verify_marked_heap(global);
    collector->finishing_marks = false;
    global->new_marks ^= MARK_WHITE;
}
