#include "stacks/functions.h"

#include <string.h>

#include "stacks/layouts.h"
#include "text/encoding.h"

enum {
    CODE_COUNT_LIMIT = 1 << 26,
    LOCAL_COUNT_LIMIT = 1 << 16,
    SOURCE_NAME_LIMIT = 4096,
    SHOWN_CODE_LENGTH = 45,
    /* A named local: a pointer to its name, its first position, and the one after its last. */
    LOCAL_SIZE = 16,
    LOCAL_START = 8,
    LOCAL_END = 12,
    /* An anchor: a position and its line. */
    ANCHOR_SIZE = 8,
    ANCHOR_LINE = 4,
    /* On LuaJIT, a lower byte stands for the whole name of a loop's hidden variable. */
    FIRST_NAME_BYTE = 7,
};

static bool is_luajit(const RemoteState *state) {
    return remote_layout(state)->family == FAMILY_LUAJIT;
}

bool function_read(const RemoteState *state, RemoteValue value, RemoteFunction *function) {
    const LuaLayout *layout = remote_layout(state);
    *function = (RemoteFunction){0};
    if (value.kind != KIND_LUA_CLOSURE) {
        return remote_is_function(value);
    }
    /* LuaJIT's closure points to the code, which follows the prototype. */
    uint64_t pointer = remote_word(state, value.payload, layout->closure.prototype);
    uint64_t prototype = is_luajit(state) ? pointer - LUAJIT_PROTOTYPE_SIZE : pointer;
    int64_t first = remote_int(state, prototype, layout->prototype.first_line);
    int64_t last = remote_int(state, prototype, layout->prototype.last_line);
    *function = (RemoteFunction){
        .prototype = prototype,
        .code = is_luajit(state) ? pointer : remote_word(state, prototype, layout->prototype.code),
        .code_count = remote_int(state, prototype, layout->prototype.code_count),
        .first_line = (int)first,
        .last_line = (int)(is_luajit(state) ? first + last : last),
    };
    /* The functions that LuaJIT has built in start at line -1. */
    return remote_kind(state, prototype) == KIND_PROTOTYPE && function->code_count > 0 &&
           function->code_count < CODE_COUNT_LIMIT && function->first_line >= -1 &&
           function->last_line >= function->first_line;
}

/* A stock Lua points to the instruction after the one in progress. */
int function_position(const RemoteState *state, const RemoteFunction *function, uint64_t pointer) {
    const LuaLayout *layout = remote_layout(state);
    bool is_ours = layout->family == FAMILY_MOONSTEP;
    uint64_t distance = is_ours && !pointer ? 0 : pointer - function->code;
    uint64_t size = (uint64_t)layout->prototype.instruction_size;
    uint64_t position = distance / size - (!is_ours && distance > 0);
    return distance % size == 0 && position < (uint64_t)function->code_count ? (int)position
                                                                             : NO_POSITION;
}

/* ---- Lines ---- */

static int64_t sum_distances(const RemoteState *state, const RemoteFunction *function,
                             uint64_t lines, int position) {
    const LuaLayout *layout = remote_layout(state);
    uint64_t anchors = remote_word(state, function->prototype, layout->prototype.anchors);
    int count = remote_int(state, function->prototype, layout->prototype.anchor_count);
    int64_t line = function->first_line;
    int next = 0;
    for (int index = 0; index < count && index < function->code_count; index++) {
        int anchored = remote_int(state, anchors, index * ANCHOR_SIZE);
        if (anchored < 0 || anchored > position) {
            break;
        }
        next = anchored + 1;
        line = remote_int(state, anchors, index * ANCHOR_SIZE + ANCHOR_LINE);
    }
    for (; next <= position; next++) {
        line += (int8_t)remote_byte(state, lines, next);
    }
    return line;
}

/* The instruction that starts a function has no entry. The others are as wide as its length needs.
 */
static int64_t read_luajit_line(const RemoteState *state, const RemoteFunction *function,
                                uint64_t lines, int position) {
    int span = function->last_line - function->first_line;
    size_t width = span <= UINT8_MAX ? 1 : span <= UINT16_MAX ? 2 : 4;
    uint32_t distance = 0;
    if (position > 0) {
        reader_copy(state->reader, lines + (size_t)(position - 1) * width, &distance, width);
    }
    return (int64_t)function->first_line + distance;
}

int function_line(const RemoteState *state, const RemoteFunction *function, int position) {
    const LuaLayout *layout = remote_layout(state);
    uint64_t lines = remote_word(state, function->prototype, layout->prototype.lines);
    int narrow = layout->prototype.narrow_lines;
    int64_t line = 0;
    if (!lines || position == NO_POSITION) {
        return 0;
    }
    if (is_luajit(state)) {
        line = read_luajit_line(state, function, lines, position);
    } else if (layout->prototype.anchors) {
        line = sum_distances(state, function, lines, position);
    } else if (narrow && remote_byte(state, function->prototype, narrow) > INT8_MAX) {
        line = (int64_t)function->first_line + remote_byte(state, lines, position);
    } else {
        line = remote_int(state, lines, position * (int)sizeof(int32_t));
    }
    int last_line = function->first_line == 0 ? INT32_MAX : function->last_line;
    return line > 0 && line >= function->first_line && line <= last_line ? (int)line : 0;
}

