/* The C API: the upvalues of functions. */
#include "api/index.h"
#include "history/forward.h"
#include "object/store.h"
#include "object/string.h"

typedef struct Found {
    const char *name; /* NULL if there is no such upvalue. */
    Object *owner;
    Value *slot;
} Found;

static Found find_upvalue(const lua_State *state, int index, int number) {
    const Value *function = index_value(state, index);
    if (function->tag == TAG_C_CLOSURE) {
        CClosure *closure = function->as.c_closure;
        if (number >= 1 && number <= closure->upvalue_count) {
            return (Found){"", &closure->header, &closure->upvalues[number - 1]};
        }
    } else if (function->tag == TAG_LUA_CLOSURE) {
        const LuaClosure *closure = function->as.lua_closure;
        const Prototype *code = closure->prototype;
        code = UNLIKELY(code->successor) ? forward_shown_code(state->global, closure) : code;
        if (number >= 1 && number <= code->upvalue_count) {
            const String *name = code->upvalues[number - 1].name;
            Upvalue *upvalue = code == closure->prototype ? closure->upvalues[number - 1]
                                                          : forward_upvalue(closure, number - 1);
            return (Found){name ? name->bytes : "(no name)", &upvalue->header, upvalue->location};
        }
    }
    return (Found){NULL, NULL, NULL};
}

const char *lua_getupvalue(lua_State *state, int index, int number) {
    Found found = find_upvalue(state, index, number);
    if (found.name) {
        stack_push(state, found.slot);
    }
    return found.name;
}

const char *lua_setupvalue(lua_State *state, int index, int number) {
    Found found = find_upvalue(state, index, number);
    if (found.name) {
        store_value(state, found.owner, found.slot, state->top - 1);
        state->top--;
    }
    return found.name;
}

void *lua_upvalueid(lua_State *state, int index, int number) {
    Found found = find_upvalue(state, index, number);
    return found.owner && found.owner->tag == TAG_UPVALUE ? (void *)found.owner : found.slot;
}

void lua_upvaluejoin(lua_State *state, int index, int number, int source_index, int source_number) {
    assert(index_value(state, index)->tag == TAG_LUA_CLOSURE);
    assert(index_value(state, source_index)->tag == TAG_LUA_CLOSURE);
    LuaClosure *closure = index_value(state, index)->as.lua_closure;
    if (forward_shown_code(state->global, closure) != closure->prototype) {
        stack_push(state, index_value(state, index));
        forward_closure(state, state->top - 1);
        closure = (--state->top)->as.lua_closure;
    }
    store_reference(state, &closure->header, &closure->upvalues[number - 1],
                    find_upvalue(state, source_index, source_number).owner);
}
