/* The probe's view of a function's code, and the arming of places in it. */
#include "api/index.h"
#include "debug/frame_info.h"
#include "debug/names.h"
#include "execute/flow.h"
#include "execute/lower.h"
#include "history/forward.h"
#include "object/string.h"

ProbeCode *probe_function_code(lua_State *thread, int index) {
    const Value *value = index_value(thread, index);
    return value->tag == TAG_LUA_CLOSURE ? forward_code(value->as.lua_closure) : NULL;
}

ProbeCodeInfo probe_code_info(const ProbeCode *code) {
    ProbeCodeInfo info = {
        .chunk = code->chunk,
        .first_line = code->first_line,
        .last_line = code->last_line,
        .instruction_count = code->instruction_count,
        .child_count = code->child_count,
        .has_lines = code->lines != NULL,
    };
    info.source = prototype_source(code, &info.source_length);
    return info;
}

ProbeCode *probe_code_child(const ProbeCode *code, int index) {
    return code->children[index];
}

ProbeInstruction probe_instruction(const ProbeCode *code, int position) {
    Opcode opcode = instruction_opcode(code->instructions[position]);
    unsigned mark = prototype_mark(code, position);
    bool is_call = opcode == OP_CALL || opcode == OP_TAILCALL || opcode == OP_TFORCALL;
    return (ProbeInstruction){
        .line = code->lines && !flow_is_second_half(code, position) ? prototype_line(code, position)
                                                                    : 0,
        .column = (int)(mark & MARK_COLUMN),
        .starts_statement = mark & MARK_STARTS_STATEMENT,
        .is_call = is_call,
    };
}

const char *probe_callee(const ProbeCode *code, int position) {
    return name_of_called(code, position).text;
}

static bool describe_constant(const void *context, int index, ImageConstant *constant,
                              ImageString *string) {
    const Prototype *code = context;
    if (index < code->constant_count) {
        constant_to_image(&code->constants[index], constant, string);
    }
    return index < code->constant_count;
}

static const char *describe_upvalue(const void *context, int index) {
    const Prototype *code = context;
    return index < code->upvalue_count ? name_of_upvalue(code, index).text : NULL;
}

void probe_disassemble(const ProbeCode *code, int position, char *text, size_t capacity) {
    ImageNames names = {describe_constant, describe_upvalue, code};
    image_disassemble(code->instructions, position, &names, text, capacity);
}

void probe_set_label(ProbeCode *code, void *label) {
    code->label = label;
}

void *probe_label(const ProbeCode *code) {
    return code->label;
}

typedef struct Arming {
    Prototype *code;
    int line;
    bool armed;
    bool has_entry;
    bool is_ambiguous;
} Arming;

/* A trap goes wherever a line event can happen. */
static void trap_line_entry(void *context, int from, int to) {
    Arming *arming = context;
    if (prototype_line(arming->code, to) == arming->line &&
        flow_starts_line(arming->code, from, to)) {
        arming->code->traps[to] |= TRAP_LINE;
        arming->has_entry = true;
    }
}

/* Finds traps that are also reached from their own line, which is not a line event. */
static void find_ambiguity(void *context, int from, int to) {
    Arming *arming = context;
    uint8_t *traps = arming->code->traps;
    if (prototype_line(arming->code, to) != arming->line || !(traps[to] & TRAP_LINE)) {
        return;
    }
    if (flow_enters_iteration(arming->code, from)) {
        traps[from] = (traps[from] & ~TRAP_ITERATION) | (arming->armed ? TRAP_ITERATION : 0);
    } else {
        arming->is_ambiguous |= !flow_starts_line(arming->code, from, to);
    }
}

static void change_line(Prototype *code, int line, unsigned cleared, unsigned set) {
    for (int position = 0; position < code->instruction_count; position++) {
        if (prototype_line(code, position) == line) {
            code->traps[position] = (uint8_t)((code->traps[position] & ~cleared) | set);
        }
    }
}

bool probe_arm_line(ProbeCode *code, int line, bool armed) {
    Arming arming = {.code = code, .line = line, .armed = armed};
    if (code->lines) {
        flow_each_edge(code, trap_line_entry, &arming);
    }
    if (!arming.has_entry) {
        return false;
    }
    flow_each_edge(code, find_ambiguity, &arming);
    change_line(code, line, armed ? 0 : TRAP_LINE | TRAP_AMBIGUOUS,
                armed && arming.is_ambiguous ? TRAP_AMBIGUOUS : 0);
    lower_apply_traps(code);
    return true;
}

void probe_arm_position(ProbeCode *code, int position, bool armed) {
    code->traps[position] = (code->traps[position] & ~TRAP_POSITION) | (armed ? TRAP_POSITION : 0);
    lower_apply_traps(code);
}

void probe_arm_entry(ProbeCode *code, bool armed) {
    code->entry_armed = armed;
    lower_apply_traps(code);
}

void probe_disarm(ProbeCode *code) {
    for (int position = 0; position < code->instruction_count; position++) {
        code->traps[position] &= TRAP_WATCH;
    }
    probe_arm_entry(code, false);
}
