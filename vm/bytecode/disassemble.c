#include <stdarg.h>
#include <stdio.h>

#include "bytecode/image.h"
#include "number/text.h"

enum {
    OPERAND_COUNT = 3
};

typedef struct LineBuffer {
    char *next;
    size_t room; /* With the terminator. */
    bool in_comment;
} LineBuffer;

typedef struct Operand {
    OperandKind kind;
    int value;
} Operand;

__attribute__((format(printf, 2, 3))) static void append(LineBuffer *text, const char *format,
                                                         ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(text->next, text->room, format, arguments);
    va_end(arguments);
    length = length < text->room ? length : text->room - 1;
    text->next += length;
    text->room -= length;
}

static void begin_remark(LineBuffer *text) {
    append(text, text->in_comment ? " " : " ; ");
    text->in_comment = true;
}

static void append_escaped(LineBuffer *text, unsigned char byte) {
    if (byte == '"' || byte == '\\') {
        append(text, "\\%c", byte);
    } else if (byte == '\n') {
        append(text, "\\n");
    } else {
        append(text, byte >= ' ' && byte <= '~' ? "%c" : "\\%03d", byte);
    }
}

static void remark_constant(LineBuffer *text, const ImageNames *names, int index) {
    static const char *const words[] = {
        [CONSTANT_NIL] = "nil", [CONSTANT_FALSE] = "false", [CONSTANT_TRUE] = "true"};
    ImageConstant constant;
    ImageString storage;
    char digits[NUMBER_TEXT_CAPACITY];
    if (!names->constant(names->context, index, &constant, &storage)) {
        return;
    }
    begin_remark(text);
    switch (constant.kind) {
    case CONSTANT_INTEGER:
        number_format_integer(constant.integer, digits);
        append(text, "%s", digits);
        break;
    case CONSTANT_FLOAT:
        number_format_float(constant.real, digits);
        append(text, "%s", digits);
        break;
    case CONSTANT_STRING:
        append(text, "\"");
        for (size_t offset = 0; offset < constant.string->length && text->room > 1; offset++) {
            append_escaped(text, (unsigned char)constant.string->bytes[offset]);
        }
        append(text, "\"");
        break;
    default:
        append(text, "%s", words[constant.kind]);
    }
}

static void remark_upvalue(LineBuffer *text, const ImageNames *names, int index) {
    const char *name = names->upvalue(names->context, index);
    if (!name) {
        return;
    }
    begin_remark(text);
    for (; *name && text->room > 1; name++) {
        append_escaped(text, (unsigned char)*name);
    }
}

static int second_operand(Instruction instruction, const OpcodeInfo *info) {
    switch (info->format) {
    case FORMAT_ABX:
        return instruction_bx(instruction);
    case FORMAT_ASBX:
        return instruction_sbx(instruction);
    case FORMAT_AX:
        return instruction_ax(instruction);
    case FORMAT_SJ:
        return instruction_sj(instruction);
    default:
        return info->b == OPERAND_SIGNED ? instruction_sb(instruction) : instruction_b(instruction);
    }
}

void image_disassemble(const Instruction *instructions, int position, const ImageNames *names,
                       char *text, size_t capacity) {
    if (capacity == 0) {
        return;
    }
    Instruction instruction = instructions[position];
    const OpcodeInfo *info = &opcode_info[instruction_opcode(instruction)];
    bool is_constant = info->c == OPERAND_EITHER && instruction_k(instruction);
    const Operand operands[OPERAND_COUNT] = {
        {info->a, instruction_a(instruction)},
        {info->b, second_operand(instruction, info)},
        {is_constant ? OPERAND_CONSTANT : info->c,
         info->c == OPERAND_SIGNED ? instruction_sc(instruction) : instruction_c(instruction)},
    };

    LineBuffer line = {.next = text, .room = capacity};
    append(&line, "%s", info->name);
    for (int index = 0; index < OPERAND_COUNT; index++) {
        if (operands[index].kind != OPERAND_NONE) {
            append(&line, " %d", operands[index].value);
        }
    }
    if (info->flags & OPCODE_TEST) {
        append(&line, " %d", instruction_k(instruction));
    } else if (is_constant || (info->flags & OPCODE_USES_K && instruction_k(instruction))) {
        append(&line, "k");
    }

    for (int index = 0; index < OPERAND_COUNT; index++) {
        if (operands[index].kind == OPERAND_CONSTANT) {
            remark_constant(&line, names, operands[index].value);
        } else if (operands[index].kind == OPERAND_UPVALUE) {
            remark_upvalue(&line, names, operands[index].value);
        }
    }
    if (instruction_opcode(instruction) == OP_LOADKX) {
        remark_constant(&line, names, instruction_ax(instructions[position + 1]));
    }
    int target = instruction_target(instruction, position);
    if (target >= 0) {
        append(&line, " ; to %d", target + 1);
    }
}
