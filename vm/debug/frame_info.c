#include "debug/frame_info.h"

#include <stdio.h>

#include "debug/frozen.h"
#include "debug/names.h"
#include "execute/stack.h"
#include "history/adopt.h"
#include "history/forward.h"
#include "history/record.h"
#include "object/table_size.h"

void source_shorten(const char *source, size_t length, char text[LUA_IDSIZE]) {
    enum {
        PATH_TAIL = LUA_IDSIZE - sizeof "...",
        LONGEST_CODE = LUA_IDSIZE - sizeof "[string \"...\"]",
    };
    if (source[0] == '@' && length > LUA_IDSIZE) {
        stpcpy(stpcpy(text, "..."), source + length - PATH_TAIL);
    } else if (source[0] == '@' || source[0] == '=') {
        *(char *)mempcpy(text, source + 1, strnlen(source + 1, LUA_IDSIZE - 1)) = '\0';
    } else {
        size_t line = strcspn(source, "\n");
        bool is_whole = source[line] != '\n' && length < LONGEST_CODE;
        snprintf(text, LUA_IDSIZE, "[string \"%.*s%s\"]",
                 (int)(line < LONGEST_CODE ? line : LONGEST_CODE), source, is_whole ? "" : "...");
    }
}

const char *prototype_source(const Prototype *prototype, size_t *length) {
    *length = prototype->source ? prototype->source->length : strlen("=?");
    return prototype->source ? prototype->source->bytes : "=?";
}

void prototype_short_source(const Prototype *prototype, char text[LUA_IDSIZE]) {
    size_t length;
    const char *source = prototype_source(prototype, &length);
    source_shorten(source, length, text);
}

const char *frame_find_local(const lua_State *thread, const CallFrame *frame, int number,
                             Value **slot) {
    assert(frame >= thread->frames && frame <= thread->frame);
    if (frame_is_frozen(thread, frame)) {
        return frozen_find_local(frame, number, slot);
    }
    bool is_lua = frame_is_lua(frame);
    if (number <= 0) {
        if (number == 0 || !is_lua || !frame_prototype(frame)->is_vararg ||
            number < -frame->vararg_count) {
            return NULL;
        }
        *slot = frame->base - 1 - frame->vararg_count - (number + 1);
        return "(vararg)";
    }
    const char *name =
        is_lua ? prototype_local_name(frame_prototype(frame), number - 1, frame_position(frame))
               : NULL;
    const Value *end = frame == thread->frame ? thread->top : frame[1].base - 1;
    if (!name && (number > end - frame->base || thread->rewind.undone > 0)) {
        return NULL;
    }
    *slot = frame->base + number - 1;
    return name ? name : is_lua ? "(temporary)" : "(C temporary)";
}

int lua_getstack(lua_State *thread, int level, lua_Debug *record) {
    const CallFrame *frame = frame_at_level(thread, level);
    if (frame) {
        record->private_frame = (size_t)(frame - thread->frames);
    }
    return frame != NULL;
}

const char *lua_getlocal(lua_State *thread, const lua_Debug *record, int number) {
    if (!record) {
        const Value *function = thread->top - 1;
        return function->tag == TAG_LUA_CLOSURE && number > 0
                   ? prototype_local_name(forward_code(function->as.lua_closure), number - 1, 0)
                   : NULL;
    }
    Value *slot;
    const char *name =
        frame_find_local(thread, &thread->frames[record->private_frame], number, &slot);
    if (name) {
        bool is_unrecorded = thread->rewind.undone > 0 && number > 0 && name[0] == '(';
        stack_push(thread, is_unrecorded ? &table_absent : slot);
    }
    return name;
}

const char *lua_setlocal(lua_State *thread, const lua_Debug *record, int number) {
    Value *slot;
    const char *name =
        frame_find_local(thread, &thread->frames[record->private_frame], number, &slot);
    if (!name || thread->frozen_depth > 0 || journal_freezes(thread->global, &thread->header)) {
        return NULL;
    }
    if (record_focus(thread)) {
        record_slot(thread, slot);
    }
    if (thread->global->watches) {
        global_call_attention(thread->global);
    }
    if (!(thread->header.marks & (MARK_PRIVATE | MARK_EXEMPT))) {
        adopt_value(thread->top - 1);
    }
    value_copy(slot, --thread->top);
    return name;
}

static void describe_source(const Prototype *prototype, lua_Debug *record) {
    if (prototype) {
        record->source = prototype_source(prototype, &record->srclen);
        record->linedefined = prototype->first_line;
        record->lastlinedefined = prototype->last_line;
        record->what = prototype->first_line == 0 ? "main" : "Lua";
    } else {
        record->source = "=[C]";
        record->srclen = strlen(record->source);
        record->linedefined = record->lastlinedefined = -1;
        record->what = "C";
    }
    source_shorten(record->source, record->srclen, record->short_src);
}

