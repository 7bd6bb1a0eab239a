#include "debug/frozen.h"

#include "api/index.h"
#include "debug/message.h"
#include "execute/stack.h"
#include "object/prototype.h"

/* ---- Functions ---- */

/* It has one instruction, which never runs, so that it has a position like any other. */
static void describe_code(lua_State *thread, Prototype *prototype, const FrozenCode *code,
                          const Value *names) {
    size_t size = (size_t)code->parameter_count * sizeof(Local) +
                  (size_t)code->upvalue_count * sizeof(UpvalueSource) + sizeof(Instruction) +
                  sizeof(int) + sizeof(uint8_t);
    prototype->constants = memset(heap_new_exact_block(thread, size), 0, size);
    prototype->block_size = size;
    prototype->locals = (Local *)prototype->constants;
    prototype->upvalues = (UpvalueSource *)(prototype->locals + code->parameter_count);
    prototype->instructions = (Instruction *)(prototype->upvalues + code->upvalue_count);
    int *lines = prototype->lines = prototype->instructions + 1;
    prototype->traps = (uint8_t *)(lines + 1);
    for (int index = 0; index < code->parameter_count; index++) {
        prototype->locals[index] = (Local){names++->as.string, 0, 1};
    }
    for (int index = 0; index < code->upvalue_count; index++) {
        prototype->upvalues[index].name = names++->as.string;
    }
    prototype->instructions[0] = OP_RETURN0;
    lines[0] = code->first_line;
    prototype->local_count = code->parameter_count;
    prototype->upvalue_count = (uint8_t)code->upvalue_count;
    prototype->instruction_count = 1;
}

void frozen_push_function(lua_State *thread, const FrozenCode *code) {
    assert(code->parameter_count <= UINT8_MAX && code->upvalue_count <= UINT8_MAX);
    Value *source = thread->top - code->parameter_count - code->upvalue_count - 1;
    Prototype *prototype = heap_new_object(thread, TAG_PROTOTYPE, sizeof *prototype);
    *prototype = (Prototype){
        .header = prototype->header,
        .parameter_count = (uint8_t)code->parameter_count,
        .frame_size = (uint8_t)code->parameter_count,
        .is_vararg = code->is_vararg,
        .is_frozen = true,
        .stack_bytes = UINT32_MAX,
        .argument_count = INT32_MAX,
        .source = source->as.string,
        .first_line = code->first_line,
        .last_line = code->last_line,
    };
    value_set_object(source, prototype);
    describe_code(thread, prototype, code, source + 1);
    thread->top = source + 1;
    closure_new_detached(thread, source, prototype);
}

void frozen_copy_function(lua_State *thread) {
    Value *function = thread->top - 1;
    assert(function->tag == TAG_LUA_CLOSURE && function->as.lua_closure->prototype->is_frozen);
    closure_new_detached(thread, function, function->as.lua_closure->prototype);
}

void frozen_push_c_function(lua_State *thread, lua_CFunction function, int upvalue_count) {
    CClosure *closure = closure_new_c(thread, function, upvalue_count > 0 ? upvalue_count : 1);
    closure->upvalue_count = (uint8_t)upvalue_count;
    for (int index = 0; index < upvalue_count; index++) {
        value_set_nil(&closure->upvalues[index]);
    }
    stack_push_object(thread, closure);
}

/* ---- Frames ---- */

Table *frozen_table(const CallFrame *frame) {
    return (Table *)frame->context; /* NOLINT(performance-no-int-to-ptr): it was one. */
}

const Value *frozen_item(const CallFrame *frame, lua_Integer number) {
    Value key = value_of_integer(number);
    return table_get(frozen_table(frame), &key);
}

const char *frozen_text(const CallFrame *frame, lua_Integer number) {
    const Value *item = frozen_item(frame, number);
    return value_is_string(item) ? item->as.string->bytes : NULL;
}

Prototype *frozen_code(const CallFrame *frame) {
    const Value *place = frozen_item(frame, FROZEN_PLACE);
    place = value_is_nil(place) ? frame->base - 1 : place;
    return place->tag == TAG_LUA_CLOSURE ? place->as.lua_closure->prototype : NULL;
}

