#include "memory/verify.h"

#ifndef NDEBUG

#include <math.h>

#include "memory/heap.h"
#include "number/arithmetic.h"
#include "object/metatable.h"
#include "object/prototype.h"

/* A larger heap is verified only now and then, or each minor collection would cost a major one. */
enum {
    ALWAYS_VERIFIED_BYTES = 256 * 1024
};

/* A white target shows a missing barrier, and a wrong tag an object that has been freed. */
static void verify_reference(const void *target, Tag tag) {
    const Object *object = target;
    assert(!object || (object->tag == tag && !object_is_white(object)));
    assert(!object || !(object->marks & MARK_GHOST));
}

static void verify_values(const Value *values, size_t count) {
    for (const Value *value = values; value < values + count; value++) {
        assert(value->tag <= TAG_PROTOTYPE && value->tag != TAG_DEAD_KEY);
        verify_reference(value_is_collectable(value) ? value->as.object : NULL, value->tag);
    }
}

static void verify_string(const String *string) {
    assert((string->header.tag == TAG_SHORT_STRING) == (string->length <= SHORT_STRING_LIMIT));
    assert(string->bytes[string->length] == '\0');
}

static void verify_entry(const Table *table, const TableNode *node) {
    Value key = node_key(node);
    int64_t integer;
    verify_values(&key, 1);
    verify_values(&node->value, 1);
    assert(key.tag != TAG_FLOAT || !isnan(key.as.number));
    assert(key.tag != TAG_FLOAT || !float_to_integer(key.as.number, &integer));
    assert(table_find(table, &key) == &node->value);
}

static void verify_table(const Global *global, const Table *table) {
    size_t node_count = table_node_count(table);
    assert(table->reach <= table->array_size && (table->reach > 0 || table->array_size == 0));
    assert((node_count & (node_count - 1)) == 0 && table->free_cursor <= node_count);
    verify_reference(table->metatable, TAG_TABLE);
    verify_values(table->array, table->array_size);
    for (size_t index = 0; index < node_count; index++) {
        const TableNode *node = &table->nodes[index];
        assert(index + (size_t)node->value.link < node_count);
        assert(index < table->free_cursor || node->value.key_tag != TAG_NIL);
        if (!value_is_nil(&node->value)) {
            verify_entry(table, node);
        }
    }
    for (int method = 0; table->absent_metamethods >> method; method++) {
        const Value *slot = table_find_name(table, global->metamethod_names[method]);
        assert(!(table->absent_metamethods & 1 << method) || !slot || value_is_nil(slot));
    }
}

static void verify_lua_closure(const LuaClosure *closure) {
    verify_reference(closure->prototype, TAG_PROTOTYPE);
    assert(closure->upvalue_count <= closure->prototype->upvalue_count);
    for (int index = 0; index < closure->upvalue_count; index++) {
        verify_reference(closure->upvalues[index], TAG_UPVALUE);
    }
}

static void verify_upvalue(const Upvalue *upvalue) {
    assert(!upvalue_is_open(upvalue) || !(upvalue->header.marks & MARK_BLACK));
    verify_values(&upvalue->closed, upvalue_is_open(upvalue) ? 0 : 1);
}

static void verify_prototype(const Prototype *prototype) {
    assert(prototype->parameter_count <= prototype->frame_size);
    assert(prototype->entry ==
           (prototype->operations ? prototype->operations + prototype->is_vararg : NULL));
    assert(!prototype->successor || prototype->substitutes);
    verify_reference(prototype->successor, TAG_LUA_CLOSURE);
    verify_values(prototype->constants, (size_t)prototype->constant_count);
    for (int index = 0; index < prototype->child_count; index++) {
        verify_reference(prototype->children[index], TAG_PROTOTYPE);
    }
}

static void verify_frame(const lua_State *thread, const CallFrame *frame) {
    assert(frame->base > frame[-1].base && frame->base <= thread->stack_limit + STACK_RESERVE);
    assert(value_is_function(frame->base - 1));
    assert(thread->frozen_depth > 0 ||
           frame_is_lua(frame) == (frame->base[-1].tag == TAG_LUA_CLOSURE));
    if (frame_is_lua(frame)) {
        assert(frame_prototype(frame)->operations);
        assert(frame_position(frame) >= 0);
        assert(frame_position(frame) < frame_prototype(frame)->instruction_count);
    }
}