static void describe_parameters(const Value *function, const Prototype *prototype,
                                lua_Debug *record) {
    record->nups = function->tag == TAG_C_CLOSURE ? function->as.c_closure->upvalue_count
                   : prototype                    ? prototype->upvalue_count
                                                  : 0;
    record->nparams = prototype ? prototype->parameter_count : 0;
    record->isvararg = (char)(!prototype || prototype->is_vararg);
}

static void describe_name(const CallFrame *frame, lua_Debug *record) {
    ValueName name = frame && !(frame->kind.flags & FRAME_TAIL_CALLED) ? name_of_callee(frame - 1)
                                                                       : (ValueName){NULL, NULL};
    record->namewhat = name.kind ? name.kind : "";
    record->name = name.text;
}

/* NULL for a C function. A frame keeps its code through a reload. */
static const Prototype *described_code(const Value *function, const CallFrame *frame) {
    if (function->tag != TAG_LUA_CLOSURE) {
        return NULL;
    }
    return frame ? function->as.lua_closure->prototype : forward_code(function->as.lua_closure);
}

static bool describe_frozen(char option, const CallFrame *frame, lua_Debug *record) {
    if (option == 'l') {
        record->currentline = (int)frozen_item(frame, FROZEN_LINE)->as.integer;
    } else if (option == 'n') {
        const char *kind = frozen_text(frame, FROZEN_NAME_KIND);
        record->name = frozen_text(frame, FROZEN_NAME);
        record->namewhat = kind && record->name ? kind : "";
    }
    return option == 'l' || option == 'n';
}

/* `frame` is NULL for a function that is not running. */
static bool describe(const lua_State *thread, char option, const Value *function,
                     const CallFrame *frame, lua_Debug *record) {
    if (frame && frame_is_frozen(thread, frame) && describe_frozen(option, frame, record)) {
        return true;
    }
    const Prototype *prototype = described_code(function, frame);
    switch (option) {
    case 'S':
        describe_source(prototype, record);
        return true;
    case 'l':
        record->currentline =
            frame && prototype ? prototype_line(prototype, frame_position(frame)) : -1;
        return true;
    case 'u':
        describe_parameters(function, prototype, record);
        return true;
    case 't':
        record->istailcall = (char)(frame && (frame->kind.flags & FRAME_TAIL_CALLED));
        return true;
    case 'n':
        describe_name(frame, record);
        return true;
    case 'r': {
        bool is_transferring = frame && frame - thread->frames == thread->transfer_depth;
        record->ftransfer = is_transferring ? thread->transfer_first : 0;
        record->ntransfer = is_transferring ? thread->transfer_count : 0;
        return true;
    }
    default:
        return false;
    }
}

/* Replaces the function on top with the set of its lines. */
static void list_lines(lua_State *thread, const CallFrame *frame) {
    Value *slot = thread->top - 1;
    if (slot->tag != TAG_LUA_CLOSURE) {
        value_set_nil(slot);
        return;
    }
    const Prototype *prototype = described_code(slot, frame);
    stack_push(thread, slot);
    Table *lines = table_new(thread, slot, 0, 0);
    for (int position = prototype->is_vararg;
         prototype->lines && position < prototype->instruction_count; position++) {
        Value line = value_of_integer(prototype_line(prototype, position));
        table_set(thread, lines, &line, &(Value){.tag = TAG_TRUE});
    }
    thread->top--;
}

int lua_getinfo(lua_State *thread, const char *options, lua_Debug *record) {
    const CallFrame *frame = *options == '>' ? NULL : &thread->frames[record->private_frame];
    Value function;
    value_copy(&function, frame ? frame->base - 1 : --thread->top);
    bool is_valid = true;
    bool wants_function = false;
    bool wants_lines = false;
    for (const char *option = frame ? options : options + 1; *option; option++) {
        wants_function |= *option == 'f';
        wants_lines |= *option == 'L';
        is_valid &=
            *option == 'f' || *option == 'L' || describe(thread, *option, &function, frame, record);
    }
    if (wants_function) {
        if (thread->global->probe.busy && frame && frame_is_lua(frame)) {
            function.as.lua_closure->shown_in_event = thread->global->probe.event_number;
        }
        stack_push(thread, &function);
    }
    if (wants_lines) {
        stack_push(thread, &function);
        list_lines(thread, frame);
    }
    return is_valid;
}
