#include "history/adopt.h"

#include <stdlib.h>
#include <string.h>

#include "object/prototype.h"
#include "object/table.h"

/* Adopted objects whose own references have yet to be followed. The collector may be using their
 * gray links, and recursion could overflow the C stack. */
typedef struct Worklist {
    const Object **objects;
    size_t count;
    size_t capacity;
} Worklist;

static void reach_object(Worklist *pending, Object *object) {
    if (!object || !object_is_adoptable(object)) {
        return;
    }
    object->marks &= ~MARK_PRIVATE;
    if (pending->count == pending->capacity) {
        size_t capacity = 2 * pending->capacity + 16;
        const Object **objects = realloc(pending->objects, capacity * sizeof(Object *));
        if (!objects) {
            return; /* What it refers to is still adopted when the program changes it. */
        }
        *pending = (Worklist){objects, pending->count, capacity};
    }
    pending->objects[pending->count++] = object;
}

static void reach_value(Worklist *pending, const Value *value) {
    reach_object(pending, value_is_collectable(value) ? value->as.object : NULL);
}

static void follow_table(Worklist *pending, const Table *table) {
    reach_object(pending, (Object *)table->metatable);
    Value entry[2];
    for (size_t position = 0; (position = table_next(table, position, entry));) {
        reach_value(pending, &entry[0]);
        reach_value(pending, &entry[1]);
    }
}

/* The environment of code that a debugger compiled is its own view of a frame. */
static void follow_closure(Worklist *pending, const LuaClosure *closure) {
    for (int index = 0; index < closure->upvalue_count; index++) {
        const String *name = closure->prototype->upvalues[index].name;
        if (!name || strcmp(name->bytes, "_ENV") != 0) {
            reach_object(pending, &closure->upvalues[index]->header);
        }
    }
}

void adopt_referents(const Object *owner) {
    Worklist pending = {0};
    for (; owner; owner = pending.count > 0 ? pending.objects[--pending.count] : NULL) {
        if (owner->tag == TAG_TABLE) {
            follow_table(&pending, (const Table *)owner);
        } else if (owner->tag == TAG_LUA_CLOSURE) {
            follow_closure(&pending, (const LuaClosure *)owner);
        } else if (owner->tag == TAG_UPVALUE) {
            reach_value(&pending, ((const Upvalue *)owner)->location);
        }
    }
    free(pending.objects);
}
