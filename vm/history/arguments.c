#include "history/arguments.h"

#include <stdlib.h>

#include "debug/frame_info.h"
#include "execute/flow.h"
#include "execute/instrument.h"
#include "memory/heap.h"
#include "memory/mark.h"
#include "moonstep_rewind.h"

bool arguments_change_at(const Prototype *prototype, int position) {
    Instruction instruction = prototype->instructions[position];
    Opcode opcode = instruction_opcode(instruction);
    for (int index = 0; opcode == OP_CLOSURE && index < prototype->parameter_count; index++) {
        if (flow_captures(prototype, position, index)) {
            return true;
        }
    }
    return opcode_writes_a(opcode) && instruction_a(instruction) < prototype->parameter_count;
}

/* The copies come from malloc, so that they do not count against a host's limit. */
void arguments_keep(lua_State *thread, CallFrame *frame) {
    int count = frame_prototype(frame)->parameter_count;
    int first = (int)(frame->base - thread->stack);
    if (UNLIKELY(first + count > thread->kept_capacity)) {
        int capacity = 2 * (first + count);
        Value *kept = reallocarray(thread->kept_arguments, (size_t)capacity, sizeof(Value));
        if (!kept) {
            return;
        }
        thread->kept_arguments = kept;
        thread->kept_capacity = capacity;
    }
    for (int index = 0; index < count; index++) {
        value_copy(&thread->kept_arguments[first + index], &frame->base[index]);
    }
    frame->kind.flags |= FRAME_ARGUMENTS_KEPT;
}

static bool has_kept(const CallFrame *frame) {
    return frame_is_lua(frame) && (frame->kind.flags & FRAME_ARGUMENTS_KEPT);
}

const Value *arguments_at_call(const lua_State *thread, const CallFrame *frame) {
    return has_kept(frame) ? thread->kept_arguments + (frame->base - thread->stack) : frame->base;
}

void arguments_mark(Collector *collector, const lua_State *thread) {
    for (const CallFrame *frame = thread->frames; thread->kept_arguments && frame <= thread->frame;
         frame++) {
        for (int index = 0; has_kept(frame) && index < frame_prototype(frame)->parameter_count;
             index++) {
            mark_value(collector, &arguments_at_call(thread, frame)[index]);
        }
    }
}

static void update_code(void *context, Object *object, size_t size) {
    (void)size;
    if (object->tag == TAG_PROTOTYPE) {
        instrument_prototype(context, (Prototype *)object);
    }
}

void probe_keep_arguments(lua_State *thread, bool keeps) {
    Global *global = thread->global;
    if (keeps == global->probe.keeps_arguments) {
        return;
    }
    global->probe.keeps_arguments = keeps;
    global->probe.arguments_kept_since = global->chunks_loaded;
    heap_each_object(&global->heap, update_code, global);
}

bool probe_arguments_are_lost(lua_State *thread, int level) {
    const CallFrame *frame = frame_at_level(thread, level);
    if (!frame || !frame_is_lua(frame) || has_kept(frame)) {
        return false;
    }
    const Prototype *prototype = frame_prototype(frame);
    const ProbeState *probe = &thread->global->probe;
    bool is_older = !probe->keeps_arguments || prototype->chunk <= probe->arguments_kept_since;
    for (int position = prototype->is_vararg; is_older && position < frame_position(frame);
         position++) {
        if (arguments_change_at(prototype, position)) {
            return true;
        }
    }
    return false;
}
