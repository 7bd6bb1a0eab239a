/* The probe's view of a function's code, and the arming of places in it. */
#include "api/index.h"
#include "debug/frame_info.h"
#include "debug/names.h"
#include "debug/tracer.h"
#include "execute/lower.h"

ProbeCode *probe_function_code(lua_State *thread, int index) {
    const Value *value = index_value(thread, index);
    return value->tag == TAG_LUA_CLOSURE ? value->as.lua_closure->prototype : NULL;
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
    unsigned mark = code->marks ? code->marks[position] : 0;
    bool is_call = opcode == OP_CALL || opcode == OP_TAILCALL || opcode == OP_TFORCALL;
    return (ProbeInstruction){
        .line = code->lines && !tracer_skips(code, position) ? code->lines[position] : 0,
        .column = (int)(mark & MARK_COLUMN),
        .starts_statement = mark & MARK_STARTS_STATEMENT,
        .is_call = is_call,
        .callee = is_call ? name_of_called(code, position).text : NULL,
    };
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

/* Where control can go from an instruction that has events, to the next that has. -1 is nowhere. */
static void find_successors(const Prototype *code, int position, int successors[2]) {
    Instruction instruction = code->instructions[position];
    Opcode opcode = instruction_opcode(instruction);
    bool has_second_half = opcode_is_test(opcode) || opcode == OP_TFORCALL;
    bool falls_through =
        opcode != OP_JMP && opcode != OP_TFORPREP && (opcode < OP_TAILCALL || opcode > OP_RETURN1);
    int jump = position + has_second_half;
    successors[0] = !falls_through    ? -1
                    : has_second_half ? jump + 1
                                      : position + instruction_width(instruction);
    successors[1] = instruction_target(code->instructions[jump], jump);
}

/* A trap goes wherever a line event can happen: at the entry, where another line leads to this one,
 * and where a jump goes back. Says whether there is such a place. */
static bool trap_line_entries(Prototype *code, int line) {
    int entry = code->is_vararg;
    bool any = code->lines[entry] == line;
    code->traps[entry] |= any ? TRAP_LINE : 0;
    for (int position = entry; position < code->instruction_count; position++) {
        int next[2] = {-1, -1};
        if (!tracer_skips(code, position)) {
            find_successors(code, position, next);
        }
        for (int which = 0; which < 2; which++) {
            if (next[which] >= 0 && code->lines[next[which]] == line &&
                (code->lines[position] != line || next[which] <= position)) {
                code->traps[next[which]] |= TRAP_LINE;
                any = true;
            }
        }
    }
    return any;
}

/* Whether the line also leads on to one of its own traps, where it is then no event. */
static bool is_ambiguous(const Prototype *code, int line) {
    for (int position = code->is_vararg; position < code->instruction_count; position++) {
        int next[2] = {-1, -1};
        if (code->lines[position] == line && !tracer_skips(code, position)) {
            find_successors(code, position, next);
        }
        for (int which = 0; which < 2; which++) {
            if (next[which] > position && code->lines[next[which]] == line &&
                (code->traps[next[which]] & TRAP_LINE)) {
                return true;
            }
        }
    }
    return false;
}

static void change_line(Prototype *code, int line, unsigned cleared, unsigned set) {
    for (int position = 0; position < code->instruction_count; position++) {
        if (code->lines[position] == line) {
            code->traps[position] = (uint8_t)((code->traps[position] & ~cleared) | set);
        }
    }
}

bool probe_arm_line(ProbeCode *code, int line, bool armed) {
    if (!code->lines || !trap_line_entries(code, line)) {
        return false;
    }
    if (!armed) {
        change_line(code, line, TRAP_LINE | TRAP_AMBIGUOUS, 0);
    } else if (is_ambiguous(code, line)) {
        change_line(code, line, 0, TRAP_AMBIGUOUS);
    }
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
        code->traps[position] = 0;
    }
    probe_arm_entry(code, false);
}
