#include "history/forward.h"

#include <string.h>

#include "api/index.h"
#include "execute/instrument.h"
#include "execute/lower.h"
#include "memory/collector.h"
#include "moonstep_rewind.h"
#include "object/store.h"
#include "object/string.h"
#include "object/table.h"

static const LuaClosure *latest_model(const LuaClosure *closure) {
    while (closure->prototype->successor) {
        closure = closure->prototype->successor;
    }
    return closure;
}

/* The substitute that was last made, which may be one or more reloads out of date. */
static LuaClosure *known_substitute(const LuaClosure *closure) {
    Value key = value_of_object((LuaClosure *)closure);
    const Value *found = table_get(closure->prototype->substitutes, &key);
    return value_is_nil(found) ? NULL : found->as.lua_closure;
}

static Upvalue *upvalue_named(const LuaClosure *closure, const String *name) {
    for (int index = 0; closure && name && index < closure->upvalue_count; index++) {
        const String *other = closure->prototype->upvalues[index].name;
        if (other && strcmp(other->bytes, name->bytes) == 0) {
            return closure->upvalues[index];
        }
    }
    return NULL;
}

Upvalue *forward_upvalue(const LuaClosure *closure, int index) {
    const LuaClosure *model = latest_model(closure);
    const String *name = model->prototype->upvalues[index].name;
    Upvalue *upvalue = upvalue_named(known_substitute(closure), name);
    upvalue = upvalue ? upvalue : upvalue_named(closure, name);
    return upvalue ? upvalue : model->upvalues[index];
}

void forward_closure(lua_State *thread, Value *function) {
    const LuaClosure *closure = function->as.lua_closure;
    Prototype *code = forward_code(closure);
    LuaClosure *substitute = known_substitute(closure);
    if (!substitute || substitute->prototype != code) {
        Value *anchor = thread->top++;
        value_set_nil(anchor);
        substitute = closure_new_detached(thread, anchor, code);
        for (int index = 0; index < code->upvalue_count; index++) {
            substitute->upvalues[index] = forward_upvalue(closure, index);
        }
        table_set(thread, closure->prototype->substitutes, function, anchor);
        thread->top--;
    }
    value_set_object(function, substitute);
}

/* A debugger reaches a frame's upvalues through its function, and must see those of the frame. */
const Prototype *forward_shown_code(const Global *global, const LuaClosure *closure) {
    bool is_shown_frame =
        global->probe.busy && closure->shown_in_event == global->probe.event_number;
    return is_shown_frame ? closure->prototype : forward_code(closure);
}

void probe_push_closure(lua_State *thread, ProbeCode *code) {
    value_set_nil(thread->top++);
    closure_new_detached(thread, thread->top - 1, code);
}

void probe_forward(lua_State *thread, ProbeCode *code, int model_index, int substitutes_index) {
    assert(!code->successor && index_value(thread, substitutes_index)->tag == TAG_TABLE);
    assert(index_value(thread, model_index)->tag == TAG_LUA_CLOSURE);
    code->substitutes = index_value(thread, substitutes_index)->as.table;
    if (code->header.marks & MARK_BLACK) {
        collector_rescan(thread->global, &code->header);
    }
    code->header.marks &= ~MARK_PRIVATE;
    store_reference(thread, &code->header, &code->successor,
                    index_value(thread, model_index)->as.lua_closure);
    lower_apply_traps(code);
}

ProbeCode *probe_successor(const ProbeCode *code) {
    return code->successor ? forward_code(code->successor) : NULL;
}

bool probe_adopt_lines(lua_State *thread, ProbeCode *code) {
    const Prototype *successor = probe_successor(code);
    size_t count = (size_t)code->instruction_count;
    if (!successor || successor->instruction_count != code->instruction_count ||
        memcmp(code->instructions, successor->instructions, count * sizeof(Instruction)) != 0 ||
        !prototype_copy_places(code, successor)) {
        return false;
    }
    instrument_prototype(thread->global, code);
    return true;
}
