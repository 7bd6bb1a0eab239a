#include <string.h>

#include "compiler/function.h"
#include "number/arithmetic.h"

int emit(OpenFunction *function, Instruction instruction, TextPoint at) {
    CodeBuffer *code = &function->code;
    assert(code->lines.count == code->instructions.count && code->marks.count == code->lines.count);
    assert(function->local_top <= function->top);
    assert(function->top <= code->frame_size && code->frame_size < MAX_REGISTERS);
    *VECTOR_ADD(function->loader, code->instructions) = instruction;
    *VECTOR_ADD(function->loader, code->lines) = at.line;
    *VECTOR_ADD(function->loader, code->marks) = (uint32_t)at.column;
    return code->instructions.count - 1;
}

/* Widens the previous instruction instead, if it is a LOADNIL of neighbouring registers. */
void emit_nil(OpenFunction *function, int first, int count, TextPoint at) {
    assert(count > 0);
    int last = first + count - 1;
    if (code_position(function) > function->code.newest_label) {
        Instruction *previous = &function->code.instructions.items[code_position(function) - 1];
        int low = instruction_a(*previous);
        int high = low + instruction_b(*previous);
        if (instruction_opcode(*previous) == OP_LOADNIL && first <= high + 1 && low <= last + 1) {
            low = first < low ? first : low;
            high = last > high ? last : high;
            *previous = encode_abc(OP_LOADNIL, low, high - low, 0);
            return;
        }
    }
    emit(function, encode_abc(OP_LOADNIL, first, last - first, 0), at);
}

static bool fits_sbx(int64_t value) {
    return value >= -OPERAND_BIAS_BX && value <= OPERAND_MAX_BX - OPERAND_BIAS_BX;
}

static void emit_pooled(OpenFunction *function, int target, ImageConstant constant, TextPoint at) {
    int index = function_constant(function, constant, OPERAND_MAX_AX);
    function_check_capacity(function, index + 1, OPERAND_MAX_AX, "constants");
    if (index <= OPERAND_MAX_BX) {
        emit(function, encode_abx(OP_LOADK, target, index), at);
    } else {
        emit(function, encode_abx(OP_LOADKX, target, 0), at);
        emit(function, encode_ax(OP_EXTRAARG, index), at);
    }
}

void emit_constant(OpenFunction *function, int target, ImageConstant constant, TextPoint at) {
    int64_t whole;
    if (constant.kind == CONSTANT_NIL) {
        emit_nil(function, target, 1, at);
    } else if (constant.kind == CONSTANT_FALSE) {
        emit(function, encode_abc(OP_LOADFALSE, target, 0, 0), at);
    } else if (constant.kind == CONSTANT_TRUE) {
        emit(function, encode_abc(OP_LOADTRUE, target, 0, 0), at);
    } else if (constant.kind == CONSTANT_INTEGER && fits_sbx(constant.integer)) {
        emit(function, encode_asbx(OP_LOADI, target, (int)constant.integer), at);
    } else if (constant.kind == CONSTANT_FLOAT && float_to_integer(constant.real, &whole) &&
               fits_sbx(whole)) {
        emit(function, encode_asbx(OP_LOADF, target, (int)whole), at);
    } else {
        emit_pooled(function, target, constant, at);
    }
}

void emit_return(OpenFunction *function, int first, int count, TextPoint at) {
    Opcode opcode = count == 0 || count == 1 ? (Opcode)(OP_RETURN0 + count) : OP_RETURN;
    emit(function, encode_abc(opcode, first, count + 1, 0), at);
}

static void require_reach(OpenFunction *function, bool fits) {
    if (!fits) {
        lexer_fail_near(function->lexer, "control structure too long");
    }
}

/* While it waits, a jump holds the distance back to the one before it in its list, or 0. */
void emit_jump(OpenFunction *function, Jumps *jumps, TextPoint at) {
    int distance = jumps->newest ? code_position(function) + 1 - jumps->newest : 0;
    require_reach(function, distance <= OPERAND_MAX_AX);
    jumps->newest = emit(function, encode_ax(OP_JMP, distance), at) + 1;
}

void jumps_aim(OpenFunction *function, Jumps jumps, int target) {
    assert(target >= 0 && target <= code_position(function));
    while (jumps.newest) {
        Instruction *jump = &function->code.instructions.items[jumps.newest - 1];
        assert(instruction_opcode(*jump) == OP_JMP);
        int distance = instruction_ax(*jump);
        int offset = target - jumps.newest;
        require_reach(function,
                      offset >= -OPERAND_BIAS_J && offset <= OPERAND_MAX_AX - OPERAND_BIAS_J);
        *jump = encode_sj(OP_JMP, offset);
        jumps.newest = distance ? jumps.newest - distance : 0;
    }
}

int code_label(OpenFunction *function) {
    function->code.newest_label = code_position(function);
    return function->code.newest_label;
}

void code_mark_statement(OpenFunction *function, int start, TextPoint at) {
    if (start == code_position(function)) {
        return;
    }
    uint32_t *mark = &function->code.marks.items[start];
    if (!(*mark & MARK_STARTS_STATEMENT) && function->code.lines.items[start] == at.line) {
        *mark = (uint32_t)at.column;
    }
    *mark |= MARK_STARTS_STATEMENT;
}

static Instruction shift_registers(Instruction instruction, int base, int shift) {
    const OpcodeInfo *info = &opcode_info[instruction_opcode(instruction)];
    bool c_is_register =
        info->c == OPERAND_REGISTER || (info->c == OPERAND_EITHER && !instruction_k(instruction));
    int a = info->a == OPERAND_REGISTER && instruction_a(instruction) >= base ? shift : 0;
    int b = info->b == OPERAND_REGISTER && instruction_b(instruction) >= base ? shift : 0;
    int c = c_is_register && instruction_c(instruction) >= base ? shift : 0;
    return instruction + encode_abc(0, a, b, c);
}

/* One array is moved at a time, so that a huge function is never in memory twice. */
#define MOVE_ITEMS(loader, to, from)                                                              \
    do {                                                                                          \
        VECTOR_RESERVE(loader, to, (from).count);                                                 \
        memcpy((to).items + (to).count, (from).items, (size_t)(from).count * sizeof *(to).items); \
        (to).count += (from).count;                                                               \
        VECTOR_FREE(loader, from);                                                                \
    } while (0)

void code_splice(OpenFunction *function, CodeBuffer *code, int base, int shift) {
    function_make_room(function, code->frame_size + shift - function->top);
    Instruction *instructions = code->instructions.items;
    for (int position = 0; shift != 0 && position < code->instructions.count; position++) {
        instructions[position] = shift_registers(instructions[position], base, shift);
    }
    MOVE_ITEMS(function->loader, function->code.instructions, code->instructions);
    MOVE_ITEMS(function->loader, function->code.lines, code->lines);
    MOVE_ITEMS(function->loader, function->code.marks, code->marks);
    code_label(function);
}