void function_append_source(const RemoteState *state, const RemoteFunction *function, Text *text) {
    uint64_t string =
        remote_word(state, function->prototype, remote_layout(state)->prototype.source);
    Text source = {0};
    bool is_read = remote_append_string(state, string, SOURCE_NAME_LIMIT, &source) >= 0;
    const char *name = is_read ? text_string(&source) : "=?";
    if (name[0] == '@' || name[0] == '=') {
        text_append_string(text, name + 1);
    } else {
        size_t length = utf8_prefix_length(name, strcspn(name, "\r\n"), SHOWN_CODE_LENGTH);
        text_format(text, "[string \"%.*s%s\"]", (int)length, name, name[length] ? "..." : "");
    }
    text_free(&source);
}

/* ---- Variables ---- */

typedef struct VariableWalk {
    const RemoteState *state;
    RemoteFunction function;
    int position;
    uint64_t next_slot;
    Text name;
    SlotVisitor *visit;
    void *context;
} VariableWalk;

static bool is_alive(const VariableWalk *walk, int64_t start, int64_t end) {
    return start <= walk->position && walk->position < end;
}

/* The nth local that is alive is in the nth slot. Hidden ones have names in brackets. */
static void report_local(VariableWalk *walk, int64_t end) {
    const char *name = text_string(&walk->name);
    if (name[0] && name[0] != '(') {
        bool lasts = end >= walk->function.code_count - 1;
        walk->visit(walk->context, (RemoteSlot){name, walk->next_slot, false, lasts});
    }
    walk->next_slot += (uint64_t)remote_layout(walk->state)->value_size;
}

static void read_name(VariableWalk *walk, uint64_t pointer) {
    text_truncate(&walk->name, 0);
    uint64_t string = reader_word(walk->state->reader, pointer);
    remote_append_string(walk->state, string, VARIABLE_NAME_LIMIT, &walk->name);
}

static void visit_locals(VariableWalk *walk) {
    const RemoteState *state = walk->state;
    const LuaLayout *layout = remote_layout(state);
    uint64_t local = remote_word(state, walk->function.prototype, layout->prototype.locals);
    int count = remote_int(state, walk->function.prototype, layout->prototype.local_count);
    for (int index = 0; index < count && index < LOCAL_COUNT_LIMIT; index++, local += LOCAL_SIZE) {
        int end = remote_int(state, local, LOCAL_END);
        if (is_alive(walk, remote_int(state, local, LOCAL_START), end)) {
            read_name(walk, local);
            report_local(walk, end);
        }
    }
}

/* LuaJIT packs names and numbers one after another. These two move the cursor past one. */
static void read_packed_name(VariableWalk *walk, uint64_t *cursor) {
    text_truncate(&walk->name, 0);
    for (char byte; (byte = (char)reader_byte(walk->state->reader, (*cursor)++));) {
        text_append(&walk->name, &byte, walk->name.length < VARIABLE_NAME_LIMIT);
    }
}

static uint32_t read_packed_number(const VariableWalk *walk, uint64_t *cursor) {
    uint32_t number = 0;
    uint8_t byte = UINT8_MAX;
    for (int shift = 0; byte > INT8_MAX && shift < 32; shift += 7) {
        byte = reader_byte(walk->state->reader, (*cursor)++);
        number |= (uint32_t)(byte & INT8_MAX) << shift;
    }
    return number;
}

static void visit_packed_locals(VariableWalk *walk) {
    const RemoteState *state = walk->state;
    uint64_t cursor =
        remote_word(state, walk->function.prototype, remote_layout(state)->prototype.locals);
    int64_t start = 0;
    for (int index = 0; index < LOCAL_COUNT_LIMIT && reader_byte(state->reader, cursor); index++) {
        if (reader_byte(state->reader, cursor) < FIRST_NAME_BYTE) {
            text_truncate(&walk->name, 0);
            cursor++;
        } else {
            read_packed_name(walk, &cursor);
        }
        start += read_packed_number(walk, &cursor);
        int64_t end = start + read_packed_number(walk, &cursor);
        if (is_alive(walk, start, end)) {
            report_local(walk, end);
        }
    }
}

static void visit_upvalues(VariableWalk *walk, uint64_t closure) {
    const RemoteState *state = walk->state;
    const LuaLayout *layout = remote_layout(state);
    int offset = is_luajit(state) ? LUAJIT_PROTOTYPE_UPVALUE_NAMES : layout->prototype.upvalues;
    uint64_t names = remote_word(state, walk->function.prototype, offset);
    int count = names ? remote_byte(state, closure, layout->closure.upvalue_count) : 0;
    for (int index = 0; index < count; index++) {
        if (is_luajit(state)) {
            read_packed_name(walk, &names);
        } else {
            read_name(walk, names + (uint64_t)(index * layout->prototype.upvalue_size));
        }
        uint64_t upvalue =
            remote_word(state, closure, layout->closure.upvalues + index * (int)sizeof upvalue);
        uint64_t slot = remote_word(state, upvalue, layout->closure.upvalue_location);
        if (walk->name.length > 0) {
            walk->visit(walk->context, (RemoteSlot){text_string(&walk->name), slot, true, true});
        }
    }
}

void function_visit_variables(const RemoteState *state, RemoteValue closure, int position,
                              uint64_t base, SlotVisitor *visit, void *context) {
    VariableWalk walk = {state, .position = position, .next_slot = base, .visit = visit,
                         .context = context};
    if (function_read(state, closure, &walk.function) && walk.function.prototype) {
        (is_luajit(state) ? visit_packed_locals : visit_locals)(&walk);
        visit_upvalues(&walk, closure.payload);
    }
    text_free(&walk.name);
}