static void verify_thread(const lua_State *thread) {
    const Value *end = thread->stack_limit + STACK_RESERVE;
    assert(thread->stack < thread->top && thread->top <= end);
    assert(thread->frames <= thread->frame && thread->frame <= thread->last_frame);
    assert(thread->frames->base == thread->stack + 1 && !frame_is_lua(thread->frames));
    assert(thread->rewind.undone == 0 && !thread->rewind.in_debugger_call);
    verify_values(thread->stack, (size_t)(thread->top - thread->stack));
    for (const CallFrame *frame = thread->frames + 1; frame <= thread->frame; frame++) {
        verify_frame(thread, frame);
    }
    for (const Upvalue *upvalue = thread->open_upvalues; upvalue; upvalue = upvalue->next_open) {
        assert(upvalue->location > thread->stack && upvalue->location < end);
        end = upvalue->location;
    }
    for (int slot = thread->closing_slot; slot != 0; slot = thread->stack[slot].link) {
        assert(thread->stack[slot].link >= 0 && thread->stack[slot].link < slot);
    }
}

static void verify_object(void *global, Object *object, size_t size) {
    assert(size >= sizeof(Cell) && object->tag >= TAG_SHORT_STRING && object->tag <= TAG_PROTOTYPE);
    assert(__builtin_popcount(object->marks & MARK_COLOR) <= 1);
    switch (object_is_white(object) ? TAG_NIL : object->tag) {
    case TAG_SHORT_STRING:
    case TAG_LONG_STRING:
        verify_string((String *)object);
        break;
    case TAG_TABLE:
        verify_table(global, (Table *)object);
        break;
    case TAG_LUA_CLOSURE:
        verify_lua_closure((LuaClosure *)object);
        break;
    case TAG_C_CLOSURE:
        verify_values(((CClosure *)object)->upvalues, ((CClosure *)object)->upvalue_count);
        break;
    case TAG_USERDATA:
        verify_reference(((Userdata *)object)->metatable, TAG_TABLE);
        verify_values(((Userdata *)object)->values, ((Userdata *)object)->value_count);
        break;
    case TAG_UPVALUE:
        verify_upvalue((Upvalue *)object);
        break;
    case TAG_PROTOTYPE:
        verify_prototype((Prototype *)object);
        break;
    case TAG_THREAD:
        if (((lua_State *)object)->stack) {
            verify_thread((lua_State *)object);
        }
        break;
    default:
        break;
    }
}

static void verify_finalizable(const Finalizable *entry) {
    for (; entry; entry = entry->next) {
        assert(entry->object->marks & MARK_FINALIZABLE);
        assert(!object_is_white(entry->object));
    }
}

static void verify_journal(const Journal *journal) {
    size_t bytes = 0;
    for (const JournalChunk *chunk = journal->oldest; chunk; chunk = chunk->newer) {
        assert(chunk->newer ? chunk->newer->older == chunk : chunk == journal->newest);
        bytes += journal->chunk_size + chunk->kept_bytes;
    }
    assert(bytes == journal->bytes && !journal->past_thread);
    assert(!journal->recording ||
           (journal->newest->entries <= journal->cursor && journal->cursor <= journal->limit));
}

void verify_marked_heap(Global *global) {
    const Collector *collector = &global->collector;
    assert(!collector->gray && !collector->weak_tables);
    assert(global->short_strings.count <= global->short_strings.mask);
    verify_journal(&global->journal);
    if (heap_bytes(&global->heap) <= ALWAYS_VERIFIED_BYTES || !collector->generational ||
        collector->minor_count == 1) {
        verify_finalizable(collector->finalizable);
        verify_finalizable(collector->pending);
        heap_each_object(&global->heap, verify_object, global);
    }
}

#else

void verify_marked_heap(Global *global) {
    (void)global;
}

#endif