/* The number of the item that holds a local's value, or 0. */
static lua_Integer find_value(const CallFrame *frame, int number) {
    lua_Integer local_count = frozen_item(frame, FROZEN_LOCAL_COUNT)->as.integer;
    if (number >= 0) {
        return number > 0 && number <= local_count
                   ? FROZEN_FIRST_LOCAL + 2 * (lua_Integer)number - 1
                   : 0;
    }
    return number >= -frozen_item(frame, FROZEN_VARARG_COUNT)->as.integer
               ? FROZEN_FIRST_LOCAL + 2 * local_count - number - 1
               : 0;
}

static bool is_unknown(const CallFrame *frame, const Value *value) {
    return value->tag == TAG_TABLE && value->as.table == frozen_table(frame);
}

const char *frozen_find_local(const CallFrame *frame, int number, Value **slot) {
    lua_Integer item = find_value(frame, number);
    if (item == 0) {
        return NULL;
    }
    const Value *value = frozen_item(frame, item);
    *slot = (Value *)(is_unknown(frame, value) ? &table_absent : value);
    return number > 0 ? frozen_text(frame, item - 1) : "(vararg)";
}

bool frozen_is_unknown(const lua_State *coroutine, const lua_Debug *record, int number) {
    const CallFrame *frame = &coroutine->frames[record->private_frame];
    return frame_is_frozen(coroutine, frame) &&
           is_unknown(frame, frozen_item(frame, find_value(frame, number)));
}

void frozen_add_frame(lua_State *thread, lua_State *coroutine) {
    assert(thread->top[-1].tag == TAG_TABLE && coroutine->top == coroutine->frame->base);
    if (!stack_has_room(coroutine, LUA_MINSTACK) && !stack_try_grow(coroutine, LUA_MINSTACK)) {
        message_raise(thread, "not enough memory");
    }
    if (coroutine->frame == coroutine->last_frame) {
        stack_grow_frames(coroutine);
    }
    CallFrame frame = {.kind.flags = FRAME_C, .context = (lua_KContext)thread->top[-1].as.table};
    stack_push(coroutine, frozen_item(&frame, FROZEN_FUNCTION));
    frame.base = coroutine->top;
    frame.slot_count = LUA_MINSTACK - 1;
    frame.kind.flags |=
        value_is_false(frozen_item(&frame, FROZEN_IS_TAIL_CALL)) ? 0 : FRAME_TAIL_CALLED;
    *++coroutine->frame = frame;
    coroutine->frozen_depth = thread_depth(coroutine);
}

void frozen_push_frame(lua_State *thread, const lua_State *coroutine, int depth) {
    assert(depth > 0 && depth <= thread_depth(coroutine));
    stack_push_object(thread, frozen_table(&coroutine->frames[depth]));
}

void frozen_set_status(lua_State *coroutine, int status) {
    coroutine->status = (uint8_t)status;
}

void frozen_set_resumer(lua_State *coroutine, lua_State *resumer) {
    coroutine->resumer = resumer;
}

/* ---- Sealing ---- */

/* Every store to an observed object comes to journal_admits. */
static void seal(const Value *value) {
    if (value->tag == TAG_LUA_CLOSURE) {
        for (int index = 0; index < value->as.lua_closure->upvalue_count; index++) {
            value->as.lua_closure->upvalues[index]->header.marks |= MARK_OBSERVED;
        }
    } else if (value_is_collectable(value) && value->tag != TAG_THREAD) {
        value->as.object->marks |= MARK_OBSERVED;
    }
}

void frozen_seal(lua_State *thread) {
    const Table *objects = thread->top[-1].as.table;
    Value entry[2];
    for (size_t position = 0; (position = table_next(objects, position, entry));) {
        seal(&entry[1]);
    }
    Global *global = thread->global;
    global->journal.is_sealed = true;
    lua_gc(thread, LUA_GCRESTART);
    heap_allow(&global->heap, (ptrdiff_t)heap_bytes(&global->heap));
}
